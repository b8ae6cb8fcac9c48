/* Errors and failures, written like a compiler's. All users' text is made safe for a terminal. */
#ifndef SIM_REPORT_TEXT_REPORT_H
#define SIM_REPORT_TEXT_REPORT_H

#include "sim/run/run.h"

/* "FILE:LINE:COLUMN: cause", and that line of `scenario` unless that is null. */
void report_error(struct buffer *out, const struct error *error, const struct scenario *scenario,
                  bool colour);

/* "FILE:LINE: warning: PLACE: cause", and the config's text with carets under it. A line of 0 and
 * an empty place are left out. */
void report_warning(struct buffer *out, const char *file, int line, struct text place,
                    const struct config_warning *warning);

/* A JSON array's next element: {"line", "column", "message"}. */
void report_warning_json(struct buffer *out, const struct config_warning *warning);

/* A broken outcome in full. `rerun` is the command that reproduces it, and may have no value. */
void report_failure(struct buffer *out, const struct run_outcome *outcome,
                    const struct scenario *scenario, struct text rerun, bool colour);

/* "bucketsim run ... FILE" with these options. A backend that is null, or SQLite, is left out. */
void report_rerun(struct buffer *out, const char *file, const struct run_options *options,
                  const char *backend, const char *service, bool compares_with_model);

/* The sentence as `#` lines of a scenario, wrapped. */
void report_comment(struct buffer *out, struct text sentence);

/* "1 row", "2 rows" */
void report_count(struct buffer *out, int64_t count, const char *noun);

/* With a blank between them. */
void report_fault_names(struct buffer *out, uint64_t faults);
/* The same as a JSON string, or null for none. */
void json_field_faults(struct buffer *out, const char *name, uint64_t faults);

#endif
