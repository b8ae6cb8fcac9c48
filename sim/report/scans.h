/* Follows compactions as they scan buckets: what each reads, where its cursor stands, and whether
 * it comes upon ops that it has read before. */
#ifndef SIM_REPORT_SCANS_H
#define SIM_REPORT_SCANS_H

#include "core/base/buffer.h"
#include "core/base/map.h"
#include "sim/service/event.h"

/* How the line about a second read begins. */
#define REREAD_WORDS "reads again: "

/* Zeroed, it is ready for use. */
struct scans {
    struct arena arena;
    struct map by_actor;
    VECTOR(int64_t) reread; /* The keys of the latest read's documents that were read before. */
};

/* Takes an event with NOTICE_CHUNKS_READ or NOTICE_CURSOR. `step` is 0 if it has no number. */
void scans_narrate(struct scans *scans, struct buffer *out, const struct run_event *event,
                   int64_t step);
void scans_free(struct scans *scans);

#endif
