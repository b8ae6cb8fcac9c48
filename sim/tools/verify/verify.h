/* Checking a captured sync stream. */
#ifndef SIM_TOOLS_VERIFY_VERIFY_H
#define SIM_TOOLS_VERIFY_VERIFY_H

#include "core/base/error.h"
#include "sim/tools/verify/verifier.h"

struct verify_request {
    const char *path;
    const struct bucket_start *starts;
    size_t start_count;
    /* Called for each of the service's errors as it arrives, since a pipe may stay open. */
    void (*show_error)(const char *path, const struct finding *error); /* May be null. */
};

/* Reads up to the first wrong line, holding one line in memory at a time. A wrong stream gives
 * STATUS_OK and a failed result, but a file that is not a capture is an error. After Ctrl-C, the
 * result covers the lines read so far. The result lies in `arena`. */
enum status verify_capture(const struct verify_request *request, struct arena *arena,
                           struct verify_result *result, struct error *error);

#endif
