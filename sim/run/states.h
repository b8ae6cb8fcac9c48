/* What commands keep between calls: see call_state(). */
#ifndef SIM_RUN_STATES_H
#define SIM_RUN_STATES_H

#include "core/base/vector.h"

struct kept_state {
    const void *key;
    void *bytes;
    void (*close)(void *state);
};

/* Zeroed, it is ready for use. */
struct states {
    VECTOR(struct kept_state) kept;
};

void states_close(struct states *states);

#endif
