/* The compactor takes the buckets in turn. Other jobs run between its steps, so each write first
 * checks that the bucket is unchanged. `compaction_kind` decides what happens to the chunks. */
#include "core/base/faults.h"
#include "core/base/marks.h"
#include "core/base/number.h"
#include "core/bucket/append.h"
#include "core/bucket/compaction.h"
#include "core/bucket/objects.h"
#include "core/bucket/profile.h"

enum phase {
    PHASE_LIST,
    PHASE_BEGIN,
    PHASE_READ,
    PHASE_WRITE,
    PHASE_CLEAR,
    PHASE_SAVE,
    PHASE_DONE
};

struct compactor {
    struct context *context;
    const struct compaction_rules *rules;
    struct compact_request request;
    struct arena arena;
    enum phase phase;
    int64_t horizon;
    bucket_states queue; /* As they were listed. */
    size_t next;

    struct compaction current;
    int64_t replacements; /* What the bucket's counter must read if no other job has written. */
    struct oid lease;
    int64_t renewed_ms;
};

struct compactor *compactor_open(struct context *context, const struct compact_request *request)
{
    struct compactor *job = heap_new(struct compactor);
    job->context = context;
    job->rules = bucket_profile(context)->compacting;
    job->request = *request;
    job->request.only.name = text_copy(&job->arena, request->only.name);
    job->queue.arena = &job->arena;
    store_u64(job->lease.bytes + OID_BYTES - 8, (uint64_t)request->worker);
    return job;
}

bool compactor_follows_snapshot(const struct context *context)
{
    return bucket_profile(context)->merges_after_snapshot;
}

void compactor_see_checkpoint(struct compactor *compactor, int64_t checkpoint)
{
    compactor->request.checkpoint = checkpoint;
}

bool compactor_done(const struct compactor *compactor) { return compactor->phase == PHASE_DONE; }

static void free_compaction(struct compaction *compaction)
{
    map_free(&compaction->seen.newest_op);
    vector_free(&compaction->group.inputs);
    vector_free(&compaction->group.ops);
    arena_free(&compaction->group.arena);
    arena_free(&compaction->batch);
    arena_free(&compaction->arena);
    *compaction = (struct compaction){0};
}

void compactor_close(struct compactor *compactor)
{
    if (!compactor) return;
    free_compaction(&compactor->current);
    arena_free(&compactor->arena);
    free(compactor);
}

static void end_batch(struct compaction *compaction)
{
    arena_reset(&compaction->batch);
    compaction->replacement = (struct replacement){.inputs.arena = &compaction->batch,
                                                   .outputs.arena = &compaction->batch};
}

static void end_bucket(struct compactor *job)
{
    free_compaction(&job->current);
    job->phase = job->next < job->queue.count ? PHASE_BEGIN : PHASE_DONE;
}

/* Each bucket has a counter of replacements, by which a job notices another job's writes. */

static struct collection replacements_of(const struct bucket_id *bucket)
{
    return (struct collection){.kind = COLLECTION_BUCKET_REPLACEMENTS, .stream = bucket->stream};
}

static enum status read_replacements(struct context *context, const struct bucket_id *bucket,
                                     struct arena *arena, int64_t *count)
{
    struct collection collection = replacements_of(bucket);
    struct key key = bucket_state_key(bucket, arena);
    struct text found = {0};
    enum status status = store_get(context, &collection, &key, 1, arena, &found);
    *count = doc_integer(found, "count");
    return status;
}

static void write_replacements(const struct bucket_id *bucket, int64_t count, struct arena *arena,
                               struct transaction *transaction)
{
    struct collection collection = replacements_of(bucket);
    struct buffer out = {.arena = arena};
    size_t start = doc_begin(&out);
    bucket_state_put_id(&out, bucket);
    doc_put(&out, "count", item_i64(count));
    transaction_add(transaction, WRITE_REPLACE, &collection, doc_end(&out, start));
}

