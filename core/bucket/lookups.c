#include "core/bucket/lookups.h"

#include "core/base/faults.h"
#include "core/base/marks.h"

/* Bounds the memory of a search for changes; the answer does not depend on it. */
enum { CHANGE_BATCH_ENTRIES = 1000 };

static int64_t entry_op_id(struct text entry) { return doc_integer(entry, "_id"); }

/* The encoded {t, k} that names the entry's source row. */
static struct text entry_row(struct text entry) { return doc_field(entry, TEXT("key")).bytes; }

static struct text entry_lookup(struct text entry)
{
    return doc_field(entry, TEXT("lookup")).bytes;
}

void lookups_add(struct transaction *transaction, const struct collection *index,
                 const struct parameter_entry *entry, struct arena *arena)
{
    enum { FIXED_BYTES = 96 };
    struct buffer out = {.arena = arena};
    buffer_reserve(&out, FIXED_BYTES + item_size(entry->source_key) + entry->lookup.size +
                             entry->parameters.size);

    size_t start = doc_begin(&out);
    doc_put(&out, "_id", item_i64(entry->op_id));
    size_t key = doc_begin_field(&out, "key", ITEM_DOCUMENT);
    doc_put(&out, "t", item_oid(oid_text(&entry->source_table)));
    doc_put(&out, "k", entry->source_key);
    doc_end(&out, key);
    doc_put(&out, "lookup", item_binary(entry->lookup));
    if (entry->parameters.data)
        doc_put(&out, "bucket_parameters", item_array(entry->parameters));
    else
        doc_end(&out, doc_begin_field(&out, "bucket_parameters", ITEM_ARRAY));
    transaction_add(transaction, WRITE_INSERT, index, doc_end(&out, start));
}

enum status lookups_find(struct context *context, const struct collection *index,
                         struct text lookup, int64_t checkpoint, struct arena *arena,
                         struct documents *results)
{
    struct key key = key_of(item_binary(lookup));
    struct key_range range = {.low = key, .high = key};
    struct scan scan = {
        .collection = *index, .index = INDEX_LOOKUP, .ranges = &range, .range_count = 1};
    struct documents entries;
    enum status status = store_scan(context, &scan, arena, &entries);
    if (status != STATUS_OK) return status;

    /* The index gives each row's entries together, the newest first. */
    VECTOR(struct text) found = {.arena = arena};
    struct text answered = {0};
    for (size_t i = 0; i < entries.count; i++) {
        struct text entry = entries.items[i];
        if (entry_op_id(entry) > checkpoint) {
            mark_hit(context, MARK_LOOKUP_ENTRY_ABOVE_CHECKPOINT);
            continue;
        }
        if (text_equal(entry_row(entry), answered)) continue;
        answered = entry_row(entry);
        struct text parameters = doc_field(entry, TEXT("bucket_parameters")).bytes;
        for (struct doc_cursor result = doc_fields(parameters); doc_next(&result);)
            vector_push(&found, result.item.bytes);
    }
    *results = (struct documents){.items = found.items, .count = found.count};
    return STATUS_OK;
}

enum status lookups_changed(struct context *context, const struct collection *index,
                            const struct map *watched, int64_t after, int64_t until, bool *changed)
{
    struct key_range range = {.low = key_of(item_i64(after)),
                              .low_open = true,
                              .high = key_of(item_i64(until)),
                              .high_open = fault_on(context, FAULT_LOOKUP_CHANGE_EXCLUDES_END)};
    struct scan scan = {.collection = *index,
                        .ranges = &range,
                        .range_count = 1,
                        .max_count = CHANGE_BATCH_ENTRIES};
    struct arena arena = {0};
    enum status status = STATUS_OK;
    *changed = false;
    while (after < until && !*changed) {
        struct documents entries;
        status = store_scan(context, &scan, &arena, &entries);
        if (status != STATUS_OK) break;
        for (size_t i = 0; i < entries.count && !*changed; i++)
            *changed = map_find(watched, entry_lookup(entries.items[i])) != NULL;
        if (entries.count < scan.max_count) break;
        after = entry_op_id(entries.items[entries.count - 1]);
        range.low = key_of(item_i64(after));
        arena_reset(&arena);
    }
    arena_free(&arena);
    return status;
}

/* Goes through one index after another, each from the horizon down. */
struct lookup_compactor {
    struct context *context;
    int64_t stream, horizon;
    VECTOR(int64_t) definitions;
    size_t finished;
    int64_t cursor; /* The highest op id not yet visited. */

    struct map seen; /* Each lookup and source row that has a newer entry. */
    struct arena seen_keys, batch;
    struct buffer key;
};

struct lookup_compactor *lookup_compactor_open(struct context *context, int64_t stream,
                                               const int64_t *definitions, size_t definition_count,
                                               int64_t horizon)
{
    struct lookup_compactor *job = heap_new(struct lookup_compactor);
    job->context = context;
    job->stream = stream;
    job->horizon = job->cursor = horizon;
    for (size_t i = 0; i < definition_count; i++) vector_push(&job->definitions, definitions[i]);
    return job;
}

static bool is_superseded(struct lookup_compactor *job, struct text entry)
{
    job->key.size = 0;
    buffer_append(&job->key, entry_lookup(entry));
    buffer_append(&job->key, entry_row(entry));
    size_t known = job->seen.count;
    map_add(&job->seen, buffer_text(&job->key), &job->seen_keys);
    return job->seen.count == known;
}

static enum status compact_batch(struct lookup_compactor *job)
{
    struct key_range range = {.high = key_of(item_i64(job->cursor))};
    struct scan scan = {.collection =
                            lookup_collection(job->stream, job->definitions.items[job->finished]),
                        .ranges = &range,
                        .range_count = 1,
                        .descending = true,
                        .max_count = (size_t)job->context->knobs.compact_batch_docs};
    struct documents entries;
    arena_reset(&job->batch);
    enum status status = store_scan(job->context, &scan, &job->batch, &entries);
    if (status != STATUS_OK) return status;

    struct transaction deletions = transaction_new(&job->batch);
    for (size_t i = 0; i < entries.count; i++) {
        if (!is_superseded(job, entries.items[i])) continue;
        mark_hit(job->context, MARK_LOOKUP_ENTRY_COMPACTED);
        transaction_add(&deletions, WRITE_DELETE, &scan.collection, entries.items[i]);
    }

    if (entries.count == scan.max_count) {
        job->cursor = entry_op_id(entries.items[entries.count - 1]) - 1;
    } else {
        job->finished++;
        job->cursor = job->horizon;
        map_clear(&job->seen);
        arena_reset(&job->seen_keys);
    }
    return store_apply(job->context, &deletions);
}

enum status lookup_compactor_step(struct lookup_compactor *job, bool *done)
{
    enum status status = job->finished < job->definitions.count ? compact_batch(job) : STATUS_OK;
    *done = job->finished == job->definitions.count;
    return status;
}

void lookup_compactor_close(struct lookup_compactor *job)
{
    if (!job) return;
    vector_free(&job->definitions);
    map_free(&job->seen);
    arena_free(&job->seen_keys);
    arena_free(&job->batch);
    buffer_free(&job->key);
    free(job);
}
