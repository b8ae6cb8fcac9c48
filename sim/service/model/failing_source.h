/* A connection to the source that loses markers, or their replies, on request. */
#ifndef SIM_SERVICE_MODEL_FAILING_SOURCE_H
#define SIM_SERVICE_MODEL_FAILING_SOURCE_H

#include "core/service/service.h"

struct failing_source {
    struct source port;
    struct source *inner;
    struct service *service; /* It is told that it was disturbed. */

    /* After `skip` markers, the next `times` end with `failure`. */
    enum status failure;
    int64_t skip, times;
};

void failing_source_init(struct failing_source *source, struct source *inner,
                         struct service *service);

#endif
