/* What a run leaves on the server, read with the bare driver, against a dump of the real service.
 */
#include <glob.h>

#include "core/base/map.h"
#include "tests/backends/mongodb/bare_driver.h"
#include "tests/support/program.h"

/* The dump's own config, and a history like its own: rows of each kind streamed, and one bucket
 * compacted and written to again. Its source records hold their rows, as with a SQL source. */
static const char SCENARIO[] = "set source=postgres\n"
                               "config dumped <<YAML\n%s\nYAML\n"
                               "deploy dumped\n"
                               "put products 1 name=Lamp\n"
                               "put members m0 user_id=ana team_id=red\n"
                               "put tasks uuid:4d87e1b9-d421-4b9f-a517-e9ae808238a7 team_id=red\n"
                               "put profiles ana user_id=ana\n"
                               "put events 1 user_id=ana\n"
                               "commit\n"
                               "compact by_team.1.1[\"red\"]\n"
                               "delete tasks uuid:4d87e1b9-d421-4b9f-a517-e9ae808238a7\n"
                               "put tasks uuid:20529c91-a134-4721-af21-e21f33dbaccf team_id=red\n"
                               "commit\n"
                               "client ana\n"
                               "write-checkpoint ana\n";

/* Storage version 1's collections, which stay empty, and those of features that are left out. */
static const char *const NOT_SIMULATED[] = {"bucket_parameters", "bucket_state",
                                            "checkpoint_events", "connection_report_events"};
/* What the model needs beyond the service's: one collection, and a field at the end of two kinds of
 * document. */
static const char OUR_COLLECTION[] = "bucket_replacements_1";
static const char *const OUR_FIELDS[] = {"op_id_sequence.source_tables", "sync_rules.flushed_lsn"};
/* The service writes this when it compacts lookups, which the dump's history never did. */
static const char NOT_IN_DUMP[] = "sync_rules.parameter_compaction";

static struct sandbox sandbox;
static mongoc_client_t *client;
static const char *database;

#define json(...) document_from_json(&sandbox.arena, __VA_ARGS__)

static const char *dump_file(const char *collection, const char *suffix)
{
    return data_path(&sandbox.arena, "dumps/v3/dump/powersync/%s%s", collection, suffix);
}

static struct text dumped_documents(const char *collection)
{
    return data_read(&sandbox.arena, dump_file(collection, ".bson"));
}

