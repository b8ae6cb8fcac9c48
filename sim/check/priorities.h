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

/* A set of priority_bit(), for a bucket of the definition with this name. */
unsigned priorities_allowed(const struct config *config, const struct request *request,
                            struct text definition);

#endif
