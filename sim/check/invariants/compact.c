/* `compact`: what a compaction must have achieved. `keep` sees only that it does no harm.
 *
 * A bucket is judged when a compaction saves its state. A job that ends undisturbed must also have
 * saved the state of every bucket that it was asked to compact. */
#include <inttypes.h>

#include "core/base/number.h"
#include "core/base/utf8.h"
#include "sim/check/check.h"
#include "sim/check/model/totals.h"

#define BROKEN(model, ...) bucket_violation(model, INVARIANT_COMPACT, __VA_ARGS__)

/* A compaction remembers a row as the text `table/row_id/<source table>.<key>`, where a key that is
 * neither text nor a UUID is the base64 of the BSON {id: key}. */
static int64_t memory_for(const struct bucket_row *row)
{
    enum { OVERHEAD = 140, PUNCTUATION = 3, TABLE_ID = 24, DASHED_UUID = 36, KEY_WRAPPING = 9 };
    struct bson_item key = doc_field(bucket_row_source(row), TEXT("k"));
    size_t key_length = 4 * ((KEY_WRAPPING + item_size(key) + 2) / 3);
    if (key.type == ITEM_STRING) key_length = utf16_length(key.bytes);
    if (key.type == ITEM_BINARY && key.subtype == BINARY_UUID) key_length = DASHED_UUID;
    return (int64_t)(OVERHEAD + PUNCTUATION + TABLE_ID + key_length +
                     utf16_length(bucket_row_table(row)) + utf16_length(bucket_row_id(row)));
}

static bool holds_replaced_op(struct history *history, size_t first, size_t end)
{
    history_untangle(history);
    for (size_t i = first; i < end; i++)
        if (kind_names_row(history->ops.items[i].stored) && history->ops.items[i].next < end)
            return true;
    return false;
}

/* No op may be left that a later one replaces, if memory allowed the row to be remembered. Memory
 * is spent newest op first, and only on ops that stay, so the result shows how far it lasted. */
static void judge_superseded(struct instance_model *model, struct history *history, int64_t through)
{
    struct map newest = {.arena = model->scratch};
    int64_t memory_left = model_knobs(model)->compact_memory_bytes;
    size_t first = history_stored_after(history, 0), end = history_after(history, through);
    if (!holds_replaced_op(history, first, end)) return;
    for (size_t i = end; i-- > first;) {
        const struct past_op *op = &history->ops.items[i];
        if (!kind_names_row(op->stored)) continue;
        struct text row = {(const char *)&op->row, sizeof op->row};
        const struct map_entry *later = map_find(&newest, row);
        if (later) {
            BROKEN(model, history, op->id,
                   "was compacted up to op %" PRId64 ", but still holds %s, which op %" PRId64
                   " replaces",
                   through, quoted_op(model->violations, history_recall_op(history, i)),
                   later->number);
            return;
        }
        if (memory_left <= 0) continue;
        map_add(&newest, row, NULL)->number = op->id;
        memory_left -= memory_for(op->row);
    }
}

static void judge_leading_ops(struct instance_model *model, struct history *history,
                              int64_t through)
{
    int64_t leading = 0;
    size_t end = history_after(history, through);
    for (size_t i = history_stored_after(history, 0); i < end; i++) {
        if (history->ops.items[i].stored == 'P') break;
        leading += history->ops.items[i].stored != 'C';
    }
    if (leading >= model_knobs(model)->clear_min_ops)
        BROKEN(model, history, 0,
               "was compacted, but begins with %" PRId64
               " MOVEs and REMOVEs that no CLEAR has replaced",
               leading);
}

/* The most that two neighbours can have weighed when they were considered for a merge. In profile
 * current, a chunk-merge adds up the arrays that it has joined so far, each with its framing. A
 * full compaction weighs one array, whose indexes grow longer after the tenth op. */
static int64_t most_weight(const struct instance_model *model, const struct past_document *older,
                           bool is_full)
{
    enum { FRAMING_BYTES = 5, ONE_DIGIT_INDEXES = 10, MOST_FURTHER_DIGITS = 5 };
    const struct past_document *newer = older + 1;
    if (model_is_rechunk(model)) return older->size + newer->size;
    int64_t bytes = older->bytes + newer->bytes - FRAMING_BYTES, ops = older->count + newer->count;
    if (!is_full) return bytes + FRAMING_BYTES * older->count;
    return bytes + MOST_FURTHER_DIGITS * max_i64(ops - ONE_DIGIT_INDEXES, 0);
}

