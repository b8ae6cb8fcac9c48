/* The sample configs and single queries, against what the real compiler made of them. */
#include <jansson.h>

#include "tests/support/data.h"
#include "tests/support/recorded.h"
#include "tests/support/trial.h"

static struct trial trial;
static json_t *recorded;

static void tear_down(void)
{
    json_decref(recorded);
    trial_close(&trial);
}

TestSuite(recorded, .fini = tear_down);

/* `name.1.a[key]` without its ids. */
static struct text without_ids(const char *bucket)
{
    return text_format(&trial.arena, "%.*s%s", (int)strcspn(bucket, "."), bucket,
                       strchr(bucket, '['));
}

/* Names and values, with 5 and 5.0 told apart, but not the widths of integers. */
static void describe(struct buffer *out, struct text document)
{
    buffer_byte(out, '{');
    for (struct doc_cursor field = doc_fields(document); doc_next(&field);) {
        buffer_format(out, " %.*s=", TEXT_ARGS(field.name));
        if (field.item.type == ITEM_DOCUMENT)
            describe(out, field.item.bytes);
        else
            value_write_json(out, value_of_item(field.item));
    }
    buffer_byte(out, '}');
}

static void describe_entry(struct buffer *out, const char *name, struct text key,
                           struct text outputs)
{
    buffer_string(out, name);
    describe(out, key);
    describe(out, outputs);
}

static void expect_results(const char *about, const json_t *expected, size_t first_put,
                           size_t first_entry)
{
    struct buffer want = {.arena = &trial.arena}, got = want;
    size_t index;
    const json_t *each;
    json_array_foreach(json_object_get(expected, "puts"), index, each) buffer_format(
        &want, "%s %s %s %s\n", without_ids(recorded_string(each, "bucket")).data,
        recorded_string(each, "table"), recorded_string(each, "id"), recorded_string(each, "data"));
    json_array_foreach(json_object_get(expected, "lookups"), index, each)
    {
        struct text entry = recorded_bson(&trial.arena, each);
        describe_entry(&want, recorded_string(each, "lookup"), doc_get(entry, "key").bytes,
                       doc_get(entry, "outputs").bytes);
    }
    for (size_t i = first_put; i < trial.puts.count; i++) {
        const struct row_put *put = &trial.puts.items[i].put;
        buffer_format(&got, "%s%.*s %.*s %.*s %.*s\n", trial.puts.items[i].bucket->name.data,
                      TEXT_ARGS(put->key), TEXT_ARGS(put->table), TEXT_ARGS(put->id),
                      TEXT_ARGS(put->data));
    }
    for (size_t i = first_entry; i < trial.entries.count; i++) {
        const struct trial_entry *stored = &trial.entries.items[i];
        describe_entry(&got, stored->lookup->name.data, doc_get(stored->entry.lookup, "l").bytes,
                       stored->entry.parameters);
    }
    cr_expect(text_equal(buffer_text(&got), buffer_text(&want)), "%s\ngot  %s\nwant %s", about,
              buffer_text(&got).data, buffer_text(&want).data);
}

static void add_row(const json_t *row)
{
    trial_add(&trial, text_of(recorded_string(row, "table")),
              recorded_bson(&trial.arena, json_object_get(row, "row")));
}

static void expect_buckets(const char *about, const json_t *request, const json_t *expected)
{
    VECTOR(struct request_subscription) subscriptions = {.arena = &trial.arena};
    size_t index;
    const json_t *each;
    json_array_foreach(json_object_get(request, "subscriptions"), index, each) vector_push(
        &subscriptions,
        (struct request_subscription){
            text_of(recorded_string(each, "stream")),
            recorded_json(&trial.arena, json_object_get(each, "parameters")), PRIORITY_OF_STREAM});
    text_list got = trial_buckets(
        &trial,
        (struct request){.token = recorded_json(&trial.arena, json_object_get(request, "token")),
                         .connection =
                             recorded_json(&trial.arena, json_object_get(request, "connection")),
                         .subscriptions = subscriptions.items,
                         .subscription_count = subscriptions.count});
    text_list want = {.arena = &trial.arena};
    json_array_foreach(json_object_get(expected, "user_buckets"), index, each)
        vector_push(&want, without_ids(json_string_value(each)));
    text_list_sort(&want);
    const char *got_text = text_list_join(&trial.arena, &got, " ").data;
    const char *want_text = text_list_join(&trial.arena, &want, " ").data;
    cr_expect_str_eq(got_text, want_text, "%s\ngot  %s\nwant %s", about, got_text, want_text);
}

static void expect_definition(const char *file, const struct definition *definition,
                              const json_t *expected)
{
    cr_assert_not_null(expected, "%s has no %s", file, definition->name.data);
    cr_expect_str_eq(definition_kind_name(definition->kind), recorded_string(expected, "kind"));
    cr_expect_str_eq(definition->name.data, recorded_string(expected, "name"));
    const json_t *tables = json_object_get(expected, "tables"), *table;
    size_t index;
    cr_expect_eq(definition->tables.count, json_array_size(tables), "%s", definition->name.data);
    json_array_foreach(tables, index, table)
        cr_expect(definition_reads(definition, text_of(json_string_value(table))));
}

Test(recorded, sample_configs)
{
    recorded = recorded_load(&trial.arena, "configs.json");
    const json_t *configs = json_object_get(recorded, "configs"), *config, *row;
    size_t index, row_index;
    cr_assert_eq(json_array_size(configs), 13);
    json_array_foreach(configs, index, config)
    {
        const char *file = recorded_string(config, "file");
        trial_load(&trial,
                   data_read(&trial.arena, data_path(&trial.arena, "configs/%s", file)).data);

        const json_t *mapping = json_object_get(config, "mapping");
        size_t mapped = 0;
        for (size_t kind = DEFINITION_BUCKET; kind <= DEFINITION_LOOKUP; kind++)
            vector_each (definition, &trial.rules->definitions[kind])
                expect_definition(file, *definition, json_array_get(mapping, mapped++));
        cr_expect_eq(mapped, json_array_size(mapping), "%s", file);

        json_array_foreach(json_object_get(config, "rows"), row_index, row)
        {
            size_t puts = trial.puts.count, entries = trial.entries.count;
            add_row(row);
            expect_results(file, row, puts, entries);
        }
        expect_buckets(file, json_object_get(config, "request"), config);
    }
}

Test(recorded, single_queries)
{
    recorded = recorded_load(&trial.arena, "configs.json");
    const json_t *queries = json_object_get(recorded, "queries");
    const json_t *cases = json_object_get(queries, "cases"), *each, *row;
    size_t index, row_index;
    cr_assert_eq(json_array_size(cases), 48);
    json_array_foreach(cases, index, each)
    {
        const char *query = recorded_string(each, "query");
        int edition = (int)json_integer_value(json_object_get(each, "edition"));
        bool accepted =
            trial_try(&trial, text_of(trial_config(&trial, edition, query))) == STATUS_OK;
        cr_expect_eq(accepted, json_is_true(json_object_get(each, "accepted")), "%s: %s", query,
                     trial.error.message);
        if (!accepted) continue;

        bool failed = false;
        json_array_foreach(json_object_get(queries, "rows"), row_index, row)
        {
            add_row(row);
            failed |= trial.failure != NULL;
        }
        cr_expect_eq(failed, recorded_string(each, "row_error") != NULL, "%s", query);
        expect_results(query, each, 0, 0);
        expect_buckets(query, json_object_get(queries, "request"), each);
    }
}
