#include "core/sync/connection.h"

#include "core/base/explain.h"
#include "core/base/faults.h"
#include "core/base/marks.h"
#include "core/base/observer.h"
#include "core/catalog/watch.h"
#include "core/sync/download.h"

/* A new checkpoint is picked up, summed and announced with no read call in between. It is therefore
 * at least as new as every MOVE target that the connection has read, and the download can continue
 * from the op ids that it had reached. */
enum intake { INTAKE_NONE, INTAKE_PICKED_UP, INTAKE_SUMMED };

struct sync_connection {
    struct context *context;
    struct checksum_cache *cache;
    struct request request;
    struct arena arena, resolved_arena, line_arena, scratch;

    struct checkpoint_watch watch;
    struct resolved_buckets resolved;
    enum intake intake;
    bool
        is_summed_early; /* The step that picked the checkpoint up has done the next step's work. */
    bool dropped;        /* Compaction invalidated the watch's checkpoint before it was summed. */

    struct checksum_state state;
    struct sync_line announcement; /* The latest checkpoint or diff. */
    struct line_origin origin;     /* Of the announcement. */
    struct buffer printed;         /* The latest line. */
    struct download download;
};

struct sync_connection *sync_connection_open(struct context *context, struct checksum_cache *cache,
                                             struct text user, const struct request *request)
{
    struct sync_connection *connection = heap_new(struct sync_connection);
    connection->context = context;
    connection->cache = cache;
    connection->request = *request;
    connection->watch.user = user;
    return connection;
}

void sync_connection_start_at(struct sync_connection *connection, struct text bucket,
                              int64_t after_op)
{
    REQUIRE(!connection->watch.config);
    checksum_state_start_at(&connection->state, bucket, after_op);
}

void sync_connection_close(struct sync_connection *connection)
{
    if (!connection) return;
    download_free(&connection->download);
    checksum_state_free(&connection->state);
    buffer_free(&connection->printed);
    arena_free(&connection->arena);
    arena_free(&connection->resolved_arena);
    arena_free(&connection->line_arena);
    arena_free(&connection->scratch);
    free(connection);
}

/* Parameter lookups run in the step that picks up the checkpoint, while it is still the newest. Any
 * later, compaction may have deleted the lookup entries of that checkpoint. */
static enum status update_resolved_buckets(struct sync_connection *connection, int64_t lookup_fence)
{
    const struct checkpoint_watch *watch = &connection->watch;
    bool may_have_missed_removal = connection->resolved.checkpoint < lookup_fence;
    if (connection->resolved.list.arena && !may_have_missed_removal) {
        bool renewed;
        enum status status = buckets_renew(connection->context, watch->config,
                                           &connection->resolved, watch->checkpoint, &renewed);
        if (status != STATUS_OK || renewed) return status;
        mark_hit(connection->context, MARK_LOOKUP_CHANGED);
    }
    arena_reset(&connection->resolved_arena);
    return buckets_resolve(connection->context, watch->config, &connection->request,
                           watch->checkpoint, &connection->resolved_arena, &connection->resolved);
}

static enum status pick_up(struct sync_connection *connection, const struct served *served,
                           struct text custom_event)
{
    enum watch_news news;
    enum status status =
        watch_advance(connection->context, &connection->watch, served, custom_event,
                      &connection->arena, &connection->scratch, &news);
    if (status != STATUS_OK) return status;
    connection->intake = INTAKE_PICKED_UP;
    connection->dropped = false;
    explain(connection->context, "picks up checkpoint %" PRId64, connection->watch.checkpoint);
    return update_resolved_buckets(connection, served->lookup_fence);
}

/* After compaction has invalidated a download, the client waits for a completion that will not
 * come. The next checkpoint must then be announced even if no bucket has changed. */
static bool owes_checkpoint(const struct sync_connection *connection)
{
    return connection->download.invalidated && !connection->dropped &&
           connection->watch.checkpoint > connection->announcement.last_op_id;
}

static bool is_news(const struct sync_connection *connection, const struct sync_line *line)
{
    const struct sync_line *last = &connection->announcement;
    return line->kind == LINE_CHECKPOINT || line->bucket_count || line->removed_count ||
           line->has_write_checkpoint != last->has_write_checkpoint ||
           line->write_checkpoint != last->write_checkpoint || owes_checkpoint(connection);
}

static enum status sum(struct sync_connection *connection, int64_t now_ms)
{
    struct context *context = connection->context;
    const struct checkpoint_watch *watch = &connection->watch;
    struct sync_line line = {.last_op_id = watch->checkpoint,
                             .has_write_checkpoint = watch->held.present,
                             .write_checkpoint = watch->held.present ? watch->held.number : 0};
    connection->intake = INTAKE_NONE;
    arena_reset(&connection->line_arena);
    enum status status =
        checksum_state_update(&connection->state, context, connection->cache, &connection->resolved,
                              now_ms, &connection->line_arena, &line);
    if (status == STATUS_REFUSED && strcmp(context->error->code, CHECKPOINT_INVALIDATED) == 0) {
        mark_hit(context, MARK_CHECKPOINT_DROPPED);
        connection->dropped = true;
        return STATUS_OK;
    }
    if (status != STATUS_OK) return status;

