/* From one source row to its ops, its lookup entries and its source record. */
#include "core/base/explain.h"
#include "core/base/faults.h"
#include "core/base/marks.h"
#include "core/base/utf8.h"
#include "core/bucket/lookups.h"
#include "core/replicate/batch.h"

/* What the service adds to the size of each, when it estimates a transaction. */
enum { OP_ESTIMATE_BYTES = 200, RECORD_ESTIMATE_BYTES = 100 };

struct row_work {
    struct batch *batch;
    const struct target *target;
    const struct bson_item *key;
    struct text subkey; /* Made when the first op needs it. */
    struct subkey room;
};

/* A PUT, or a REMOVE if `data` has no value. */
static void add_op(struct row_work *work, int64_t definition, struct text bucket, struct text table,
                   struct text id, struct text data)
{
    struct batch *batch = work->batch;
    struct hasher *hasher = batch->writer->context->hasher;
    struct text source_table = oid_text(&work->target->id);
    if (!work->subkey.data)
        work->subkey = subkey_make(hasher, source_table, *work->key, &work->room);
    struct op op = {.id = ++batch->last_op,
                    .kind = data.data ? OP_PUT : OP_REMOVE,
                    .source_table = source_table,
                    .source_key = *work->key,
                    .subkey = work->subkey,
                    .table = table,
                    .row_id = id,
                    .data = data};
    op.checksum =
        data.data ? put_checksum(hasher, table, id, data) : remove_checksum(hasher, op.subkey);
    op_batch_add(&batch->ops, definition, bucket, &op);
    batch->load.ops++;
    batch->load.written_bytes += OP_ESTIMATE_BYTES;
}

static void add_lookup_entry(struct row_work *work, int64_t definition, struct text lookup,
                             struct text parameters)
{
    struct batch *batch = work->batch;
    struct collection index = lookup_collection(batch->stream.id, definition);
    struct parameter_entry entry = {++batch->last_op, work->target->id, *work->key, lookup,
                                    parameters};
    lookups_add(&batch->transaction, &index, &entry, &batch->writer->step);
    batch->load.lookup_entries++;
    batch->load.written_bytes += OP_ESTIMATE_BYTES;
}

/* The `indexes` ascend. */
static struct text array_without(struct text array, const size_t *indexes, size_t count,
                                 struct arena *arena)
{
    struct buffer out = {.arena = arena};
    size_t start = doc_begin(&out), index = 0, skipped = 0;
    for (struct doc_cursor element = doc_fields(array); doc_next(&element); index++) {
        if (skipped < count && indexes[skipped] == index)
            skipped++;
        else
            doc_put_element(&out, index - skipped, element.item);
    }
    return doc_end(&out, start);
}

/* Returns the record's `buckets`, and through `stored` those of its entries that got a PUT. A row
 * over the size limit gets none but is remembered all the same, so its next change writes a REMOVE.
 */
static struct text put_in_buckets(struct row_work *work, const struct change *change,
                                  struct text *stored)
{
    struct writer *writer = work->batch->writer;
    struct buffer *entries = &writer->buckets;
    VECTOR(size_t) oversized = {.arena = &writer->step};
    entries->size = 0;
    size_t start = doc_begin(entries), count = 0;
    vector_each (reader, &work->target->readers[DEFINITION_BUCKET]) {
        evaluate_bucket(&writer->evaluation, reader->definition, change->route->table, change->row);
        writer_note_evaluation(writer);
        vector_each (put, &writer->evaluation.puts) {
            writer->name.size = 0;
            buffer_append(&writer->name, reader->bucket_prefix);
            buffer_append(&writer->name, put->key);
            struct text bucket = buffer_text(&writer->name);
            record_put_bucket(entries, count++, reader->hex, bucket, put->table, put->id);

            int64_t length = (int64_t)utf16_length(put->data);
            if (length > writer->context->knobs.row_max_chars) {
                vector_push(&oversized, count - 1);
                continue;
            }
            add_op(work, reader->id, bucket, put->table, put->id, put->data);
            work->batch->load.written_bytes += length;
        }
    }
    struct text all = doc_end(entries, start);
    *stored =
        oversized.count ? array_without(all, oversized.items, oversized.count, &writer->step) : all;
    return all;
}

/* Returns the record's `lookups`. */
static struct text put_in_lookups(struct row_work *work, const struct change *change)
{
    struct writer *writer = work->batch->writer;
    struct buffer *out = &writer->lookups;
    out->size = 0;
    size_t start = doc_begin(out), count = 0;
    vector_each (reader, &work->target->readers[DEFINITION_LOOKUP]) {
        evaluate_lookup(&writer->evaluation, reader->definition, change->route->table, change->row);
        writer_note_evaluation(writer);
        vector_each (entry, &writer->evaluation.entries) {
            add_lookup_entry(work, reader->id, entry->lookup, entry->parameters);
            record_put_lookup(out, count++, reader->hex, entry->lookup);
        }
    }
    return doc_end(out, start);
}

