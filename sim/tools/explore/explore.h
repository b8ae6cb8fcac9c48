/* A search from start to finish: the first failure shrunk, and the account of it all. */
#ifndef SIM_TOOLS_EXPLORE_EXPLORE_H
#define SIM_TOOLS_EXPLORE_EXPLORE_H

#include "sim/tools/explore/search.h"
#include "sim/tools/shrink/shrink.h"

struct exploration {
    struct search_options options;
    const char *file; /* Where a failure is to go. If null, it is named after its seed. */

    struct search_result search;
    struct shrunk shrunk; /* Only if the search failed. */
    double seconds;       /* Shrinking included. */
};

/* Fills in the results, which lie in `arena`. A finding is STATUS_OK. */
enum status explore(struct exploration *exploration, struct arena *arena, struct error *error);

/* For these, a null `file` is one that could not be saved. */
void exploration_write_text(struct buffer *out, const struct exploration *exploration);
void exploration_write_json(struct buffer *out, const struct exploration *exploration);

#endif
