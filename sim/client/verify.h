/* Checking a captured sync stream, and saying what was found. */
#ifndef SIM_CLIENT_VERIFY_H
#define SIM_CLIENT_VERIFY_H

#include "core/base/error.h"
#include "sim/client/verifier.h"

struct starting_position {
    struct text bucket;
    int64_t position;
};

/* Reads up to the first line at fault, in the memory of one line. A stream at fault is no error;
 * a file that is no capture is. The verdict lies in `arena`. */
enum status verify_capture(const char *path, const struct starting_position *starts,
                           size_t start_count, struct arena *arena, struct verdict *verdict,
                           struct error *error);

void verdict_write_text(struct buffer *out, const char *path, const struct verdict *verdict);
void verdict_write_json(struct buffer *out, const struct verdict *verdict);

#endif
