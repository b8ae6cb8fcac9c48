/* Judges a sync stream from its lines alone, by running them through a client. */
#ifndef SIM_CLIENT_VERIFIER_H
#define SIM_CLIENT_VERIFIER_H

#include "core/base/vector.h"
#include "core/sync/line.h"

enum verdict_cause { CAUSE_CHECKSUM, CAUSE_ORDER, CAUSE_PROTOCOL, CAUSE_TRUNCATED };

const char *verdict_cause_name(enum verdict_cause cause);

struct finding {
    int64_t line;
    struct text bucket; /* May have no value. */
    struct text message;
};

struct verdict {
    int64_t checkpoints, ops; /* The first counts those that were completed and validated. */
    bool failed;
    enum verdict_cause cause;
    struct finding failure;
    VECTOR(struct finding) unchecked; /* What had to be taken on trust. */
};

struct verifier;

/* The verdict is kept up to date, and its texts lie in `arena`. */
struct verifier *verifier_new(struct arena *arena, struct verdict *verdict);
void verifier_free(struct verifier *verifier);

/* Before the first line: where the client started in a bucket. It then started from 0 in all that
 * are not named. Without any such call, starting positions are read off the first data lines. */
void verifier_start_at(struct verifier *verifier, struct text bucket, int64_t position);

/* `number` is the line's in the capture. Call neither once the verdict has failed. */
void verifier_take(struct verifier *verifier, int64_t number, const struct sync_line *line);
void verifier_finish(struct verifier *verifier, int64_t last_number);

/* For a fault that lies in how a line is written. */
void verifier_fail(struct verifier *verifier, int64_t number, enum verdict_cause cause,
                   const char *message);

#endif
