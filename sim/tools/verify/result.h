/* What was found in a sync stream, and how it is printed. */
#ifndef SIM_TOOLS_VERIFY_RESULT_H
#define SIM_TOOLS_VERIFY_RESULT_H

#include "core/base/buffer.h"
#include "sim/client/client.h"

struct finding {
    int64_t line;
    struct text subject; /* A bucket, or for an error a stream. May have no value. */
    struct text message;
};

struct verify_result {
    int64_t checkpoints, ops; /* Only completed and validated checkpoints count. */
    bool failed;
    enum breach_cause cause;
    struct finding failure;
    VECTOR(struct finding) unchecked; /* What had to be taken on trust. */
    VECTOR(struct finding) errors;    /* What the service itself reported. */
};

/* As text, errors are written one by one as they arrive, and the rest at the end. */
void verify_result_write_error(struct buffer *out, const char *path, const struct finding *error);
void verify_result_write_text(struct buffer *out, const char *path,
                              const struct verify_result *result);
void verify_result_write_json(struct buffer *out, const struct verify_result *result);

#endif
