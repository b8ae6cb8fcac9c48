#include "backends/mongodb/query.h"
#include "backends/mongodb/scratch.h"
#include "backends/results.h"
#include "core/base/number.h"
#include "core/store/key.h"
#include "core/store/store.h"

enum { KEYS_PER_QUERY = 1000 };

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

/* False if the cursor failed, with the cause in the scratch database's `retry`. */
static bool finish(struct scratch *scratch, mongoc_cursor_t *cursor)
{
    bool failed = mongoc_cursor_error(cursor, &scratch->retry->cause);
    mongoc_cursor_destroy(cursor);
    return !failed;
}

static enum status conclude(const struct scratch *scratch, bool done, struct error *error)
{
    return done ? mongodb_heed_interrupt(error)
                : mongodb_failure("reading", &scratch->retry->cause, error);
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
    size_t taken = 1, bytes = key_bytes(keys);
    while (taken < min_size(count, KEYS_PER_QUERY) &&
           (bytes += key_bytes(&keys[taken])) <= QUERY_MAX_KEY_BYTES)
        taken++;
    return taken;
}

static bool get_batch(struct scratch *scratch, const struct directory_entry *entry,
                      const struct key *keys, size_t count, struct arena *arena, struct text *found)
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
    return finish(scratch, cursor);
}

enum status mongodb_get(struct backend *self, const struct collection *collection,
                        const struct key *keys, size_t count, struct arena *arena,
                        struct text *found, struct error *error)
{
    struct scratch *scratch = (struct scratch *)self;
    const struct directory_entry *entry = directory_entry(&scratch->directory, collection);
    for (size_t i = 0; i < count; i++) found[i] = (struct text){0};
    bool done = true;
    for (size_t at = 0, batch; entry->writes && at < count && done; at += batch) {
        batch = batch_of_keys(keys + at, count - at);
        if (key_bytes(&keys[at]) > STORE_KEY_MAX_BYTES) continue; /* No document has this key. */
        do {
            done = get_batch(scratch, entry, keys + at, batch, arena, found + at);
        } while (retry_again(scratch->retry, done));
    }
    return conclude(scratch, done, error);
}

static bool scan_selects(const struct scan *scan, struct text document)
{
    enum collection_kind kind = scan->collection.kind;
    const struct index_info *index = NULL;
    struct buffer place = {0}, bounds = {0};
    if (scan->index == INDEX_KEY) {
        struct key key = key_of_document(kind, document);
        key_encode(&place, &key);
    } else {
        index = &collection_table[kind].indexes[collection_index_slot(kind, scan->index)];
        key_encode_index_entry(&place, kind, index, document);
    }
    bool selects = false;
    for (size_t i = 0; i < scan->range_count && !selects; i++) {
        bounds.size = 0;
        struct encoded_range range = key_encode_range(&bounds, index, &scan->ranges[i]);
        selects = text_compare(range.low, buffer_text(&place)) <= 0 &&
                  text_compare(buffer_text(&place), range.high) < 0;
    }
    buffer_free(&place);
    buffer_free(&bounds);
    return selects;
}

/* For bounds that are too large to send: reads the whole index, and selects documents here. */
static bool scan_and_select(struct scratch *scratch, const struct directory_entry *entry,
                            struct gatherer *gatherer)
{
    struct query query;
    arena_reset(&scratch->arena);
    REQUIRE(query_for_scan(&scratch->arena, gatherer->scan, &(struct key_range){0}, 1, 0, &query));
    mongoc_cursor_t *cursor = find(entry, query);
    for (struct text document; !gatherer->full && next_document(cursor, &document);)
        if (scan_selects(gatherer->scan, document)) gatherer_offer(gatherer, document);
    return finish(scratch, cursor);
}

static bool scan_once(struct scratch *scratch, const struct directory_entry *entry,
                      struct gatherer *gatherer)
{
    const struct scan *scan = gatherer->scan;
    size_t total = scan_range_count(scan), most = query_max_ranges(scan);
    if (most == 0) return scan_and_select(scratch, entry, gatherer);
    for (size_t at = 0, batch; at < total && !gatherer->full; at += batch) {
        batch = min_size(total - at, most);
        const struct key_range *lowest = scan_range(scan, scan->descending ? at + batch - 1 : at);
        size_t limit = scan->max_count ? scan->max_count - gatherer->documents.count : 0;
        struct query query;
        arena_reset(&scratch->arena);
        if (!query_for_scan(&scratch->arena, scan, lowest, batch, limit, &query)) continue;

        mongoc_cursor_t *cursor = find(entry, query);
        for (struct text document; !gatherer->full && next_document(cursor, &document);)
            gatherer_offer(gatherer, document);
        if (!finish(scratch, cursor)) return false;
    }
    return true;
}

