/* Least squares, for the price of each thing that a sweep counts. */
#ifndef BENCH_FIT_H
#define BENCH_FIT_H

#include <stddef.h>

enum term { TERM_BYTE_WRITTEN, TERM_BYTE_READ, TERM_DOCUMENT, TERM_READ, TERM_WRITE, TERMS };

struct observation {
    double counts[TERMS];
    double seconds;
};

/* Finds the seconds for each term, none below zero. The observations come in groups of
 * `group_size`, and each group may have a fixed time of its own, so only differences within a
 * group count. Errors are weighed against the group's mean time. It overwrites the observations. */
void fit_prices(struct observation *observations, size_t count, size_t group_size,
                double prices[TERMS]);

#endif
