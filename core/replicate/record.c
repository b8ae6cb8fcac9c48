#include "core/replicate/record.h"

/* As in the service: a row this large is not kept, so that its record still fits a document. */
enum { STORED_ROW_MAX_BYTES = 15 << 20 };
enum { RECORD_OVERHEAD_BYTES = 80 };

#define EMPTY_ARRAY TEXT("\5\0\0\0\0")

struct record_set *record_set_new(const struct target *target, struct arena *arena)
{
    struct record_set *set = arena_new(arena, struct record_set);
    set->target = target;
    set->arena = set->by_string.arena = set->by_other_key.arena = arena;
    set->unread.arena = set->changed.arena = set->key.arena = arena;
    return set;
}

static struct text encode_key(struct record_set *set, struct bson_item key)
{
    set->key.size = 0;
    key_encode_part(&set->key, key);
    return buffer_text(&set->key);
}

struct record *record_find(struct record_set *set, struct bson_item key)
{
    return key.type == ITEM_STRING ? map_get(&set->by_string, key.bytes)
                                   : map_get(&set->by_other_key, encode_key(set, key));
}

struct record *record_at(struct record_set *set, struct bson_item key)
{
    struct map_entry *entry = key.type == ITEM_STRING
                                  ? map_add(&set->by_string, key.bytes, NULL)
                                  : map_add(&set->by_other_key, encode_key(set, key), set->arena);
    if (entry->value) return entry->value;
    struct record *record = entry->value = arena_alloc(set->arena, sizeof *record);
    *record = (struct record){.key = key};
    return record;
}

void record_request(struct record_set *set, struct bson_item key)
{
    size_t known = set->by_string.count + set->by_other_key.count;
    struct record *record = record_at(set, key);
    if (set->by_string.count + set->by_other_key.count > known) vector_push(&set->unread, record);
}

enum status records_read(struct context *context, struct record_set *set)
{
    size_t count = set->unread.count;
    if (!count) return STATUS_OK;
    set->unread.count = 0;

    struct key *keys = arena_alloc(set->arena, count * sizeof *keys);
    struct text *found = arena_array(set->arena, struct text, count);
    for (size_t i = 0; i < count; i++) keys[i] = key_of(set->unread.items[i]->key);
    enum status status = store_get(context, &set->target->records, keys, count, set->arena, found);
    if (status != STATUS_OK) return status;

    for (size_t i = 0; i < count; i++)
        set->unread.items[i]->document = set->unread.items[i]->stored = found[i];
    return STATUS_OK;
}

struct record_entries record_entries(struct text document)
{
    struct record_entries entries = {0};
    if (!document.data) return entries;
    struct doc_reader fields = doc_reader(document);
    doc_take(&fields, "_id");
    entries.buckets = doc_take(&fields, "buckets").bytes;
    doc_take(&fields, "data");
    entries.lookups = doc_take(&fields, "lookups").bytes;
    return entries;
}

void record_put_bucket(struct buffer *out, size_t index, struct text definition, struct text bucket,
                       struct text table, struct text id)
{
    size_t start = doc_begin_element(out, index, ITEM_DOCUMENT);
    doc_put(out, "def", item_string(definition));
    doc_put(out, "bucket", item_string(bucket));
    doc_put(out, "table", item_string(table));
    doc_put(out, "id", item_string(id));
    doc_end(out, start);
}

void record_put_lookup(struct buffer *out, size_t index, struct text definition, struct text lookup)
{
    size_t start = doc_begin_element(out, index, ITEM_DOCUMENT);
    doc_put(out, "i", item_string(definition));
    doc_put(out, "l", item_binary(lookup));
    doc_end(out, start);
}

/* `row` may have no value, and `pending_delete` is 0 for none. */
static struct text encode(struct arena *arena, const struct bson_item *key, struct text buckets,
                          struct text row, struct text lookups, int64_t pending_delete)
{
    size_t room = RECORD_OVERHEAD_BYTES + item_size(*key) + buckets.size + row.size + lookups.size;
    struct buffer out = {.data = arena_alloc(arena, room), .capacity = room, .arena = arena};
    size_t start = doc_begin(&out);
    doc_put_at(&out, TEXT("_id"), key);
    doc_put(&out, "buckets", item_array(buckets));
    if (row.data)
        doc_put(&out, "data", item_binary(row));
    else
        doc_put(&out, "data", item_null());
    doc_put(&out, "lookups", item_array(lookups));
    if (pending_delete) doc_put(&out, "pending_delete", item_i64(pending_delete));
    return doc_end(&out, start);
}

static void change(struct record_set *set, struct record *record, struct text document)
{
    record->document = document;
    if (!record->changed) vector_push(&set->changed, record);
    record->changed = true;
}

void record_fill(struct record_set *set, struct record *record, struct text buckets,
                 struct text row, struct text lookups)
{
    if (row.size + buckets.size + lookups.size > STORED_ROW_MAX_BYTES) row = (struct text){0};
    change(set, record, encode(set->arena, &record->key, buckets, row, lookups, 0));
}

void record_bury(struct record_set *set, struct record *record, int64_t op_id)
{
    change(set, record,
           encode(set->arena, &record->key, EMPTY_ARRAY, (struct text){0}, EMPTY_ARRAY, op_id));
    set->latest_tombstone = op_id;
}

void record_erase(struct record_set *set, struct record *record)
{
    change(set, record, (struct text){0});
}

enum status records_write(struct context *context, const struct record_set *set,
                          struct transaction *transaction)
{
    const struct collection *collection = &set->target->records;
    enum { LATER_WRITES = 4 }; /* Or the counter's and the stream's would have all these copied. */
    vector_reserve(&transaction->writes, set->changed.count + LATER_WRITES);
    vector_each (changed, &set->changed) {
        const struct record *record = *changed;
        if (record->document.data)
            transaction_replace(transaction, collection, record->stored, record->document);
        else
            transaction_add(transaction, WRITE_DELETE, collection,
                            DOCUMENT(set->arena, {"_id", record->key}));
    }
    if (!set->latest_tombstone) return STATUS_OK;

    struct source_table table;
    bool found = false;
    enum status status = source_table_load(context, collection->stream, &set->target->id,
                                           set->arena, &table, &found);
    if (status != STATUS_OK || !found) return status;
    table.latest_pending_delete = set->latest_tombstone;
    source_table_put(&table, set->arena, transaction);
    return STATUS_OK;
}