enum status mongodb_scan(struct backend *self, const struct scan *scan, struct arena *arena,
                         struct documents *found, struct error *error)
{
    struct scratch *scratch = (struct scratch *)self;
    const struct directory_entry *entry = directory_entry(&scratch->directory, &scan->collection);
    *found = (struct documents){0};
    if (!entry->writes) return STATUS_OK;
    bool done;
    do {
        struct gatherer gatherer = gatherer_new(scan, arena);
        done = scan_once(scratch, entry, &gatherer);
        *found = gatherer_result(&gatherer);
    } while (retry_again(scratch->retry, done));
    return conclude(scratch, done, error);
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

/* Counts the leading ranges that each lie in a different bucket. One pipeline can sum these,
 * because it groups by bucket. */
static size_t separate_buckets(const struct key_range *ranges, size_t most)
{
    size_t count = 0;
    while (count < most && lies_in_one_bucket(&ranges[count]) &&
           (count == 0 || !item_equal(ranges[count - 1].low.parts[0], ranges[count].low.parts[0])))
        count++;
    return count;
}

static bool sum_batch(struct scratch *scratch, const struct directory_entry *entry,
                      const struct scan *scan, const struct key_range *ranges, size_t count,
                      struct range_sum *sums)
{
    arena_reset(&scratch->arena);
    struct text filter = filter_by_ranges(&scratch->arena, scan, ranges, count);
    mongoc_cursor_t *cursor =
        aggregate(entry, pipeline_for_sums(&scratch->arena, filter, count > 1), NULL);
    for (struct text group; next_document(cursor, &group);)
        for (size_t i = 0; i < count; i++)
            if (count == 1 || item_equal(doc_get(group, "_id"), ranges[i].low.parts[0]))
                sums[i] = sum_of(group);
    return finish(scratch, cursor);
}

/* For bounds that are too large to send: reads the documents' heads, and adds them up here. */
static bool sum_by_scanning(struct scratch *scratch, const struct directory_entry *entry,
                            const struct scan *scan, const struct key_range *range,
                            struct range_sum *sum)
{
    struct scan heads = {scan->collection,
                         .ranges = range,
                         .range_count = 1,
                         .without_ops = true,
                         .bounds_min_op = scan->bounds_min_op,
                         .max_min_op = scan->max_min_op};
    struct arena arena = {0};
    struct gatherer gatherer = gatherer_new(&heads, &arena);
    bool done = scan_once(scratch, entry, &gatherer);
    *sum = (struct range_sum){0};
    vector_each (head, &gatherer.documents) {
        struct range_sum one = sum_of(*head);
        one.documents = 1;
        one.first_op = doc_integer(*head, "min_op");
        one.last_op = doc_integer(*head, "_id.o");
        range_sum_add(sum, one);
    }
    arena_free(&arena);
    return done;
}

enum status mongodb_sum(struct backend *self, const struct scan *scan, struct range_sum *sums,
                        struct error *error)
{
    struct scratch *scratch = (struct scratch *)self;
    const struct directory_entry *entry = directory_entry(&scratch->directory, &scan->collection);
    size_t total = scan_range_count(scan), most = query_max_ranges(scan);
    memset(sums, 0, total * sizeof *sums);
    bool done = true;
    for (size_t at = 0, batch; entry->writes && at < total && done; at += batch) {
        const struct key_range *ranges =
            scan->range_count ? scan->ranges + at : scan_range(scan, 0);
        batch = max_size(separate_buckets(ranges, min_size(total - at, most)), 1);
        do {
            done = most ? sum_batch(scratch, entry, scan, ranges, batch, sums + at)
                        : sum_by_scanning(scratch, entry, scan, ranges, sums + at);
        } while (retry_again(scratch->retry, done));
    }
    return conclude(scratch, done, error);
}

bool mongodb_sum_precondition(struct scratch *scratch, const struct precondition *precondition,
                              const bson_t *options, struct range_sum *sum, bson_t *reply)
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
        for (struct text group; next_document(cursor, &group);) range_sum_add(sum, sum_of(group));
        const bson_t *details;
        bool failed = mongoc_cursor_error_document(cursor, &scratch->retry->cause, &details);
        if (failed) bson_concat(reply, details);
        mongoc_cursor_destroy(cursor);
        if (failed) return false;
    }
    return true;
}
