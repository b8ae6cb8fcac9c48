#include "sim/report/narration.h"

#include <inttypes.h>

#include "core/base/number.h"
#include "core/sync/line.h"
#include "sim/check/notation.h"
#include "sim/host/terminal.h"
#include "sim/report/text_report.h"
#include "sim/world/connection.h"
#include "sim/world/world.h"

enum { NAME_BYTES = 60, MOST_LISTED = 12 };

static void write_name(struct buffer *out, const char *before, struct text name)
{
    struct buffer shortened = {0};
    notation_text(&shortened, name, NAME_BYTES);
    buffer_string(out, before);
    terminal_safe(out, buffer_text(&shortened));
    buffer_free(&shortened);
}

static const char *const activities[] = {
    [ACTIVITY_REPLICATE] = "replicate", [ACTIVITY_SNAPSHOT] = "snapshot",
    [ACTIVITY_COMPACT] = "compact",     [ACTIVITY_SYNC] = "sync",
    [ACTIVITY_DEPLOY] = "deploy",       [ACTIVITY_CLEANUP] = "cleanup",
    [ACTIVITY_HAND_MADE] = "chunk",     [ACTIVITY_LOAD] = "load",
    [ACTIVITY_QUERY] = "query",         [ACTIVITY_WRITE_CHECKPOINT] = "write-checkpoint"};

bool event_actor(const struct run_event *event, struct actor *actor)
{
    const struct job *job = event->kind == EVENT_REMARK ? event->remark.job : event->world->job;
    if (event->actor) *actor = *event->actor;
    if (event->actor || !job) return event->actor;

    *actor = (struct actor){ACTIVITY_REPLICATE, .name = job->name};
    for (size_t i = 0; i < COUNT_OF(activities); i++)
        if (strcmp(job->kind, activities[i]) == 0) actor->activity = (enum activity)i;
    if (actor->activity == ACTIVITY_SYNC)
        actor->name = ((const struct client_sync *)job)->connection->name;
    return true;
}

void narrate_actor(struct buffer *out, const struct run_event *event)
{
    struct actor actor;
    bool has_actor = event_actor(event, &actor);
    if (event->instance && event->world->instances.count > 1) {
        write_name(out, "", event->instance->name);
        buffer_byte(out, '/');
    }
    buffer_string(out, has_actor ? activities[actor.activity] : "world");
    if (!has_actor || !actor.name.data) return;
    bool has_own_name = !text_is(actor.name, activities[actor.activity]);
    write_name(out, " ", has_own_name ? actor.name : TEXT("(paused)"));
}

int64_t event_step(const struct run_event *event)
{
    const struct job *job = event->world->job;
    return job && job->is_commanded ? job->steps : 0;
}

static void narrate_bucket_write(struct buffer *out, const struct write *write)
{
    if (write->kind == WRITE_DELETE) {
        buffer_format(out, "deletes the document ending at %" PRId64,
                      doc_integer(write->document, "_id.o"));
    } else {
        buffer_string(out, "stores ");
        notation_document(out, write->document);
    }
    write_name(out, " in ", doc_get(write->document, "_id.b").bytes);
    buffer_byte(out, '\n');
}

static void write_collection(struct buffer *out, const char *before,
                             const struct collection *collection)
{
    char name[COLLECTION_NAME_BYTES];
    buffer_string(out, before);
    buffer_append(out, collection_name(collection, name));
}

/* Nearly every step writes some of these, and no client ever sees them. They are named only in a
 * step that has nothing else to show. */
static bool is_bookkeeping(enum collection_kind kind)
{
    return kind == COLLECTION_BUCKET_STATE || kind == COLLECTION_BUCKET_REPLACEMENTS ||
           kind == COLLECTION_SOURCE_RECORDS || kind == COLLECTION_SOURCE_TABLE ||
           kind == COLLECTION_SYNC_RULES || kind == COLLECTION_SYNC_CONFIG ||
           kind == COLLECTION_OP_ID_SEQUENCE;
}

/* Bucket documents are spelled out, and other writes counted by their kind of collection. */
static void narrate_transaction(struct narrator *narrator, struct buffer *out,
                                const struct transaction *transaction)
{
    size_t counts[COLLECTION_KINDS] = {0};
    const struct collection *examples[COLLECTION_KINDS] = {0};
    size_t listed = 0;
    for (size_t i = 0; i < transaction->writes.count; i++) {
        const struct write *write = &transaction->writes.items[i];
        enum collection_kind kind = write->collection.kind;
        if (kind == COLLECTION_BUCKET_DATA && listed++ < MOST_LISTED) {
            narrate_bucket_write(out, write);
        } else {
            counts[kind]++;
            examples[kind] = &write->collection;
        }
    }
    size_t start = out->size;
    narrator->bookkeeping.size = 0;
    for (enum collection_kind kind = 0; kind < COLLECTION_KINDS; kind++) {
        if (!counts[kind]) continue;
        struct buffer *list = is_bookkeeping(kind) ? &narrator->bookkeeping : out;
        write_collection(list, list->size == (list == out ? start : 0) ? "writes " : ", ",
                         examples[kind]);
        if (counts[kind] > 1) buffer_format(list, " (%zu)", counts[kind]);
    }
    if (out->size > start) buffer_byte(out, '\n');
    if (listed) narrator->bookkeeping.size = 0;
}

