/* Replays what was recorded from the real service through the writer, the compactor, the reader
 * and the checksum cache, and compares every stored field. */
#include <jansson.h>

#include "core/base/number.h"
#include "core/bucket/cache.h"
#include "core/bucket/reader.h"
#include "core/deploy/deploy.h"
#include "core/replicate/writer.h"
#include "sim/world/source_db.h"
#include "tests/support/buckets.h"
#include "tests/support/data.h"

static const int64_t now_ms = START_TIME_MS;
static struct fixture f;
static json_t *record;
/* The source stays empty. The recordings have changes that no database would log, such as an insert
 * over an existing key, so the changes are handed to the writer directly. */
static struct source_db source;
static struct writer *writer;
static int64_t lsn, checkpoint;

static void open_all(void)
{
    fixture_open(&f);
    source_db_init(&source, &now_ms);
}

static void close_all(void)
{
    writer_close(writer);
    source_db_free(&source);
    json_decref(record);
    fixture_close(&f);
}

TestSuite(recorded, .init = open_all, .fini = close_all);

static void load_record(const char *name)
{
    json_error_t error;
    record = json_load_file(data_path(&f.arena, "recorded/%s.json", name), JSON_ALLOW_NUL, &error);
    cr_assert(record, "%s", error.text);
}

static struct text text_in(const json_t *object, const char *name)
{
    const json_t *value = json_object_get(object, name);
    return (struct text){json_string_value(value), json_string_length(value)};
}

static int64_t integer_in(const json_t *object, const char *name)
{
    return json_integer_value(json_object_get(object, name));
}

static const char *printed(const json_t *value)
{
    char *json = json_dumps(value, JSON_ENCODE_ANY | JSON_COMPACT);
    struct text copy = text_copy(&f.arena, text_of(json ? json : "nothing"));
    free(json);
    return copy.data;
}

/* Compares as text, so that the order of fields counts. Releases `actual`. */
static void expect_field(const json_t *expected, const char *name, json_t *actual)
{
    const char *wanted = printed(json_object_get(expected, name)), *got = printed(actual);
    json_decref(actual);
    cr_assert_str_eq(got, wanted, "%s at checkpoint %d:\nrecorded %s\nours     %s", name,
                     (int)checkpoint, wanted, got);
}

static void start_service(struct text config)
{
    writer_close(writer);
    fixture_reset(&f);
    lsn = checkpoint = 0;
    struct deployment deployment;
    struct deploy_request request = {.yaml = config, .now_ms = now_ms};
    assert_ok(&f, deploy_config(&f.context, &request, &f.arena, &deployment));
    struct writer_options options = {.source = &source.port, .stream = 1, .from_beginning = true};
    assert_ok(&f, writer_open(&f.context, &options, &writer));
    for (bool done = false; !done;) assert_ok(&f, writer_start_step(writer, now_ms, &done));
}

static void flush(void)
{
    for (bool done = false; !done;) assert_ok(&f, writer_flush_step(writer, now_ms, lsn, &done));
}

static void commit(void)
{
    struct commit_result result = {0};
    lsn++;
    while (!result.done) assert_ok(&f, writer_commit_step(writer, now_ms, lsn, &result));
    checkpoint = result.checkpoint;
}

static void save(enum entry_kind kind, struct bson_item key, struct text row)
{
    struct source_entry entry = {.kind = kind,
                                 .lsn = ++lsn,
                                 .time_ms = now_ms,
                                 .ends_transaction = true,
                                 .table = TEXT("items"),
                                 .key = key,
                                 .row = row};
    if (writer_save(writer, &entry)) flush();
}

static struct bson_item repeated(struct text part, int64_t times)
{
    struct buffer text = {.arena = &f.arena};
    while (times-- > 0) buffer_append(&text, part);
    return item_string(buffer_text(&text));
}

static struct bson_item column_of(const json_t *value)
{
    const json_t *repeat = json_object_get(value, "$repeat");
    if (repeat)
        return repeated(text_of(json_string_value(json_array_get(repeat, 0))),
                        json_integer_value(json_array_get(repeat, 1)));
    if (json_is_object(value))
        return doc_get(document_from_json(&f.arena, "{'v': %s}", printed(value)), "v");
    if (json_is_string(value))
        return item_string(((struct text){json_string_value(value), json_string_length(value)}));
    if (json_is_integer(value)) return item_i64(json_integer_value(value));
    return json_is_real(value) ? item_real(json_real_value(value)) : item_null();
}

