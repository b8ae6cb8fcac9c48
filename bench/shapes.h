/* Shapes: scenarios that grow in one dimension, to show that cost follows the job.
 *
 * A file of bench/shapes/ is a scenario in which `@N` stands for the size. What lies between `@{`
 * and `@}` is written that many times, with `@I` counting from 1. The first line is a comment that
 * begins with the usual size. If that comment mentions --update, the run gets that flag. One
 * that calls the service's work quadratic has that noted beside a miss. */
#ifndef BENCH_SHAPES_H
#define BENCH_SHAPES_H

/* Runs shapes at their size and at ten times that. `names` ends with null, and if it is empty all
 * shapes run. NAME=SIZE gives a shape another size. The scenarios that ran are left in shapes/SIZE/
 * beside the program, for profiling. */
void shapes_measure(const char *program, char *const *names);

#endif
