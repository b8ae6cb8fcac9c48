/* `reuse`, for reads: no job asks storage for what it already knows or cannot need. */
#include <inttypes.h>

#include "core/base/number.h"
#include "sim/check/check.h"
#include "sim/check/invariants/limit.h"
#include "sim/check/model/totals.h"

#define BROKEN(model, ...) violation_add((model)->violations, INVARIANT_REUSE, __VA_ARGS__)

struct known {
    int64_t terminated_through; /* A scan has shown all streams up to this one to be terminated. */
    int64_t tombstones_sought_by; /* The job that last looked, unless a record has changed since. */
    /* Of the present step. */
    int64_t step, documents_opened, entries_visited;
};

/* Of one replication stream's lookups. */
struct lookup_marks {
    int64_t newest_entry, fence, compacted_before;
    bool loses_entries; /* In the present transaction. */
};

static struct known *known_of(struct instance_model *model)
{
    static const struct state_type type = {.size = sizeof(struct known)};
    struct known *known = state_of(model, &model->states, &type);
    if (known->step == model->steps) return known;
    known->step = model->steps;
    known->documents_opened = known->entries_visited = 0;
    return known;
}

static struct lookup_marks *marks_of(struct instance_model *model, int64_t stream)
{
    static const struct state_type type = {.size = sizeof(struct lookup_marks)};
    return state_of(model, &model_stream(model, stream)->states, &type);
}

static int64_t op_bound(const struct key *bound)
{
    return item_integer(bound->parts[bound->count - 1]);
}

/* Each full deploy leaves a terminated stream in storage for ever. Clients scan the streams at
 * every step, so a scan must skip those that an earlier scan has found terminated. */
static void judge_streams(struct instance_model *model, const struct storage_read *read)
{
    if (model->streams.count < 2) return;
    struct known *known = known_of(model);
    int64_t seen = known->terminated_through;
    vector_each (document, &read->found) {
        int64_t id = doc_integer(*document, "_id");
        if (id <= seen) BROKEN(model, "terminated stream %" PRId64 " is read again", id);
        if (!model_stream(model, id)->terminated) return;
        known->terminated_through = id;
    }
}

static void judge_tombstone_search(struct instance_model *model, const struct storage_read *read)
{
    struct known *known = known_of(model);
    if (read->found.count == 0 && known->tombstones_sought_by == model->actor->serial)
        BROKEN(
            model,
            "a commit looks for tombstones, although no row has changed since the last one looked");
    known->tombstones_sought_by = model->actor->serial;
}

/* A chunk-merge goes on from the last document of the compaction before it. */
static void judge_compaction_read(struct instance_model *model, const struct storage_read *read)
{
    const struct scan *scan = read->scan;
    struct history *history =
        model_bucket(model, scan->collection.stream, scan->ranges[0].low.parts[0].bytes);
    int64_t after = op_bound(&scan->ranges[0].low), saved = history->state.saved_op;
    if (!scan->without_ops) known_of(model)->documents_opened += (int64_t)read->found.count;
    if (!scan->max_bytes) return; /* Only the batches of the main scan have a byte limit. */
    if (after >= op_bound(&scan->ranges[0].high))
        bucket_violation(model, INVARIANT_REUSE, history, after, "is scanned over an empty range");
    if (scan->descending) return;
    if (!scan->without_ops)
        bucket_violation(model, INVARIANT_REUSE, history, after,
                         "is read with its ops, to choose what to merge");
    if (after < saved - 1 && history_key_through(history, saved) == saved &&
        !model->job->is_disturbed && history->rewrites.step < model->compaction->first_step)
        bucket_violation(model, INVARIANT_REUSE, history, saved,
                         "is merged from its start, although it is compacted up to op %" PRId64,
                         saved);
    if (after < 0)
        bucket_violation(model, INVARIANT_REUSE, history, 0, "is scanned from before its first op");
}

/* The documents before a CLEAR's last one are folded by their totals. */
static void see_edit(struct bucket_edit *edit)
{
    struct instance_model *model = edit->model;
    if (!model->compaction || !edit_makes_clear(edit)) return;
    int64_t needed = 1 + edit->history->documents.items[edit->start].is_object;
    if (known_of(model)->documents_opened > needed)
        bucket_violation(model, INVARIANT_REUSE, edit->history, 0,
                         "had %" PRId64 " documents opened to make one CLEAR",
                         known_of(model)->documents_opened);
}

static void judge_lookup_compaction(struct instance_model *model, const struct storage_read *read)
{
    const struct key_range *range = read->scan->ranges;
    int64_t done = marks_of(model, read->collection->stream)->compacted_before;
    if (op_bound(&range->low) < done || op_bound(&range->high) <= done)
        BROKEN(model, "lookups are compacted again below op %" PRId64, done);
    limit_holds(model, "the lookup entries that one step visits number",
                known_of(model)->entries_visited += (int64_t)read->found.count,
                "compact_batch_docs", model_knobs(model)->compact_batch_docs);
}

/* A connection keeps its buckets until a lookup entry is written, or may have been deleted. */
static void judge_lookup(struct instance_model *model, const struct storage_read *read)
{
    const struct connection *connection = connection_named(model->instance, model->actor->name);
    const struct client_model *client = connection ? model_client(model, connection) : NULL;
    const struct lookup_marks *marks = marks_of(model, read->collection->stream);
    if (client && client->config &&
        max_i64(marks->newest_entry, marks->fence) <= client->announced.op)
        BROKEN(model, "the lookups of client %s are made again, although none has changed",
               client_name(client));
}

