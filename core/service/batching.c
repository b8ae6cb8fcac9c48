#include "core/service/batching.h"

#include "core/base/faults.h"
#include "core/base/marks.h"
#include "core/base/number.h"

enum { NO_MARKER = 0, SHARED_IDENTITY = 0, GATE_MARKERS = 2 };

/* What comes next. Each phase of the first group takes a step, because it has a cost or touches
 * storage. Those of the second group are free, and run at the end of the step before them. */
enum phase {
    START_WRITER,
    APPEND_MARKER,
    APPEND_GATE_MARKER,
    HANDLE_ENTRY,
    FLUSH,
    COMMIT,
    COPY,
    IDLE,

    BEGIN_STREAMING,
    FETCH,
    NEXT_ENTRY,
    SAVE_ROW,
    PAY_COMMIT,
};

struct batcher {
    struct pacer pacer;
    struct replication_job *job;
    struct context *context;
    struct source *source;
    enum policy policy;
    enum phase phase;
    enum phase after_marker, after_flush, after_commit;
    int64_t now_ms, due_ms;
    int64_t owed_us; /* The clock moves in milliseconds, so the rest of a cost joins the next. */

    int64_t handled; /* The last LSN acted on. The job's cursor may be further on. */
    int64_t awaited; /* The LSN of the marker that ends this batch, or NO_MARKER. */
    int64_t commit_lsn, resume_lsn;
    struct flush_load paid; /* For the flush in hand. */
    bool wrote_marker;      /* In the present step. */

    bool in_keepalive;
    int64_t idle_since_ms, keepalive_since_ms;

    struct snapshot *snapshot;
    bool streaming;     /* A stream's first snapshot runs before streaming, later ones beside it. */
    bool snapshot_turn; /* They then take turns: a fetch, a step of the snapshot. */
    int gate_markers_left;
};

static int64_t head(const struct batcher *b) { return b->source->methods->head(b->source); }

static struct source_entry handled_entry(const struct batcher *b)
{
    return b->source->methods->entry(b->source, b->handled);
}

static int64_t flush_cost_us(const struct knobs *knobs, struct flush_load load)
{
    enum { MIB = 1 << 20 };
    return load.flushes * (knobs->flush_us + knobs->extra_flush_us) +
           load.rows * knobs->flush_row_us + load.bytes / MIB * knobs->flush_mib_us +
           load.bytes % MIB * knobs->flush_mib_us / MIB;
}

static void pay(struct batcher *b, int64_t cost_us, enum phase next)
{
    b->owed_us += cost_us;
    b->due_ms = b->now_ms + b->owed_us / US_PER_MS;
    b->owed_us %= US_PER_MS;
    b->phase = next;
}

static void begin_marker(struct batcher *b, enum phase after)
{
    b->after_marker = after;
    pay(b, b->context->knobs.marker_us, APPEND_MARKER);
}

static void begin_flush(struct batcher *b, int64_t resume_lsn, enum phase after)
{
    b->resume_lsn = resume_lsn;
    b->after_flush = after;
    b->paid = writer_load(b->job->writer);
    if (b->paid.flushes)
        pay(b, flush_cost_us(&b->context->knobs, b->paid), FLUSH);
    else
        b->phase = resume_lsn > writer_resume_lsn(b->job->writer) ? FLUSH : after;
}

static void begin_commit(struct batcher *b, int64_t lsn, enum phase after)
{
    if (lsn >= b->awaited) b->awaited = NO_MARKER;
    b->commit_lsn = lsn;
    b->after_commit = after;
    begin_flush(b, KEEP_RESUME_LSN, PAY_COMMIT);
}

static int64_t identity(const struct batcher *b)
{
    return fault_on(b->context, FAULT_FOREIGN_BARRIER_COMMIT) ? SHARED_IDENTITY
                                                              : b->job->actor.serial;
}

static void handle_batch_marker(struct batcher *b, int64_t owner)
{
    if (fault_on(b->context, FAULT_MARKER_ALWAYS_MINE)) owner = identity(b);
    if (b->policy == POLICY_SHARED || owner == identity(b))
        begin_commit(b, b->handled, NEXT_ENTRY);
    else
        mark_hit(b->context, MARK_FOREIGN_MARKER_IGNORED);
}