static struct text row_of(json_t *object)
{
    struct buffer row = {.arena = &f.arena};
    size_t start = doc_begin(&row);
    for (void *at = json_object_iter(object); at; at = json_object_iter_next(object, at))
        doc_put(&row, json_object_iter_key(at), column_of(json_object_iter_value(at)));
    return doc_end(&row, start);
}

static void take_step(const json_t *step)
{
    struct text action = text_in(step, "do");
    struct bson_item key = column_of(json_object_get(step, "key"));
    json_t *row = json_object_get(step, "row");
    const json_t *max_op = json_object_get(json_object_get(step, "options"), "maxOpId");
    if (text_is(action, "flush"))
        flush();
    else if (text_is(action, "commit"))
        commit();
    else if (text_is(action, "delete"))
        save(ENTRY_DELETE, key, (struct text){0});
    else if (row)
        save(text_is(action, "insert") ? ENTRY_INSERT : ENTRY_UPDATE, key, row_of(row));
    else
        buckets_compact(&f, text_is(action, "compact_full") ? COMPACT_FULL : COMPACT_CHUNKS,
                        checkpoint, max_op ? json_integer_value(max_op) : INT64_MAX, now_ms);
}

/* The recordings give only the length of long data. */
static json_t *data_as_recorded(struct text data)
{
    if (data.size > 200) return json_pack("{sI}", "$length", (json_int_t)data.size);
    return data.data ? json_stringn(data.data, data.size) : json_null();
}

static json_t *stored_documents(struct bucket_id bucket)
{
    json_t *documents = json_array();
    chunk_list chunks = bucket_chunks(&f, bucket);
    vector_each (chunk, &chunks) {
        json_t *document = json_loads(document_to_json(&f.arena, chunk->document), 0, NULL);
        const json_t *ops = json_object_get(document, "ops");
        for (size_t i = 0; i < json_array_size(ops); i++) {
            json_t *op = json_array_get(ops, i);
            json_object_set_new(op, "data", data_as_recorded(text_in(op, "data")));
        }
        json_array_append_new(documents, document);
    }
    return documents;
}

static json_t *op_as_sent(const struct observed_op *op)
{
    const char *id = text_format(&f.arena, "%lld", (long long)op->id).data;
    json_int_t checksum = op->checksum;
    if (op->kind == OP_MOVE || op->kind == OP_CLEAR)
        return json_pack("{sssssI}", "op_id", id, "op", op_kind_name((enum op_kind)op->kind),
                         "checksum", checksum);
    return json_pack("{ssssss%ss%sIss%so}", "op_id", id, "op", op_kind_name((enum op_kind)op->kind),
                     "object_type", op->table.data, op->table.size, "object_id", op->row_id.data,
                     op->row_id.size, "checksum", checksum, "subkey", op->subkey.data,
                     op->subkey.size, "data", data_as_recorded(op->data));
}

static void check_read(struct bucket_id bucket, const json_t *expected)
{
    struct bucket_cursor from = {bucket, 0};
    struct read_request request = {.buckets = &from, .bucket_count = 1, .checkpoint = checkpoint};
    json_t *ops = json_array();
    int64_t target = NO_TARGET;
    for (struct read_result result = {.more = true}; result.more;) {
        assert_ok(&f, bucket_read(&f.context, &request, &f.arena, &result));
        vector_each (page, &result.pages) {
            for (size_t i = 0; i < page->op_count; i++)
                json_array_append_new(ops, op_as_sent(&page->ops[i]));
            target = max_i64(target, page->target);
            from.after = page->next_after;
        }
    }
    expect_field(expected, "ops", ops);
    expect_field(expected, "target_op", target ? json_integer(target) : json_null());
}

static json_t *cold_checksum(struct bucket_id bucket, int64_t at)
{
    struct checksum_cache *cache = checksum_cache_new();
    struct checksum_request request = {&bucket, 1, at, now_ms, .policy = CLEAR_IGNORED};
    struct bucket_sum sum;
    enum status status = checksum_cache_get(cache, &f.context, &request, &f.arena, &sum);
    checksum_cache_free(cache);
    if (status == STATUS_REFUSED)
        return json_pack("{sIsb}", "checkpoint", (json_int_t)at, "invalidated", true);
    assert_ok(&f, status);
    return json_pack("{sIsisI}", "checkpoint", (json_int_t)at, "checksum", sum.checksum, "count",
                     (json_int_t)sum.count);
}

