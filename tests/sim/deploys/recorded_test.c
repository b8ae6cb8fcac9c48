/* Deploys that were recorded from the real service. */
#include <jansson.h>

#include "core/bucket/name.h"
#include "sim/results/value.h"
#include "tests/sim/deploys/replay.h"
#include "tests/support/data.h"

/* What is true of storage, a line for each fact, in no order. */
typedef VECTOR(struct text) fact_list;

static struct replay replay;
static json_t *recorded;

static void set_up(void) { replay_open(&replay, fixture_backend_spec()); }

static void tear_down(void)
{
    replay_close(&replay);
    json_decref(recorded);
}

TestSuite(recorded, .init = set_up, .fini = tear_down);

static void load_recorded(const char *name)
{
    recorded = json_load_file(data_path(&replay.arena, "recorded/%s", name), 0, NULL);
    cr_assert_not_null(recorded);
}

#define each_element(element, object, name)                                                        \
    for (size_t element##_index = 0;                                                               \
         ((element) = json_array_get(json_object_get(object, name), element##_index));             \
         element##_index++)

static const char *string_in(const json_t *object, const char *name)
{
    return json_string_value(json_object_get(object, name));
}

static long long integer_in(const json_t *object, const char *name)
{
    return json_integer_value(json_object_get(object, name));
}

static const char *spelled(const json_t *value)
{
    char *dumped = json_dumps(value, JSON_COMPACT | JSON_ENCODE_ANY);
    const char *copy = text_copy(&replay.arena, text_of(dumped)).data;
    free(dumped);
    return copy;
}

static const char *json_in(const json_t *object, const char *name)
{
    return spelled(json_object_get(object, name));
}

static const char *field_json(const struct kept_row *kept, const char *name)
{
    struct buffer out = {.arena = &replay.arena};
    item_write_json(&out, row_get(kept->row, text_of(name)));
    return buffer_text(&out).data;
}

#define add_fact(facts, ...) vector_push(facts, text_format(&replay.arena, __VA_ARGS__))

static int compare_facts(const void *a, const void *b)
{
    return text_compare(*(const struct text *)a, *(const struct text *)b);
}

static const char *listed(fact_list *facts)
{
    struct buffer out = {.arena = &replay.arena};
    vector_sort(facts, compare_facts);
    vector_each (fact, facts) buffer_format(&out, "%s\n", fact->data);
    return buffer_text(&out).data;
}

static void expect_facts(fact_list *found, fact_list *expected, const char *about)
{
    const char *got = listed(found), *wanted = listed(expected);
    cr_expect(strcmp(got, wanted) == 0, "%s\nrecorded:\n%sgot:\n%s", about, wanted, got);
}

/* The recording lists one replication stream, and of its collections those that come and go. A
 * `stream` of 0 takes them all. */
static void add_storage_fact(fact_list *facts, const struct kept_row *kept, int64_t stream)
{
    struct text command = kept->statement->text;
    struct bucket_id bucket;
    struct collection collection;
    if (text_is(command, "tables") &&
        (!stream || row_get(kept->row, TEXT("stream")).integer == stream))
        add_fact(facts, "table %s %s %s %s", field_json(kept, "id"), field_json(kept, "table"),
                 field_json(kept, "buckets"), field_json(kept, "lookups"));
    if (text_is(command, "buckets") &&
        bucket_name_parse(row_get(kept->row, TEXT("bucket")).bytes, &bucket) &&
        (!stream || bucket.stream == stream))
        add_fact(facts, "bucket %s %s", field_json(kept, "bucket"), field_json(kept, "ops"));
    if (text_is(command, "collections") &&
        collection_parse(row_get(kept->row, TEXT("name")).bytes, &collection) &&
        (!stream || collection.stream == stream) &&
        (collection.kind == COLLECTION_BUCKET_DATA ||
         collection.kind == COLLECTION_SOURCE_RECORDS ||
         collection.kind == COLLECTION_PARAMETER_INDEX))
        add_fact(facts, "collection %s", field_json(kept, "name"));
}

static void expect_storage(struct buffer *scenario, const json_t *state, int64_t stream,
                           const char *about)
{
    struct text text =
        text_format(&replay.arena, "%stables\nbuckets\ncollections\n", buffer_text(scenario).data);
    replay_run(&replay, text);
    fact_list found = {.arena = &replay.arena}, expected = {.arena = &replay.arena};
    vector_each (kept, &replay.rows) add_storage_fact(&found, kept, stream);

    const json_t *it = NULL;
    each_element(it, state, "source_tables")
        add_fact(&expected, "table %s %s %s %s", json_in(it, "id"), json_in(it, "table"),
                 json_in(it, "definition_ids"), json_in(it, "parameter_index_ids"));
    each_element(it, state, "buckets")
        add_fact(&expected, "bucket %s %s", json_in(it, "name"), json_in(it, "ops"));
    each_element(it, state, "collections") add_fact(&expected, "collection %s", spelled(it));
    expect_facts(&found, &expected, about);
}

/* Runs the scenario, which has just deployed `name` and holds it, for its ids and snapshots. */
static void expect_held_deploy(struct buffer *scenario, const char *name, const json_t *state,
                               const char *about)
{
    struct text mapping = text_format(&replay.arena, "mapping %s", name);
    replay_run(&replay, text_format(&replay.arena, "%s%s\ntables\n", buffer_text(scenario).data,
                                    mapping.data));
    fact_list found = {.arena = &replay.arena}, expected = {.arena = &replay.arena};
    vector_each (kept, &replay.rows) {
        if (text_equal(kept->statement->text, mapping))
            add_fact(&found, "%s %s %s", field_json(kept, "kind"), field_json(kept, "name"),
                     field_json(kept, "id"));
        if (text_is(kept->statement->text, "tables") && !row_get(kept->row, TEXT("done")).integer)
            add_fact(&found, "snapshot %s", field_json(kept, "id"));
    }

    const json_t *it = NULL;
    each_element(it, state, "definitions")
        add_fact(&expected, "\"bucket\" %s %s", json_in(it, "name"), json_in(it, "id"));
    each_element(it, state, "parameter_indexes")
        add_fact(&expected, "\"lookup\" %s %s", json_in(it, "name"), json_in(it, "id"));
    each_element(it, state, "snapshotted_source_tables")
        add_fact(&expected, "snapshot %s", spelled(it));
    expect_facts(&found, &expected, about);
}

static void expect_deploy(struct buffer *scenario, const json_t *pair, const char *name,
                          bool incremental)
{
    const json_t *state = json_object_get(pair, name);
    const char *about = text_format(&replay.arena, "%s (%s)", string_in(pair, "about"), name).data;
    long long stream = integer_in(state, "replication_stream_id");
    buffer_format(scenario, "config %s <<YAML\n%sYAML\n", name, string_in(state, "config"));
    buffer_format(scenario, "deploy %s hold\n> stream=%lld incremental=%s\n", name, stream,
                  incremental ? "true" : "false");
    expect_held_deploy(scenario, name, state, about);
    buffer_string(scenario, "snapshot\ncommit\n");
    expect_storage(scenario, state, stream, about);
}

Test(recorded, pairs_before_and_after_cleanup)
{
    load_recorded("deploys.json");
    size_t pairs = 0;
    const json_t *pair = NULL, *row = NULL;
    each_element(pair, recorded, "cases")
    {
        struct buffer scenario = {.arena = &replay.arena};
        const char *table = NULL;
        json_t *tables = json_object_get(recorded, "rows"), *rows = NULL;
        json_object_foreach(tables, table, rows) each_element(row, tables, table)
            buffer_format(&scenario, "put %s %s %s\n", table, json_in(row, "id"), spelled(row));

        expect_deploy(&scenario, pair, "first", false);
        expect_deploy(&scenario, pair, "second",
                      json_is_true(json_object_get(pair, "incremental")));
        buffer_string(&scenario, "cleanup\n");
        expect_storage(
            &scenario, json_object_get(json_object_get(pair, "second"), "after_cleanup"), 0,
            text_format(&replay.arena, "%s (cleaned up)", string_in(pair, "about")).data);
        pairs++;
    }
    cr_expect_geq(pairs, 12);
}

static const json_t *sample_named(const char *file)
{
    const json_t *sample = NULL;
    each_element(sample, recorded,
                 "configs") if (strcmp(string_in(sample, "file"), file) == 0) break;
    cr_assert_not_null(sample, "%s was not recorded", file);
    return sample;
}

static struct text real_deploy_scenario(const json_t *deploy)
{
    struct buffer out = {.arena = &replay.arena};
    const json_t *sample = sample_named(string_in(deploy, "second")), *it = NULL;
    for (const char *const *name = (const char *const[]){"first", "second", NULL}; *name; name++) {
        buffer_format(&out, "config %s file=", *name);
        value_write_quoted(
            &out, text_of(data_path(&replay.arena, "configs/%s", string_in(deploy, *name))));
        buffer_byte(&out, '\n');
    }
    int key = 0;
    each_element(it, sample, "rows")
        buffer_format(&out, "put %s %d %s\n", json_in(it, "table"), ++key, json_in(it, "row"));

    buffer_format(&out, "deploy first\ndeploy second hold\n> stream=%s incremental=%s\n",
                  json_in(deploy, "replication_stream_id"), json_in(deploy, "incremental"));
    const json_t *request = json_object_get(sample, "request");
    buffer_format(&out, "mapping first\nmapping second\nsnapshot\ncommit\nclient user user=%s\n",
                  json_in(json_object_get(request, "token"), "sub"));
    each_element(it, request, "subscriptions") buffer_format(
        &out, "subscribe user %s %s\n", json_in(it, "stream"), json_in(it, "parameters"));
    buffer_string(&out, "sync user\nclient-buckets user\n");
    return buffer_text(&out);
}

static fact_list recorded_facts(const json_t *deploy)
{
    fact_list facts = {.arena = &replay.arena};
    const json_t *it = NULL;
    each_element(it, deploy, "mapping")
    {
        const char *kind = json_in(it, "kind"), *name = json_in(it, "name"),
                   *id = json_in(it, "id");
        add_fact(&facts, "mapping second %s %s %s", kind, name, id);
        if (json_is_true(json_object_get(it, "kept")))
            add_fact(&facts, "mapping first %s %s %s", kind, name, id);
    }
    each_element(it, deploy, "retired")
        add_fact(&facts, "mapping first %s %s %s", json_in(it, "kind"), json_in(it, "name"),
                 json_in(it, "id"));
    each_element(it, deploy, "snapshots") add_fact(&facts, "snapshot %s", spelled(it));
    each_element(it, deploy, "user_buckets")
    {
        add_fact(&facts, "bucket before cleanup %s", spelled(it));
        add_fact(&facts, "bucket after cleanup %s", spelled(it));
    }
    return facts;
}

static void add_once(fact_list *facts, struct text fact)
{
    vector_each (known, facts)
        if (text_equal(*known, fact)) return;
    vector_push(facts, fact);
}

static fact_list replayed_facts(void)
{
    fact_list facts = {.arena = &replay.arena};
    const char *when = "before";
    vector_each (kept, &replay.rows) {
        const struct statement *statement = kept->statement;
        if (text_is(statement->name, "mapping"))
            add_fact(&facts, "%.*s %s %s %s", TEXT_ARGS(statement->text), field_json(kept, "kind"),
                     field_json(kept, "name"), field_json(kept, "id"));
        if (text_is(statement->name, "snapshot"))
            add_fact(&facts, "snapshot %s", field_json(kept, "table"));
        if (text_is(statement->name, "client-buckets"))
            add_once(&facts, text_format(&replay.arena, "bucket %s cleanup %s", when,
                                         field_json(kept, "bucket")));
        if (text_is(statement->name, "cleanup")) when = "after";
    }
    return facts;
}

/* Cleanup must leave a collection for each id of the second config, and for no other. */
static void expect_cleaned_up(const json_t *deploy)
{
    fact_list found = {.arena = &replay.arena}, expected = {.arena = &replay.arena};
    vector_each (kept, &replay.rows) {
        struct text name = row_get(kept->row, TEXT("name")).bytes;
        if (text_is(kept->statement->name, "collections") &&
            (text_starts_with(name, TEXT("bucket_data")) ||
             text_starts_with(name, TEXT("parameter_"))))
            add_fact(&found, "%.*s", TEXT_ARGS(name));
    }
    const json_t *it = NULL;
    each_element(it, deploy, "mapping")
        add_fact(&expected, "%s_%lld_%s",
                 strcmp(string_in(it, "kind"), "bucket") == 0 ? "bucket_data" : "parameter_index",
                 integer_in(deploy, "replication_stream_id"), string_in(it, "id"));
    expect_facts(&found, &expected, string_in(deploy, "second"));
}

Test(recorded, real_configs_before_and_after_cleanup)
{
    load_recorded("configs.json");
    size_t deploys = 0;
    const json_t *deploy = NULL;
    each_element(deploy, recorded, "deploys")
    {
        replay_run(
            &replay,
            text_format(&replay.arena,
                        "%scleanup\ncollections\ndisconnect user\nsync user\nclient-buckets user\n",
                        real_deploy_scenario(deploy).data));
        fact_list found = replayed_facts(), expected = recorded_facts(deploy);
        expect_facts(&found, &expected, string_in(deploy, "second"));
        expect_cleaned_up(deploy);
        deploys++;
    }
    cr_expect_geq(deploys, 2);
}
