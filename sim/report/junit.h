/* Results as JUnit XML: one suite, and a case for each file. */
#ifndef SIM_REPORT_JUNIT_H
#define SIM_REPORT_JUNIT_H

#include "sim/run/run.h"

/* Zeroed, it is ready for use. */
struct junit {
    struct buffer cases;
    size_t tests, failures, errors;
    double seconds;
};

/* `report` is the text that explains an outcome that is not STATUS_OK. */
void junit_add(struct junit *junit, const char *file, const struct run_outcome *outcome,
               struct text report, double seconds);
enum status junit_save(const struct junit *junit, const char *path, struct error *error);
void junit_free(struct junit *junit);

#endif
