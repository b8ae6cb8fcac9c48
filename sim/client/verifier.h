/* Judges a sync stream from its lines alone, one at a time, by running them through a client. */
#ifndef SIM_CLIENT_VERIFIER_H
#define SIM_CLIENT_VERIFIER_H

#include "sim/client/line_reader.h"
#include "sim/client/verdict.h"

struct verifier;

/* The verdict is kept up to date, and its texts lie in `arena`. With `knows_starts`, the client
 * began at 0 in every bucket that verifier_start_at() does not name, and a line at fault fails at
 * once. Without it, starting positions are read off the first data lines. */
struct verifier *verifier_new(struct arena *arena, bool knows_starts, struct verify_result *result);
void verifier_free(struct verifier *verifier);

/* Before the first line: where the client started in a bucket. */
void verifier_start_at(struct verifier *verifier, struct text bucket, int64_t after_op);

/* `number` is the line's in the stream. Call none of these once the verdict has failed. */
void verifier_take(struct verifier *verifier, int64_t number, const struct message *message);
/* Call it only if the stream should have ended with a completion. */
void verifier_finish(struct verifier *verifier, int64_t last_number);
/* For a fault that lies in how a line is written. */
void verifier_fail(struct verifier *verifier, int64_t number, enum verify_result_cause cause,
                   const char *message);

#endif
