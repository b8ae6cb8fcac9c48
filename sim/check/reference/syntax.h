/* A config as the reference interpreter reads it. */
#ifndef SIM_CHECK_REFERENCE_SYNTAX_H
#define SIM_CHECK_REFERENCE_SYNTAX_H

#include "sim/check/reference/datum.h"
#include "sim/check/reference/outline.h"

enum ref_kind {
    REF_LITERAL,
    REF_COLUMN,  /* `qualifier`, which may be null, and `name` */
    REF_STAR,    /* `qualifier` */
    REF_METHOD,  /* `qualifier.name(operands)`, as in auth.user_id() */
    REF_CALL,    /* `builtin` */
    REF_CASE,    /* The subject or null, pairs of WHEN and THEN, and ELSE or null. */
    REF_IN_LIST, /* The first operand, among the others. */
    /* The other side of these three is `select`, or else the JSON in the second operand. */
    REF_IN,
    REF_NOT_IN,
    REF_OVERLAP,
};

struct ref_expr {
    enum ref_kind kind;
    VECTOR(struct ref_expr *) operands;
    struct datum value;
    const char *qualifier;
    struct text name;
    const struct builtin *builtin;
    const struct ref_select *select;
};

/* An item of FROM. Just one of the first three is set. */
struct ref_source {
    const char *table;
    const struct ref_expr *json_each;
    const struct ref_select *select;
    const char *alias; /* Null unless written. */
    const char *name;  /* By which columns name it. */
};

struct ref_column {
    const struct ref_expr *expr;
    struct text name;
};

struct ref_select {
    VECTOR(struct ref_column) columns;
    VECTOR(struct ref_source) sources;
    VECTOR(const struct ref_expr *) conditions; /* Of ON and WHERE. All must hold. */
};

typedef VECTOR(const struct ref_select *) ref_selects;

/* A sync stream, or a legacy bucket definition. */
struct ref_stream {
    const char *name;
    int priority;
    bool is_legacy, is_default;
    ref_selects queries, parameters;
};

struct ref_config {
    bool is_edition_3, has_fixed_json;
    VECTOR(struct ref_stream) streams;
};

/* `ctes` are the maps under `with`: the stream's and the config's. Null for unknown SQL. */
const struct ref_select *ref_select_parse(struct arena *arena, const char *sql, bool is_edition_3,
                                          const struct outline *const ctes[2]);

#endif
