/* What the benchmarks share. A task is one timed piece of work. It runs in a process of its own, so
 * that it starts cold and its memory shows. */
#ifndef BENCH_TASK_H
#define BENCH_TASK_H

#include "sim/tools/sweep/measure.h"

enum task_kind {
    TASK_RUN,     /* The scenario, from opening storage to closing it. */
    TASK_FLOOR,   /* The scenario's floor. */
    TASK_REUSED,  /* The scenario many times on one database; the times are those of one run. */
    TASK_PROGRAM, /* A command line. */
};

struct task {
    enum task_kind kind;
    bool no_checks;
    struct scenario scenario;
    const char *backend;
    const char *service; /* A checkout of the real service, to run in place of the model. */
    int runs;            /* Of TASK_REUSED, after one that is not timed. */
    const char *const *command;
    const char *output; /* The file that gets what the command prints, if any. */
};

struct sample {
    double wall_seconds, cpu_seconds, peak_mib;
    double step_seconds[TIMINGS];
    double least_cpu_seconds; /* Of all rounds. A busy machine only ever adds time. */
};

/* Runs each task once in each of `rounds`, and gives each one's medians. It ends the program if one
 * fails. */
void tasks_measure(const struct task *tasks, size_t count, size_t rounds, struct sample *medians);

/* $ROUNDS, if that is a number above 0. */
size_t rounds_or(size_t usual);

/* Ends the program with the error, unless the status is STATUS_OK. */
void insist(enum status status, const struct error *error);

#endif
