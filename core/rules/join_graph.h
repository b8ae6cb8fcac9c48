/* One branch of an edition 3 query, as a graph of tables and the links between them. */
#ifndef CORE_RULES_JOIN_GRAPH_H
#define CORE_RULES_JOIN_GRAPH_H

#include "core/rules/compiler.h"

struct compiled_branch {
    struct evaluator *evaluator;
    struct querier *querier; /* Its bucket is not set. */
    struct text request;     /* Equal for branches with the same request filters and sources. */
};

/* Publishes the lookups that are new. `step_labels` is shared by the branches whose `request`
 * will be compared. */
struct compiled_branch compile_branch(struct compiler *compiler, const struct select *select,
                                      const expr_list *terms, struct map *step_labels);

#endif
