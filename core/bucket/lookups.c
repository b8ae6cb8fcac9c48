#include "core/bucket/lookups.h"

#include "core/base/faults.h"
#include "core/base/marks.h"
#include "core/base/number.h"

/* These bound what one scan reads; no answer depends on them. */
enum { CHANGE_BATCH_ENTRIES = 1000, FIRST_PAGE_ENTRIES = 32 };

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

/* A lookup at a checkpoint, part way through the index. */
struct search {
    int64_t checkpoint;
    struct text answered; /* The last row whose entry at the checkpoint was found. */
    size_t rows;
    VECTOR(struct text) results;
};

/* The index gives each row's entries together, the newest first. */
static void take_entry(struct context *context, struct search *search, struct text entry)
{
    if (entry_op_id(entry) > search->checkpoint) {
        mark_hit(context, MARK_LOOKUP_ENTRY_ABOVE_CHECKPOINT);
        return;
    }
    if (text_equal(entry_row(entry), search->answered)) return;
    search->answered = entry_row(entry);
    search->rows++;
    struct text parameters = doc_field(entry, TEXT("bucket_parameters")).bytes;
    for (struct doc_cursor result = doc_fields(parameters); doc_next(&result);)
        vector_push(&search->results, result.item.bytes);
}

/* Reads a page at a time, and skips the rest of the row in which a page ends. A row that changed a
 * thousand times therefore costs one page. Pages grow with the number of rows found. */
enum status lookups_find(struct context *context, const struct collection *index,
                         struct text lookup, int64_t checkpoint, struct arena *arena,
                         struct documents *results)
{
    struct key key = key_of(item_binary(lookup));
    struct key_range range = {.low = key, .high = key};
    struct scan scan = {
        .collection = *index, .index = INDEX_LOOKUP, .ranges = &range, .range_count = 1};
    struct search search = {checkpoint, .results.arena = arena};
    for (;;) {
        struct documents entries;
        scan.max_count = max_size(FIRST_PAGE_ENTRIES, 4 * search.rows);
        enum status status = store_scan(context, &scan, arena, &entries);
        if (status != STATUS_OK) return status;
        vector_each (entry, &entries) take_entry(context, &search, *entry);
        if (entries.count < scan.max_count) break;

        struct text row = entry_row(*vector_last(&entries));
        range.low_open = text_equal(row, search.answered);
        range.low = (struct key){range.low_open ? 2 : 3,
                                 {item_binary(lookup), item_document(row), item_i64(checkpoint)}};
    }
    *results = (struct documents){.items = search.results.items, .count = search.results.count};
    return STATUS_OK;
}

/* Whether a watched lookup has an entry in (after, until]. */
struct change_search {
    const struct collection *index;
    const struct map *watched;
    int64_t after, until;
    size_t most_entries; /* Each way of finding out gives up when it has read this many. */
    bool is_changed, is_known;
};

/* Reads everybody's changes, and moves `after` past those that it has read. */
static enum status search_changes(struct context *context, struct change_search *search,
                                  struct arena *arena)
{
    struct key_range range = {.low = key_of(item_i64(search->after)),
                              .low_open = true,
                              .high = key_of(item_i64(search->until))};
    struct scan scan = {.collection = *search->index,
                        .ranges = &range,
                        .range_count = 1,
                        .max_count = search->most_entries};
    struct documents entries;
    enum status status = store_scan(context, &scan, arena, &entries);
    if (status != STATUS_OK) return status;
    vector_each (entry, &entries) {
        search->is_changed |= map_find(search->watched, entry_lookup(*entry)) != NULL;
        search->after = entry_op_id(*entry);
    }
    search->is_known = search->is_changed || entries.count < scan.max_count;
    return STATUS_OK;
}

/* Reads the whole history of the watched lookups. */
static enum status search_watched(struct context *context, struct change_search *search,
                                  struct arena *arena)
{
    struct key_range range = {0};
    struct scan scan = {.collection = *search->index,
                        .index = INDEX_LOOKUP,
                        .ranges = &range,
                        .range_count = 1,
                        .max_count = search->most_entries};
    map_each (lookup, search->watched) {
        struct documents entries;
        range.low = range.high = key_of(item_binary(lookup->key));
        enum status status = store_scan(context, &scan, arena, &entries);
        if (status != STATUS_OK || entries.count == scan.max_count) return status;
        scan.max_count -= entries.count;
        vector_each (entry, &entries)
            search->is_changed |=
                entry_op_id(*entry) > search->after && entry_op_id(*entry) <= search->until;
    }
    search->is_known = true;
    return STATUS_OK;
}

/* Either search may be far the longer, so they take turns with a growing allowance. */
enum status lookups_changed(struct context *context, const struct collection *index,
                            const struct map *watched, int64_t after, int64_t until, bool *changed)
{
    enum { SPARE_ENTRIES = 32 };
    struct change_search search = {.index = index,
                                   .watched = watched,
                                   .after = after,
                                   .until =
                                       until - fault_on(context, FAULT_LOOKUP_CHANGE_EXCLUDES_END),
                                   .most_entries = 2 * watched->count + SPARE_ENTRIES};
    struct arena arena = {0};
    enum status status = STATUS_OK;
    while (status == STATUS_OK && !search.is_known && search.after < search.until) {
        status = search_changes(context, &search, &arena);
        if (status == STATUS_OK && !search.is_known)
            status = search_watched(context, &search, &arena);
        search.most_entries *= 2;
        arena_reset(&arena);
    }
    arena_free(&arena);
    *changed = search.is_changed;
    return status;
}

enum status lookups_find_obsolete(struct context *context, const struct collection *index,
                                  const struct documents *entries, struct arena *arena,
                                  struct transaction *deletions)
{
    struct map seen = {.arena = arena};
    struct buffer identity = {.arena = arena};
    for (size_t i = entries->count; i-- > 0;) {
        struct text newest = entries->items[i];
        identity.size = 0;
        buffer_append(&identity, entry_lookup(newest));
        buffer_append(&identity, entry_row(newest));
        if (map_add(&seen, buffer_text(&identity), arena)->number++) continue;

        struct key key =
            key_of_pair(item_binary(entry_lookup(newest)), item_document(entry_row(newest)));
        struct scan scan = {.collection = *index,
                            .index = INDEX_LOOKUP,
                            .ranges = &(struct key_range){.low = key, .high = key},
                            .range_count = 1};
        struct documents history;
        enum status status = store_scan(context, &scan, arena, &history);
        if (status != STATUS_OK) return status;

        bool is_removal = doc_count(doc_field(newest, TEXT("bucket_parameters")).bytes) == 0;
        int64_t first_kept = entry_op_id(newest) + is_removal;
        vector_each (entry, &history) {
            if (entry_op_id(*entry) >= first_kept) continue;
            mark_hit(context, MARK_LOOKUP_ENTRY_COMPACTED);
            transaction_add(deletions, WRITE_DELETE, index, *entry);
        }
    }
    return STATUS_OK;
}