static void take_back_entry(struct row_work *work, enum definition_kind kind, struct text entry)
{
    struct text hex = doc_get(entry, kind == DEFINITION_BUCKET ? "def" : "i").bytes;
    const struct reader *reader = readers_find(&work->target->readers[kind], hex);
    if (!reader) { /* The definition is retired; its collection may have been dropped. */
        mark_hit(work->batch->writer->context, MARK_RECORD_OF_RETIRED_ID);
    } else if (kind == DEFINITION_LOOKUP) {
        add_lookup_entry(work, reader->id, doc_get(entry, "l").bytes, (struct text){0});
    } else {
        add_op(work, reader->id, doc_get(entry, "bucket").bytes, doc_get(entry, "table").bytes,
               doc_get(entry, "id").bytes, (struct text){0});
    }
}

/* Equal entries have equal encodings, so an entry's bytes identify it. The service joins the parts
 * of a bucket entry with slashes, and so takes `a/b`, `c` and `a`, `b/c` for one row. */
static struct text entry_key(struct writer *writer, enum definition_kind kind, struct text entry)
{
    static const char *const parts[] = {"def", "bucket", "table", "id"};
    if (kind != DEFINITION_BUCKET || !fault_on(writer->context, FAULT_JOINED_KEY_COLLISION))
        return entry;
    struct buffer key = {.arena = &writer->step};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        buffer_append(&key, doc_get(entry, parts[i]).bytes);
        buffer_byte(&key, '/');
    }
    return buffer_text(&key);
}

/* Removes, once each, the record's entries that the row no longer produces. */
static void take_back(struct row_work *work, enum definition_kind kind, struct text remembered,
                      struct text produced)
{
    if (!remembered.data || text_equal(remembered, produced)) return;

    struct writer *writer = work->batch->writer;
    VECTOR(struct text) gone = {.arena = &writer->step};
    struct map *places = &writer->produced; /* An index into `gone` plus one, or -1 if produced. */
    map_clear(places);
    for (struct doc_cursor entry = doc_fields(produced); doc_next(&entry);)
        map_add(places, entry_key(writer, kind, entry.item.bytes), NULL)->number = -1;
    for (struct doc_cursor entry = doc_fields(remembered); doc_next(&entry);) {
        struct map_entry *place = map_add(places, entry_key(writer, kind, entry.item.bytes), NULL);
        if (place->number < 0) continue;
        if (place->number == 0) {
            vector_push(&gone, entry.item.bytes);
            place->number = (int64_t)gone.count;
        }
        REQUIRE(gone.items);
        gone.items[place->number - 1] = entry.item.bytes; /* Of those with one key, the last. */
    }
    vector_each (entry, &gone) take_back_entry(work, kind, *entry);
}

void batch_put_row(struct batch *batch, struct record_set *set, const struct change *change,
                   struct record *old)
{
    struct record_entries before = record_entries(old ? old->document : (struct text){0});
    struct row_work work = {.batch = batch, .target = set->target, .key = &change->key};
    int64_t last_op = batch->last_op;
    struct text stored, buckets = put_in_buckets(&work, change, &stored);
    take_back(&work, DEFINITION_BUCKET, before.buckets, stored);
    struct text lookups = put_in_lookups(&work, change);
    take_back(&work, DEFINITION_LOOKUP, before.lookups, lookups);
    evaluation_reset(&batch->writer->evaluation);
    if (batch->last_op == last_op)
        explain(batch->writer->context, "makes no op for a row of %.*s: %s",
                NAME_ARGS(change->route->table),
                stored.data == buckets.data ? "no query selects it" : "it is over row_max_chars");

    struct text row = records_keep_rows(batch->writer->context) ? change->row : (struct text){0};
    record_fill(set, old ? old : record_at(set, change->key), buckets, row, lookups);
    batch->load.record_writes++;
    batch->load.written_bytes += RECORD_ESTIMATE_BYTES + (int64_t)row.size;
}

void batch_remove_row(struct batch *batch, const struct target *target, struct bson_item key,
                      struct text before)
{
    struct row_work work = {.batch = batch, .target = target, .key = &key};
    struct record_entries entries = record_entries(before);
    take_back(&work, DEFINITION_BUCKET, entries.buckets, (struct text){0});
    take_back(&work, DEFINITION_LOOKUP, entries.lookups, (struct text){0});
}