enum status compactors_interrupt(struct context *context, const struct bucket_id *bucket,
                                 struct arena *arena, struct transaction *transaction)
{
    int64_t count;
    enum status status = read_replacements(context, bucket, arena, &count);
    if (status == STATUS_OK) write_replacements(bucket, count + 1, arena, transaction);
    return status;
}

/* Checking only the batch's own chunks is not enough. Another job may have moved ops across our
 * cursor, and an op that the scan sees twice would be turned into a MOVE that points at itself. */
static enum status confirm_undisturbed(struct compactor *job)
{
    if (fault_on(job->context, FAULT_CONCURRENT_COMPACT_DUPLICATES)) return STATUS_OK;
    int64_t count;
    enum status status =
        read_replacements(job->context, &job->current.bucket, &job->current.batch, &count);
    if (status != STATUS_OK || count == job->replacements) return status;
    mark_hit(job->context, MARK_COMPACTION_ABANDONED);
    return STATUS_CONFLICT;
}

/* The state and the lease. */

static enum status read_state(struct compactor *job, struct bucket_state *state)
{
    *state = (struct bucket_state){.bucket = job->current.bucket};
    return bucket_states_get(job->context, state, 1, &job->current.batch);
}

static enum status write_state(struct compactor *job, const struct bucket_state *state)
{
    struct transaction transaction = transaction_new(&job->current.batch);
    bucket_state_write(job->context, state, &job->current.batch, &transaction);
    return store_apply(job->context, &transaction);
}

static bool holds_lease(const struct compactor *job, const struct bucket_state *state)
{
    return state->lease.expires_ms && text_equal(oid_text(&state->lease.id), oid_text(&job->lease));
}

static void extend_lease(struct compactor *job, struct bucket_state *state, int64_t now_ms)
{
    state->lease.id = job->lease;
    state->lease.expires_ms = now_ms + job->context->knobs.lease;
    job->renewed_ms = now_ms;
}

/* A step has one transaction, so a renewal travels with whatever else the step writes. */
static enum status renew_lease(struct compactor *job, int64_t now_ms,
                               struct transaction *transaction)
{
    if (!job->rules->is_scheduled || now_ms - job->renewed_ms < job->context->knobs.lease_renewal)
        return STATUS_OK;
    struct bucket_state state;
    enum status status = read_state(job, &state);
    if (status != STATUS_OK || !holds_lease(job, &state)) return status;
    extend_lease(job, &state, now_ms);
    bucket_state_write(job->context, &state, &job->current.batch, transaction);
    return STATUS_OK;
}

/* The steps. */

/* Notes the objects that a transaction with this outcome leaves without a chunk. */
static void release_objects(struct compactor *job, enum status status, int64_t now_ms)
{
    const struct replacement *replacement = &job->current.replacement;
    struct collection collection = bucket_data_collection(&job->current.bucket);
    int64_t replaced = 0, uploaded = 0;
    vector_each (input, &replacement->inputs) replaced += input->is_object;
    vector_each (output, &replacement->outputs) uploaded += output->is_object;
    if (status == STATUS_OK || status == STATUS_UNKNOWN)
        objects_delete_later(job->context, &collection, OBJECTS_REPLACED, replaced, now_ms);
    else
        objects_delete_later(job->context, &collection, OBJECTS_ORPHANED, uploaded, now_ms);
    objects_delete_later(job->context, &collection, OBJECTS_UNUSED,
                         replacement->reserved_paths - uploaded, now_ms);
}

static enum status apply_replacement(struct compactor *job, int64_t now_ms)
{
    struct compaction *compaction = &job->current;
    struct arena *arena = &compaction->batch;
    struct replacement *replacement = &compaction->replacement;
    struct collection collection = bucket_data_collection(&compaction->bucket);
    struct transaction transaction = transaction_new(arena);

