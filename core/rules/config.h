/* A sync config as written: read and parsed, but not compiled. */
#ifndef CORE_RULES_CONFIG_H
#define CORE_RULES_CONFIG_H

#include "core/base/context.h"
#include "core/rules/config_warning.h"
#include "core/rules/sql.h"

enum { PRIORITY_DEFAULT = 3 };

typedef VECTOR(struct select *) select_list;

struct config_option {
    struct text name, value;
};

struct config_stream {
    struct text name;
    bool auto_subscribe, accepts_danger;
    int priority;
    select_list queries;
};

/* A legacy bucket definition. Its keys are the columns of its first parameter query. */
struct config_bucket {
    struct text name;
    bool accepts_danger; /* `accept_potentially_dangerous_queries` */
    int priority;
    select_list parameters, data;
};

struct config_event {
    struct text name;
    select_list payloads;
};

/* Lists are in file order. All text ends in a NUL. */
struct config {
    struct text text; /* In UTF-8, even if the file was not. */
    int edition;
    int storage_version; /* Zero unless written. */
    /* The keys of `config` but for those two, as written, sorted by name. */
    VECTOR(struct config_option) options;
    bool sqlite_engine; /* `unstable_sqlite_expression_engine` */

    VECTOR(struct config_stream) streams;
    VECTOR(struct config_bucket) buckets;
    VECTOR(struct config_event) events;
    warning_list warnings; /* Those about its keys. `struct rules` has them all. */
};

/* Follows the word at the start of a refusal's message, which is how --update knows it. */
#define IS_A_RESERVED_WORD " is a reserved word"

/* Refuses with `invalid-config` or `unsupported`, and the line and column in the YAML. */
enum status config_parse(struct arena *arena, struct text yaml, const struct config **config,
                         struct error *error);

/* The same through `context->rules_cache`; it stays valid until that is trimmed. */
enum status config_recall(struct context *context, struct text yaml, const struct config **config);

/* The name of an option that the two do not write alike, or no value if there is none. */
struct text config_option_difference(const struct config *a, const struct config *b);

#endif
