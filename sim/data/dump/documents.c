/* Tells what each document is: by its collection's name, or failing that by its fields. */
#include "core/base/number.h"
#include "core/bucket/name.h"
#include "sim/data/dump/reading.h"

enum { NEWEST_STORAGE_VERSION = 4 }; /* Version 4 is the format of version 3. */

/* Two fields that only this kind has together. */
static const struct {
    const char *paths[2];
    enum dump_kind kind;
} shapes[] = {
    {{"_id.b", "_id.o"}, DUMP_CHUNK},
    {{"_id.b", "last_op"}, DUMP_BUCKET_STATE},
    {{"slot_name", "state"}, DUMP_SYNC_RULES},
    {{"replication_stream_id", "content"}, DUMP_SYNC_CONFIG},
};

static bool has(struct text document, const char *path)
{
    return doc_get(document, path).type != ITEM_MISSING;
}

static bool kind_by_shape(struct text document, enum dump_kind *kind)
{
    for (size_t i = 0; i < COUNT_OF(shapes); i++) {
        *kind = shapes[i].kind;
        if (has(document, shapes[i].paths[0]) && has(document, shapes[i].paths[1])) return true;
    }
    return false;
}

enum status reading_refuse_postgres(struct error *error)
{
    return error_set(error, STATUS_BAD_INPUT,
                     "this is Postgres storage, which cannot be read: only MongoDB storage can");
}

/* Fills in the bucket, and tells a chunk from a single op. */
static enum status identify_bucket(struct dump_document *document, struct error *error)
{
    struct text id = item_bytes(doc_field(document->bson, TEXT("_id")), ITEM_DOCUMENT);
    struct doc_reader parts = doc_reader(id);
    struct bson_item group = doc_take(&parts, "g");
    struct bson_item bucket = doc_take(&parts, "b");
    struct bson_item last_op = doc_take(&parts, "o");
    bool has_ops = document->kind == DUMP_CHUNK;
    const char *wrong = NULL;
    if (bucket.type != ITEM_STRING)
        wrong = "_id.b is not a bucket's name";
    else if (has_ops && !item_is_integer(last_op))
        wrong = "_id.o is not an integer";
    else if (group.type != ITEM_MISSING && !item_is_integer(group))
        wrong = "_id.g is not an integer";
    if (wrong)
        return error_set(error, STATUS_BAD_INPUT,
                         "%s: the document is damaged, or of an unknown storage version", wrong);
    document->bucket = bucket.bytes;
    document->last_op = item_integer(last_op);
    if (has_ops) document->kind = dump_form_of_ops(document->bson);

    struct bucket_id named;
    struct collection collection;
    if (group.type != ITEM_MISSING) {
        document->stream = item_integer(group);
    } else if (bucket_name_parse(bucket.bytes, &named)) {
        document->stream = named.stream;
        document->definition = named.definition;
    } else {
        bool parsed = collection_parse(document->collection, &collection);
        document->stream = parsed ? collection.stream : 1;
        document->definition = parsed && collection.id ? collection.id : 1;
        definition_from_hex(doc_field(id, TEXT("d")).bytes, &document->definition);
    }
    return STATUS_OK;
}

static bool begins_with_field(struct text document, const char *name)
{
    struct doc_cursor first = doc_fields(document);
    return doc_next(&first) && text_is(first.name, name);
}

/* Moves _id to the front, where storage expects it. JSON formatters may reorder fields. */
static struct text with_key_first(struct buffer *out, const struct dump_document *document)
{
    struct bson_item id = doc_field(document->bson, TEXT("_id"));
    bool is_chunk = document->kind == DUMP_CHUNK;
    bool id_is_in_order =
        !is_chunk || (begins_with_field(id.bytes, "b") && doc_count(id.bytes) == 2);
    if (id_is_in_order && begins_with_field(document->bson, "_id")) return document->bson;

    out->size = 0;
    size_t start = doc_begin(out);
    if (is_chunk) {
        size_t key = doc_begin_field(out, "_id", ITEM_DOCUMENT);
        doc_put(out, "b", doc_get(id.bytes, "b"));
        doc_put(out, "o", doc_get(id.bytes, "o"));
        doc_end(out, key);
    } else {
        doc_put(out, "_id", id);
    }
    for (struct doc_cursor field = doc_fields(document->bson); doc_next(&field);)
        if (!text_is(field.name, "_id")) doc_put_named(out, field.name, field.item);
    return doc_end(out, start);
}

static enum status check_version(struct text document, struct error *error)
{
    struct bson_item version = doc_field(document, TEXT("storage_version"));
    int64_t number = item_has_value(version) ? item_integer(version) : 1;
    if (number >= 1 && number <= NEWEST_STORAGE_VERSION) return STATUS_OK;
    return error_set(error, STATUS_BAD_INPUT,
                     "storage version %lld is unknown: versions 1 to %d can be read",
                     (long long)number, NEWEST_STORAGE_VERSION);
}

static enum status check_home(struct reading *reading, const struct origin *origin)
{
    if (!reading->home_folder.data) {
        reading->home_folder = text_copy(&reading->arena, origin->folder);
        reading->home_database = text_copy(&reading->arena, origin->database);
    }
    if (!text_equal(reading->home_database, origin->database))
        return error_set(reading->error, STATUS_BAD_INPUT,
                         "both '%.*s' and '%.*s' hold storage; name one database, or its folder",
                         TEXT_ARGS(reading->home_database), TEXT_ARGS(origin->database));
    if (!text_equal(reading->home_folder, origin->folder))
        return error_set(reading->error, STATUS_BAD_INPUT,
                         "both '%.*s' and '%.*s' hold storage; give one of them",
                         TEXT_ARGS(reading->home_folder), TEXT_ARGS(origin->folder));
    return STATUS_OK;
}