static void narrate_sums(struct buffer *out, const struct scan *scan)
{
    for (size_t i = 0; i < scan->range_count && i < MOST_LISTED; i++) {
        const struct key_range *range = &scan->ranges[i];
        if (range->low.count < 2 || range->high.count < 2) continue;
        write_name(out, "sums the documents of ", range->low.parts[0].bytes);
        buffer_format(out, " that end after %" PRId64, max_i64(range->low.parts[1].integer, 0));
        if (range->high.parts[1].integer < INT64_MAX)
            buffer_format(out, ", up to %" PRId64, range->high.parts[1].integer);
        buffer_byte(out, '\n');
    }
}

static void narrate_read(struct buffer *out, const struct observed_read *read)
{
    for (size_t i = 0; i < read->bucket_count && i < MOST_LISTED; i++) {
        const struct observed_bucket_read *bucket = &read->buckets[i];
        write_name(out, "reads ", bucket->bucket);
        buffer_format(out, " (%" PRId64 ", %" PRId64 "]:", bucket->after, read->checkpoint);
        for (size_t k = 0; k < bucket->op_count && k < MOST_LISTED; k++) {
            buffer_byte(out, ' ');
            notation_op(out, &bucket->ops[k]);
        }
        if (bucket->op_count > MOST_LISTED) buffer_format(out, " ... (%zu ops)", bucket->op_count);
        buffer_string(out, bucket->op_count ? "\n" : " nothing\n");
    }
}

static void narrate_notice(struct buffer *out, const struct notice *notice)
{
    if (notice->kind == NOTICE_READ_CALL) {
        narrate_read(out, &notice->read);
    } else if (notice->kind == NOTICE_JOB_STARTED) {
        buffer_format(out, "starts stream %" PRId64 " after position %" PRId64 "\n",
                      notice->job.stream, notice->job.lsn);
    } else if (notice->kind == NOTICE_EVENT_FIRED) {
        write_name(out, "fires ", notice->event.name);
        buffer_format(out, " (%s", notice->event.change);
        write_name(out, " in ", notice->event.table);
        buffer_string(out, ")\n");
    }
}

static void narrate_line(struct buffer *out, const struct run_event *event)
{
    const struct sync_line *line = event->line.line;
    const struct line_outcome *outcome = event->line.outcome;
    const struct client_checkpoint *announced = &event->line.connection->client->announced;
    if (outcome->effect == EFFECT_REJECTED) {
        buffer_format(out, "sends a line that the client rejects: %s", outcome->breach.message);
        return;
    }
    buffer_format(out, "sends %s", line_kind_name(line->kind));
    if (line->kind == LINE_DATA) {
        write_name(out, " of ", line->data.bucket);
        buffer_format(out, " (%" PRId64 ", %" PRId64 "]: ", line->data.after,
                      line->data.next_after);
        report_count(out, (int64_t)line->data.op_count, "op");
    } else {
        buffer_format(out, " %" PRId64, line->last_op_id);
    }
    if (line->kind == LINE_PARTIAL_COMPLETE) buffer_format(out, ", priority %d", line->priority);
    if (line->kind != LINE_DATA && announced->has_write_checkpoint)
        buffer_format(out, ", write checkpoint %" PRId64, announced->write_checkpoint);
    if (outcome->effect == EFFECT_CHECKSUM_FAILED) buffer_string(out, "; the checksum fails");
    if (outcome->is_held_back) buffer_string(out, "; the client waits for its write checkpoint");
    if (outcome->changed_count) {
        buffer_string(out, "; this changes ");
        report_count(out, (int64_t)outcome->changed_count, "visible row");
    }
}

static void narrate_request(struct buffer *out, const char *verb,
                            const struct checkpoint_request *request)
{
    buffer_format(out, "%s write checkpoint %" PRId64, verb, request->number);
    write_name(out, " of ", request->user);
}

