#include "sim/inspect/forecast.h"

#include <errno.h>
#include <unistd.h>

#include "core/base/hash.h"
#include "core/bucket/append.h"
#include "core/bucket/compactor.h"
#include "sim/dump/spool.h"

enum {
    USUAL_BYTES_IN_MEMORY = 48 << 20,
    TRANSACTION_BYTES = 4 << 20,
    TRANSACTION_CHUNKS = 5000,
    REGROUPED_BYTES = 600 << 10, /* Over half the chunk threshold, so that few are merged. */
};

void forecaster_open(struct forecaster *forecaster, struct error *error)
{
    *forecaster = (struct forecaster){
        .context = {.knobs = knobs_default(),
                    .hasher = hasher_new(),
                    .marks = &forecaster->marks,
                    .error = error},
        .most_bytes_in_memory = USUAL_BYTES_IN_MEMORY,
    };
}

static void release_storage(struct forecaster *forecaster)
{
    if (forecaster->context.backend)
        storage_release(forecaster->in_use, forecaster->context.backend);
    forecaster->context.backend = NULL;
    storage_close(forecaster->on_disk);
    forecaster->on_disk = NULL;
}

void forecaster_close(struct forecaster *forecaster)
{
    release_storage(forecaster);
    storage_close(forecaster->in_memory);
    hasher_free(forecaster->context.hasher);
    vector_free(&forecaster->chunks);
    vector_free(&forecaster->ops);
    arena_free(&forecaster->arena);
}

static enum status acquire(struct forecaster *forecaster, const char *spec,
                           struct storage **storage)
{
    struct error *error = forecaster->context.error;
    enum status status = *storage ? STATUS_OK : storage_open(spec, false, storage, error);
    forecaster->in_use = *storage;
    return status == STATUS_OK ? storage_acquire(*storage, &forecaster->context.backend, error)
                               : status;
}

/* The file holds the user's data, so it is made in a private folder and loses its name at once. */
static enum status acquire_on_disk(struct forecaster *forecaster)
{
    struct arena *arena = &forecaster->arena;
    struct buffer folder = {.arena = arena};
    buffer_format(&folder, "%s/bucketsim-XXXXXX", temporary_folder());
    buffer_text(&folder);
    if (!mkdtemp(folder.data))
        return error_set(forecaster->context.error, STATUS_ENVIRONMENT,
                         "cannot make a temporary folder in %s: %s", temporary_folder(),
                         strerror(errno));

    const char *file = text_format(arena, "%s/bucket", folder.data).data;
    enum status status =
        acquire(forecaster, text_format(arena, "sqlite:%s", file).data, &forecaster->on_disk);
    unlink(file);
    rmdir(folder.data);
    return status;
}

static void forget_pending(struct forecaster *forecaster)
{
    arena_reset(&forecaster->arena);
    forecaster->chunks.count = forecaster->ops.count = 0;
    forecaster->chunk_bytes = forecaster->op_bytes = 0;
}

enum status forecast_begin(struct forecaster *forecaster, struct text bucket, int64_t bytes,
                           int64_t horizon)
{
    release_storage(forecaster);
    forget_pending(forecaster);
    forecaster->bucket = (struct bucket_id){1, 1, bucket};
    forecaster->horizon = horizon;
    forecaster->has_single_ops = false;
    forecaster->context.profile = PROFILE_CURRENT;
    forecaster->marks.hits[MARK_COMPACT_MEMORY_FULL] = 0;

    enum status status = bytes <= forecaster->most_bytes_in_memory
                             ? acquire(forecaster, "sqlite", &forecaster->in_memory)
                             : acquire_on_disk(forecaster);
    const struct collection collections[] = {
        bucket_data_collection(&forecaster->bucket),
        {.kind = COLLECTION_BUCKET_STATE, .stream = 1},
        {.kind = COLLECTION_BUCKET_REPLACEMENTS, .stream = 1},
    };
    for (size_t i = 0; i < COUNT_OF(collections) && status == STATUS_OK; i++)
        status = store_create(&forecaster->context, &collections[i]);
    return status;
}

/* The bucket's state is made afresh, as the dump's may say that no compaction is due. */
static enum status store_chunks(struct forecaster *forecaster)
{
    struct op_batch batch = op_batch_new(&forecaster->context, 1, &forecaster->arena);
    vector_each (chunk, &forecaster->chunks) op_batch_add_chunk(&batch, 1, chunk);
    struct transaction transaction = transaction_new(&forecaster->arena);
    enum status status = op_batch_finish(&batch, START_TIME_MS, &transaction);
    if (status == STATUS_OK) status = store_apply(&forecaster->context, &transaction);
    forget_pending(forecaster);
    return status;
}

static enum status queue_chunk(struct forecaster *forecaster, struct chunk chunk)
{
    vector_push(&forecaster->chunks, chunk);
    forecaster->chunk_bytes += chunk.document.size;
    bool is_full = forecaster->chunk_bytes >= TRANSACTION_BYTES ||
                   forecaster->chunks.count >= TRANSACTION_CHUNKS;
    return is_full ? store_chunks(forecaster) : STATUS_OK;
}

static enum status regroup_ops(struct forecaster *forecaster)
{
    size_t count = forecaster->ops.count;
    if (!count) return STATUS_OK;
    forecaster->ops.count = forecaster->op_bytes = 0;
    return queue_chunk(forecaster,
                       chunk_build(&forecaster->context, forecaster->bucket.name,
                                   forecaster->ops.items, count, NO_TARGET, &forecaster->arena));
}

enum status forecast_add_chunk(struct forecaster *forecaster, struct text document)
{
    enum status status = regroup_ops(forecaster);
    if (status != STATUS_OK) return status;
    return queue_chunk(forecaster, chunk_view(text_copy(&forecaster->arena, document)));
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

enum status forecast_compact(struct forecaster *forecaster)
{
    struct context *context = &forecaster->context;
    enum status status = regroup_ops(forecaster);
    if (status == STATUS_OK) status = store_chunks(forecaster);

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
    struct scan scan = {.collection = bucket_data_collection(&forecaster->bucket),
                        .ranges = &range,
                        .range_count = 1,
                        .max_bytes = TRANSACTION_BYTES};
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
