/* What happens inside a run, in words: for --trace and for the timeline. No row data is shown. */
#ifndef SIM_REPORT_NARRATION_H
#define SIM_REPORT_NARRATION_H

#include "core/base/marks.h"
#include "sim/report/scans.h"

/* Zeroed, it is ready for use. It must be given every event of one run. */
struct narrator {
    struct scans scans;
    struct marks marks;        /* The hits that have been told. */
    struct buffer bookkeeping; /* The writes of this step that have been left out. */
    size_t explanations;       /* In this step. */
    bool has_spoken;           /* In this step of a commanded job. */
};

void narrator_free(struct narrator *narrator);
/* Whole lines that are safe for a terminal; none for an event of no interest. */
void narrate(struct narrator *narrator, struct buffer *out, const struct run_event *event);

/* Who acted. What a job does between its steps in storage is given to that job. */
bool event_actor(const struct run_event *event, struct actor *actor);
/* The same in words: "compact", or "sync alice". */
void narrate_actor(struct buffer *out, const struct run_event *event);
/* The number of the step as `steps=N` counts them, or 0 if no command can pause this work. */
int64_t event_step(const struct run_event *event);

#endif
