/* A YAML 1.2 document as a tree, read under limits. */
#ifndef CORE_RULES_YAML_TREE_H
#define CORE_RULES_YAML_TREE_H

#include "core/base/error.h"
#include "core/base/vector.h"

enum node_kind { NODE_SCALAR, NODE_LIST, NODE_MAP };

/* What YAML's core schema makes of a scalar. SCALAR_OTHER has a tag such as !!binary. */
enum scalar_type { SCALAR_OTHER, SCALAR_NULL, SCALAR_BOOL, SCALAR_NUMBER, SCALAR_STRING };

/* An alias shares its anchor's node. */
struct node {
    enum node_kind kind;
    int line, column; /* For a `|` or `>` scalar, the start of the line after that mark. */
    struct text tag;  /* No value unless written. */

    struct text text; /* A scalar's, with a NUL after it. */
    enum scalar_type type;
    double number;   /* For a bool, 0 or 1. */
    bool is_literal; /* A `|` scalar, whose lines are those of the file. */

    VECTOR(const struct node *) children; /* In a map, a scalar key and its value by turns. */
    size_t total_nodes, total_bytes;
};

struct yaml_document {
    const struct node *root;
    const struct node *first_alias; /* Null if there is none. It has only a line and a column. */
};

/* `text` is UTF-8, with a NUL after it. A message quotes no value, which may be a secret. */
enum status yaml_read(struct arena *arena, struct text text, struct yaml_document *document,
                      struct error *error);

/* The value of a key. Null if `map` is null, is no map, or lacks the key. */
const struct node *node_field(const struct node *map, const char *key);

#endif
