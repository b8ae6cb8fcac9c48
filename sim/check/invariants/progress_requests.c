/* `progress`, for the record of a managed write checkpoint: it holds what its request asked for,
 * and a commit only marks it as passed. */
#include <inttypes.h>

#include "core/base/number.h"
#include "sim/check/check.h"

#define BROKEN(model, ...) violation_add((model)->violations, INVARIANT_PROGRESS, __VA_ARGS__)

struct record {
    bool exists;
    int64_t number, head, requested_ms, passed_at; /* `passed_at` is -1 until a commit passes it. */
};

/* What one request must store, as its first step finds things, and what it has done. */
struct request_job {
    struct record owed;
    int64_t steps, notices, markers;
    int64_t head; /* As the present step began. */
};

static struct record *record_of(struct instance_model *model, struct text user)
{
    static const struct state_type type = {.size = sizeof(struct map)};
    struct map *records = state_of(model, &model->states, &type);
    records->arena = model->arena;
    struct map_entry *entry = map_add(records, user, model->arena);
    if (!entry->value) entry->value = arena_new(model->arena, struct record);
    return entry->value;
}

static struct request_job *request_of(struct instance_model *model, struct job_model *job)
{
    static const struct state_type type = {.size = sizeof(struct request_job)};
    return job && job->task == TASK_WRITE_CHECKPOINT ? state_of(model, &job->states, &type) : NULL;
}

static void begin_step(struct instance_model *model, const struct run_event *event)
{
    (void)event;
    struct request_job *request = request_of(model, model->job);
    if (!request) return;
    request->head = source_db_head(model->source->source);
    struct bson_item head = job_argument(model->job, "head");
    if (request->steps++ == 0)
        request->owed.head = item_has_value(head) ? head.integer : request->head;
}

static void end_step(struct instance_model *model, const struct run_event *event)
{
    (void)event;
    struct request_job *request = request_of(model, model->job);
    if (request) request->markers += source_db_head(model->source->source) > request->head;
}

/* A number that the client supplies is stored only if it is higher, and then expires. */
static void judge_request(struct instance_model *model, const struct record *before,
                          const struct record *after)
{
    struct request_job *request = request_of(model, model->job);
    struct bson_item supplied = job_argument(model->job, "number");
    struct record *owed = &request->owed;
    owed->exists = true;
    owed->number = item_has_value(supplied) ? supplied.integer : before->number + 1;
    owed->requested_ms = item_has_value(supplied) ? model_now(model) : 0;
    const char *wrong =
        after->number != owed->number || (before->exists && after->number <= before->number)
            ? "number"
        : after->head != owed->head                 ? "position"
        : after->requested_ms != owed->requested_ms ? "checkpoint_requested_at"
        : after->passed_at >= 0                     ? "processed_at_lsn"
                                                    : NULL;
    if (wrong)
        BROKEN(model, "write checkpoint %" PRId64 " was stored with the wrong %s", after->number,
               wrong);
}

static void see_write(struct instance_model *model, const struct write *write)
{
    if (write->collection.kind != COLLECTION_WRITE_CHECKPOINTS || model->has_loaded) return;
    struct text document = write->document;
    struct record *before = record_of(model, doc_get(document, "user_id").bytes), after = {0};
    if (write->kind != WRITE_DELETE)
        after = (struct record){true, doc_integer(document, "client_id"),
                                stored_lsn(doc_get(document, "lsns.1")),
                                doc_integer(document, "checkpoint_requested_at"),
                                stored_lsn(doc_get(document, "processed_at_lsn"))};
    if (after.exists && request_of(model, model->job))
        judge_request(model, before, &after);
    else if (after.exists && (before->passed_at >= 0 || after.passed_at < after.head ||
                              after.head != before->head || after.number != before->number ||
                              after.requested_ms != before->requested_ms))
        BROKEN(model,
               "a commit has done more to write checkpoint %" PRId64
               " than mark it once it was passed",
               before->number);
    *before = after;
}

static void see_stored(struct instance_model *model, const struct run_event *event)
{
    struct request_job *request = request_of(model, model->job);
    if (!request || model->has_loaded) return;
    request->notices++;
    const struct record *record = record_of(model, job_argument(model->job, "user").bytes);
    struct bson_item supplied = job_argument(model->job, "number");
    bool is_stored = item_has_value(supplied) ? record->exists && record->number >= supplied.integer
                                              : request->owed.exists;
    if (!is_stored || event->request->number != record->number)
        BROKEN(model,
               "a request was answered with write checkpoint %" PRId64
               ", which is not the one stored for it",
               event->request->number);
}

/* With `head`, the marker is another instance's to write. */
static void see_end(struct instance_model *model, const struct run_event *event)
{
    struct job_model *job = model_job(model, event->job.handle);
    const struct request_job *request = request_of(model, job);
    if (!request || event->job.status != STATUS_OK || model->has_loaded) return;
    if (request->notices != 1 || request->markers != !item_has_value(job_argument(job, "head")))
        BROKEN(model,
               "a request for a write checkpoint stored %" PRId64 " records and wrote %" PRId64
               " markers",
               request->notices, request->markers);
}

const struct check progress_requests_check = {
    .name = "progress of write checkpoint requests",
    .needs = EVIDENCE_TRANSACTIONS | EVIDENCE_COSTS,
    .on = {[EVENT_STEP_BEGIN] = begin_step,
           [EVENT_STEP_END] = end_step,
           [EVENT_REQUEST_STORED] = see_stored,
           [EVENT_JOB_ENDED] = see_end},
    .written = see_write,
};
