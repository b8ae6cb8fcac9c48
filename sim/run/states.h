/* What commands keep between calls: see call_state(). */
#ifndef SIM_RUN_STATES_H
#define SIM_RUN_STATES_H

#include "core/base/vector.h"

struct kept_state {
    const struct state_kind *kind;
    void *bytes;
};

/* Zeroed, it is ready for use. */
struct states {
    VECTOR(struct kept_state) kept;
};

struct call;
enum status states_follow_command(struct call *call);
void states_close(struct states *states);

#endif
