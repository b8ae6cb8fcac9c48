/* Buckets by the time at which each may next be due, so that a check need not look at them all. */
#ifndef SIM_CHECK_MODEL_AGENDA_H
#define SIM_CHECK_MODEL_AGENDA_H

#include "sim/check/model/history.h"

struct appointment {
    int64_t at_ms;
    struct history *history;
};

typedef VECTOR(struct appointment) agenda; /* A binary heap, the earliest first. */

void agenda_add(agenda *heap, int64_t at_ms, struct history *history);
/* Takes out the earliest bucket, or gives null if none is listed for `now_ms` or before. */
struct history *agenda_take(agenda *heap, int64_t now_ms);

#endif