    struct text *keys = arena_array(arena, struct text, replacement->inputs.count);
    struct precondition unchanged = {.collection = collection, .documents = keys};
    vector_each (input, &replacement->inputs) {
        struct text key = chunk_key_document(compaction->bucket.name, input->last, arena);
        transaction_add(&transaction, WRITE_DELETE, &collection, key);
        keys[unchanged.document_count++] = key;
        unchanged.checksum += input->checksum;
        unchanged.count += input->count;
    }
    if (!fault_on(job->context, FAULT_CONCURRENT_COMPACT_DUPLICATES))
        transaction.precondition = unchanged;
    vector_each (output, &replacement->outputs) {
        object_put(job->context, &collection, output);
        transaction_add(&transaction, WRITE_INSERT, &collection, output->document);
    }
    write_replacements(&compaction->bucket, ++job->replacements, arena, &transaction);

    enum status status = renew_lease(job, now_ms, &transaction);
    if (status == STATUS_OK) status = store_apply(job->context, &transaction);
    release_objects(job, status, now_ms);
    end_batch(compaction);
    return status;
}

static enum phase phase_after_batch(const struct compaction *compaction)
{
    if (!compaction->scanned) return PHASE_READ;
    return compaction->seen.run >= compaction->context->knobs.clear_min_ops ? PHASE_CLEAR
                                                                            : PHASE_SAVE;
}

static void explain_batch(const struct compaction *compaction)
{
    struct observed_cursor cursor = {compaction->bucket.name,
                                     compaction->scanned ? 0 : compaction->cursor};
    observer_notify(compaction->context, &(struct notice){NOTICE_CURSOR, .cursor = cursor});
    if (compaction->replacement.inputs.count) return;
    if (compaction->group.inputs.count)
        explain(compaction->context, "writes nothing yet: the next batch may join these documents");
    else if (compaction->cursor)
        explain(compaction->context, "has nothing to rewrite in this batch");
}

static enum status read_batch(struct compactor *job)
{
    struct compaction *compaction = &job->current;
    end_batch(compaction);
    enum status status = compaction->kind->read_batch(compaction);
    if (job->context->explains && status == STATUS_OK) explain_batch(compaction);
    job->phase = compaction->replacement.inputs.count ? PHASE_WRITE : phase_after_batch(compaction);
    return status;
}

static enum status step_read(struct compactor *job, int64_t now_ms)
{
    enum status status = read_batch(job);
    struct transaction transaction = transaction_new(&job->current.batch);
    if (status == STATUS_OK) status = renew_lease(job, now_ms, &transaction);
    return status == STATUS_OK ? store_apply(job->context, &transaction) : status;
}

static enum status step_write(struct compactor *job, int64_t now_ms)
{
    job->phase = phase_after_batch(&job->current);
    enum status status = confirm_undisturbed(job);
    return status == STATUS_OK ? apply_replacement(job, now_ms) : status;
}

static enum status step_clear(struct compactor *job, int64_t now_ms)
{
    bool is_last = false;
    enum status status = confirm_undisturbed(job);
    if (status == STATUS_OK) status = compaction_prepare_clear(&job->current, &is_last);
    if (is_last) job->phase = PHASE_SAVE;
    if (status == STATUS_OK) status = apply_replacement(job, now_ms);

    const struct compaction *compaction = &job->current;
    bool passed_horizon = compaction->seen.last_not_put > compaction->horizon;
    if (status == STATUS_OK && passed_horizon && compaction->totals.count < 1)
        return compaction_throw(compaction, "the CLEAR took more ops than were counted");
    return status;
}

static enum status count_documents(struct compactor *job, struct bucket_totals *totals)
{
    const struct compaction *compaction = &job->current;
    struct key_range ranges[] = {
        chunk_range(compaction->bucket.name, -1, compaction->horizon),
        chunk_range(compaction->bucket.name, compaction->horizon, INT64_MAX),
    };
    struct scan scan = {.collection = bucket_data_collection(&compaction->bucket),
                        .ranges = ranges,
                        .range_count = COUNT_OF(ranges)};
    struct range_sum sums[COUNT_OF(ranges)] = {0};
    enum status status = store_sum(job->context, &scan, sums);
    *totals = (struct bucket_totals){sums[0], sums[1]};
    return status;
}

