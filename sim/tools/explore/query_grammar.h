/* Random sync configs, queries, rows and requests, drawn from the grammar in query_grammar.def. */
#ifndef SIM_TOOLS_EXPLORE_QUERY_GRAMMAR_H
#define SIM_TOOLS_EXPLORE_QUERY_GRAMMAR_H

#include "core/base/buffer.h"
#include "core/rules/sql.h"
#include "sim/host/random.h"

struct query_grammar {
    struct random *random;
    enum dialect dialect;
    /* Also draws queries that the compiler may refuse, and values on which a query may fail. */
    bool with_corners;
};

/* Appends `pattern`, with each <symbol> in it replaced by one of that symbol's productions. */
void query_grammar_expand(const struct query_grammar *grammar, const char *pattern,
                          struct buffer *out);

#endif
