/* `run --trace`: prints each event, with its step, time and actor. */
#ifndef SIM_REPORT_TRACE_H
#define SIM_REPORT_TRACE_H

#include "sim/report/listing.h"
#include "sim/report/narration.h"

struct trace {
    struct listener listener;
    output_function *output;
    struct narrator narrator;
    struct buffer out, lines;
    const struct job *job; /* With `step`: the step whose number was printed last. */
    int64_t step;
};

struct trace trace_new(output_function *output);
void trace_close(struct trace *trace);

#endif
