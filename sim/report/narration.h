/* What happens inside a run, in words: for --trace and for the timeline. No row data is shown. */
#ifndef SIM_REPORT_NARRATION_H
#define SIM_REPORT_NARRATION_H

#include "sim/report/listing.h"

/* Who acted: "compact", or "sync alice". */
void narrate_actor(struct buffer *out, const struct run_event *event);
/* Whole lines that are safe for a terminal; none for an event of no interest. */
void narrate(struct buffer *out, const struct run_event *event);

/* Prints each event, with its time and actor. */
struct trace {
    struct listener listener;
    output_function *output;
    struct buffer out, lines;
};

struct trace trace_new(output_function *output);
void trace_close(struct trace *trace);

#endif