static void handle_standalone_marker(struct batcher *b)
{
    bool folds =
        b->policy == POLICY_CURRENT && !fault_on(b->context, FAULT_STANDALONE_MARKER_STORM);
    if (folds && b->awaited != NO_MARKER) return; /* The awaited commit will do. */
    if (folds && b->handled < b->job->cursor) {
        mark_hit(b->context, MARK_STANDALONE_MARKER_FOLDED);
        begin_marker(b, NEXT_ENTRY);
    } else {
        begin_commit(b, b->handled, NEXT_ENTRY);
    }
}

static void handle_entry(struct batcher *b)
{
    b->handled++;
    b->phase = NEXT_ENTRY;
    struct source_entry entry = handled_entry(b);
    if (b->handled == b->job->cursor && !entry.ends_transaction)
        mark_hit(b->context, MARK_FETCH_ENDS_IN_TRANSACTION);

    if (entry.kind == ENTRY_BATCH_MARKER)
        handle_batch_marker(b, entry.owner);
    else if (entry.kind == ENTRY_STANDALONE_MARKER)
        handle_standalone_marker(b);
    else if (b->awaited == NO_MARKER)
        begin_marker(b, SAVE_ROW);
    else
        b->phase = SAVE_ROW;
}

static void save_row(struct batcher *b)
{
    struct source_entry entry = handled_entry(b);
    b->phase = NEXT_ENTRY;
    if (writer_save(b->job->writer, &entry)) begin_flush(b, KEEP_RESUME_LSN, NEXT_ENTRY);
}

static void next_entry(struct batcher *b)
{
    if (b->handled < b->job->cursor)
        pay(b, b->context->knobs.read_us, HANDLE_ENTRY);
    else if (b->policy == POLICY_CURRENT)
        begin_flush(b, b->job->cursor, FETCH);
    else
        b->phase = FETCH;
}

/* A change always brings a marker, but a custom checkpoint that was queued by hand does not. */
static bool needs_marker(const struct batcher *b)
{
    return b->awaited == NO_MARKER && writer_buffered(b->job->writer) > 0;
}

static void fetch(struct batcher *b)
{
    int64_t waiting = head(b) - b->job->cursor;
    bool copies = b->snapshot && (b->snapshot_turn || waiting == 0);
    b->snapshot_turn = !copies;
    if (copies) {
        b->phase = COPY;
    } else if (waiting > 0) {
        if (b->snapshot) mark_hit(b->context, MARK_SNAPSHOT_BESIDE_STREAM);
        b->job->cursor += min_i64(waiting, b->context->knobs.fetch_max_entries);
        b->phase = NEXT_ENTRY;
    } else if (needs_marker(b)) {
        begin_marker(b, FETCH);
    } else {
        b->idle_since_ms = b->now_ms;
        b->phase = IDLE;
    }
}

static void run_free_phases(struct batcher *b)
{
    while (b->phase > IDLE) {
        switch (b->phase) {
        case BEGIN_STREAMING:
            b->streaming = true;
            begin_marker(b, FETCH);
            break;
        case FETCH: fetch(b); break;
        case NEXT_ENTRY: next_entry(b); break;
        case SAVE_ROW: save_row(b); break;
        case PAY_COMMIT: pay(b, b->context->knobs.commit_us, COMMIT); break;
        default: UNREACHABLE();
        }
    }
}

static enum status open_snapshot_if_needed(struct batcher *b)
{
    if (b->snapshot || b->job->service->holds_snapshots || !writer_needs_snapshot(b->job->writer))
        return STATUS_OK;
    return snapshot_open(b->job->writer, (struct text){0}, &b->snapshot);
}

static enum status begin_run(struct batcher *b)
{
    b->job->cursor = b->handled = writer_resume_lsn(b->job->writer);
    enum status status = open_snapshot_if_needed(b);
    b->phase = b->snapshot && !b->streaming ? COPY : BEGIN_STREAMING;
    return status;
}

