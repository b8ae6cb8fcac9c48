/* The fault switches, for `bucketsim faults`. */
#ifndef SIM_REPORT_CATALOGUE_H
#define SIM_REPORT_CATALOGUE_H

#include "core/base/buffer.h"
#include "core/base/faults.h"

void catalogue_write_table(struct buffer *out);
/* The fault's story as comments, and then its scenario: a file that can be run. */
void catalogue_write_story(struct buffer *out, enum fault fault);
/* An array of the faults whose bits are given. */
void catalogue_write_json(struct buffer *out, uint64_t faults, bool with_scenarios);

#endif
