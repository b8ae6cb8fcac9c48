/* The real time that a run spends in the service's steps. */
#ifndef SIM_TOOLS_SWEEP_STOPWATCH_H
#define SIM_TOOLS_SWEEP_STOPWATCH_H

#include "sim/service/event.h"

/* Elapsed time by activity, and its total, which leaves out deploys and the making of source rows.
 * Last comes the processor time that the service and MongoDB took for the same steps, or 0 if the
 * server does not tell. Other work on a busy machine disturbs that far less. */
enum timing { TIMING_WRITE, TIMING_COMPACT, TIMING_READ, TIMING_TOTAL, TIMING_PROCESSOR, TIMINGS };

/* Set the first two members, zero the rest, and show it every event of one run. */
struct stopwatch {
    double *seconds;  /* By enum timing. */
    bool asks_server; /* For its processor time. The model must then be on MongoDB. */

    bool has_begun;
    double elapsed_before, processor_before, server_before;
};

void stopwatch_see(struct stopwatch *watch, const struct run_event *event);

/* Of several timings of one thing. */
struct spread {
    double median, least, most;
    double deviation; /* The standard deviation over the mean; 0 for a single timing. */
};

struct spread spread_of(double *samples, size_t count); /* Sorts them. */
/* The fraction by which chance alone seldom parts the medians of two of these spreads, each of
 * `repeats` timings. */
double spreads_noise(const struct spread *spreads, size_t count, size_t repeats);

#endif