static bool lies_in_data(struct text op, const char *place)
{
    struct bson_item data = doc_field(op, TEXT("data"));
    return data.type == ITEM_STRING && place >= data.bytes.data &&
           place < data.bytes.data + data.bytes.size;
}

static bool lies_in_op_data(struct text document, size_t offset)
{
    if (!has(document, "_id.o")) return false;
    struct bson_item ops = doc_field(document, TEXT("ops"));
    if (ops.type != ITEM_ARRAY) return lies_in_data(document, document.data + offset);
    for (struct doc_cursor op = doc_fields(ops.bytes); doc_next(&op);)
        if (op.item.type == ITEM_DOCUMENT && lies_in_data(op.item.bytes, document.data + offset))
            return true;
    return false;
}

/* A damaged byte can make an op's data invalid UTF-8. The file's structure is still intact, and a
 * checksum mismatch tells the user more than an offset, so replace the character in a copy. */
static enum status check_or_repair(struct reading *reading, struct text *document, size_t *offset)
{
    enum status status = doc_check(*document, offset, reading->error);
    if (status == STATUS_OK) return status;

    enum { CHARACTER_MAX_BYTES = 4 };
    reading->repaired.size = 0;
    buffer_append(&reading->repaired, *document);
    struct text copy = buffer_text(&reading->repaired);
    struct error ignored;
    size_t next = *offset;
    for (int i = 0; i < CHARACTER_MAX_BYTES; i++) {
        if (next >= copy.size || (uint8_t)copy.data[next] < 0x80) break;
        size_t last = next;
        reading->repaired.data[last] = '?';
        if (doc_check(copy, &next, &ignored) != STATUS_OK) continue;
        if (last >= *offset + CHARACTER_MAX_BYTES || !lies_in_op_data(copy, *offset)) break;
        *document = copy;
        return STATUS_OK;
    }
    return status;
}

/* Whether the document belongs in another collection of the same dump. This detects a backup by its
 * content: old.json, say, or a collection named bucket_state_20260101. */
static bool belongs_elsewhere(struct reading *reading, const struct origin *origin,
                              const struct dump_document *document)
{
    if (origin->is_named && !document->bucket.data) return false;
    struct collection_key key =
        collection_key_of(document->kind, document->stream, document->definition);
    if (origin->is_named && memcmp(&key, &origin->key, sizeof key) == 0) return false;
    return reading_has_listed(reading, origin->folder, origin->database, key);
}

/* Hashes the start of a bucket document, which holds its key and totals. Other documents are only
 * counted, because their number types may differ between dump formats. */
static uint64_t digest_of(const struct dump_document *document)
{
    enum { DIGESTED_BYTES = 160 };
    if (!document->bucket.data) return 1;
    return hash_bytes(text_slice(document->bson, 0, min_size(document->bson.size, DIGESTED_BYTES)));
}

static void judge_first_document(struct reading *reading, struct origin *origin,
                                 const struct dump_document *document)
{
    origin->is_copy = origin->is_foreign = belongs_elsewhere(reading, origin, document);
    if (origin->is_named || origin->is_copy) return;
    struct map_entry *start = map_add(&reading->starts, document->bson, &reading->arena);
    origin->same_start = start->value;
    origin->is_second = start->value != NULL;
    if (!start->value) start->value = origin;
}

enum status reading_take(struct reading *reading, struct origin *origin, struct text bson,
                         bool untyped, size_t *offset)
{
    if (origin->is_foreign) return STATUS_OK;
    enum status status = check_or_repair(reading, &bson, offset);
    if (status != STATUS_OK) return status;
    *offset = 0;

    struct dump_document document = {.kind = (enum dump_kind)origin->key.kind,
                                     .collection = origin->collection};
    if (!has(bson, "_id") && has(bson, "group_id")) return reading_refuse_postgres(reading->error);
    if (!origin->is_named && !kind_by_shape(bson, &document.kind)) {
        /* A file may join several collections, so skip unknown documents, but not damaged ops. */
        origin->is_foreign = !origin->has_storage;
        if (origin->is_foreign || !(has(bson, "ops") || has(bson, "op"))) return STATUS_OK;
        document.kind = DUMP_CHUNK;
    }
    bool is_first = !origin->has_storage;
    origin->has_storage = true;

    document.bson =
        untyped ? dump_retype(&reading->retyped, reading->hasher, document.kind, bson) : bson;
    if (document.kind == DUMP_CHUNK || document.kind == DUMP_BUCKET_STATE)
        status = identify_bucket(&document, reading->error);
    if (status != STATUS_OK) return status;
    document.bson = with_key_first(&reading->reordered, &document);

    if (is_first) judge_first_document(reading, origin, &document);
    if (origin->is_copy) return STATUS_OK;
    origin->digest += digest_of(&document);
    status = check_home(reading, origin);
    if (status != STATUS_OK || origin->is_second) return status;
    if (document.kind == DUMP_SYNC_RULES || document.kind == DUMP_SYNC_CONFIG)
        status = check_version(document.bson, reading->error);
    if (status != STATUS_OK) return status;

    census_add_document(reading->census, &document);
    if (!(reading->request->kinds & DUMP_KIND_BIT(document.kind))) return STATUS_OK;
    return reading->visitor->take(reading->visitor, &document, reading->error);
}
