/* `report`, for `costs`: the requests to object storage follow from the objects that were written,
 * read and replaced. Where jobs overlap or fail, a figure is known only to lie in a range. */
#include <ctype.h>
#include <inttypes.h>

#include "core/base/number.h"
#include "sim/check/check.h"

enum { UPLOAD_LEASE_MS = 60 * 60 * 1000 };

struct range {
    int64_t least, most;
};

/* Paths that a compaction must delete once they are due. A replaced object is deleted with its
 * collection too, if that is dropped first. */
struct garbage {
    const struct history *bucket;
    int64_t paths, due_ms;
    bool is_object, may_be_swept;
};

struct requests {
    int64_t puts, put_bytes;
    struct range gets, got_bytes, deletes;
    bool may_have_orphans; /* Objects that were uploaded for a transaction that failed. */
    int64_t offloaded;     /* How many bytes less MongoDB was sent, because of objects. */
    struct map stored;     /* By bucket: how many of its documents are objects. */
    VECTOR(struct garbage) garbage;
    size_t looked_at; /* How much of the garbage has been found due or not, at `looked_at_ms`. */
    int64_t looked_at_ms;
    int64_t opened_in_step; /* The last step that read a document with its ops. */
};

static struct requests *requests_of(struct instance_model *model)
{
    static const struct state_type type = {.size = sizeof(struct requests)};
    struct requests *requests = state_of(model, &model->states, &type);
    requests->stored.arena = requests->garbage.arena = model->arena;
    return requests;
}

/* An object is the BSON document {ops}. */
static int64_t object_bytes(size_t ops_bytes)
{
    return (int64_t)(sizeof(int32_t) + 1 + sizeof "ops" + ops_bytes + 1);
}

/* As by JavaScript's encodeURIComponent(). A long name gives way to a hash. */
static struct text name_in_path(struct text name, struct arena *arena)
{
    enum { MOST_BYTES = 128, HASH_BYTES = 50 };
    struct buffer out = {.arena = arena};
    for (size_t i = 0; i < name.size; i++) {
        uint8_t byte = (uint8_t)name.data[i];
        if (byte && byte < 0x80 && (isalnum(byte) || strchr("-_.!~*'()", byte)))
            buffer_byte(&out, (char)byte);
        else
            buffer_format(&out, "%%%02X", byte);
    }
    if (out.size > MOST_BYTES) out.size = HASH_BYTES;
    return buffer_text(&out);
}

/* MongoDB holds a `storage_ref` in place of `is_object` and `ops`. */
static int64_t bytes_offloaded(const struct bucket_edit *edit,
                               const struct stored_document *document)
{
    struct arena *arena = edit->model->scratch;
    struct text path = text_format(
        arena, "bucket-data/%" PRId64 "/%" PRIx64 "/%s/%" PRId64 "-%" PRId64 "-%36s.bson",
        edit->history->stream->id, (uint64_t)edit->history->definition,
        name_in_path(document->bucket, arena).data, document->min_op, document->key, "UUID");
    struct text reference =
        DOCUMENT(arena, {"path", item_string(path)}, {"file_size", item_i32(0)});
    return object_bytes(document->array.size) + (int64_t)(1 + sizeof "is_object" + 1) -
           (int64_t)DOCUMENT(arena, {"storage_ref", item_document(reference)}).size;
}

static void add_garbage(struct requests *requests, struct garbage garbage)
{
    if (garbage.paths > 0) vector_push(&requests->garbage, garbage);
}