static enum status append_marker(struct batcher *b)
{
    int64_t earliest = head(b) + 1;
    enum status status = b->source->methods->write_marker(
        b->source, ENTRY_BATCH_MARKER, identity(b), &b->awaited, b->context->error);
    b->phase = b->after_marker;
    if (status != STATUS_UNKNOWN) return status;

    /* The reply was lost, so `awaited` is the retry's LSN. The marker may lie before that LSN. */
    mark_hit(b->context, MARK_MARKER_REPLY_LOST);
    if (!fault_on(b->context, FAULT_BARRIER_RETRY_STALL)) b->awaited = earliest;
    return STATUS_OK;
}

/* Gate markers make every instance commit past the end of a snapshot, even on a quiet source. */
static enum status append_gate_marker(struct batcher *b)
{
    int64_t lsn;
    enum status status = b->source->methods->write_marker(b->source, ENTRY_STANDALONE_MARKER, 0,
                                                          &lsn, b->context->error);
    if (--b->gate_markers_left > 0)
        pay(b, b->context->knobs.marker_us, APPEND_GATE_MARKER);
    else
        b->phase = b->streaming ? FETCH : BEGIN_STREAMING;
    return status == STATUS_UNKNOWN ? STATUS_OK : status;
}

static void end_snapshot(struct batcher *b)
{
    snapshot_close(b->snapshot);
    b->snapshot = NULL;
    if (b->streaming || b->policy == POLICY_CURRENT) {
        b->gate_markers_left = GATE_MARKERS;
        pay(b, b->context->knobs.marker_us, APPEND_GATE_MARKER);
    } else {
        begin_commit(b, b->job->cursor, BEGIN_STREAMING);
    }
}

static void report_flushes(const struct batcher *b, struct flush_load load)
{
    observer_notify(b->context, &(struct notice){NOTICE_FLUSHED, .flushed = load});
}

static void follow_copy(struct batcher *b, const struct snapshot_result *copied)
{
    const struct knobs *knobs = &b->context->knobs;
    int64_t rows = copied->step == SNAPSHOT_PAGE_READ ? copied->rows : 0;
    struct flush_load load = {(rows + knobs->flush_max_rows - 1) / knobs->flush_max_rows, rows,
                              rows ? snapshot_page_bytes(b->snapshot) : 0};
    report_flushes(b, load);
    if (copied->done)
        end_snapshot(b);
    else
        pay(b, rows * knobs->read_us + flush_cost_us(knobs, load), b->streaming ? IDLE : COPY);
}

static bool has_work(const struct batcher *b)
{
    return b->job->cursor < head(b) || b->snapshot || needs_marker(b);
}

static void wake(struct batcher *b)
{
    b->phase = FETCH;
    if (has_work(b)) return;
    mark_hit(b->context, MARK_KEEPALIVE);
    b->in_keepalive = true;
    b->keepalive_since_ms = b->now_ms;
    begin_commit(b, b->job->cursor, FETCH);
}

static bool appends(enum phase phase)
{
    return phase == APPEND_MARKER || phase == APPEND_GATE_MARKER;
}

static enum status choose(struct pacer *self, struct replication_job *job, struct action *action)
{
    struct batcher *b = (struct batcher *)self;
    b->now_ms = b->due_ms = *job->service->now_ms;
    b->wrote_marker = appends(b->phase);
    switch (b->phase) {
    case START_WRITER:
        if (job->started) return begin_run(b);
        action->kind = ACTION_START;
        break;
    case APPEND_MARKER: return append_marker(b);
    case APPEND_GATE_MARKER: return append_gate_marker(b);
    case FLUSH: *action = (struct action){ACTION_FLUSH, .lsn = b->resume_lsn}; break;
    case COMMIT:
        *action = (struct action){ACTION_COMMIT, b->commit_lsn, .is_counted = !b->in_keepalive};
        break;
    case COPY: *action = (struct action){ACTION_COPY, .snapshot = b->snapshot}; break;
    case HANDLE_ENTRY: handle_entry(b); break;
    case IDLE: wake(b); break;
    default: break;
    }
    return STATUS_OK;
}

