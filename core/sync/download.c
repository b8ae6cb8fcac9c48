#include "core/sync/download.h"

#include "core/base/faults.h"
#include "core/base/marks.h"

enum { NO_PRIORITY = PRIORITY_LOWEST + 1 };

/* The next priority, below the present one, that has something to fetch. */
static int next_priority(const struct download *download)
{
    int next = NO_PRIORITY;
    vector_each (entry, &download->state->listed) {
        int priority = (*entry)->told.priority;
        if ((*entry)->pending && priority > download->priority && priority < next) next = priority;
    }
    return next;
}

static void begin_priority(struct download *download, int priority)
{
    download->priority = priority;
    download->buckets.count = 0;
    vector_each (entry, &download->state->listed) {
        if ((*entry)->pending && (*entry)->told.priority == priority)
            vector_push(&download->buckets, *entry);
    }
    download->phase = download->buckets.count ? DOWNLOAD_READ : DOWNLOAD_COMPLETION;
}

void download_begin(struct download *download, struct context *context,
                    struct checksum_state *state, int64_t checkpoint)
{
    download->context = context;
    download->state = state;
    download->checkpoint = checkpoint;
    download->ops_sent = 0;
    download->invalidated = download->cleared_above = false;
    download->priority = PRIORITY_HIGHEST - 1;
    begin_priority(download, next_priority(download));
    if (download->buckets.count == 0) mark_hit(context, MARK_CHECKPOINT_WITHOUT_DATA);
}

static void end_priority(struct download *download)
{
    if (!download->invalidated) {
        vector_each (entry, &download->buckets) (*entry)->pending = false;
        download->phase = DOWNLOAD_COMPLETION;
        return;
    }
    download->phase = DOWNLOAD_OVER;
    if (download->cleared_above) return;
    int next = next_priority(download);
    if (fault_on(download->context, FAULT_PRIORITY_IGNORES_INVALIDATION) && next != NO_PRIORITY) {
        download->invalidated = false;
        begin_priority(download, next);
    }
}

static void pass_chunk(struct download *download)
{
    const struct read_page *chunk = &download->result.chunks.items[download->next_chunk++];
    struct bucket_progress *entry = download->asked.items[chunk->bucket];
    entry->after_op = chunk->next_after;
    /* A bucket that seemed empty may be the one with the CLEAR, and no diff need name it again. */
    bool is_in_doubt = download->cleared_above && chunk->op_count == 0;
    if (!chunk->has_more && !is_in_doubt) entry->pending = false;
}

/* Empty chunks are not sent, and so take no step. */
static void choose_next_step(struct download *download)
{
    const struct read_result *result = &download->result;
    while (download->next_chunk < result->chunks.count &&
           result->chunks.items[download->next_chunk].op_count == 0)
        pass_chunk(download);

    if (download->next_chunk < result->chunks.count)
        download->phase = DOWNLOAD_DATA;
    else if (result->more)
        download->phase = DOWNLOAD_READ;
    else
        end_priority(download);
}

static void note_invalidation(struct download *download)
{
    if (fault_on(download->context, FAULT_INVALIDATION_FORGOTTEN))
        download->invalidated = download->cleared_above;
    if (download->result.clear_beyond) {
        mark_hit(download->context, MARK_CLEAR_ABOVE_CHECKPOINT);
        download->invalidated = download->cleared_above = true;
    }
    vector_each (chunk, &download->result.chunks) {
        if (chunk->target <= download->checkpoint) continue;
        mark_hit(download->context, MARK_CHECKPOINT_INVALIDATED);
        download->invalidated = true;
    }
}

enum status download_read(struct download *download)
{
    REQUIRE(download->phase == DOWNLOAD_READ);
    struct context *context = download->context;
    arena_reset(&download->arena);
    download->result = (struct read_result){0};
    download->next_chunk = 0;
    download->asked.count = 0;

    VECTOR(struct bucket_cursor) positions = {.arena = &download->arena};
    vector_each (entry, &download->buckets) {
        if ((*entry)->after_op >= download->checkpoint && !fault_on(context, FAULT_ENDLESS_READ))
            continue;
        vector_push(&download->asked, *entry);
        vector_push(&positions, (struct bucket_cursor){(*entry)->bucket, (*entry)->after_op});
    }
    if (positions.count) {
        struct read_request request = {.buckets = positions.items,
                                       .bucket_count = positions.count,
                                       .checkpoint = download->checkpoint,
                                       .looks_for_clear =
                                           !fault_on(context, FAULT_CLEAR_BEYOND_CHECKPOINT)};
        enum status status = bucket_read(context, &request, &download->arena, &download->result);
        if (status != STATUS_OK) return status;
    }
    note_invalidation(download);
    choose_next_step(download);
    download->stalled = download->phase == DOWNLOAD_READ;
    for (size_t i = 0; i < positions.count; i++) {
        if (download->asked.items[i]->after_op != positions.items[i].after)
            download->stalled = false;
    }
    return STATUS_OK;
}

static enum line_op_kind line_op_kind_of(enum op_kind kind)
{
    switch (kind) {
    case OP_PUT: return LINE_OP_PUT;
    case OP_REMOVE: return LINE_OP_REMOVE;
    case OP_MOVE: return LINE_OP_MOVE;
    case OP_CLEAR: return LINE_OP_CLEAR;
    }
    UNREACHABLE();
}

struct sync_line download_next_data(struct download *download)
{
    REQUIRE(download->phase == DOWNLOAD_DATA);
    const struct read_page *chunk = &download->result.chunks.items[download->next_chunk];
    struct line_op *ops = arena_alloc(&download->arena, chunk->op_count * sizeof *ops);
    for (size_t i = 0; i < chunk->op_count; i++) {
        const struct op *op = &chunk->ops[i];
        ops[i] = (struct line_op){.id = op->id,
                                  .kind = line_op_kind_of(op->kind),
                                  .checksum = op->checksum,
                                  .table = op->table,
                                  .row_id = op->row_id,
                                  .subkey = op->subkey,
                                  .data = op->data};
    }
    struct line_data data = {.bucket = download->asked.items[chunk->bucket]->bucket.name,
                             .after = chunk->after,
                             .next_after = chunk->next_after,
                             .has_more = chunk->has_more,
                             .ops = ops,
                             .op_count = chunk->op_count};
    download->ops_sent += (int64_t)chunk->op_count;
    pass_chunk(download);
    choose_next_step(download);
    return (struct sync_line){LINE_DATA, .data = data};
}

struct sync_line download_next_completion(struct download *download)
{
    REQUIRE(download->phase == DOWNLOAD_COMPLETION);
    int next = next_priority(download);
    if (next == NO_PRIORITY) {
        download->phase = DOWNLOAD_OVER;
        return (struct sync_line){LINE_COMPLETE, .last_op_id = download->checkpoint};
    }
    int completed = download->priority;
    begin_priority(download, next);
    return (struct sync_line){LINE_PARTIAL_COMPLETE, download->checkpoint, .priority = completed};
}

void download_free(struct download *download)
{
    vector_free(&download->buckets);
    vector_free(&download->asked);
    arena_free(&download->arena);
}
