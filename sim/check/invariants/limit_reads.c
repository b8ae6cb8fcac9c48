/* `limit`, for reads: the size of a read call and of a data line. */
#include <inttypes.h>

#include "core/base/number.h"
#include "sim/check/invariants/limit.h"

/* Profile rechunk counts ops. Profile current counts the documents that they lie in, and their
 * sizes, of which only the last may pass the limit. */
static void judge_read(struct instance_model *model, const struct observed_read *read)
{
    int64_t ops = 0, documents = 0, bytes = 0, largest = 0;
    for (size_t i = 0; i < read->bucket_count; i++) {
        const struct observed_bucket_read *part = &read->buckets[i];
        if (part->op_count == 0) continue;
        const struct history *history = model_bucket(model, read->stream, part->bucket);
        size_t last = history_document_at(history, part->ops[part->op_count - 1].id);
        for (size_t at = history_document_at(history, part->ops[0].id);
             at <= last && at < history->documents.count; at++) {
            documents++;
            bytes += history->documents.items[at].size;
            largest = max_i64(largest, history->documents.items[at].size);
        }
        ops += (int64_t)part->op_count;
    }
    const struct knobs *knobs = model_knobs(model);
    if (model_is_rechunk(model)) {
        limit_holds(model, "the ops of a read call number", ops, "read_limit", knobs->read_limit);
        return;
    }
    limit_holds(model, "the documents of a read call number", documents, "read_limit",
                knobs->read_limit);
    limit_holds(model, "without its largest document, a read call weighs", bytes - largest,
                "read_batch_bytes", knobs->read_batch_bytes);
}

struct download_start {
    int64_t step, knob_changes;
};

static struct download_start *download_start_of(struct client_model *client)
{
    static const struct state_type type = {.size = sizeof(struct download_start)};
    return state_of(client->model, &client->states, &type);
}

static void see_announcement(struct client_model *client, const struct sync_line *line)
{
    (void)line;
    *download_start_of(client) =
        (struct download_start){client->model->steps, client->model->knob_changes};
}

/* A data line takes no further document once it has read_bytes, or read_limit ops. The line was
 * read in an earlier step, so it is judged only if its documents cannot have changed since. */
static void judge_data_line(struct client_model *client, const struct line_data *data)
{
    struct instance_model *model = client->model;
    const struct history *history = model_bucket(model, client->config->stream->id, data->bucket);
    const struct download_start *start = download_start_of(client);
    if (data->op_count == 0 || start->knob_changes != model->knob_changes ||
        history->rewrites.step >= start->step)
        return;
    int64_t bytes = 0, ops = 0, through = 0;
    size_t last = history_document_at(history, data->ops[data->op_count - 1].id);
    for (size_t at = history_document_at(history, data->ops[0].id); at < last; at++) {
        const struct past_document *document = &history->documents.items[at];
        bytes += model_is_rechunk(model) ? document->bytes : document->size;
        through = document->last;
    }
    while ((size_t)ops < data->op_count && data->ops[ops].id <= through) ops++;
    const struct knobs *knobs = model_knobs(model);
    if (bytes >= knobs->read_bytes || ops >= knobs->read_limit)
        violation_add(model->violations, INVARIANT_LIMIT,
                      "a data line for client %s goes on after %" PRId64 " ops and %" PRId64
                      " bytes, although it has reached %s",
                      client_name(client), ops, bytes,
                      ops >= knobs->read_limit ? "read_limit" : "read_bytes");
}

static void see_line(struct instance_model *model, const struct run_event *event)
{
    struct client_model *client = model_client(model, event->line.connection);
    const struct sync_line *line = event->line.line;
    if (client->config && line && line->kind == LINE_DATA) judge_data_line(client, &line->data);
}

static void see_notice(struct instance_model *model, const struct run_event *event)
{
    if (event->notice->kind == NOTICE_READ_CALL) judge_read(model, &event->notice->read);
}

const struct check limit_reads_check = {
    .name = "limit of reads",
    .needs = EVIDENCE_LINES | EVIDENCE_TRANSACTIONS | EVIDENCE_NOTICES,
    .on = {[EVENT_LINE] = see_line, [EVENT_NOTICE] = see_notice},
    .checkpoint_announced = see_announcement,
};
