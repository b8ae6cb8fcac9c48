/* `query`: a client's rows are also those that the reference interpreter finds. `state` has judged
 * them already, but by an oracle that shares its parser, evaluator and JSON writer with the core.
 */
#include <inttypes.h>
#include <limits.h>

#include "sim/check/invariants/state.h"
#include "sim/check/reference/reference.h"

/* The interpreter starts afresh at each completion, so only small runs can afford it. */
enum { MOST_SOURCE_CHANGES = 1000, MOST_STEPS = 200000 };

struct reading {
    bool is_done;
    const struct ref_config *config;
};

static void free_reference(void *state) { reference_free(state); }

static struct reference *reference_of(struct instance_model *model)
{
    static const struct state_type type = {sizeof(struct reference), free_reference};
    struct reference *reference = state_of(model, &model->run->states, &type);
    if (!reference->source) *reference = (struct reference){model->source, .budget = MOST_STEPS};
    return reference;
}

static const struct ref_config *config_of(struct client_model *client)
{
    static const struct state_type type = {.size = sizeof(struct reading)};
    struct config_model *config = model_config(client->model, client->config->id);
    struct reading *reading = state_of(client->model, &config->states, &type);
    if (!reading->is_done)
        *reading = (struct reading){
            true, ref_config_read(client->model->arena, config->parsed->text.data)};
    return reading->config;
}

/* What the interpreter gives for a row that the client has, or should have. */
struct opinion {
    const struct ref_row *row; /* The version that the client shows, if that is one of them. */
    int priority;              /* The highest that any query gives the row. */
};

static void report(struct client_model *client, struct text table, struct text id,
                   const struct opinion *expected, const struct client_row *held)
{
    if ((held && held->has_collided) || rows_leave_open(client, table, id)) return;
    struct violations *violations = client->model->violations;
    struct text actual = held ? held->data : (struct text){0};
    violation_add(violations, INVARIANT_QUERY,
                  "client %s completed checkpoint %" PRId64
                  ", but its row %s of %s is not what the config's text gives",
                  client_name(client), client->announced.op, quoted_name(violations, id),
                  quoted_name(violations, table));
    if (expected)
        violation_show(violations, "expected", "%s at priority %d",
                       quoted_data(violations, expected->row->data), expected->priority);
    else
        violation_show(violations, "expected", "no such row");
    if (actual.data)
        violation_show(violations, "actual", "%s at priority %d", quoted_data(violations, actual),
                       held_priority(held));
    else
        violation_show(violations, "actual", "no such row");
}

/* row_max_chars counts UTF-16 units: two for a character of four bytes. */
static int64_t units_in(struct text data)
{
    int64_t units = 0;
    for (size_t i = 0; i < data.size; i++) {
        uint8_t byte = (uint8_t)data.data[i];
        units += byte >= 0xf0 ? 2 : byte >> 6 != 2;
    }
    return units;
}

static struct text address_of(const struct client_row *const *row)
{
    return (struct text){(const char *)row, sizeof(const void *)};
}

static void compare_rows(struct client_model *client, const struct ref_result *result)
{
    struct client *database = client->connection->client;
    struct arena *scratch = client->model->scratch;
    struct row_limit limit = client->model->row_limit;
    struct map opinions = {.arena = scratch};
    vector_each (row, &result->rows) {
        int64_t units = (int64_t)row->data.size > limit.low ? units_in(row->data) : 0;
        if (units > limit.high) continue;
        /* The knob has changed, and its value when this row was replicated is not known. */
        if (units > limit.low) return;
        const struct client_row *held = client_find_row(database, row->table, row->id);
        struct opinion first = {row, row->priority};
        if (!held || !held->data.data) {
            report(client, row->table, row->id, &first, held);
            continue;
        }
        struct map_entry *entry = map_add(&opinions, address_of(&held), scratch);
        if (!entry->value) entry->value = arena_copy(scratch, &first, sizeof first);
        struct opinion *opinion = entry->value;
        if (text_equal(row->data, held->data)) opinion->row = row;
        if (row->priority < opinion->priority) opinion->priority = row->priority;
    }
    map_each (entry, &database->rows) {
        const struct client_row *held = entry->value;
        if (!held->data.data) continue;
        const struct opinion *opinion = map_get(&opinions, address_of(&held));
        if (!opinion || !text_equal(opinion->row->data, held->data) ||
            opinion->priority != held_priority(held))
            report(client, held->table, held->id, opinion, held);
    }
}

static void seek_bucket(struct client_model *client, struct text key)
{
    map_each (bucket, &client->connection->client->buckets)
        if (text_ends_with(bucket->key, key)) return;
    struct violations *violations = client->model->violations;
    violation_add(violations, INVARIANT_QUERY,
                  "client %s completed checkpoint %" PRId64 ", but has no bucket with the key %s",
                  client_name(client), client->announced.op, quoted_data(violations, key));
}

static void judge_completion(struct client_model *client, int priority,
                             const struct line_outcome *outcome)
{
    struct instance_model *model = client->model;
    const struct stream_model *stream = client->config->stream;
    if (priority != INT_MAX || outcome->is_held_back || client->announced.is_unplaced) return;
    if (stream->has_injected_ops || stream->loaded || model->violations->count > 0) return;
    if (model->source->changes.count > MOST_SOURCE_CHANGES) return;

    const struct ref_config *config = config_of(client);
    struct ref_result result;
    if (!config || !reference_run(reference_of(model), config, &client->connection->request,
                                  client->announced.lsn, &result))
        return;
    compare_rows(client, &result);
    vector_each (key, &result.keys) seek_bucket(client, *key);
}

const struct check query_check = {
    .name = "query",
    .promise =
        "A client's rows, their data and their priorities are what the config's text asks for.",
    .needs = EVIDENCE_LINES,
    .checkpoint_completed = judge_completion,
};
