/* JSON held in a column, a parameter or a sync line. Jansson will not do here: it refuses integers
 * beyond 64 bits and half characters, and would call malloc for every row. */
#ifndef CORE_RULES_JSON_TREE_H
#define CORE_RULES_JSON_TREE_H

#include "core/rules/members.h"

enum { JSON_MAX_DEPTH = 200 };

enum json_shape { SHAPE_BOOLEAN, SHAPE_ARRAY, SHAPE_OBJECT };

/* A JSON value is a `struct member`. This is the part of it that an SQL value cannot hold. */
struct json_node {
    enum json_shape shape;
    const struct member *children;
    size_t count;
};

/* The service has two JSON parsers, and a client has a third. */
enum json_parser {
    /* For columns. Integers stay exact, and a key that comes twice must have one value. */
    JSON_EXACT,
    /* For requests and json_each. Every number is a real, and a key's last value wins. */
    JSON_JAVASCRIPT,
    JSON_CLIENT, /* Integers stay exact, and a key's last value wins. */
};

enum json_parsing { JSON_PARSED, JSON_MALFORMED, JSON_TOO_DEEP };

enum json_parsing json_tree_parse(struct arena *arena, struct text text, enum json_parser parser,
                                  struct member *root);
/* The same for a client, with another limit on nesting. On failure, `*stop` is the offset of the
 * trouble. */
bool json_tree_read(struct arena *arena, struct text text, int max_depth, struct member *root,
                    size_t *stop);

/* An object's member or an array's element, or null. */
const struct member *json_tree_child(const struct member *json, struct text name);

static inline bool json_tree_is(const struct member *json, enum json_shape shape)
{
    return json->nested && json->nested->shape == shape;
}

struct text json_tree_text(struct arena *arena, const struct member *json);
/* Booleans are 1 and 0; arrays and objects are their text. */
struct value json_tree_value(struct arena *arena, const struct member *json);

#endif
