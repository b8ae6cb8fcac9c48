#include "core/sync/connection.h"

#include "core/base/faults.h"
#include "core/base/marks.h"
#include "core/catalog/watch.h"
#include "core/sync/download.h"

/* A new checkpoint is picked up, summed and announced with no read call in between. So it is never
 * older than a target that the connection has met, and may safely go on from the same positions. */
enum intake { INTAKE_NONE, INTAKE_PICKED_UP, INTAKE_SUMMED };

struct sync_connection {
    struct context *context;
    struct checksum_cache *cache;
    struct request request;
    struct arena arena, resolved_arena, line_arena, scratch;

    struct checkpoint_watch watch;
    struct resolved_buckets resolved;
    enum intake intake;
    bool dropped; /* The watch's checkpoint could not be summed. */

    struct checksum_state state;
    struct sync_line announcement; /* The latest checkpoint or diff. */
    struct line_origin origin;     /* Of the announcement. */
    struct buffer printed;         /* The latest line. */
    struct download download;
};

struct sync_connection *sync_connection_open(struct context *context, struct checksum_cache *cache,
                                             struct text user, const struct request *request)
{
    struct sync_connection *stream = heap_new(struct sync_connection);
    stream->context = context;
    stream->cache = cache;
    stream->request = *request;
    stream->watch.user = user;
    return stream;
}

void sync_connection_start_at(struct sync_connection *stream, struct text bucket, int64_t after_op)
{
    REQUIRE(!stream->watch.config);
    checksum_state_start_at(&stream->state, bucket, after_op);
}

void sync_connection_close(struct sync_connection *stream)
{
    if (!stream) return;
    download_free(&stream->download);
    checksum_state_free(&stream->state);
    buffer_free(&stream->printed);
    arena_free(&stream->arena);
    arena_free(&stream->resolved_arena);
    arena_free(&stream->line_arena);
    arena_free(&stream->scratch);
    free(stream);
}

/* Lookups are made in the very step that picks the checkpoint up, while it is the newest. Later,
 * compaction may have deleted the entries that they need. */
static enum status update_resolved_buckets(struct sync_connection *stream)
{
    const struct checkpoint_watch *watch = &stream->watch;
    if (stream->resolved.list.arena) {
        bool renewed;
        enum status status = buckets_renew(stream->context, watch->config, &stream->resolved,
                                           watch->checkpoint, &renewed);
        if (status != STATUS_OK || renewed) return status;
        mark_hit(stream->context, MARK_LOOKUP_CHANGED);
    }
    arena_reset(&stream->resolved_arena);
    return buckets_resolve(stream->context, watch->config, &stream->request, watch->checkpoint,
                           &stream->resolved_arena, &stream->resolved);
}

static enum status pick_up(struct sync_connection *stream, const struct served *served,
                           struct text custom_event)
{
    enum watch_news news;
    enum status status = watch_advance(stream->context, &stream->watch, served, custom_event,
                                       &stream->arena, &stream->scratch, &news);
    if (status != STATUS_OK) return status;
    stream->intake = INTAKE_PICKED_UP;
    stream->dropped = false;
    return update_resolved_buckets(stream);
}

/* The client waits for a completion that will not come, so even a checkpoint that changes nothing
 * must be announced. */
static bool owes_checkpoint(const struct sync_connection *stream)
{
    return stream->download.invalidated && !stream->dropped &&
           stream->watch.checkpoint > stream->announcement.last_op_id;
}

static bool is_news(const struct sync_connection *stream, const struct sync_line *line)
{
    const struct sync_line *last = &stream->announcement;
    return line->kind == LINE_CHECKPOINT || line->bucket_count || line->removed_count ||
           line->has_write_checkpoint != last->has_write_checkpoint ||
           line->write_checkpoint != last->write_checkpoint || owes_checkpoint(stream);
}

static enum status sum(struct sync_connection *stream, int64_t now_ms)
{
    struct context *context = stream->context;
    const struct checkpoint_watch *watch = &stream->watch;
    struct sync_line line = {.last_op_id = watch->checkpoint,
                             .has_write_checkpoint = watch->held.present,
                             .write_checkpoint = watch->held.present ? watch->held.number : 0};
    stream->intake = INTAKE_NONE;
    arena_reset(&stream->line_arena);
    enum status status =
        checksum_state_update(&stream->state, context, stream->cache, &stream->resolved, now_ms,
                              &stream->line_arena, &line);
    if (status == STATUS_REFUSED && strcmp(context->error->code, CHECKPOINT_INVALIDATED) == 0) {
        mark_hit(context, MARK_CHECKPOINT_DROPPED);
        stream->dropped = true;
        return STATUS_OK;
    }
    if (status != STATUS_OK) return status;