static void run_and_keep(void)
{
    sandbox_open(&sandbox);
    const char *config = doc_get(dumped_documents("sync_config"), "content").bytes.data;
    struct outcome run = program_run(&sandbox, text_format(&sandbox.arena, SCENARIO, config).data,
                                     "run", "-", "--keep", "--backend", fixture_backend_spec());
    const char *name = strstr(run.err, "bucketsim_");
    cr_assert(run.status == 0 && name, "%s%s", run.out, run.err);
    REQUIRE(name);
    struct text kept = {name, strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789_")};
    database = text_copy(&sandbox.arena, kept).data;
    client = bare_client(fixture_backend_spec());
}

static void drop_what_was_kept(void)
{
    if (client) bare_command(client, database, json("{'dropDatabase': 1}"), &sandbox.arena);
    mongoc_client_destroy(client);
    sandbox_close(&sandbox);
}

TestSuite(layout, .fini = drop_what_was_kept);

static void add(struct map *set, struct text member) { map_add(set, member, &sandbox.arena); }

static struct map dumped_collections(void)
{
    struct map names = {.arena = &sandbox.arena};
    glob_t files;
    cr_assert_eq(
        glob(text_format(&sandbox.arena, "%s/*.bson", dump_file("", "")).data, 0, NULL, &files), 0);
    for (size_t i = 0; i < files.gl_pathc; i++) {
        const char *name = strrchr(files.gl_pathv[i], '/') + 1;
        add(&names, (struct text){name, strcspn(name, ".")});
    }
    globfree(&files);
    for (size_t i = 0; i < COUNT_OF(NOT_SIMULATED); i++)
        cr_expect(map_remove(&names, text_of(NOT_SIMULATED[i])));
    return names;
}

static void expect_same_members(const struct map *real, const struct map *ours)
{
    cr_expect_gt(real->count, 0);
    map_each (member, real)
        cr_expect(map_find(ours, member->key), "we lack %.*s", TEXT_ARGS(member->key));
    map_each (member, ours)
        cr_expect(map_find(real, member->key), "the service lacks %.*s", TEXT_ARGS(member->key));
}

static void add_indexes(struct map *set, const char *collection, struct text indexes)
{
    for (struct doc_cursor index = doc_fields(indexes); doc_next(&index);)
        add(set, text_format(&sandbox.arena, "%s %s", collection,
                             document_to_json(&sandbox.arena, index.item.bytes)));
}

Test(layout, collections_and_indexes_are_those_of_the_service)
{
    run_and_keep();
    struct map real = dumped_collections(), ours = {.arena = &sandbox.arena};
    struct text listed =
        bare_batch(client, database, json("{'listCollections': 1}"), &sandbox.arena);
    for (struct doc_cursor collection = doc_fields(listed); doc_next(&collection);)
        add(&ours, doc_get(collection.item.bytes, "name").bytes);
    map_remove(&ours, text_of(OUR_COLLECTION));
    expect_same_members(&real, &ours);

    struct map real_indexes = {.arena = &sandbox.arena}, our_indexes = real_indexes;
    map_each (collection, &real) {
        const char *name = collection->key.data;
        struct text metadata = data_read(&sandbox.arena, dump_file(name, ".metadata.json"));
        add_indexes(&real_indexes, name, doc_get(json("%s", metadata.data), "indexes").bytes);
        add_indexes(
            &our_indexes, name,
            bare_batch(client, database, json("{'listIndexes': '%s'}", name), &sandbox.arena));
    }
    expect_same_members(&real_indexes, &our_indexes);
}

/* Adds "path: name/type name/type ..." for the document and for each one within it, so that the
 * order of fields counts too. */
static void add_shapes(struct map *set, const char *path, struct bson_item container)
{
    struct buffer shape = {.arena = &sandbox.arena};
    buffer_format(&shape, "%s:", path);
    for (struct doc_cursor field = doc_fields(container.bytes); doc_next(&field);) {
        const char *name = container.type == ITEM_ARRAY ? "[]" : field.name.data;
        const char *inner = text_format(&sandbox.arena, "%s.%s", path, name).data;
        if (strcmp(inner, OUR_FIELDS[0]) == 0 || strcmp(inner, OUR_FIELDS[1]) == 0) continue;
        if (strcmp(inner, NOT_IN_DUMP) == 0) continue;
        buffer_format(&shape, " %s/%02x", name, field.item.type);
        if (field.item.type == ITEM_DOCUMENT || field.item.type == ITEM_ARRAY)
            add_shapes(set, inner, field.item);
        else if (container.type == ITEM_ARRAY)
            add(set, text_format(&sandbox.arena, "%s: []/%02x", path, field.item.type));
    }
    if (container.type == ITEM_DOCUMENT) add(set, buffer_text(&shape));
}

Test(layout, every_document_has_the_fields_and_types_of_one_of_the_service)
{
    run_and_keep();
    struct map collections = dumped_collections();
    struct map real = {.arena = &sandbox.arena}, ours = real;
    map_each (collection, &collections) {
        const char *name = collection->key.data;
        struct text dumped = dumped_documents(name);
        if (dumped.size == 0) continue;
        struct collection parsed;
        cr_assert(collection_parse(collection->key, &parsed), "%s", name);
        const char *kind = collection_table[parsed.kind].prefix;
        for (size_t at = 0; at < dumped.size; at += load_u32(dumped.data + at))
            add_shapes(&real, kind, item_document(text_slice(dumped, at, dumped.size)));

        struct text found =
            bare_batch(client, database, json("{'find': '%s'}", name), &sandbox.arena);
        for (struct doc_cursor document = doc_fields(found); doc_next(&document);)
            add_shapes(&ours, kind, document.item);
    }
    cr_expect_geq(ours.count, 20);
    map_each (shape, &ours)
        cr_expect(map_find(&real, shape->key), "the service has no %s", shape->key.data);
}
