#include "core/sync/download.h"

#include "core/base/explain.h"
#include "core/base/faults.h"
#include "core/base/marks.h"

static bool is_read_at(const struct bucket_progress *entry, int priority)
{
    if (entry->hidden_priority == NO_PRIORITY)
        return entry->pending && entry->announced.priority == priority;
    return entry->announced.priority == priority || entry->hidden_priority == priority;
}

/* The next priority, after the current one, that has a bucket to read. */
static int next_priority(const struct download *download)
{
    for (int priority = download->priority + 1; priority < NO_PRIORITY; priority++) {
        vector_each (entry, &download->state->listed)
            if (is_read_at(*entry, priority)) return priority;
    }
    return NO_PRIORITY;
}

static void begin_priority(struct download *download, int priority)
{
    download->priority = priority;
    download->buckets.count = 0;
    vector_each (entry, &download->state->listed)
        if (is_read_at(*entry, priority)) vector_push(&download->buckets, *entry);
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

static void pass_page(struct download *download)
{
    const struct read_page *page = &download->result.pages.items[download->next_page++];
    struct bucket_progress *entry = download->asked.items[page->bucket];
    entry->after_op = page->next_after;
    /* A bucket that gave no ops may be the bucket with the CLEAR. Keep it pending, because the next
     * diff may not list it. */
    bool is_in_doubt = download->cleared_above && page->op_count == 0;
    if (!page->has_more && !is_in_doubt) entry->pending = false;
}

/* Empty pages are not sent, and so take no step. */
static void choose_next_step(struct download *download)
{
    const struct read_result *result = &download->result;
    while (download->next_page < result->pages.count &&
           result->pages.items[download->next_page].op_count == 0)
        pass_page(download);

    if (download->next_page < result->pages.count)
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
    vector_each (page, &download->result.pages) {
        if (page->target <= download->checkpoint) continue;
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
    download->next_page = 0;
    download->asked.count = 0;

    VECTOR(struct bucket_cursor) cursors = {.arena = &download->arena};
    vector_each (entry, &download->buckets) {
        if ((*entry)->after_op >= download->checkpoint && !fault_on(context, FAULT_ENDLESS_READ))
            continue;
        vector_push(&download->asked, *entry);
        vector_push(&cursors, (struct bucket_cursor){(*entry)->bucket, (*entry)->after_op});
    }
    if (cursors.count) {
        struct read_request request = {.buckets = cursors.items,
                                       .bucket_count = cursors.count,
                                       .checkpoint = download->checkpoint,
                                       .looks_for_clear =
                                           !fault_on(context, FAULT_CLEAR_BEYOND_CHECKPOINT)};
        enum status status = bucket_read(context, &request, &download->arena, &download->result);
        if (status != STATUS_OK) return status;
    } else {
        explain(context, "has no bucket to read in this pass: none is behind checkpoint %" PRId64,
                download->checkpoint);
    }
    note_invalidation(download);
    choose_next_step(download);
    download->stalled = download->phase == DOWNLOAD_READ;
    for (size_t i = 0; i < cursors.count; i++) {
        if (download->asked.items[i]->after_op != cursors.items[i].after) download->stalled = false;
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
    const struct read_page *page = &download->result.pages.items[download->next_page];
    struct line_op *ops = arena_alloc(&download->arena, page->op_count * sizeof *ops);
    for (size_t i = 0; i < page->op_count; i++) {
        const struct observed_op *op = &page->ops[i];
        ops[i] = (struct line_op){.id = op->id,
                                  .kind = line_op_kind_of((enum op_kind)op->kind),
                                  .checksum = op->checksum,
                                  .table = op->table,
                                  .row_id = op->row_id,
                                  .subkey = op->subkey,
                                  .data = op->data};
    }
    struct line_data data = {.bucket = download->asked.items[page->bucket]->bucket.name,
                             .after = page->after,
                             .next_after = page->next_after,
                             .has_more = page->has_more,
                             .ops = ops,
                             .op_count = page->op_count};
    download->ops_sent += (int64_t)page->op_count;
    pass_page(download);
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
