/* A YAML document as a tree, read under limits. */
#ifndef CORE_RULES_YAML_TREE_H
#define CORE_RULES_YAML_TREE_H

#include "core/base/error.h"
#include "core/base/vector.h"

enum node_kind { NODE_SCALAR, NODE_LIST, NODE_MAP };

/* An alias shares its anchor's node. */
struct node {
    enum node_kind kind;
    int line, column;
    struct text text; /* A scalar's, with a NUL after it. */
    bool is_plain, is_block;
    VECTOR(const struct node *) children; /* In a map, a scalar key and its value by turns. */
    size_t total_nodes, total_bytes;
};

/* A copy of the file, if it is UTF-8 and not too large. */
enum status yaml_decode(struct arena *arena, struct text file, struct text *text,
                        struct error *error);

enum status yaml_read(struct arena *arena, struct text text, const struct node **root,
                      struct error *error);

bool node_is_null(const struct node *node);

/* Refuses with `invalid-config` at that place. */
enum status config_refuse(struct error *error, int line, int column, struct text message);

#endif