/* A CLEAR is made after the merging, and shrinks the document that follows it. */
static void judge_neighbours(struct instance_model *model, struct history *history, size_t first,
                             int64_t through, bool is_full)
{
    const struct past_document *documents = history->documents.items;
    if (documents[0].has_clear) first = max_size(first, 2);
    size_t end = history_documents_through(history, through);
    for (size_t i = first; i + 1 < end; i++) {
        const struct past_document *older = &documents[i], *newer = older + 1;
        int64_t weight = most_weight(model, older, is_full);
        if (weight > model_knobs(model)->chunk_bytes ||
            !surely_fits(model, history, older->count + newer->count, older->bytes + newer->bytes))
            continue;
        BROKEN(model, history, older->last,
               "was compacted, but documents %" PRId64 " and %" PRId64
               " are still apart, although they fit into chunk_bytes together",
               older->last, newer->last);
        return;
    }
}

/* In profile rechunk, documents of different batches never merge. */
static bool was_one_batch(const struct instance_model *model, const struct history *history)
{
    enum { USUAL_BATCH_BYTES = 64 << 20 };
    const struct knobs *knobs = model_knobs(model);
    int64_t bytes = knobs->compact_batch_bytes ? knobs->compact_batch_bytes : USUAL_BATCH_BYTES;
    return (int64_t)history->ops.count <= knobs->compact_batch_docs &&
           model->instance->written_bytes <= bytes;
}

static void judge_figure(struct instance_model *model, struct history *history, const char *field,
                         int64_t stored, int64_t expected)
{
    if (stored != expected)
        BROKEN(model, history, 0,
               "has %s %" PRId64 " in its state, but its documents give %" PRId64, field, stored,
               expected);
}

static int64_t count_puts(const struct history *history, int64_t through)
{
    int64_t puts = 0;
    size_t end = history_after(history, through);
    for (size_t i = history_stored_after(history, 0); i < end; i++)
        puts += history->ops.items[i].stored == 'P';
    return puts;
}

static void judge_rechunked(struct instance_model *model, struct history *history,
                            const struct bucket_state *after)
{
    int64_t through = after->saved_op;
    judge_superseded(model, history, through);
    judge_leading_ops(model, history, through);
    if (was_one_batch(model, history)) judge_neighbours(model, history, 0, through, true);
    size_t first = history_stored_after(history, 0), end = history_after(history, through);
    judge_figure(model, history, "compacted_state.count", after->saved.count,
                 (int64_t)(max_size(first, end) - first));
    judge_figure(model, history, "estimate_since_compact.count", after->stats.count, 0);
    if (through >= vector_last(&history->documents)->last)
        judge_figure(model, history, "compacted_state.bytes", after->saved.bytes,
                     history_totals(history, 0, through).bytes);
}

static void judge_compacted(struct instance_model *model, struct history *history,
                            const struct bucket_state *after)
{
    const struct bucket_state *before = &history->state;
    bool is_full = after->full.op != before->full.op;
    int64_t through = after->saved_op;
    if (is_full && model->compaction->mode == MODE_CHUNKS)
        BROKEN(model, history, 0, "had a full compaction in place of a chunk-merge");
    if (!is_full && through == before->saved_op) return;

    struct document_totals covered = history_totals(history, 0, through);
    if (is_full) {
        judge_superseded(model, history, through);
        judge_leading_ops(model, history, through);
        judge_figure(model, history, "last_full_compact.op_id", after->full.op, through);
        judge_figure(model, history, "last_full_compact.count", after->full.count, covered.count);
        judge_figure(model, history, "last_full_compact.puts", after->full.puts,
                     count_puts(history, through));
    }
    /* A chunk-merge goes on from the last document of the compaction before it. */
    judge_neighbours(model, history, is_full ? 0 : history_document_at(history, before->saved_op),
                     through, is_full);
    /* A loaded state may be stale, and a chunk-merge builds on it. */
    if (history->stream->loaded) return;
    judge_figure(model, history, "compacted_state.count", after->saved.count, covered.count);
    judge_figure(model, history, "compacted_state.bytes", after->saved.bytes, covered.bytes);
    judge_figure(model, history, "compacted_state.chunks", after->saved.chunks, covered.chunks);
    struct document_totals later = history_totals(history, through, INT64_MAX);
    judge_figure(model, history, "bucket_stats.count", after->stats.count,
                 covered.count + later.count);
    judge_figure(model, history, "bucket_stats.bytes", after->stats.bytes,
                 covered.bytes + later.bytes);
    judge_figure(model, history, "bucket_stats.chunks", after->stats.chunks,
                 covered.chunks + later.chunks);
}

/* The writer's counters decide when a bucket is compacted. */
static void judge_counters(struct instance_model *model, struct history *history,
                           const struct bucket_state *after)
{
    enum { ESTIMATED_BYTES_PER_OP = 200 };
    const struct document_totals *before = &history->state.stats;
    struct document_totals added = history_totals(history, history->state.last_op, after->last_op);
    if (model_is_rechunk(model)) {
        added.bytes += ESTIMATED_BYTES_PER_OP * added.count;
        added.chunks = 0;
    }
    judge_figure(model, history, "a count of", after->stats.count, before->count + added.count);
    judge_figure(model, history, "bytes of", after->stats.bytes, before->bytes + added.bytes);
    judge_figure(model, history, "chunks of", after->stats.chunks, before->chunks + added.chunks);
}

