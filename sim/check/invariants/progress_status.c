/* `progress`, as the catalog reports it. The service never reads these fields back, but its
 * diagnostics show them, and people judge by them whether replication is alive. */
#include <inttypes.h>

#include "sim/check/check.h"

static void judge_time(struct instance_model *model, const char *field, int64_t stored_ms)
{
    if (stored_ms != model_now(model))
        violation_add(model->violations, INVARIANT_PROGRESS,
                      "%s is not the time of the write that should have set it", field);
}

/* Of the stream's document in `sync_rules`. */
struct stream_status {
    int64_t checkpoint_ms, keepalive_ms, resume_lsn;
};

static struct stream_status *status_of(struct instance_model *model, int64_t stream)
{
    static const struct state_type type = {.size = sizeof(struct stream_status)};
    return state_of(model, &model_stream(model, stream)->states, &type);
}

static void see_stream(struct instance_model *model, struct text document)
{
    struct doc_reader fields = doc_reader(document);
    struct stream_status *status = status_of(model, doc_take_integer(&fields, "_id"));
    int64_t checkpoint_ms = doc_take_integer(&fields, "last_checkpoint_ts");
    int64_t keepalive_ms = doc_take_integer(&fields, "last_keepalive_ts");
    if (model->actor->activity != ACTIVITY_LOAD && model->actor->activity != ACTIVITY_CLEANUP) {
        if (checkpoint_ms != status->checkpoint_ms)
            judge_time(model, "last_checkpoint_ts", checkpoint_ms);
        if (keepalive_ms != status->keepalive_ms)
            judge_time(model, "last_keepalive_ts", keepalive_ms);
    }
    *status = (struct stream_status){checkpoint_ms, keepalive_ms,
                                     stored_lsn(doc_take(&fields, "resume_lsn"))};
}

static void see_write(struct instance_model *model, const struct write *write)
{
    if (write->kind == WRITE_DELETE) return;
    if (write->collection.kind == COLLECTION_SYNC_RULES) see_stream(model, write->document);
    if (write->collection.kind == COLLECTION_SYNC_CONFIG &&
        model->actor->activity == ACTIVITY_DEPLOY)
        judge_time(model, "created_at", doc_integer(write->document, "created_at"));
}

static void judge_commit(struct instance_model *model, const struct run_event *event)
{
    const struct observed_commit *commit = &event->commit;
    const struct stream_status *status = status_of(model, commit->stream);
    judge_time(model, "last_keepalive_ts", status->keepalive_ms);
    if (commit->published) judge_time(model, "last_checkpoint_ts", status->checkpoint_ms);
    if (status->resume_lsn < commit->lsn)
        violation_add(model->violations, INVARIANT_PROGRESS,
                      "the commit at position %" PRId64 " left resume_lsn at position %" PRId64,
                      commit->lsn, status->resume_lsn);
}

/* A row that streaming has stored first is counted, but not written again. */
static void judge_count(struct instance_model *model, const struct transaction *transaction,
                        const struct write *write)
{
    static const struct state_type type = {.size = sizeof(int64_t)};
    struct stream_model *stream = model_stream(model, write->collection.stream);
    struct table_model *table = map_get(&stream->tables, doc_get(write->document, "_id").bytes);
    struct text progress = doc_bytes(write->document, "snapshot_status", ITEM_DOCUMENT);
    if (!table || !progress.data || stream->loaded) return;

    int64_t *known = state_of(model, &table->states, &type);
    int64_t count = doc_integer(progress, "replicated_count"), least = *known;
    vector_each (each, &transaction->writes)
        least += model->actor->activity == ACTIVITY_SNAPSHOT &&
                 each->collection.kind == COLLECTION_SOURCE_RECORDS && each->kind != WRITE_DELETE;
    if (count < least || count < 1)
        violation_add(model->violations, INVARIANT_PROGRESS,
                      "the snapshot of %s has a replicated_count of %" PRId64
                      ", but has copied at least %" PRId64 " rows",
                      quoted_name(model->violations, table->name), count, least ? least : 1);
    *known = count;
}

static void see_transaction(struct instance_model *model, const struct run_event *event)
{
    if (!model_is_writing(model)) return;
    vector_each (write, &event->transaction->writes)
        if (write->collection.kind == COLLECTION_SOURCE_TABLE && write->kind != WRITE_DELETE)
            judge_count(model, event->transaction, write);
}

const struct check progress_status_check = {
    .name = "progress in the catalog",
    .needs = EVIDENCE_VIRTUAL_TIME | EVIDENCE_TRANSACTIONS,
    .on = {[EVENT_COMMIT] = judge_commit, [EVENT_APPLY] = see_transaction},
    .written = see_write,
};