    if (!is_news(stream, &line)) {
        mark_hit(context, MARK_CHECKPOINT_WITHOUT_CHANGE);
        if (fault_on(context, FAULT_IDLE_CHECKPOINT_INTERRUPTS))
            stream->download.phase = DOWNLOAD_OVER;
        return STATUS_OK;
    }
    if (stream->download.phase != DOWNLOAD_OVER) mark_hit(context, MARK_DOWNLOAD_INTERRUPTED);
    stream->announcement = line;
    stream->origin = (struct line_origin){watch->config->stream, watch->config->id, watch->lsn};
    stream->intake = INTAKE_SUMMED;
    return STATUS_OK;
}

static enum status send_line(struct sync_connection *stream, const struct sync_line *line,
                             struct sync_step *step)
{
    stream->printed.size = 0;
    sync_line_print(&stream->printed, line);
    *step = (struct sync_step){SYNC_LINE, {buffer_text(&stream->printed), stream->origin}};
    return STATUS_OK;
}

static enum status announce(struct sync_connection *stream, struct sync_step *step)
{
    const struct sync_line *line = &stream->announcement;
    stream->intake = INTAKE_NONE;
    download_begin(&stream->download, stream->context, &stream->state, line->last_op_id);
    return send_line(stream, line, step);
}

static bool takes_checkpoints(const struct sync_connection *stream)
{
    const struct download *download = &stream->download;
    if (download->phase == DOWNLOAD_OVER) return true;
    return download->phase != DOWNLOAD_COMPLETION && download->ops_sent > 0 &&
           download->ops_sent >= stream->context->knobs.interrupt_ops;
}

/* A line that is ready was read while its config was served. Any other step must first make sure
 * that it still is, or cleanup may have dropped what it is about to read. */
static bool needs_catalog(const struct sync_connection *stream)
{
    if (stream->intake != INTAKE_NONE) return stream->intake == INTAKE_PICKED_UP;
    return stream->download.phase == DOWNLOAD_READ || takes_checkpoints(stream);
}

static enum status read_on(struct sync_connection *stream, struct sync_step *step)
{
    enum status status = download_read(&stream->download);
    if (status == STATUS_OK && stream->download.stalled) step->progress = SYNC_STALLED;
    return status;
}

static enum status go_on(struct sync_connection *stream, struct sync_step *step)
{
    struct sync_line line;
    switch (stream->download.phase) {
    case DOWNLOAD_OVER: step->progress = SYNC_IDLE; return STATUS_OK;
    case DOWNLOAD_READ: return read_on(stream, step);
    case DOWNLOAD_DATA: line = download_next_data(&stream->download); break;
    case DOWNLOAD_COMPLETION: line = download_next_completion(&stream->download); break;
    default: UNREACHABLE();
    }
    return send_line(stream, &line, step);
}

enum status sync_connection_step(struct sync_connection *stream, int64_t now_ms,
                                 struct text custom_event, struct sync_step *step)
{
    step->progress = SYNC_WORKED;
    if (stream->intake == INTAKE_SUMMED) return announce(stream, step);
    if (!needs_catalog(stream)) return go_on(stream, step);

    struct served served;
    arena_reset(&stream->scratch);
    enum status status = served_load(stream->context, &stream->scratch, &served);
    if (status != STATUS_OK) return status;
    enum watch_news news = watch_peek(&stream->watch, &served);
    if (news == WATCH_ENDED) {
        mark_hit(stream->context, MARK_STREAM_ENDED);
        step->progress = SYNC_ENDED;
        return STATUS_OK;
    }

    if (stream->intake == INTAKE_PICKED_UP) return sum(stream, now_ms);
    if (takes_checkpoints(stream) && (news == WATCH_CHECKPOINT || owes_checkpoint(stream)))
        return pick_up(stream, &served, custom_event);
    return go_on(stream, step);
}
