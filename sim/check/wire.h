/* `read`, as far as the wire: each line that a client is sent is well formed, obeys the rules that
 * `verify` applies to a capture, and agrees with the read call that it came from. */
#ifndef SIM_CHECK_WIRE_H
#define SIM_CHECK_WIRE_H

#include "sim/check/model/instance_model.h"

/* A zeroed check is ready for use. Its memory is the model's. */
struct wire_check {
    /* By client and bucket: the op id at which the latest read call finished the bucket, or
     * POSITION_NOT_SENT if storage said that there was more to read. */
    struct map read_ends;
};

void wire_see(struct wire_check *check, struct instance_model *model,
              const struct run_event *event);

#endif