static enum status follow(struct pacer *self, const struct action *action)
{
    struct batcher *b = (struct batcher *)self;
    enum status status = STATUS_OK;
    if (action->kind == ACTION_COPY) {
        follow_copy(b, &action->copied);
    } else if (action->kind == ACTION_FLUSH && action->done) {
        report_flushes(b, b->paid);
        b->phase = b->after_flush;
    } else if (action->kind == ACTION_COMMIT && action->done) {
        b->in_keepalive = false;
        b->phase = b->after_commit;
        if (action->commit.blocked) status = open_snapshot_if_needed(b);
    }
    /* What follows a marker waits, so that a fetch sees all the markers of its millisecond. */
    bool restarts = action->commit.configs_changed || action->copied.configs_changed;
    if (status == STATUS_OK && !b->wrote_marker && !restarts) run_free_phases(b);
    return status;
}

/* The first check at which a keepalive is due, worked out so that idle time costs nothing. */
static int64_t keepalive_time(const struct batcher *b, int64_t now_ms)
{
    const struct knobs *knobs = &b->context->knobs;
    if (knobs->keepalive_ms == 0 || b->awaited != NO_MARKER) return NEVER;
    int64_t wait_ms =
        max_i64(now_ms, b->keepalive_since_ms + knobs->keepalive_ms) - b->idle_since_ms;
    int64_t checks =
        max_i64(1, (wait_ms + knobs->keepalive_check_ms - 1) / knobs->keepalive_check_ms);
    return b->idle_since_ms + checks * knobs->keepalive_check_ms;
}

static bool is_idle(const struct batcher *b) { return b->phase == IDLE && !has_work(b); }

struct due batcher_due(const struct batcher *b)
{
    int64_t now_ms = *b->job->service->now_ms;
    if (is_idle(b)) return (struct due){.time_ms = keepalive_time(b, now_ms), .is_keepalive = true};
    return (struct due){.time_ms = max_i64(b->due_ms, now_ms),
                        .appends = appends(b->phase),
                        .is_snapshot = b->phase == COPY,
                        .ends_keepalive = b->in_keepalive && !has_work(b)};
}

int64_t batcher_skip_keepalives(struct batcher *b, int64_t until_ms)
{
    const struct knobs *knobs = &b->context->knobs;
    /* Room for one more whole keepalive, which will store the time that the skipped ones would. */
    int64_t commit_ms = knobs->commit_us / US_PER_MS + 1;
    int64_t last_ms = until_ms - knobs->keepalive_ms - knobs->keepalive_check_ms - 2 * commit_ms;
    if (!is_idle(b)) return 0;
    for (int64_t skipped = 0;; skipped++) {
        int64_t start_ms = keepalive_time(b, b->idle_since_ms);
        if (start_ms >= last_ms) return skipped;
        mark_hit(b->context, MARK_KEEPALIVE);
        b->now_ms = b->keepalive_since_ms = start_ms;
        pay(b, knobs->commit_us, IDLE);
        b->idle_since_ms = b->due_ms;
    }
}

struct pacer *batcher_pacer(struct batcher *b) { return &b->pacer; }

struct batcher *batcher_open(struct replication_job *job)
{
    struct service *service = job->service;
    struct batcher *b = heap_new(struct batcher);
    *b = (struct batcher){.pacer = {.choose = choose, .follow = follow},
                          .job = job,
                          .context = &service->context,
                          .source = service->source,
                          .policy = service->policy,
                          .streaming = !writer_is_new(job->writer)};
    b->now_ms = b->due_ms = b->keepalive_since_ms = *service->now_ms;
    /* Today's service starts a new stream from the LSN of a marker. */
    if (!b->streaming && b->policy == POLICY_CURRENT) begin_marker(b, START_WRITER);
    return b;
}

void batcher_close(struct batcher *b)
{
    if (!b) return;
    snapshot_close(b->snapshot);
    free(b);
}