    if (!is_news(connection, &line)) {
        mark_hit(context, MARK_CHECKPOINT_WITHOUT_CHANGE);
        if (fault_on(context, FAULT_IDLE_CHECKPOINT_INTERRUPTS))
            connection->download.phase = DOWNLOAD_OVER;
        return STATUS_OK;
    }
    if (!connection->is_summed_early)
        explain(context, "has the sums of checkpoint %" PRId64, watch->checkpoint);
    if (connection->download.phase != DOWNLOAD_OVER) mark_hit(context, MARK_DOWNLOAD_INTERRUPTED);
    connection->announcement = line;
    connection->origin = (struct line_origin){watch->config->stream, watch->config->id, watch->lsn};
    connection->intake = INTAKE_SUMMED;
    return STATUS_OK;
}

static void send_line(struct sync_connection *connection, struct sync_line line)
{
    connection->printed.size = 0;
    sync_line_print(&connection->printed, &line);
    struct sent_line sent = {buffer_text(&connection->printed), connection->origin};
    observer_notify(connection->context, &(struct notice){NOTICE_LINE, .line = &sent});
}

static enum status announce(struct sync_connection *connection)
{
    connection->intake = INTAKE_NONE;
    download_begin(&connection->download, connection->context, &connection->state,
                   connection->announcement.last_op_id);
    send_line(connection, connection->announcement);
    return STATUS_OK;
}

static bool takes_checkpoints(const struct sync_connection *connection)
{
    const struct download *download = &connection->download;
    if (download->phase == DOWNLOAD_OVER) return true;
    return download->phase != DOWNLOAD_COMPLETION && download->ops_sent > 0 &&
           download->ops_sent >= connection->context->knobs.interrupt_ops;
}

/* Storage sums a checkpoint as of the moment that it was picked up, in a MongoDB snapshot read. A
 * backend has no such read, so the sums are taken at that moment, and the next step only waits. */
static enum status pick_up_and_sum(struct sync_connection *connection, const struct served *served,
                                   struct text custom_event, int64_t now_ms)
{
    enum status status = pick_up(connection, served, custom_event);
    connection->is_summed_early = checksums_read_snapshot(connection->context) &&
                                  !fault_on(connection->context, FAULT_SKIPPED_CHECKPOINT_DIFF);
    return status == STATUS_OK && connection->is_summed_early ? sum(connection, now_ms) : status;
}

/* A line that is ready to send was read while its config was served. Every other step first checks
 * that the config is still served, because cleanup may have dropped the config's collections. */
static bool needs_catalog(const struct sync_connection *connection)
{
    bool is_careful = !fault_on(connection->context, FAULT_CLEANUP_DURING_DOWNLOAD);
    if (connection->intake != INTAKE_NONE) return is_careful;
    return takes_checkpoints(connection) ||
           (is_careful && connection->download.phase == DOWNLOAD_READ);
}

static enum status continue_download(struct sync_connection *connection,
                                     enum sync_progress *progress)
{
    struct download *download = &connection->download;
    enum status status = STATUS_OK;
    switch (download->phase) {
    case DOWNLOAD_OVER:
        *progress = SYNC_IDLE;
        explain(connection->context, "waits: %s",
                !connection->watch.config ? "no active config has a checkpoint yet"
                : connection->dropped || download->invalidated
                    ? "compaction has invalidated its checkpoint, and there is no newer one"
                    : "there is no newer checkpoint");
        break;
    case DOWNLOAD_READ:
        status = download_read(download);
        if (status == STATUS_OK && download->stalled) *progress = SYNC_STALLED;
        break;
    case DOWNLOAD_DATA: send_line(connection, download_next_data(download)); break;
    case DOWNLOAD_COMPLETION: send_line(connection, download_next_completion(download)); break;
    }
    return status;
}

/* Upstream lets a download run to its end once the watch has ended, and only then hangs up. */
static bool outlives_watch(const struct sync_connection *connection)
{
    return fault_on(connection->context, FAULT_CLEANUP_DURING_DOWNLOAD) &&
           connection->download.phase != DOWNLOAD_OVER;
}

static void hang_up(const struct sync_connection *connection, enum sync_progress *progress)
{
    mark_hit(connection->context, MARK_STREAM_ENDED);
    *progress = SYNC_ENDED;
}

enum status sync_connection_step(struct sync_connection *connection, int64_t now_ms,
                                 struct text custom_event, enum sync_progress *progress)
{
    *progress = SYNC_WORKED;
    if (connection->is_summed_early) {
        connection->is_summed_early = false;
        explain(connection->context, "receives the sums of checkpoint %" PRId64,
                connection->watch.checkpoint);
        return STATUS_OK;
    }
    if (connection->intake == INTAKE_SUMMED) return announce(connection);
    if (connection->watch.ended) {
        enum status status = continue_download(connection, progress);
        if (!outlives_watch(connection)) hang_up(connection, progress);
        return status;
    }
    if (!needs_catalog(connection))
        return connection->intake == INTAKE_PICKED_UP ? sum(connection, now_ms)
                                                      : continue_download(connection, progress);

    struct served served;
    arena_reset(&connection->scratch);
    enum status status = served_load(connection->context, &connection->scratch, &served);
    if (status != STATUS_OK) return status;
    enum watch_news news = watch_peek(&connection->watch, &served);
    if (news == WATCH_ENDED) {
        connection->watch.ended = true;
        if (outlives_watch(connection))
            explain(connection->context, "goes on downloading, though its config is not served");
        else
            hang_up(connection, progress);
        return STATUS_OK;
    }

    if (connection->intake == INTAKE_PICKED_UP) return sum(connection, now_ms);
    if (takes_checkpoints(connection) && (news == WATCH_CHECKPOINT || owes_checkpoint(connection)))
        return pick_up_and_sum(connection, &served, custom_event, now_ms);
    return continue_download(connection, progress);
}
