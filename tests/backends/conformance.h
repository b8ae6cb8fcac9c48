/* What the tests of the port share. They hold for every backend: see fixture.h for how to choose.
 */
#ifndef TESTS_BACKENDS_CONFORMANCE_H
#define TESTS_BACKENDS_CONFORMANCE_H

#include <inttypes.h>

#include "tests/support/fixture.h"

static struct fixture f;

static const struct collection DATA = {COLLECTION_BUCKET_DATA, .stream = 1, .id = 1};
static const struct collection STATE = {COLLECTION_BUCKET_STATE, .stream = 1};
static const struct collection RECORDS = {COLLECTION_SOURCE_RECORDS, .stream = 1};

static inline void open_fixture(void) { fixture_open(&f); }
static inline void close_fixture(void) { fixture_close(&f); }

#define json(...) document_from_json(&f.arena, __VA_ARGS__)

static inline void create(const struct collection *collection)
{
    assert_ok(&f, store_create(&f.context, collection));
}

#define apply(...)                                                                                 \
    apply_writes((struct write[]){__VA_ARGS__},                                                    \
                 sizeof((struct write[]){__VA_ARGS__}) / sizeof(struct write))

static inline enum status apply_writes(struct write *writes, size_t count)
{
    return store_apply(&f.context, &(struct transaction){.writes = {writes, count, count, NULL}});
}

static inline void insert(const struct collection *collection, struct text document)
{
    assert_ok(&f, apply({WRITE_INSERT, *collection, .document = document}));
}

/* A bucket document of two ops, with a checksum of 10 times its last id and a size of 100. */
static inline struct text chunk(const char *bucket, int64_t first, int64_t last)
{
    return json("{'_id': {'b': '%s', 'o': {'$numberLong': '%" PRId64 "'}},"
                " 'min_op': {'$numberLong': '%" PRId64 "'},"
                " 'checksum': {'$numberLong': '%" PRId64 "'}, 'count': 2, 'size': 100,"
                " 'target_op': null, 'ops': [{'o': %" PRId64 "}, {'o': %" PRId64 "}]}",
                bucket, last, first, 10 * last, first, last);
}

static inline struct key bucket_key(const char *bucket)
{
    return key_of(item_string(text_of(bucket)));
}

static inline struct key chunk_key(const char *bucket, int64_t op)
{
    return key_of_pair(item_string(text_of(bucket)), item_i64(op));
}

static inline struct documents scan(struct scan request)
{
    struct documents found;
    assert_ok(&f, store_scan(&f.context, &request, &f.arena, &found));
    return found;
}

/* One number from each document that a scan finds, as in "3 5 8". */
static inline const char *scanned(struct scan request, const char *path)
{
    struct documents found = scan(request);
    struct buffer out = {.arena = &f.arena};
    for (size_t i = 0; i < found.count; i++)
        buffer_format(&out, "%s%" PRId64, i ? " " : "", doc_integer(found.items[i], path));
    return buffer_text(&out).data;
}

static inline struct scan all_of(struct collection collection)
{
    return (struct scan){.collection = collection};
}

static inline struct scan within(struct collection collection, enum index_name index,
                                 struct key_range range)
{
    return (struct scan){collection, index, arena_copy(&f.arena, &range, sizeof range),
                         .range_count = 1};
}

static inline struct scan backwards(struct scan request)
{
    request.descending = true;
    return request;
}

static inline struct text get(const struct collection *collection, struct key key)
{
    struct text found;
    assert_ok(&f, store_get(&f.context, collection, &key, 1, &f.arena, &found));
    return found;
}

#endif
