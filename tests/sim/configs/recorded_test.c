/* The recorded configs and queries, each turned into a scenario that expects what the real service
 * gave. So they pass through the writer, storage, the sync stream and the invariants as well. */
#include <jansson.h>

#include "core/base/map.h"
#include "sim/results/value.h"
#include "tests/sim/deploys/replay.h"
#include "tests/support/data.h"
#include "tests/support/recorded.h"
#include "tests/support/trial.h"

static struct replay replay;
static struct trial trial;
static json_t *recorded;

static void set_up(void) { replay_open(&replay, fixture_backend_spec()); }

static void tear_down(void)
{
    replay_close(&replay);
    trial_close(&trial);
    json_decref(recorded);
}

TestSuite(recorded_configs, .init = set_up, .fini = tear_down);

static const char *spelled(const json_t *object, const char *name)
{
    struct text json = recorded_json(&replay.arena, json_object_get(object, name));
    return json.data ? json.data : "{}";
}

/* JSON cannot spell a blob, so a row that begins with its id is written as columns. */
static void write_put(struct buffer *out, const json_t *entry, size_t index)
{
    struct text row = recorded_bson(&replay.arena, json_object_get(entry, "row"));
    struct doc_cursor field = doc_fields(row);
    buffer_format(out, "put %s ", spelled(entry, "table"));
    if (!doc_next(&field) || !text_is(field.name, "id") || field.item.type != ITEM_STRING) {
        buffer_format(out, "%zu ", index + 1);
        item_write_json(out, item_document(row));
        buffer_byte(out, '\n');
        return;
    }
    key_write(out, field.item);
    while (doc_next(&field)) {
        buffer_format(out, " %.*s=", TEXT_ARGS(field.name));
        value_write(out, value_to_item(value_of_item(field.item)));
    }
    buffer_byte(out, '\n');
}

static void write_rows(struct buffer *out, const json_t *rows)
{
    buffer_string(out, "deploy c\n");
    for (size_t i = 0; i < json_array_size(rows); i++) write_put(out, json_array_get(rows, i), i);
    buffer_string(out, "commit\n");
}

/* Adds a `>` line to those of each put's bucket. */
static void note_puts(struct map *buckets, const json_t *result)
{
    const json_t *puts = json_object_get(result, "puts");
    for (size_t i = 0; i < json_array_size(puts); i++) {
        const json_t *put = json_array_get(puts, i);
        struct map_entry *entry = map_add(buckets, text_of(recorded_string(put, "bucket")), NULL);
        if (!entry->value)
            entry->value = arena_copy(&replay.arena, &(struct buffer){.arena = &replay.arena},
                                      sizeof(struct buffer));
        buffer_format(entry->value, "> kind=PUT table=%s id=%s data=%s\n", spelled(put, "table"),
                      spelled(put, "id"), spelled(put, "data"));
    }
}

static void write_reads(struct buffer *out, const struct map *buckets)
{
    map_each (entry, buckets)
        buffer_format(out, "read %s\n%s", entry->key.data, buffer_text(entry->value).data);
    buffer_string(out, "buckets\n");
}

static void write_client(struct buffer *out, const json_t *request)
{
    buffer_format(out, "client phone user=%s auth=%s parameters=%s\n",
                  spelled(json_object_get(request, "token"), "sub"), spelled(request, "token"),
                  spelled(request, "connection"));
    const json_t *subscriptions = json_object_get(request, "subscriptions");
    for (size_t i = 0; i < json_array_size(subscriptions); i++)
        buffer_format(out, "subscribe phone %s %s\n",
                      spelled(json_array_get(subscriptions, i), "stream"),
                      spelled(json_array_get(subscriptions, i), "parameters"));
    buffer_string(out, "sync phone\nclient-buckets phone\nmapping c\n");
}

static struct map names_from(const char *command, const char *field)
{
    struct map names = {.arena = &replay.arena};
    vector_each (kept, &replay.rows)
        if (text_is(kept->statement->name, command))
            map_add(&names, row_get(kept->row, text_of(field)).bytes, NULL)->value = kept;
    return names;
}

static void replay_and_judge(struct buffer *out, const struct map *buckets, const json_t *request,
                             const json_t *result, const char *about)
{
    write_reads(out, buckets);
    write_client(out, request);
    replay_run(&replay, buffer_text(out));
    cr_expect_eq(names_from("buckets", "bucket").count, buckets->count, "%s", about);

    struct map served = names_from("client-buckets", "bucket");
    const json_t *expected = json_object_get(result, "user_buckets");
    cr_expect_eq(served.count, json_array_size(expected), "%s", about);
    for (size_t i = 0; i < json_array_size(expected); i++) {
        const char *bucket = json_string_value(json_array_get(expected, i));
        cr_expect(map_find(&served, text_of(bucket)), "%s lacks %s", about, bucket);
    }
}

static void expect_ids(const json_t *mapping)
{
    struct map mapped = names_from("mapping", "name");
    for (size_t i = 0; i < json_array_size(mapping); i++) {
        const json_t *expected = json_array_get(mapping, i);
        const char *name = recorded_string(expected, "name");
        const struct kept_row *kept = map_get(&mapped, text_of(name));
        cr_assert_not_null(kept, "%s", name);
        cr_expect(text_is(row_get(kept->row, TEXT("id")).bytes, recorded_string(expected, "id")),
                  "%s", name);
    }
}

Test(recorded_configs, samples)
{
    recorded = recorded_load(&replay.arena, "configs.json");
    const json_t *configs = json_object_get(recorded, "configs");
    cr_assert_eq(json_array_size(configs), 13);
    for (size_t i = 0; i < json_array_size(configs); i++) {
        const json_t *config = json_array_get(configs, i), *rows = json_object_get(config, "rows");
        const char *file = recorded_string(config, "file");
        struct buffer out = {.arena = &replay.arena};
        buffer_string(&out, "config c file=");
        value_write_quoted(&out, text_of(data_path(&replay.arena, "configs/%s", file)));
        buffer_byte(&out, '\n');
        write_rows(&out, rows);

        struct map buckets = {.arena = &replay.arena};
        for (size_t j = 0; j < json_array_size(rows); j++)
            note_puts(&buckets, json_array_get(rows, j));
        replay_and_judge(&out, &buckets, json_object_get(config, "request"), config, file);
        expect_ids(json_object_get(config, "mapping"));
    }
}

Test(recorded_configs, single_queries)
{
    recorded = recorded_load(&replay.arena, "configs.json");
    const json_t *queries = json_object_get(recorded, "queries");
    const json_t *cases = json_object_get(queries, "cases");
    cr_assert_eq(json_array_size(cases), 48);
    for (size_t i = 0; i < json_array_size(cases); i++) {
        const json_t *each = json_array_get(cases, i);
        const char *query = recorded_string(each, "query");
        int edition = (int)json_integer_value(json_object_get(each, "edition"));
        struct buffer out = {.arena = &replay.arena};
        buffer_format(&out, "config c <<YAML\n%sYAML\n", trial_config(&trial, edition, query));
        if (!json_is_true(json_object_get(each, "accepted"))) {
            buffer_string(&out, "deploy c\n> error=invalid-config\n");
            replay_run(&replay, buffer_text(&out));
            continue;
        }
        write_rows(&out, json_object_get(queries, "rows"));
        struct map buckets = {.arena = &replay.arena};
        note_puts(&buckets, each);
        replay_and_judge(&out, &buckets, json_object_get(queries, "request"), each, query);
    }
}
