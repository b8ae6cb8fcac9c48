/* What a sync config may not exceed. The first three are the service's; the rest are ours. */
#ifndef CORE_RULES_LIMITS_H
#define CORE_RULES_LIMITS_H

enum {
    QUERY_MAX_BRANCHES = 100,
    STREAM_MAX_DEFINITIONS = 100,
    CONFIG_MAX_PRIORITY = 3,

    YAML_MAX_BYTES = 4 << 20, /* Also of all scalars, with aliases expanded. */
    YAML_MAX_DEPTH = 32,
    YAML_MAX_NODES = 100000, /* With aliases expanded. */
    /* These three are counted in the raw text, within quotes too. */
    YAML_MAX_OPEN_BRACKETS = 10000,
    YAML_MAX_MARKS = 600000,
    YAML_MAX_TAGS = 100,

    CONFIG_MAX_WARNINGS = 100,
    DEFINITION_MAX_NAME_BYTES = 1024,

    SQL_MAX_NESTING = 64, /* Parentheses, calls and subqueries within each other. */
    SQL_MAX_DEPTH = 500,  /* Of an expression's tree: `a OR b OR c` has three levels. */
    QUERY_MAX_TABLES = 64,
    QUERIER_MAX_STEPS = 256, /* Lookups and json_each of one branch, with their repeats. */

    /* A node weighs one, and one more for each NODE_BYTES of its text. */
    NODE_BYTES = 16,
    CONFIG_MAX_TOKENS = 500000,  /* With subqueries expanded; long ones weigh like nodes. */
    CONFIG_MAX_WEIGHT = 1000000, /* Of all branches of all queries. */

    ROW_MAX_EXPANSIONS = 1000000, /* Combinations of array elements, for one row and query. */
    REQUEST_MAX_PATHS = 1000000,  /* Combinations of lookup results, for one branch. */
    REQUEST_STEPS_PER_PATH = 32,  /* A request may hold this many steps for each of those. */
    REQUEST_COUNTED_PAST_LIMIT = 100000, /* So far a refused client's counts are exact. */
};

#endif
