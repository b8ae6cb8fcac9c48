/* Why one query gives a row to a request, or does not, in the words of the query as written. It
 * only explains: whether the row is synced is for the compiled rules to say. */
#ifndef SIM_PREVIEW_REASON_H
#define SIM_PREVIEW_REASON_H

#include "sim/preview/index.h"
#include "sim/preview/terms.h"

struct reason {
    bool holds;
    const char *cause; /* If it does not hold: filter, parameter, lookup or error. */
    struct text detail;
    size_t nearness; /* The more terms held first, the higher. */
};

/* `in` has the request's parameters, and the row chosen for the query's output table. */
struct reason query_reason(const struct config_index *index, const struct stream_query *query,
                           struct term_scope in);

/* The reason for "a or b". Two that fail are both told. `a` may be zeroed. */
struct reason reason_either(struct arena *arena, struct reason a, struct reason b);

#endif