static void see_edit(struct bucket_edit *edit)
{
    struct instance_model *model = edit->model;
    const struct history *history = edit->history;
    bool is_on = model_knobs(model)->object_storage == OBJECT_STORAGE_ON;
    struct requests *requests = requests_of(model);
    if (!is_on && !requests->puts) return;
    int64_t uploaded = 0, replaced = 0;
    vector_each (document, &edit->added) {
        if (!document->is_object) continue;
        uploaded++;
        requests->put_bytes += object_bytes(document->array.size);
        requests->offloaded += bytes_offloaded(edit, document);
    }
    for (size_t i = edit->start; i < edit->end; i++)
        replaced += history->documents.items[i].deleted && history->documents.items[i].is_object;
    requests->puts += uploaded;
    map_add(&requests->stored, (struct text){(const char *)&edit->history, sizeof edit->history},
            model->arena)
        ->number += uploaded - replaced;
    add_garbage(requests, (struct garbage){history, replaced,
                                           model_now(model) + model_knobs(model)->object_grace,
                                           .is_object = true});

    /* A CLEAR reserves a path for itself and, when it opens its last document, one for the rest. */
    if (!is_on || !edit_makes_clear(edit)) return;
    int64_t reserved = requests->opened_in_step == model->steps ? 2 : 1;
    add_garbage(requests, (struct garbage){history, reserved - uploaded,
                                           .due_ms = model_now(model) + UPLOAD_LEASE_MS});
}

/* A compaction does not fetch an object above its horizon, or one that another job has changed. */
static bool is_surely_fetched(struct instance_model *model, const struct storage_read *read,
                              struct text document)
{
    if (!model->compaction) return true;
    const struct stream_model *stream = model_stream(model, read->collection->stream);
    return !model->job->is_disturbed &&
           (!model_is_rechunk(model) ||
            (stream_checkpoint(stream).op >= 0 &&
             doc_integer(document, "min_op") <= job_horizon(model->job, stream)));
}

static void see_read(struct instance_model *model, const struct run_event *event)
{
    const struct storage_read *read = event->read;
    if (read->collection->kind != COLLECTION_BUCKET_DATA || !read->scan ||
        read->scan->without_ops || model->actor->activity == ACTIVITY_HAND_MADE)
        return;
    struct requests *requests = requests_of(model);
    requests->opened_in_step = model->steps;
    for (size_t i = 0; i < read->found.count && requests->puts; i++) {
        struct text document = read->found.items[i];
        if (!doc_integer(document, "is_object")) continue;
        int64_t bytes = object_bytes(doc_get(document, "ops").bytes.size);
        bool is_sure = is_surely_fetched(model, read, document);
        requests->gets = (struct range){requests->gets.least + is_sure, requests->gets.most + 1};
        requests->got_bytes.least += is_sure * bytes;
        requests->got_bytes.most += bytes;
    }
}

/* Any step of a compaction may delete the objects that are due, which raises the upper bound. */
static void see_step_end(struct instance_model *model, const struct run_event *event)
{
    (void)event;
    if (!model->compaction) return;
    struct requests *requests = requests_of(model);
    if (requests->looked_at_ms != model_now(model)) requests->looked_at = 0;
    requests->looked_at_ms = model_now(model);
    while (requests->looked_at < requests->garbage.count) {
        struct garbage *garbage = &requests->garbage.items[requests->looked_at++];
        if (garbage->may_be_swept || garbage->due_ms > model_now(model)) continue;
        garbage->may_be_swept = true;
        requests->deletes.most += garbage->paths;
    }
}

/* A compaction of all buckets that has ended undisturbed must have deleted those objects. */
static void sweep(struct instance_model *model, const struct job_model *job)
{
    struct requests *requests = requests_of(model);
    if (job->bucket.data) return;
    size_t kept = 0;
    vector_each (garbage, &requests->garbage) {
        if (garbage->may_be_swept && stream_is_compacted(garbage->bucket->stream))
            requests->deletes.least += garbage->paths;
        else
            requests->garbage.items[kept++] = *garbage;
    }
    requests->garbage.count = requests->looked_at = kept;
}

static bool lies_in(const struct history *bucket, const struct collection *collection)
{
    return bucket->stream->id == collection->stream && bucket->definition == collection->id;
}

