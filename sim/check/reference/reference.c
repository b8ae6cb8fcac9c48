/* Runs the queries of a request's streams, and writes each result as a client gets it. */
#include "sim/check/reference/reference.h"

#include "sim/check/reference/interpreter.h"

void reference_free(struct reference *reference)
{
    for (size_t i = 0; i < COUNT_OF(reference->documents); i++) {
        map_each (entry, &reference->documents[i]) json_decref(entry->value);
        map_free(&reference->documents[i]);
    }
    arena_free(&reference->scratch);
    arena_free(&reference->arena);
}

static struct datum datum_of_item(struct trial *trial, struct bson_item item)
{
    if (item.type == ITEM_STRING) return datum_text(item.bytes);
    if (item.type == ITEM_BINARY) return datum_blob(item.bytes);
    if (item.type == ITEM_DOUBLE) return datum_real(item.real);
    if (item_is_integer(item)) return datum_integer(item.integer);
    return item.type == ITEM_NULL ? datum_null() : trial_give_up(trial);
}

static record read_row(struct trial *trial, struct text bson)
{
    record fields = {.arena = trial->arena};
    if (!trial_spend(trial, bson.size)) return fields;
    for (struct doc_cursor field = doc_fields(bson); doc_next(&field);)
        vector_push(&fields, (struct field){field.name, datum_of_item(trial, field.item)});
    return fields;
}

/* A table that is named public.t goes by two names, which the interpreter does not know. */
static void read_tables(struct interpreter *self, int64_t lsn)
{
    map_each (entry, &self->trial.reference->source->tables) {
        const struct past_table *table = entry->value;
        if (text_starts_with(table->name, TEXT("public."))) trial_give_up(&self->trial);
        if (!trial_spend(&self->trial, table->rows.count)) return;
        table_rows rows = {.arena = self->trial.arena};
        map_each (row, &table->rows) {
            const struct past_version *version = past_row_at(row->value, lsn);
            if (version_is_row(version))
                vector_push(&rows,
                            (struct table_row){table->name, read_row(&self->trial, version->bson)});
        }
        if (rows.count) vector_push(&self->tables, rows);
    }
}

static struct ref_row write_row(struct trial *trial, struct table_row *result, int priority)
{
    struct datum id = datum_null();
    struct buffer data = {.arena = trial->arena};
    buffer_byte(&data, '{');
    record_order_names(&result->fields);
    vector_each (field, &result->fields) {
        if (field->value.type == DATUM_ABSENT || field->value.type == DATUM_BLOB) continue;
        if (text_is(field->name, "id")) id = field->value;
        if (data.size > 1) buffer_byte(&data, ',');
        datum_write(&data, datum_text(field->name));
        buffer_byte(&data, ':');
        datum_write(&data, field->value);
    }
    buffer_byte(&data, '}');
    return (struct ref_row){result->table, datum_as_text(trial, id), buffer_text(&data), priority};
}

static void add_key(struct ref_result *result, struct text key)
{
    if (key.data) vector_push(&result->keys, key);
}

static void run_queries(struct interpreter *self, const struct ref_stream *stream,
                        const struct ref_scope *bucket, int priority, struct ref_result *result)
{
    vector_each (query, &stream->queries) {
        if ((*query)->columns.count == 0) continue;
        add_key(result, key_of_query(self, *query));
        table_rows results = interpret_query(self, *query, bucket);
        vector_each (row, &results) {
            vector_push(&result->rows, write_row(&self->trial, row, priority));
            if (!trial_spend(&self->trial, vector_last(&result->rows)->data.size)) return;
        }
    }
}

/* Each result of a legacy parameter query is one row of a table named `bucket`. */
static void run_stream(struct interpreter *self, const struct ref_stream *stream,
                       struct request_subscription asked, struct ref_result *result)
{
    static const struct ref_source bucket = {.name = "bucket"};
    self->is_legacy = stream->is_legacy;
    self->subscription = asked.parameters;
    int priority = asked.priority == PRIORITY_OF_STREAM ? stream->priority : asked.priority;
    if (stream->parameters.count == 0) run_queries(self, stream, NULL, priority, result);
    vector_each (query, &stream->parameters) {
        const struct ref_source *source = (*query)->sources.items;
        table_rows keys = interpret_subquery(self, *query, NULL);
        vector_each (key, &keys) {
            const struct field *own = field_named(&key->fields, TEXT("_priority"));
            if (own && source && source->json_each) trial_give_up(&self->trial);
            if (!source || source->json_each)
                add_key(result, key_of_values(&self->trial, &key->fields));
            run_queries(self, stream, &(struct ref_scope){&bucket, key, NULL},
                        own ? (int)own->value.integer : priority, result);
        }
    }
}

bool reference_run(struct reference *reference, const struct ref_config *config,
                   const struct request *request, int64_t lsn, struct ref_result *result)
{
    struct arena *arena = &reference->scratch;
    arena_reset(arena);
    *result = (struct ref_result){.rows.arena = arena, .keys.arena = arena};
    struct interpreter self = {
        {reference, arena, config->is_edition_3, .has_fixed_json = config->has_fixed_json},
        .tables.arena = arena,
        .token = request->token,
        .connection = request->connection};
    read_tables(&self, lsn);
    vector_each (stream, &config->streams) {
        bool by_default = stream->is_default && !request->skips_defaults;
        for (size_t i = 0; i < request->subscription_count; i++) {
            if (!text_is(request->subscriptions[i].stream, stream->name)) continue;
            by_default |= stream->is_legacy;
            if (!stream->is_legacy) run_stream(&self, stream, request->subscriptions[i], result);
        }
        if (by_default)
            run_stream(&self, stream, (struct request_subscription){.priority = PRIORITY_OF_STREAM},
                       result);
    }
    return !self.trial.has_given_up;
}