/* Reads the stored document itself, so that its field names are checked too. */
static json_t *without_times(struct bson_item part)
{
    if (part.type != ITEM_DOCUMENT) return json_null();
    json_t *object = json_object();
    for (struct doc_cursor field = doc_fields(part.bytes); doc_next(&field);)
        if (field.item.type != ITEM_DATE)
            json_object_set_new(object, field.name.data, json_integer(field.item.integer));
    return object;
}

static json_t *stored_state(struct bucket_id bucket)
{
    struct collection collection = {.kind = COLLECTION_BUCKET_STATE, .stream = 1};
    struct key key = bucket_state_key(&bucket, &f.arena);
    struct text found;
    assert_ok(&f, store_get(&f.context, &collection, &key, 1, &f.arena, &found));
    json_t *state = json_pack("{sI}", "last_op", (json_int_t)doc_integer(found, "last_op"));
    const char *parts[] = {"bucket_stats", "compacted_state", "last_full_compact"};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        json_object_set_new(state, parts[i], without_times(doc_get(found, parts[i])));
    return state;
}

static void check_observation(const json_t *observation)
{
    const json_t *buckets = json_object_get(observation, "buckets");
    bucket_states states = {.arena = &f.arena};
    assert_ok(&f, bucket_states_list(&f.context, 1, &f.arena, &states));
    cr_assert_eq(checkpoint, integer_in(observation, "checkpoint"));
    cr_assert_eq(states.count, json_object_size(buckets));

    vector_each (state, &states) {
        struct bucket_id bucket = state->bucket;
        const json_t *expected = json_object_getn(buckets, bucket.name.data, bucket.name.size);
        expect_field(expected, "documents", stored_documents(bucket));
        expect_field(expected, "state", stored_state(bucket));
        check_read(bucket, expected);
        json_t *checksums = json_array();
        for (int64_t at = 1; at <= checkpoint; at++)
            json_array_append_new(checksums, cold_checksum(bucket, at));
        expect_field(expected, "checksums", checksums);
    }
}

static void replay_history(const char *name)
{
    load_record(name);
    start_service(text_in(record, "config"));
    const json_t *steps = json_object_get(record, "steps");
    const json_t *observations = json_object_get(record, "observations");
    size_t seen = 0;
    for (size_t i = 0; i < json_array_size(steps); i++) {
        take_step(json_array_get(steps, i));
        const json_t *observation = json_array_get(observations, seen);
        if (!observation || integer_in(observation, "after_step") != (int64_t)i) continue;
        check_observation(observation);
        seen++;
    }
    cr_assert(seen > 0 && seen == json_array_size(observations));
}

Test(recorded, inserts) { replay_history("history-01"); }
Test(recorded, updates) { replay_history("history-02"); }
Test(recorded, clears) { replay_history("history-03"); }
Test(recorded, deletes) { replay_history("history-04"); }
Test(recorded, moves_between_buckets) { replay_history("history-05"); }
Test(recorded, several_flushes) { replay_history("history-06"); }
Test(recorded, horizons) { replay_history("history-07"); }
Test(recorded, repeated_compaction) { replay_history("history-08"); }
Test(recorded, emptied_bucket) { replay_history("history-09"); }
Test(recorded, big_rows) { replay_history("history-10"); }
Test(recorded, big_rows_cleared) { replay_history("history-11"); }
Test(recorded, everything_together) { replay_history("history-12"); }

static void replay_flush(const json_t *flush_case)
{
    const json_t *data_bytes = json_object_get(flush_case, "data_bytes");
    start_service(text_in(record, "config"));
    for (size_t i = 0; i < json_array_size(data_bytes); i++) {
        struct text id = text_format(&f.arena, "r%04zu", i);
        int64_t padding = json_integer_value(json_array_get(data_bytes, i)) -
                          (int64_t)strlen("{\"id\":\"r0000\",\"v\":\"\"}");
        struct buffer row = {.arena = &f.arena};
        size_t start = doc_begin(&row);
        doc_put(&row, "id", item_string(id));
        doc_put(&row, "v", repeated(TEXT("x"), padding));
        save(ENTRY_INSERT, item_string(id), doc_end(&row, start));
    }
    commit();

    json_t *counts = json_array(), *sizes = json_array();
    chunk_list chunks = bucket_chunks(&f, GLOBAL_BUCKET);
    vector_each (chunk, &chunks) {
        json_array_append_new(counts, json_integer(chunk->count));
        json_array_append_new(sizes, json_integer(chunk->size));
    }
    expect_field(flush_case, "chunks", counts);
    expect_field(flush_case, "document_sizes", sizes);
}