static enum status step_save(struct compactor *job, int64_t now_ms)
{
    struct bucket_state state;
    struct bucket_totals totals;
    enum status status = confirm_undisturbed(job);
    if (status == STATUS_OK) status = read_state(job, &state);
    if (status == STATUS_OK) status = count_documents(job, &totals);
    if (status != STATUS_OK) return status;

    /* Cleanup drops a definition's documents and its states in separate steps. */
    bool is_dropped = !state.exists || totals.covered.documents + totals.later.documents == 0;
    if (is_dropped || (job->rules->is_scheduled && !holds_lease(job, &state))) {
        explain(job->context, "finds that %s",
                is_dropped ? "cleanup has dropped the bucket" : "another job has taken its lease");
        return STATUS_CONFLICT;
    }
    explain(job->context, "saves the totals of %.*s", NAME_ARGS(state.bucket.name));
    job->current.kind->conclude(&job->current, &totals, now_ms, &state);
    state.lease.expires_ms = 0;
    status = write_state(job, &state);
    end_bucket(job);
    return status;
}

/* With no checkpoint yet there is no cap: the first checkpoint will cover every stored op. */
static int64_t bucket_horizon(const struct compactor *job, const struct bucket_state *state)
{
    int64_t horizon = job->horizon;
    if (job->request.checkpoint != NO_CHECKPOINT)
        horizon = min_i64(horizon, job->request.checkpoint);
    return job->rules->is_scheduled ? min_i64(horizon, state->last_op) : horizon;
}

static const struct compaction_kind *choose_kind(const struct compactor *job,
                                                 const struct bucket_state *state, int64_t now_ms,
                                                 bool is_its_turn)
{
    const struct knobs *knobs = &job->context->knobs;
    const struct compaction_kind *kind = NULL;
    const char *reason = "it holds no op";
    if (job->request.skips_postponed && state->next_check_ms > now_ms + knobs->compact_check_delay)
        reason = "an earlier compaction has put it off";
    else if (state->exists)
        kind = job->rules->choose(knobs, state, job->request.mode, bucket_horizon(job, state),
                                  now_ms, &reason);
    if (!kind || (!kind->read_batch && is_its_turn))
        explain(job->context, "passes over %.*s: %s", NAME_ARGS(state->bucket.name), reason);
    return kind;
}

/* Takes the lease and reads the first batch. */
static enum status begin_bucket(struct compactor *job, const struct compaction_kind *kind,
                                struct bucket_state *state, int64_t now_ms)
{
    struct compaction *compaction = &job->current;
    compaction->context = job->context;
    compaction->kind = kind;
    compaction->horizon = bucket_horizon(job, state);
    compaction->compacted_through = state->compacted.op_id;
    compaction->seen.key.arena = &compaction->arena;
    if (state->lease.expires_ms) mark_hit(job->context, MARK_LEASE_TAKEN_OVER);

    enum status status = STATUS_OK;
    if (!kind->read_batch) {
        kind->conclude(compaction, NULL, now_ms, state);
        state->lease.expires_ms = 0;
        status = write_state(job, state);
        end_bucket(job);
        return status;
    }
    explain(job->context, "begins %s of %.*s, with its horizon at op %" PRId64, kind->name,
            NAME_ARGS(state->bucket.name), compaction->horizon);
    if (job->rules->is_scheduled) {
        extend_lease(job, state, now_ms);
        status = write_state(job, state);
    }
    if (status == STATUS_OK)
        status = read_replacements(job->context, &compaction->bucket, &compaction->batch,
                                   &job->replacements);
    return status == STATUS_OK ? read_batch(job) : status;
}

