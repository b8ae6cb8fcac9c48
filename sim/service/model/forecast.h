/* What a full compaction would leave of one bucket, found by running the compactor on it. */
#ifndef SIM_SERVICE_MODEL_FORECAST_H
#define SIM_SERVICE_MODEL_FORECAST_H

#include "core/base/marks.h"
#include "core/bucket/chunk.h"
#include "sim/service/model/scratch.h"

/* It points into itself, so it must stay where it was opened. */
struct forecaster {
    struct context context; /* The caller sets the profile once the chunks reveal it. */
    struct marks marks;
    struct scratch scratch;

    struct bucket_id bucket;
    int64_t horizon;
    bool has_single_ops;

    struct arena arena;
    op_list ops; /* Single ops on their way into a chunk. */
    size_t op_bytes;
};

void forecaster_open(struct forecaster *forecaster, const struct spill *spooled,
                     struct error *error);
void forecaster_close(struct forecaster *forecaster);

void forecast_begin(struct forecaster *forecaster, struct text bucket, int64_t horizon);
/* The chunks and ops must be valid, and come in op id order. */
enum status forecast_add_chunk(struct forecaster *forecaster, const struct spooled *place,
                               struct text document);
enum status forecast_add_single_op(struct forecaster *forecaster, struct op op);

enum status forecast_compact(struct forecaster *forecaster);

/* Calls `visit` with each document in scratch storage, and its ops, in order. */
typedef void chunk_visitor(void *state, const struct chunk *chunk, const op_list *ops);
enum status forecast_walk(struct forecaster *forecaster, chunk_visitor *visit, void *state);

#endif
