/* What deploying one config over another would keep and rebuild, worked out without storage. */
#ifndef CORE_DEPLOY_PLAN_H
#define CORE_DEPLOY_PLAN_H

#include "core/rules/rules.h"
#include "core/rules/sql_print.h"

enum change { CHANGE_KEPT, CHANGE_CHANGED, CHANGE_ADDED, CHANGE_REMOVED };
enum { CHANGE_KINDS = 4, ROWS_UNKNOWN = -1 };

struct planned_definition {
    enum definition_kind kind;
    struct text name;
    enum change change;
    const struct definition *old, *new; /* Null where that config has none of this name. */
    int64_t old_id, new_id;             /* 0 where that config has none of this name. */
    struct text why;
};

/* A table or a sync stream, with a number of source rows. */
struct sized {
    struct text name;
    int64_t rows;
};

typedef VECTOR(struct sized) sized_list;

struct assumption {
    const char *name;
    struct bson_item value;
    const char *sentence;
};

struct plan {
    bool deploys; /* False if the texts are the same. */
    bool incremental;
    struct text reason;
    /* For a full deploy, what would make it incremental. The first sentence is complete alone. */
    text_list remedy;
    VECTOR(struct assumption) assumed;

    /* By kind: the new config's in compiled order, and then those removed. */
    VECTOR(struct planned_definition) definitions;
    sized_list snapshots;   /* By name; a wildcard stands as written. */
    sized_list redownloads; /* The rows are those of all tables that its new buckets read. */
    int64_t snapshot_rows;  /* Of the tables whose size was given, each once. */
    text_list advice;
    warning_list warnings; /* A line is one of the new config's. */
};

/* `sizes` names each source table at most once, and its rows add up within an int64.
 * `old_knobs` are those that the old config was deployed under. */
struct plan plan_deploy(struct arena *arena, const struct knobs *old_knobs,
                        const struct knobs *knobs, const struct rules *old, const struct rules *new,
                        const sized_list *sizes);

const char *change_name(enum change change);

#endif
