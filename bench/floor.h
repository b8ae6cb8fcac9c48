/* The floor under a workload: the hashes that its ops need, and raw SQLite inserts of the same
 * bucket documents and source records. Nothing is encoded, read, compacted or deleted. */
#ifndef BENCH_FLOOR_H
#define BENCH_FLOOR_H

#include "sim/service/event.h"

/* A listener that keeps what a run writes. */
struct floor *floor_new(void);
struct listener *floor_listener(struct floor *floor);
/* Does the least work that would store it. This is the part to time. */
void floor_replay(struct floor *floor);
void floor_free(struct floor *floor);

#endif
