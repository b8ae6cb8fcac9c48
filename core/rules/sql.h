/* The syntax tree of a query, with its names resolved and its shorthands spelled out:
 *
 * - A CTE is parsed afresh at each use, and a subquery in FROM is folded into the SELECT around
 *   it. So FROM holds only tables and json_each, and no two uses share a `struct from`.
 * - Join conditions are ANDed into `where`, ahead of it.
 * - `auth.parameter('k')` is `auth.parameters() ->> 'k'`, and likewise for the others.
 * - What depends on the edition is settled here, so evaluation need not know it. */
#ifndef CORE_RULES_SQL_H
#define CORE_RULES_SQL_H

#include "core/rules/value.h"

enum dialect {
    DIALECT_LEGACY,    /* bucket_definitions */
    DIALECT_EDITION_2, /* streams */
    DIALECT_EDITION_3, /* streams, and event payloads of any edition */
};

/* The three JSON objects that a request brings. Legacy `request.jwt()` is the first, and
 * `request.parameters()` the second. */
enum parameters { PARAMETERS_AUTH, PARAMETERS_CONNECTION, PARAMETERS_SUBSCRIPTION };
enum { PARAMETER_SOURCES = 3 };

enum expr_kind {
    EXPR_LITERAL,    /* `value` */
    EXPR_COLUMN,     /* `name` or `metadata` of `from`; json_each has `key` and `value` */
    EXPR_PARAMETERS, /* The JSON text of `parameters` */
    EXPR_BUCKET_KEY, /* Legacy `bucket.NAME` */
    EXPR_AND,
    EXPR_OR,
    EXPR_NOT,
    EXPR_EQUAL,
    EXPR_CALL,           /* `function`, which may be an operator or a cast, of the operands */
    EXPR_CASE,           /* Operand or null, pairs of WHEN and THEN, ELSE or null */
    EXPR_IN_LIST,        /* The first operand, among the others */
    EXPR_IN_JSON,        /* The first operand, among the elements of the second */
    EXPR_OVERLAP,        /* Two JSON arrays share an element */
    EXPR_IN_SELECT,      /* The operand, among the values of the one column of `select` */
    EXPR_OVERLAP_SELECT, /* An element of the operand, likewise */
};

/* How a JSON value becomes several values. */
enum expansion {
    EXPAND_ARRAY,     /* The elements of an array. Any other value is a failure. */
    EXPAND_JSON_EACH, /* Also an object's values, or a scalar itself. Every number is a real. */
    EXPAND_JSON_EACH_UNFIXED, /* Without fixed_json_extract, null is the text 'null'. */
};

/* What a query can ask about the source table of a row. */
enum metadata { METADATA_NONE, METADATA_SCHEMA, METADATA_TABLE_NAME, METADATA_TABLE_SUFFIX };

/* A query as it stands in the YAML. */
struct sql_source {
    struct text text;
    int line, column;
    struct text yaml; /* The whole file. */
};

struct sql_span {
    const struct sql_source *source;
    size_t start, end;
};

struct expr {
    enum expr_kind kind;
    struct expr **operands;
    size_t count;

    struct value value;
    struct text qualifier, name;
    const struct from *from; /* It may belong to an enclosing SELECT. */
    enum metadata metadata;
    enum parameters parameters;
    enum expansion expansion; /* Of IN and &&. With json_each, the service makes a join of it. */
    bool is_unreadable;       /* A column that the service finds in no row. */
    bool is_not_in;           /* An EXPR_NOT that was written as NOT IN. */
    const struct function *function;
    struct select *select;

    struct sql_span span;
    size_t depth, weight; /* Of the whole tree from here down, in nodes. */
    bool splits;          /* The compiler's: an AND or an OR that it takes apart. */
    bool keeps_null;      /* The compiler's: as a key, a null counts like any other value. */
};

/* A schema or a name that ends in `%` stands for every one with that prefix. */
struct table_pattern {
    struct text schema; /* No value unless written. */
    struct text name;
    bool is_on_other_connection; /* Then it matches no table: there is one source, `default`. */
};

/* A source table is `t` in the default schema, which is `public`, or `s.t`. */
bool table_pattern_matches(const struct table_pattern *pattern, struct text source_table);
bool table_pattern_is_wildcard(const struct table_pattern *pattern); /* In its name. */
bool table_pattern_names_one_table(const struct table_pattern *pattern);
struct table_pattern table_pattern_plain(struct table_pattern pattern); /* Without `public`. */
/* For a source table that matches the pattern. */
struct text table_metadata(const struct table_pattern *pattern, struct text source_table,
                           enum metadata metadata);

struct from {
    struct table_pattern table;
    struct expr *json_each; /* The argument, or null for a table. It may name other froms. */
    enum expansion expansion;
    bool reads_key;    /* The query reads json_each's `key`, so equal values are different rows. */
    struct text alias; /* No value unless written. */
    size_t index;      /* Unique within the whole query, and below its `from_total`. */
    struct sql_span span;
    struct select *subquery; /* Only until names are resolved. */
    const struct from *host; /* The compiler's: the table that a constant array is tried on. */
};

/* The name under which clients see a source table's rows. */
struct text from_output_table(const struct from *from, struct text source_table);

struct select_column {
    struct expr *expr; /* Null for `*`. */
    struct text name;  /* For `t.*`, the qualifier. */
    struct sql_span span;
};

struct select {
    enum dialect dialect;
    VECTOR(struct select_column) columns;
    VECTOR(struct from *) froms; /* Only a legacy parameter query may have none. */
    struct expr *where;          /* May be null. */
    bool is_cte;
    struct sql_span span;

    /* Of a whole query only. */
    const struct from *output; /* The table whose rows a data query or a payload yields. */
    size_t from_total;         /* Those of its subqueries included. */
    int priority;              /* A legacy parameter query's `_priority`, or its definition's. */
};

#endif