static void narrate_explanation(struct narrator *narrator, struct buffer *out,
                                const struct run_event *event)
{
    const struct job *job = event->world->job;
    if (event->notice->kind != NOTICE_REMARK) {
        scans_narrate(&narrator->scans, out, event, event_step(event));
        return;
    }
    /* `settle` and the default deploy try many things that have nothing to do. */
    if ((job && !job->is_commanded) || narrator->explanations++ >= MOST_LISTED) return;
    terminal_safe(out, text_of(event->notice->remark));
    buffer_byte(out, '\n');
}

/* A coverage mark lies on each rare branch, and so says what was unusual about a step. */
static void narrate_marks(struct narrator *narrator, struct buffer *out, const struct marks *marks)
{
    for (enum mark mark = 0; marks && mark < MARK_TOTAL; mark++) {
        if (narrator->marks.hits[mark] == marks->hits[mark]) continue;
        narrator->marks.hits[mark] = marks->hits[mark];
        buffer_format(out, "reaches %s (%s)\n", mark_table[mark].name, mark_table[mark].summary);
    }
}

static void narrate_step_end(struct narrator *narrator, struct buffer *out,
                             const struct run_event *event)
{
    if (narrator->explanations > MOST_LISTED)
        buffer_format(out, "... and %zu more like these\n", narrator->explanations - MOST_LISTED);
    narrator->explanations = 0;
    narrate_marks(narrator, out, event->world->context.marks);
    if (event->world->broken && narrator->bookkeeping.size)
        buffer_format(out, "%s\n", buffer_text(&narrator->bookkeeping).data);
    if (event->world->broken || !event_step(event)) narrator->bookkeeping.size = 0;
}

/* Every step that `steps=N` counts has a line, so that a reader can choose where to pause. */
static void narrate_silent_step(const struct narrator *narrator, struct buffer *out)
{
    if (narrator->bookkeeping.size)
        buffer_format(out, "only %.*s", (int)narrator->bookkeeping.size,
                      narrator->bookkeeping.data);
    else
        buffer_string(out, "changes nothing");
}

static void narrate_remark(struct buffer *out, const struct run_event *event)
{
    const struct job *job = event->remark.job;
    buffer_string(out, event->remark.words);
    if (job) buffer_format(out, " after step %" PRId64, job->steps);
}

static void narrate_event(struct narrator *narrator, struct buffer *out,
                          const struct run_event *event)
{
    size_t start = out->size;
    switch (event->kind) {
    case EVENT_APPLY: narrate_transaction(narrator, out, event->transaction); return;
    case EVENT_EXPLANATION: narrate_explanation(narrator, out, event); return;
    case EVENT_STEP_END: narrate_step_end(narrator, out, event); return;
    case EVENT_SUM_QUERY:
        if (event->actor && event->actor->activity != ACTIVITY_COMPACT)
            narrate_sums(out, event->scan);
        return;
    case EVENT_JOB_STEPPED:
        if (event_step(event) && !narrator->has_spoken) narrate_silent_step(narrator, out);
        break;
    case EVENT_REMARK: narrate_remark(out, event); break;
    case EVENT_NOTICE: narrate_notice(out, event->notice); return;
    case EVENT_DROP: write_collection(out, "drops ", event->collection); break;
    case EVENT_COMMIT:
        buffer_format(out, "commits position %" PRId64 "%s", event->commit.lsn,
                      !event->commit.published ? ", but may not publish it yet" : "");
        break;
    case EVENT_CONNECT: write_name(out, "connects ", event->connection->name); break;
    case EVENT_DISCONNECT: write_name(out, "disconnects ", event->connection->name); break;
    case EVENT_LINE: narrate_line(out, event); break;
    case EVENT_REQUEST_STORED: narrate_request(out, "stores", event->request); break;
    case EVENT_REQUEST_RETURNED: narrate_request(out, "returns", event->request); break;
    case EVENT_ACKNOWLEDGED: narrate_request(out, "acknowledges", event->request); break;
    case EVENT_REST: buffer_string(out, "comes to rest"); break;
    case EVENT_NO_REST: write_name(out, "does not come to rest: ", text_of(event->stuck)); break;
    default: break;
    }
    if (out->size > start) buffer_byte(out, '\n');
}

void narrate(struct narrator *narrator, struct buffer *out, const struct run_event *event)
{
    size_t start = out->size;
    narrate_event(narrator, out, event);
    if (event_step(event) && out->size > start) narrator->has_spoken = true;
    if (event->kind != EVENT_JOB_STEPPED && event->world->job) return;
    narrator->has_spoken = false;
    if (!event->actor) narrator->bookkeeping.size = 0;
}

void narrator_free(struct narrator *narrator)
{
    scans_free(&narrator->scans);
    buffer_free(&narrator->bookkeeping);
}