/* Of one job that copies tables. */
struct page_work {
    int64_t head;          /* Of the log, when the job started. */
    int64_t step, changes; /* The instance's counts when the job last set out to write a page. */
};

static struct page_work *page_work_of(struct instance_model *model, struct job_model *job)
{
    static const struct state_type type = {.size = sizeof(struct page_work)};
    return state_of(model, &job->states, &type);
}

static void see_start(struct instance_model *model, const struct run_event *event)
{
    struct job_model *job = model_job(model, event->job.handle);
    if (job && (job->task == TASK_SNAPSHOT || job->task == TASK_DEPLOY))
        page_work_of(model, job)->head = source_db_head(model->source->source);
}

/* Only a truncate, or another job, makes a snapshot throw a page away and read it again. */
static void judge_page(struct instance_model *model)
{
    struct job_model *job = model->job;
    if (!job || (job->task != TASK_SNAPSHOT && job->task != TASK_DEPLOY) ||
        !job_is_alone(model, job))
        return;
    struct page_work *work = page_work_of(model, job);
    bool was_wasted = work->step && work->step < model->steps && work->changes == model->changes;
    const struct source_db *source = model->source->source;
    for (int64_t lsn = work->head + 1; was_wasted && lsn <= source_db_head(source); lsn++)
        was_wasted = source_db_entry(source, lsn).kind != ENTRY_TRUNCATE;
    if (was_wasted) BROKEN(model, "a snapshot has thrown away a page that nothing had outdated");
    *work = (struct page_work){work->head, model->steps, model->changes};
}

static void see_read(struct instance_model *model, const struct run_event *event)
{
    const struct storage_read *read = event->read;
    enum collection_kind kind = read->collection->kind;
    if (kind == COLLECTION_OP_ID_SEQUENCE && model->actor->activity == ACTIVITY_SNAPSHOT)
        judge_page(model);
    if (!read->scan || model->has_loaded) return;
    enum index_name index = read->scan->index;
    if (kind == COLLECTION_SYNC_RULES) judge_streams(model, read);
    if (index == INDEX_LATEST_DELETE) judge_tombstone_search(model, read);
    if (kind == COLLECTION_BUCKET_DATA && model->compaction) judge_compaction_read(model, read);
    if (kind == COLLECTION_PARAMETER_INDEX && index == INDEX_KEY && model->compaction)
        judge_lookup_compaction(model, read);
    if (index == INDEX_LOOKUP && model->actor->activity == ACTIVITY_SYNC) judge_lookup(model, read);
}

/* The fence makes every connection look its buckets up again, so it rises only with a deletion. */
static void judge_marks(struct instance_model *model, struct text stream)
{
    struct lookup_marks *marks = marks_of(model, doc_integer(stream, "_id"));
    int64_t fence = doc_integer(stream, "parameter_compaction.checkpoint_changes_invalid_before");
    int64_t done = doc_integer(stream, "parameter_compaction.compacted_before");
    if (fence != marks->fence && !marks->loses_entries)
        BROKEN(model, "the fence of the lookups has moved, although no entry was deleted");
    if (done < marks->compacted_before ||
        (done == marks->compacted_before && !marks->loses_entries))
        BROKEN(model, "a compaction of lookups wrote, and did not get past op %" PRId64,
               marks->compacted_before);
    *marks = (struct lookup_marks){marks->newest_entry, fence, .compacted_before = done};
}

static void see_write(struct instance_model *model, const struct write *write)
{
    enum collection_kind kind = write->collection.kind;
    if (model->has_loaded) return;
    if (kind == COLLECTION_PARAMETER_INDEX) {
        struct lookup_marks *marks = marks_of(model, write->collection.stream);
        marks->loses_entries = write->kind == WRITE_DELETE;
        marks->newest_entry = max_i64(marks->newest_entry, doc_integer(write->document, "_id"));
    }
    if (kind == COLLECTION_SYNC_RULES && model->compaction) judge_marks(model, write->document);
    if (kind == COLLECTION_SOURCE_RECORDS) known_of(model)->tombstones_sought_by = 0;
}

static void judge_lookups_done(struct instance_model *model, const struct job_model *job)
{
    const struct config_model *config = model->served;
    if (!config || config->stage != CONFIG_ACTIVE || !config->snapshot_done ||
        config->mapping[LOOKUP_IDS].count == 0 || model->has_loaded)
        return;
    int64_t horizon = job_horizon(job, config->stream);
    if (marks_of(model, config->stream->id)->compacted_before < horizon &&
        config_checkpoint(config).op >= 0)
        BROKEN(model, "a compaction has not noted that the lookups are compacted up to op %" PRId64,
               horizon);
}

const struct check reuse_reads_check = {
    .name = "reuse of reads",
    .needs = EVIDENCE_TRANSACTIONS | EVIDENCE_COSTS,
    .on = {[EVENT_JOB_STARTED] = see_start, [EVENT_READ] = see_read},
    .written = see_write,
    .bucket_editing = see_edit,
    .compacted_undisturbed = judge_lookups_done,
};