/* The merge after a snapshot looks only as far ahead as a write sets the next check. */
static bool is_postponed(const struct instance_model *model, const struct history *history)
{
    return history->state.next_check_ms >
           model_now(model) + model_knobs(model)->compact_check_delay;
}

/* The last step in which a write ended a postponement. */
static int64_t *postponed_until_step(struct instance_model *model, struct history *history)
{
    static const struct state_type type = {.size = sizeof(int64_t)};
    return state_of(model, &history->states, &type);
}

static void judge_state(struct instance_model *model, struct history *history,
                        const struct bucket_state *after)
{
    if (!after->exists || history->dropped || history->documents.count == 0) return;
    if (model_is_writing(model) && after->last_op > history->state.last_op)
        judge_counters(model, history, after);
    if (model_is_writing(model) && is_postponed(model, history))
        *postponed_until_step(model, history) = model->steps;
    if (compaction_is_alone(model, history))
        (model_is_rechunk(model) ? judge_rechunked : judge_compacted)(model, history, after);
}

/* The key or op id up to which the job must have compacted the bucket, or 0 if it need not. */
static int64_t owed_through(const struct instance_model *model, const struct job_model *job,
                            const struct history *history)
{
    const struct bucket_state *state = &history->state;
    int64_t horizon = job_horizon(job, history->stream);
    if (model_is_rechunk(model)) return stream_checkpoint(history->stream).op < 0 ? 0 : horizon;
    bool is_leased = state->lease_expires_ms > model_now(model);
    bool is_passed = state->saved_op > min_i64(horizon, state->last_op);
    if (is_leased || is_passed || (job->mode == MODE_FULL && !state->first_write_ms)) return 0;
    return history_key_through(history, horizon);
}

static void judge_owed(struct instance_model *model, const struct job_model *job,
                       struct history *history)
{
    bool is_full = job->mode == MODE_FULL && !model_is_rechunk(model);
    int64_t owed = owed_through(model, job, history);
    int64_t reached = is_full ? history->state.full.op : history->state.saved_op;
    if (reached < owed)
        BROKEN(model, history, owed,
               "is compacted only up to op %" PRId64
               ", although an undisturbed compaction could go up to op %" PRId64,
               reached, owed);
}

static void judge_job(struct instance_model *model, const struct job_model *job)
{
    if (job->mode != MODE_DUE) job_visit_buckets(model, job, judge_owed);
}

/* A snapshot ends with a chunk-merge of its stream, before the job that took it goes on. */
struct owed_merge {
    const struct port_job *owed_by;
    struct job_model job;
    int64_t step;
};

static struct owed_merge *owed_merge_of(struct instance_model *model)
{
    static const struct state_type type = {.size = sizeof(struct owed_merge)};
    return state_of(model, &model->states, &type);
}

static void judge_owed_merge(struct instance_model *model, const struct job_model *job,
                             struct history *history)
{
    if (!is_postponed(model, history) &&
        *postponed_until_step(model, history) < owed_merge_of(model)->step)
        judge_owed(model, job, history);
}

static void see_snapshot_end(struct instance_model *model, const struct config_model *config)
{
    if (model_is_rechunk(model) || model->instance->may_fail) return;
    struct job_model merge = {
        .mode = MODE_CHUNKS, .stream = config->stream, .max_op = config->stream->highest_op};
    merge.max_op = job_horizon(&merge, config->stream);
    *owed_merge_of(model) = (struct owed_merge){model->instance->stepping, merge, model->steps};
}

static void see_job(struct instance_model *model, const struct run_event *event)
{
    struct owed_merge *owed = owed_merge_of(model);
    /* Once another job has started, that job may have taken a lease or changed the configs. */
    if (event->kind == EVENT_JOB_ENDED && event->job.handle == owed->owed_by &&
        event->job.status == STATUS_OK && !model->job->is_disturbed)
        job_visit_buckets(model, &owed->job, judge_owed_merge);
    owed->owed_by = NULL;
}

const struct check compact_check = {
    .name = "compact",
    .promise = "An undisturbed compaction leaves nothing that it could have replaced, cleared or "
               "merged.",
    .needs = EVIDENCE_TRANSACTIONS,
    .on = {[EVENT_JOB_STARTED] = see_job, [EVENT_JOB_ENDED] = see_job},
    .bucket_state_changing = judge_state,
    .snapshot_ending = see_snapshot_end,
    .compacted_undisturbed = judge_job,
};
