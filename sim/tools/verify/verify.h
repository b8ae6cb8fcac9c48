/* Checking a captured sync stream. */
#ifndef SIM_TOOLS_VERIFY_VERIFY_H
#define SIM_TOOLS_VERIFY_VERIFY_H

#include "core/base/error.h"
#include "sim/client/verdict.h"

struct bucket_start {
    struct text bucket;
    int64_t after_op;
};

struct verify_request {
    const char *path;
    const struct bucket_start *starts;
    size_t start_count;
    /* Called for each of the service's errors as it arrives, since a pipe may stay open. */
    void (*show_error)(const char *path, const struct finding *error); /* May be null. */
};

/* Reads up to the first line at fault, in the memory of one line. A stream at fault is no error;
 * a file that is no capture is. After Ctrl-C, the verdict is that of the lines so far. It lies in
 * `arena`. */
enum status verify_capture(const struct verify_request *request, struct arena *arena,
                           struct verify_result *result, struct error *error);

#endif
