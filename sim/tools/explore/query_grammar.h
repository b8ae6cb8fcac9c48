/* Random sync configs, queries, rows and requests, drawn from the grammar in query_grammar.def. */
#ifndef SIM_TOOLS_EXPLORE_QUERY_GRAMMAR_H
#define SIM_TOOLS_EXPLORE_QUERY_GRAMMAR_H

#include "core/base/buffer.h"
#include "core/rules/sql.h"
#include "sim/host/random.h"

/* Each takes in those before it. */
enum grammar_range {
    RANGE_COMMON,
    RANGE_RARE,   /* Unusual SQL and awkward values. No config and no request is refused. */
    RANGE_CORNERS /* Queries that may be refused, or that the reference interpreter does not know.
                   */
};

struct query_grammar {
    struct random *random;
    enum dialect dialect;
    enum grammar_range range;
};

/* Appends `pattern`, with each <symbol> in it replaced by one of that symbol's productions. */
void query_grammar_expand(const struct query_grammar *grammar, const char *pattern,
                          struct buffer *out);

#endif
