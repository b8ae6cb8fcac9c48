/* A writer between a source database and fresh storage, driven call by call. */
#ifndef TESTS_CORE_REPLICATE_RIG_H
#define TESTS_CORE_REPLICATE_RIG_H

#include "core/bucket/chunk.h"
#include "core/catalog/source_table.h"
#include "core/deploy/deploy.h"
#include "core/replicate/snapshot.h"
#include "sim/world/source_db.h"
#include "tests/support/fixture.h"

struct rig {
    struct fixture fixture;
    struct source_db source;
    int64_t now_ms, cursor;
    struct writer_options options;
    struct writer *writer;
};

#define rig_ok(rig, call) assert_ok(&(rig)->fixture, call)

static inline void rig_open(struct rig *rig)
{
    *rig = (struct rig){.now_ms = START_TIME_MS};
    fixture_open(&rig->fixture);
    source_db_init(&rig->source, &rig->now_ms);
    rig->options = (struct writer_options){.source = &rig->source.port, .knows_all_tables = true};
}

static inline void rig_close(struct rig *rig)
{
    writer_close(rig->writer);
    source_db_free(&rig->source);
    fixture_close(&rig->fixture);
}

/* As after a crash: a new writer, and the cursor at the resume position. */
static inline void rig_restart(struct rig *rig)
{
    writer_close(rig->writer);
    rig_ok(rig, writer_open(&rig->fixture.context, &rig->options, &rig->writer));
    for (bool done = false; !done;) rig_ok(rig, writer_start_step(rig->writer, rig->now_ms, &done));
    rig->cursor = writer_resume_lsn(rig->writer);
}

static inline void rig_store_config(struct rig *rig, const char *yaml)
{
    struct deploy_request request = {.yaml = text_of(yaml), .now_ms = rig->now_ms};
    struct deployment deployment;
    rig_ok(rig, deploy_config(&rig->fixture.context, &request, &rig->fixture.arena, &deployment));
    rig->options.stream = deployment.stream;
}

static inline void rig_deploy(struct rig *rig, const char *yaml, bool from_beginning)
{
    rig_store_config(rig, yaml);
    rig->options.from_beginning = from_beginning;
    rig_restart(rig);
}

/* `columns` is JSON that follows the id: "" or ", 'owner': 'u1'". */
static inline void rig_put(struct rig *rig, const char *id, const char *columns)
{
    struct text row = document_from_json(&rig->fixture.arena, "{'id': '%s'%s}", id, columns);
    rig_ok(rig, source_db_put(&rig->source, TEXT("items"), item_string(text_of(id)), row,
                              &rig->fixture.error));
}

static inline void rig_delete(struct rig *rig, const char *id)
{
    rig_ok(rig, source_db_delete(&rig->source, TEXT("items"), item_string(text_of(id)),
                                 &rig->fixture.error));
}

/* Saves the next change, and says whether the buffer must be flushed. */
static inline bool rig_save_next(struct rig *rig)
{
    struct source_entry entry = source_db_entry(&rig->source, ++rig->cursor);
    return writer_save(rig->writer, &entry);
}

static inline void rig_save_all(struct rig *rig)
{
    while (rig->cursor < source_db_head(&rig->source)) rig_save_next(rig);
}

static inline void rig_flush(struct rig *rig, int64_t resume_lsn)
{
    for (bool done = false; !done;)
        rig_ok(rig, writer_flush_step(rig->writer, rig->now_ms, resume_lsn, &done));
}

static inline struct commit_result rig_commit(struct rig *rig)
{
    struct commit_result result = {0};
    while (!result.done)
        rig_ok(rig, writer_commit_step(rig->writer, rig->now_ms, rig->cursor, &result));
    return result;
}

static inline struct documents rig_scan(struct rig *rig, struct collection collection)
{
    struct documents found;
    rig_ok(rig, store_scan(&rig->fixture.context, &(struct scan){.collection = collection},
                           &rig->fixture.arena, &found));
    return found;
}

static inline struct documents rig_records(struct rig *rig, int64_t table)
{
    return rig_scan(
        rig, (struct collection){COLLECTION_SOURCE_RECORDS, oid_numbered(0xaa, table), 1, 0});
}

/* A definition's documents, by bucket: "[a@1 b@2][-a@3]", where -a is a REMOVE. */
static inline const char *rig_chunks(struct rig *rig, int64_t definition)
{
    struct buffer out = {.arena = &rig->fixture.arena};
    struct documents found = rig_scan(
        rig, (struct collection){.kind = COLLECTION_BUCKET_DATA, .stream = 1, .id = definition});
    vector_each (document, &found) {
        struct chunk chunk = chunk_view(*document);
        op_list ops = {.arena = &rig->fixture.arena};
        rig_ok(rig, chunk_ops(&chunk, &ops, &rig->fixture.error));
        vector_each (op, &ops)
            buffer_format(&out, "%s%s%.*s@%lld", op == ops.items ? "[" : " ",
                          op->kind == OP_REMOVE ? "-" : "", TEXT_ARGS(op->row_id),
                          (long long)op->id);
        buffer_byte(&out, ']');
    }
    return buffer_text(&out).data;
}

#define expect_chunks(rig, definition, expected)                                                   \
    cr_expect_str_eq(rig_chunks(rig, definition), expected, "got %s", rig_chunks(rig, definition))

#endif
