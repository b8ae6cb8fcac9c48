/* The priorities that a client's bucket may have, as far as the syntax trees can tell. */
#ifndef SIM_CHECK_PRIORITIES_H
#define SIM_CHECK_PRIORITIES_H

#include "core/rules/client_request.h"
#include "core/rules/config.h"

/* Any priority that the protocol does not know gets the bit after the lowest priority's. */
static inline unsigned priority_bit(int priority)
{
    return 1U << (priority >= 0 && priority <= PRIORITY_DEFAULT ? priority : PRIORITY_DEFAULT + 1);
}

/* Two streams share a definition only if they select from the same table under the same name. */
bool streams_may_share(const struct config_stream *a, const struct config_stream *b);
/* Whether it gives every subscriber the same buckets. */
bool stream_is_same_for_all(const struct config_stream *stream);

/* A set of priority_bit(), for a bucket of the definition with this name. */
unsigned priorities_allowed(const struct config *config, const struct request *request,
                            struct text definition);

#endif
