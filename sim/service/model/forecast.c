#include "sim/service/model/forecast.h"

#include "core/base/hash.h"
#include "core/bucket/compactor.h"
#include "core/bucket/state.h"
#include "sim/data/dump/dump.h"

enum {
    WALK_BYTES = 1 << 20,
    REGROUPED_BYTES = 600 << 10, /* Over half the chunk threshold, so that few are merged. */
};

void forecaster_open(struct forecaster *forecaster, const struct spill *spooled,
                     struct error *error)
{
    *forecaster = (struct forecaster){.context = {.knobs = knobs_default(),
                                                  .backend = &forecaster->scratch.backend,
                                                  .hasher = hasher_new(),
                                                  .marks = &forecaster->marks,
                                                  .error = error}};
    scratch_open(&forecaster->scratch, spooled);
}

void forecaster_close(struct forecaster *forecaster)
{
    scratch_close(&forecaster->scratch);
    hasher_free(forecaster->context.hasher);
    vector_free(&forecaster->ops);
    arena_free(&forecaster->arena);
}

static void forget_ops(struct forecaster *forecaster)
{
    arena_reset(&forecaster->arena);
    forecaster->ops.count = forecaster->op_bytes = 0;
}

void forecast_begin(struct forecaster *forecaster, struct text bucket, int64_t horizon)
{
    scratch_empty(&forecaster->scratch);
    forget_ops(forecaster);
    forecaster->bucket = (struct bucket_id){1, 1, bucket};
    forecaster->horizon = horizon;
    forecaster->has_single_ops = false;
    forecaster->context.profile = PROFILE_CURRENT;
    forecaster->marks.hits[MARK_COMPACT_MEMORY_FULL] = 0;
}

static enum status regroup_ops(struct forecaster *forecaster)
{
    if (!forecaster->ops.count) return STATUS_OK;
    struct chunk chunk =
        chunk_build(&forecaster->context, forecaster->bucket.name, forecaster->ops.items,
                    forecaster->ops.count, NO_TARGET, &forecaster->arena);
    struct collection collection = bucket_data_collection(&forecaster->bucket);
    struct transaction transaction = transaction_new(&forecaster->arena);
    transaction_add(&transaction, WRITE_INSERT, &collection, chunk.document);
    enum status status = store_apply(&forecaster->context, &transaction);
    forget_ops(forecaster);
    return status;
}

enum status forecast_add_chunk(struct forecaster *forecaster, const struct spooled *place,
                               struct text document)
{
    enum status status = regroup_ops(forecaster);
    if (status != STATUS_OK) return status;
    return scratch_adopt(&forecaster->scratch, place, document, forecaster->context.error);
}

/* Single ops are compacted as chunks, which is faster and ends in the same ops, provided that no
 * chunk straddles the horizon. */
enum status forecast_add_single_op(struct forecaster *forecaster, struct op op)
{
    const op_list *ops = &forecaster->ops;
    bool crosses =
        ops->count && ops->items[0].id <= forecaster->horizon && op.id > forecaster->horizon;
    bool is_full = forecaster->op_bytes >= REGROUPED_BYTES || op.data.size >= REGROUPED_BYTES;
    enum status status = crosses || is_full ? regroup_ops(forecaster) : STATUS_OK;
    if (status != STATUS_OK) return status;

    dump_supply_source(&op);
    op_encode(&forecaster->context, &op, &forecaster->arena);
    vector_push(&forecaster->ops, op);
    forecaster->op_bytes += op.encoded.size;
    forecaster->has_single_ops = true;
    return STATUS_OK;
}

/* Writes a new state, because the dump's state may say that no compaction is due. */
static enum status store_state(struct forecaster *forecaster)
{
    struct bucket_state state = {.bucket = forecaster->bucket,
                                 .last_op = vector_last(&forecaster->scratch.documents)->last_op,
                                 .first_uncompacted_ms = START_TIME_MS};
    struct transaction transaction = transaction_new(&forecaster->arena);
    bucket_state_write(&forecaster->context, &state, &forecaster->arena, &transaction);
    return store_apply(&forecaster->context, &transaction);
}

enum status forecast_compact(struct forecaster *forecaster)
{
    struct context *context = &forecaster->context;
    enum status status = regroup_ops(forecaster);
    if (status == STATUS_OK) status = store_state(forecaster);

    /* Versions 1 and 2 make a CLEAR of even one op. */
    context->knobs.clear_min_ops = forecaster->has_single_ops ? 1 : 2;
    struct compact_request request = {.stream = 1,
                                      .only = forecaster->bucket,
                                      .mode = COMPACT_FULL,
                                      .checkpoint = forecaster->horizon,
                                      .max_op = INT64_MAX,
                                      .worker = 1};
    struct compactor *compactor = compactor_open(context, &request);
    while (status == STATUS_OK && !compactor_done(compactor)) {
        status = compactor_step(compactor, START_TIME_MS);
        if (status == STATUS_OK) status = dump_heed_interrupt(context->error);
    }
    compactor_close(compactor);
    return status;
}

enum status forecast_walk(struct forecaster *forecaster, chunk_visitor *visit, void *state)
{
    struct context *context = &forecaster->context;
    struct key_range range = chunk_range(forecaster->bucket.name, 0, INT64_MAX);
    struct scan scan = chunk_scan(&forecaster->bucket, &range);
    scan.max_bytes = WALK_BYTES;
    struct documents found = {.cut_by_bytes = true};
    enum status status = STATUS_OK;
    while (status == STATUS_OK && found.cut_by_bytes) {
        arena_reset(&forecaster->arena);
        status = store_scan(context, &scan, &forecaster->arena, &found);
        for (size_t i = 0; status == STATUS_OK && i < found.count; i++) {
            struct chunk chunk = chunk_view(found.items[i]);
            forecaster->ops.count = 0;
            status = chunk_ops(&chunk, &forecaster->ops, context->error);
            if (status == STATUS_OK) visit(state, &chunk, &forecaster->ops);
            range = chunk_range(forecaster->bucket.name, chunk.last, INT64_MAX);
        }
    }
    forecaster->ops.count = 0;
    return status;
}