static void see_drop(struct instance_model *model, const struct run_event *event)
{
    struct requests *requests = requests_of(model);
    /* A paused compaction may upload for a collection that has gone. */
    requests->may_have_orphans |= model->writing_jobs > 1;
    if (event->collection->kind != COLLECTION_BUCKET_DATA) return;
    int64_t objects = 0;
    map_each (entry, &requests->stored) {
        const struct history *bucket;
        memcpy(&bucket, entry->key.data, sizeof bucket);
        if (!lies_in(bucket, event->collection)) continue;
        objects += entry->number;
        entry->number = 0;
    }
    requests->deletes.least += objects;
    requests->deletes.most += objects;
    vector_each (garbage, &requests->garbage) {
        if (!garbage->is_object || !lies_in(garbage->bucket, event->collection)) continue;
        requests->deletes.least += garbage->may_be_swept ? 0 : garbage->paths;
        requests->deletes.most += garbage->paths;
        garbage->is_object = false;
    }
}

static void judge_range(struct instance_model *model, const char *field, struct bson_item given,
                        struct range owed)
{
    int64_t figure = item_integer(given);
    if (figure < owed.least || figure > owed.most)
        violation_add(model->violations, INVARIANT_REPORT,
                      "`costs` reports %s=%" PRId64 ", but that must be at %s %" PRId64, field,
                      figure, figure < owed.least ? "least" : "most",
                      figure < owed.least ? owed.least : owed.most);
}

static void judge_requests(struct instance_model *model, const struct requests *requests,
                           struct row row)
{
    enum { PUTS, GETS, DELETES, BYTES };
    int64_t orphans = requests->may_have_orphans || model->instance->may_fail ? INT64_MAX / 2 : 0;
    judge_range(model, "object_puts", row.values[PUTS],
                (struct range){requests->puts, requests->puts + orphans});
    judge_range(model, "object_gets", row.values[GETS], requests->gets);
    judge_range(model, "object_bytes", row.values[BYTES],
                (struct range){requests->put_bytes + requests->got_bytes.least,
                               requests->put_bytes + requests->got_bytes.most + orphans});
    /* A stream's objects go after the last of its data, which a cleanup may not have reached. */
    judge_range(model, "object_deletes", row.values[DELETES],
                (struct range){
                    model->writing_jobs || requests->may_have_orphans ? 0 : requests->deletes.least,
                    requests->deletes.most + orphans});
}

static void see_row(struct instance_model *model, const struct run_event *event)
{
    enum { WRITTEN_BYTES = 3 };
    const struct job_model *job = model_stepping(model);
    if (!job || model->has_loaded) return;
    if (job->task == TASK_OBJECT_COSTS) judge_requests(model, requests_of(model), event->row);
    /* A self-running instance adds the bytes of idle keepalives without writing each of them. */
    if (job->task != TASK_COSTS || model->instance->replication) return;
    int64_t bytes = model->instance->written_bytes - requests_of(model)->offloaded;
    judge_range(model, "written_bytes", event->row.values[WRITTEN_BYTES],
                (struct range){bytes, bytes});
}

static void see_close(struct instance_model *model, const struct run_event *event)
{
    const struct job_model *job = model_job(model, event->job.handle);
    if (job && job->task == TASK_CLEANUP && event->job.ending != JOB_DONE)
        requests_of(model)->may_have_orphans = true;
}

static void see_end(struct instance_model *model, const struct run_event *event)
{
    const struct job_model *job = model_job(model, event->job.handle);
    if (job && job->task != TASK_CHECKSUM && event->job.status != STATUS_OK)
        requests_of(model)->may_have_orphans = true;
}

const struct check report_objects_check = {
    .name = "report of objects",
    .needs = EVIDENCE_TRANSACTIONS | EVIDENCE_COSTS,
    .on = {[EVENT_READ] = see_read,
           [EVENT_STEP_END] = see_step_end,
           [EVENT_DROP] = see_drop,
           [EVENT_ROW] = see_row,
           [EVENT_JOB_ENDED] = see_end,
           [EVENT_JOB_CLOSED] = see_close},
    .bucket_editing = see_edit,
    .compacted_undisturbed = sweep,
};