Test(recorded, flushes_around_the_threshold)
{
    load_record("chunking");
    const json_t *cases = json_object_get(record, "cases");
    cr_assert_eq(json_array_size(cases), 17);
    for (size_t i = 0; i < json_array_size(cases); i++) replay_flush(json_array_get(cases, i));
}

static struct op recompute(const json_t *recorded, int64_t id)
{
    struct hasher *hasher = f.context.hasher;
    uint8_t *source_table = arena_alloc(&f.arena, OID_BYTES);
    struct op op = {.id = id,
                    .source_table = {(const char *)source_table, OID_BYTES},
                    .source_key = column_of(json_object_get(recorded, "source_key")),
                    .table = text_in(recorded, "table"),
                    .row_id = text_in(recorded, "id"),
                    .data = text_in(recorded, "data")};
    cr_assert(text_from_hex(text_in(recorded, "source_table"), source_table, OID_BYTES));
    cr_assert(op_kind_parse(text_in(recorded, "op"), &op.kind));
    op.subkey =
        subkey_make(hasher, op.source_table, op.source_key, arena_new(&f.arena, struct subkey));
    op.checksum = op.kind == OP_PUT ? put_checksum(hasher, op.table, op.row_id, op.data)
                                    : remove_checksum(hasher, op.subkey);
    return op;
}

Test(recorded, checksums_subkeys_and_their_total)
{
    buckets_begin(&f, PROFILE_CURRENT);
    load_record("op-checksums");
    const json_t *recorded = json_object_get(record, "ops");
    op_list ops = {.arena = &f.arena};
    for (size_t i = 0; i < json_array_size(recorded); i++) {
        const json_t *expected = json_array_get(recorded, i);
        struct op op = recompute(expected, (int64_t)i + 1);
        expect_field(expected, "subkey", json_stringn(op.subkey.data, op.subkey.size));
        expect_field(expected, "checksum", json_integer(op.checksum));
        vector_push(&ops, op);
    }
    bucket_store_ops(&f, GLOBAL_BUCKET, ops.items, ops.count, NO_TARGET);
    json_t *total = cold_checksum(GLOBAL_BUCKET, (int64_t)ops.count);
    json_object_del(total, "checkpoint");
    expect_field(record, "total", total);

    const json_t *additions = json_object_get(record, "additions");
    cr_assert_eq(json_array_size(additions), 17);
    for (size_t i = 0; i < json_array_size(additions); i++) {
        const json_t *addition = json_array_get(additions, i);
        cr_expect_eq(checksum_add(integer_in(addition, "a"), integer_in(addition, "b")),
                     integer_in(addition, "sum"));
    }
}

Test(recorded, rows_give_the_recorded_ops_through_the_writer)
{
    load_record("op-checksums");
    start_service(TEXT("bucket_definitions: {global: {data: [SELECT * FROM items]}}"));
    const json_t *recorded = json_object_get(record, "ops");
    VECTOR(const json_t *) written = {.arena = &f.arena};
    for (size_t i = 0; i < json_array_size(recorded); i++) {
        const json_t *op = json_array_get(recorded, i);
        if (!text_is(text_in(op, "table"), "items")) continue;
        json_t *row = json_object_get(op, "row");
        save(json_is_null(row) ? ENTRY_DELETE : ENTRY_INSERT,
             column_of(json_object_get(op, "source_key")), row_of(row));
        vector_push(&written, op);
    }
    commit();

    op_list ops = bucket_ops(&f, GLOBAL_BUCKET);
    cr_assert(ops.count == 31 && written.count == 31);
    for (size_t i = 0; i < ops.count; i++) {
        const struct op *op = &ops.items[i];
        expect_field(written.items[i], "id", json_stringn(op->row_id.data, op->row_id.size));
        expect_field(written.items[i], "data", data_as_recorded(op->data));
        expect_field(written.items[i], "subkey", json_stringn(op->subkey.data, op->subkey.size));
        expect_field(written.items[i], "checksum", json_integer(op->checksum));
    }
}
