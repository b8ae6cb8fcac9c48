#include "sim/report/narration.h"

#include <inttypes.h>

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

void narrate_actor(struct buffer *out, const struct run_event *event)
{
    static const char *const activities[] = {
        [ACTIVITY_REPLICATE] = "replicate", [ACTIVITY_SNAPSHOT] = "snapshot",
        [ACTIVITY_COMPACT] = "compact",     [ACTIVITY_SYNC] = "sync",
        [ACTIVITY_DEPLOY] = "deploy",       [ACTIVITY_CLEANUP] = "cleanup",
        [ACTIVITY_HAND_MADE] = "chunk",     [ACTIVITY_LOAD] = "load",
        [ACTIVITY_QUERY] = "query",         [ACTIVITY_WRITE_CHECKPOINT] = "write-checkpoint"};
    const struct actor *actor = event->actor;
    if (event->instance && event->world->instances.count > 1) {
        write_name(out, "", event->instance->name);
        buffer_byte(out, '/');
    }
    buffer_string(out, actor ? activities[actor->activity] : "world");
    if (!actor || !actor->name.data) return;
    bool has_own_name = !text_is(actor->name, activities[actor->activity]);
    write_name(out, " ", has_own_name ? actor->name : TEXT("(paused)"));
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

/* Bucket documents are spelled out, and other writes counted by their kind of collection. */
static void narrate_transaction(struct buffer *out, const struct transaction *transaction)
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
    for (size_t kind = 0; kind < COLLECTION_KINDS; kind++) {
        if (!counts[kind]) continue;
        write_collection(out, out->size == start ? "writes " : ", ", examples[kind]);
        if (counts[kind] > 1) buffer_format(out, " (%zu)", counts[kind]);
    }
    if (out->size > start) buffer_byte(out, '\n');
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

void narrate(struct buffer *out, const struct run_event *event)
{
    size_t start = out->size;
    switch (event->kind) {
    case EVENT_APPLY: narrate_transaction(out, event->transaction); return;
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

static bool trace_event(struct listener *self, const struct run_event *event)
{
    struct trace *trace = (struct trace *)self;
    int64_t elapsed_ms = event->world->now_ms - START_TIME_MS;
    bool is_teardown = event->world->broken && event->kind == EVENT_DISCONNECT;
    if (is_teardown) return true;
    trace->lines.size = 0;
    narrate(&trace->lines, event);
    for (const char *line = buffer_text(&trace->lines).data; *line;) {
        size_t size = strcspn(line, "\n") + 1;
        buffer_string(&trace->out, "           ");
        if (elapsed_ms)
            buffer_format(&trace->out, "%" PRId64 ".%03" PRId64 "s ", elapsed_ms / 1000,
                          elapsed_ms % 1000);
        narrate_actor(&trace->out, event);
        buffer_string(&trace->out, ": ");
        terminal_safe_lines(&trace->out, (struct text){line, size});
        line += size;
    }
    trace->output(&trace->out);
    return true;
}

struct trace trace_new(output_function *output)
{
    return (struct trace){.listener = {trace_event}, .output = output};
}

void trace_close(struct trace *trace)
{
    buffer_free(&trace->out);
    buffer_free(&trace->lines);
}
