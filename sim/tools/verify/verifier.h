/* Judges a captured sync stream by running its lines through a client. The client has the rules.
 * The verifier works out what the captured client held before the capture began. */
#ifndef SIM_TOOLS_VERIFY_VERIFIER_H
#define SIM_TOOLS_VERIFY_VERIFIER_H

#include "sim/client/line_reader.h"
#include "sim/tools/verify/result.h"

struct verifier;

struct bucket_start {
    struct text bucket;
    int64_t after_op;
};

/* Keeps `result` up to date, with its texts in `arena`. If any start is given, every other bucket
 * began at op 0. If none is, each bucket's start is taken from its first data line. */
struct verifier *verifier_new(struct arena *arena, const struct bucket_start *starts,
                              size_t start_count, struct verify_result *result);
void verifier_free(struct verifier *verifier);

/* `number` is the line number. Call none of these once the result has failed. */
void verifier_take(struct verifier *verifier, int64_t number, const struct message *message);
/* Call it only if the stream should have ended with a completion. */
void verifier_finish(struct verifier *verifier, int64_t last_number);
/* Reports a line that could not be read. */
void verifier_fail(struct verifier *verifier, int64_t number, enum breach_cause cause,
                   const char *message);

#endif
