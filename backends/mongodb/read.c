#include "backends/mongodb/query.h"
#include "backends/mongodb/scratch.h"
#include "backends/results.h"
#include "core/base/number.h"
#include "core/store/key.h"

enum { KEYS_PER_QUERY = 1000, KEY_BYTES_PER_QUERY = 4 << 20 };

static mongoc_cursor_t *find(const struct directory_entry *entry, struct query query)
{
    bson_t filter, options;
    return mongoc_collection_find_with_opts(
        entry->data, bson_view(&filter, query.filter),
        query.options.data ? bson_view(&options, query.options) : NULL, NULL);
}

static bool next_document(mongoc_cursor_t *cursor, struct text *document)
{
    const bson_t *next;
    if (!mongoc_cursor_next(cursor, &next)) return false;
    *document = text_of_bson(next);
    return true;
}

static enum status finish(mongoc_cursor_t *cursor, struct error *error)
{
    bson_error_t cause;
    bool failed = mongoc_cursor_error(cursor, &cause);
    mongoc_cursor_destroy(cursor);
    return failed ? mongodb_failure("reading", &cause, error) : STATUS_OK;
}

static struct text encoded(struct arena *arena, const struct key *key)
{
    struct buffer out = {.arena = arena};
    key_encode(&out, key);
    return buffer_text(&out);
}

/* How many of the keys go into the next query. */
static size_t batch_of_keys(const struct key *keys, size_t count)
{
    size_t taken = 0;
    for (size_t bytes = 0; taken < min_size(count, KEYS_PER_QUERY) && bytes < KEY_BYTES_PER_QUERY;
         taken++)
        for (size_t i = 0; i < keys[taken].count; i++) bytes += item_size(keys[taken].parts[i]);
    return taken;
}

static enum status get_batch(struct scratch *scratch, const struct directory_entry *entry,
                             const struct key *keys, size_t count, struct arena *arena,
                             struct text *found, struct error *error)
{
    arena_reset(&scratch->arena);
    enum collection_kind kind = entry->collection.kind;
    struct map by_key = {.arena = &scratch->arena};
    mongoc_cursor_t *cursor =
        find(entry, (struct query){.filter = filter_by_keys(&scratch->arena, kind, keys, count)});
    for (struct text document; next_document(cursor, &document);) {
        struct text copy = text_copy(arena, document);
        struct key key = key_of_document(kind, copy);
        map_add(&by_key, encoded(&scratch->arena, &key), NULL)->value =
            arena_copy(&scratch->arena, &copy, sizeof copy);
    }
    for (size_t i = 0; i < count; i++) {
        const struct text *document = map_get(&by_key, encoded(&scratch->arena, &keys[i]));
        if (document) found[i] = *document;
    }
    return finish(cursor, error);
}

enum status mongodb_get(struct backend *self, const struct collection *collection,
                        const struct key *keys, size_t count, struct arena *arena,
                        struct text *found, struct error *error)
{
    struct scratch *scratch = (struct scratch *)self;
    const struct directory_entry *entry = directory_entry(&scratch->directory, collection);
    for (size_t i = 0; i < count; i++) found[i] = (struct text){0};
    enum status status = STATUS_OK;
    for (size_t done = 0; entry->writes && done < count && status == STATUS_OK;) {
        size_t batch = batch_of_keys(keys + done, count - done);
        status = get_batch(scratch, entry, keys + done, batch, arena, found + done, error);
        done += batch;
    }
    return status;
}

enum status mongodb_scan(struct backend *self, const struct scan *scan, struct arena *arena,
                         struct documents *found, struct error *error)
{
    struct scratch *scratch = (struct scratch *)self;
    const struct directory_entry *entry = directory_entry(&scratch->directory, &scan->collection);
    struct gatherer gatherer = gatherer_new(scan, arena);
    enum status status = STATUS_OK;
    size_t total = entry->writes ? scan_range_count(scan) : 0;
    for (size_t done = 0, batch; done < total && !gatherer.full && status == STATUS_OK;
         done += batch) {
        batch = min_size(total - done, query_max_ranges(scan));
        const struct key_range *lowest =
            scan_range(scan, scan->descending ? done + batch - 1 : done);
        size_t limit = scan->max_count ? scan->max_count - gatherer.documents.count : 0;
        struct query query;
        arena_reset(&scratch->arena);
        if (!query_for_scan(&scratch->arena, scan, lowest, batch, limit, &query)) continue;

        mongoc_cursor_t *cursor = find(entry, query);
        for (struct text document; !gatherer.full && next_document(cursor, &document);)
            gatherer_offer(&gatherer, document);
        status = finish(cursor, error);
    }
    *found = gatherer_result(&gatherer);
    return status;
}

