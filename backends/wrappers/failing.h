/* A backend that loses writes, or their replies, on request. Reads always pass. */
#ifndef BACKENDS_WRAPPERS_FAILING_H
#define BACKENDS_WRAPPERS_FAILING_H

#include "backends/wrappers/wrapped.h"

enum write_failure {
    FAIL_WITH_ERROR,      /* The write is not made: STATUS_FAILED. */
    FAIL_WITH_LOST_REPLY, /* The write is made, if it can be: STATUS_UNKNOWN. */
};

/* A write is one call of apply, create or drop. Use it as `&failing.wrapper.backend`. */
struct failing_backend {
    struct wrapped_backend wrapper;
    enum write_failure failure;
    int64_t skip, times; /* What is left of each. */
    int64_t injected;    /* Failures so far, over all armings. */
};

void failing_backend_init(struct failing_backend *failing, struct backend *inner);

/* Lets `skip` writes pass and fails the `times` after them. It replaces any earlier arming, so
 * zero times disarms. */
void failing_backend_arm(struct failing_backend *failing, enum write_failure failure, int64_t skip,
                         int64_t times);

#endif