/* Skips buckets that need nothing or are leased to another job, and begins the next bucket. */
static enum status step_begin(struct compactor *job, bool just_listed, int64_t now_ms)
{
    while (job->next < job->queue.count) {
        struct bucket_state state = job->queue.items[job->next++];
        job->current.bucket = state.bucket;
        enum status status = just_listed ? STATUS_OK : read_state(job, &state);
        if (status != STATUS_OK) return status;

        const struct compaction_kind *kind = choose_kind(job, &state, now_ms, true);
        if (!kind) continue;
        if (state.lease.expires_ms <= now_ms) return begin_bucket(job, kind, &state, now_ms);
        explain(job->context,
                "passes over %.*s: another job, running or dead, holds its lease for %" PRId64
                " ms more",
                NAME_ARGS(state.bucket.name), state.lease.expires_ms - now_ms);
        mark_hit(job->context, MARK_LEASE_HELD);
    }
    end_bucket(job);
    return STATUS_OK;
}

/* Ops not yet written must lie above the horizon, so cap it at the checkpoint or the op counter. */
static enum status find_horizon(struct compactor *job)
{
    const struct compact_request *request = &job->request;
    int64_t highest = request->checkpoint;
    enum status status = STATUS_OK;
    if (highest == NO_CHECKPOINT && request->max_op == INT64_MAX)
        highest = job->rules->default_horizon;
    else if (highest == NO_CHECKPOINT)
        status = op_counter_read(job->context, &job->arena, &highest);
    job->horizon = min_i64(highest, request->max_op);
    return status;
}

static enum status list_states(struct compactor *job, int64_t now_ms)
{
    const struct compact_request *request = &job->request;
    if (request->only.name.data) {
        vector_push(&job->queue, (struct bucket_state){.bucket = request->only});
        return bucket_states_get(job->context, job->queue.items, 1, &job->arena);
    }
    if (request->mode == COMPACT_DUE && job->rules->is_scheduled)
        return bucket_states_due(job->context, request->stream, now_ms, &job->arena, &job->queue);
    return bucket_states_list(job->context, request->stream, &job->arena, &job->queue);
}

static enum status step_list(struct compactor *job, int64_t now_ms)
{
    enum status status = find_horizon(job);
    if (status == STATUS_OK) status = list_states(job, now_ms);
    if (status != STATUS_OK) return status;
    if (job->queue.count == 0)
        explain(job->context, "finds no bucket %s in stream %" PRId64,
                job->request.mode == COMPACT_DUE ? "that is due" : "at all", job->request.stream);
    size_t kept = 0;
    vector_each (state, &job->queue) {
        if (choose_kind(job, state, now_ms, false)) job->queue.items[kept++] = *state;
    }
    job->queue.count = kept;
    return step_begin(job, true, now_ms);
}

static enum status take_step(struct compactor *job, int64_t now_ms)
{
    switch (job->phase) {
    case PHASE_LIST: return step_list(job, now_ms);
    case PHASE_BEGIN: return step_begin(job, false, now_ms);
    case PHASE_READ: return step_read(job, now_ms);
    case PHASE_WRITE: return step_write(job, now_ms);
    case PHASE_CLEAR: return step_clear(job, now_ms);
    case PHASE_SAVE: return step_save(job, now_ms);
    case PHASE_DONE: break;
    }
    return STATUS_OK;
}

enum status compactor_step(struct compactor *compactor, int64_t now_ms)
{
    /* A batch of one would hold the CLEAR so far, and nothing to fold into it. */
    if (compactor->rules->clears_in_batches && compactor->context->knobs.clear_batch_docs < 2)
        return error_set(compactor->context->error, STATUS_BAD_INPUT,
                         "in profile current, compaction needs clear_batch_docs of at least 2");
    if (compactor->phase == PHASE_LIST)
        objects_delete_due(compactor->context, compactor->request.stream, now_ms);
    enum status status = take_step(compactor, now_ms);
    if (status == STATUS_CONFLICT) {
        explain(compactor->context, "abandons %.*s: it has changed since the job read it",
                NAME_ARGS(compactor->current.bucket.name));
        end_bucket(compactor); /* Abandon the bucket. Replacements already applied stay. */
        status = STATUS_OK;
    }
    if (status == STATUS_OK && compactor_done(compactor))
        objects_delete_due(compactor->context, compactor->request.stream, now_ms);
    return status;
}