static mongoc_cursor_t *aggregate(const struct directory_entry *entry, struct text pipeline,
                                  const bson_t *options)
{
    bson_t view;
    return mongoc_collection_aggregate(entry->data, MONGOC_QUERY_NONE, bson_view(&view, pipeline),
                                       options, NULL);
}

static struct range_sum sum_of(struct text group)
{
    return (struct range_sum){
        .documents = doc_integer(group, "documents"),
        .checksum = doc_integer(group, "checksum"),
        .count = doc_integer(group, "count"),
        .size = doc_integer(group, "size"),
        .first_op = doc_integer(group, "first_op"),
        .last_op = doc_integer(group, "last_op"),
        .has_clear_op = doc_integer(group, "has_clear_op") != 0,
    };
}

static bool lies_in_one_bucket(const struct key_range *range)
{
    return range->low.count && range->high.count &&
           item_equal(range->low.parts[0], range->high.parts[0]);
}

/* How many ranges from the first lie each in a bucket of its own, and so can share a pipeline. */
static size_t separate_buckets(const struct key_range *ranges, size_t most)
{
    size_t count = 0;
    while (count < most && lies_in_one_bucket(&ranges[count]) &&
           (count == 0 || !item_equal(ranges[count - 1].low.parts[0], ranges[count].low.parts[0])))
        count++;
    return count;
}

enum status mongodb_sum(struct backend *self, const struct scan *scan, struct range_sum *sums,
                        struct error *error)
{
    struct scratch *scratch = (struct scratch *)self;
    const struct directory_entry *entry = directory_entry(&scratch->directory, &scan->collection);
    size_t total = scan_range_count(scan);
    memset(sums, 0, total * sizeof *sums);
    enum status status = STATUS_OK;
    for (size_t done = 0, batch; entry->writes && done < total && status == STATUS_OK;
         done += batch) {
        const struct key_range *ranges =
            scan->range_count ? scan->ranges + done : scan_range(scan, 0);
        batch =
            max_size(separate_buckets(ranges, min_size(total - done, query_max_ranges(scan))), 1);
        arena_reset(&scratch->arena);
        struct text filter = filter_by_ranges(&scratch->arena, scan, ranges, batch);
        mongoc_cursor_t *cursor =
            aggregate(entry, pipeline_for_sums(&scratch->arena, filter, batch > 1), NULL);
        for (struct text group; next_document(cursor, &group);)
            for (size_t i = 0; i < batch; i++)
                if (batch == 1 || item_equal(doc_get(group, "_id"), ranges[i].low.parts[0]))
                    sums[done + i] = sum_of(group);
        status = finish(cursor, error);
    }
    return status;
}

bool mongodb_sum_precondition(struct scratch *scratch, const struct precondition *precondition,
                              const bson_t *options, struct range_sum *sum, bson_t *reply,
                              bson_error_t *cause)
{
    const struct directory_entry *entry =
        directory_entry(&scratch->directory, &precondition->collection);
    size_t count = entry->writes ? precondition->document_count : 0;
    struct key *keys = arena_array(&scratch->arena, struct key, count);
    for (size_t i = 0; i < count; i++)
        keys[i] = key_of_document(COLLECTION_BUCKET_DATA, precondition->documents[i]);

    *sum = (struct range_sum){0};
    for (size_t done = 0, batch; done < count; done += batch) {
        batch = batch_of_keys(keys + done, count - done);
        struct text filter =
            filter_by_keys(&scratch->arena, COLLECTION_BUCKET_DATA, keys + done, batch);
        mongoc_cursor_t *cursor =
            aggregate(entry, pipeline_for_sums(&scratch->arena, filter, false), options);
        for (struct text group; next_document(cursor, &group);) {
            struct range_sum part = sum_of(group);
            sum->documents += part.documents;
            sum->checksum += part.checksum;
            sum->count += part.count;
        }
        const bson_t *details;
        bool failed = mongoc_cursor_error_document(cursor, cause, &details);
        if (failed) bson_concat(reply, details);
        mongoc_cursor_destroy(cursor);
        if (failed) return false;
    }
    return true;
}
