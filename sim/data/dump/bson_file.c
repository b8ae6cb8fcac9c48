/* mongodump's two forms: a .bson file is documents end to end, and an archive is
 *
 *   magic, header, a document for each collection, terminator,
 *   then any number of: {db, collection, EOF, CRC}, that collection's documents, terminator
 *
 * in which the blocks of several collections interleave, and each one's last has EOF set, and the
 * CRC of all the collection's documents. */
#include "core/base/map.h"
#include "sim/data/dump/crc64.h"
#include "sim/data/dump/reading.h"

enum { LENGTH_BYTES = 4, DOCUMENT_MIN_BYTES = 5 };
#define TERMINATOR UINT32_MAX

/* Buffers the next document without consuming it. Gives null text at the end of the input, or if an
 * archive's terminator comes next. */
static enum status frame(struct input *input, bool in_archive, struct text *document)
{
    *document = (struct text){0};
    enum status status = input_fill(input, LENGTH_BYTES);
    struct text held = input_held(input);
    if (status != STATUS_OK || (!held.size && !in_archive)) return status;
    if (held.size < LENGTH_BYTES)
        return input_reject(input, input->offset,
                            "the file is truncated: it ends where a document should begin");

    uint32_t size = load_u32(held.data);
    if (in_archive && size == TERMINATOR) return STATUS_OK;
    if (size < DOCUMENT_MIN_BYTES || size > DUMP_DOCUMENT_MAX_BYTES) {
        error_set(input->error, STATUS_BAD_INPUT,
                  "the file is corrupt: no document can be %lu bytes long", (unsigned long)size);
        return input_reject(input, input->offset, input->error->message);
    }

    status = input_fill(input, size);
    if (status != STATUS_OK) return status;
    held = input_held(input);
    if (held.size < size) {
        error_set(input->error, STATUS_BAD_INPUT,
                  "the file is truncated: it ends after %zu of this document's %lu bytes",
                  held.size, (unsigned long)size);
        return input_reject(input, input->offset, input->error->message);
    }
    *document = text_slice(held, 0, size);
    return STATUS_OK;
}

struct archived {
    struct origin origin;
    struct crc64_table *table;
    uint64_t crc;
    bool has_ended;
};

/* Reads to the end of the file or, with `archived`, to the end of the archive's block. */
static enum status read_documents(struct reading *reading, struct input *input,
                                  struct origin *origin, struct archived *archived)
{
    bool in_archive = archived != NULL;
    while (in_archive || !origin->is_foreign) {
        struct text document;
        enum status status = frame(input, in_archive, &document);
        if (status != STATUS_OK || !document.data) return status;

        if (archived && !origin->is_foreign)
            archived->crc = crc64_add(archived->table, archived->crc, document);

        size_t within = 0;
        status = reading_take(reading, origin, document, false, &within);
        if (status == STATUS_BAD_INPUT && !reading->error->file[0])
            return input_reject(input, input->offset + (int64_t)within, reading->error->message);
        if (status == STATUS_OK) status = reading_advance(reading, input->file_bytes);
        if (status != STATUS_OK) return status;
        input_consume(input, document.size);
    }
    return STATUS_OK;
}

enum status read_bson_file(struct reading *reading, struct input *input, struct origin *origin)
{
    return read_documents(reading, input, origin, NULL);
}

struct archive {
    struct reading *reading;
    struct input *input;
    struct map collections; /* By "database.collection". */
    struct buffer name;
    struct crc64_table *table;
};

/* Consumes a header document of the archive. At a terminator, consumes it and gives null text. */
static enum status read_label(struct input *input, struct text *label)
{
    enum status status = frame(input, true, label);
    if (status != STATUS_OK) return status;
    size_t within = 0;
    if (label->data && doc_check(*label, &within, input->error) != STATUS_OK)
        return input_reject(input, input->offset + (int64_t)within, input->error->message);
    input_consume(input, label->data ? label->size : LENGTH_BYTES);
    return STATUS_OK;
}

/* Null if the label names no collection. */
static struct archived *collection_of(struct archive *archive, struct text label)
{
    struct bson_item database = doc_get(label, "db"), collection = doc_get(label, "collection");
    if (database.type != ITEM_STRING || collection.type != ITEM_STRING) return NULL;

    archive->name.size = 0;
    buffer_append(&archive->name, database.bytes);
    buffer_byte(&archive->name, '.');
    buffer_append(&archive->name, collection.bytes);
    struct arena *arena = &archive->reading->arena;
    struct map_entry *entry = map_add(&archive->collections, buffer_text(&archive->name), arena);
    if (!entry->value) {
        struct archived *archived = entry->value = arena_new(arena, struct archived);
        archived->table = archive->table;
        archived->origin = origin_in_database(
            archive->reading, text_copy(arena, text_of(archive->input->name)),
            text_slice(entry->key, 0, database.bytes.size), text_copy(arena, collection.bytes));
        if (!database.bytes.size && text_is(collection.bytes, "oplog"))
            archive->reading->census->has_oplog = true;
    }
    return entry->value;
}

static enum status read_prelude(struct archive *archive)
{
    input_consume(archive->input, LENGTH_BYTES);
    for (;;) {
        struct text label;
        enum status status = read_label(archive->input, &label);
        if (status != STATUS_OK || !label.data) return status;
        struct archived *collection = collection_of(archive, label);
        if (collection && text_is(doc_get(label, "type").bytes, "view"))
            collection->origin.is_foreign = true;
    }
}

static enum status read_block(struct archive *archive)
{
    struct input *input = archive->input;
    int64_t offset = input->offset;
    struct text label;
    enum status status = read_label(input, &label);
    if (status != STATUS_OK) return status;
    struct archived *collection = collection_of(archive, label);
    if (!collection)
        return input_reject(input, offset, "the archive is corrupt: a block names no collection");

    collection->has_ended = doc_integer(label, "EOF");
    if (collection->has_ended && !collection->origin.is_foreign &&
        (uint64_t)doc_integer(label, "CRC") != collection->crc) {
        error_set(input->error, STATUS_BAD_INPUT,
                  "the archive is corrupt: the collection '%.*s' does not have its CRC",
                  TEXT_ARGS(collection->origin.collection));
        return input_reject(input, offset, input->error->message);
    }
    if (collection->has_ended && collection->origin.is_copy)
        census_pass_over(archive->reading->census, collection->origin.collection);
    status = read_documents(archive->reading, input, &collection->origin, collection);
    if (status == STATUS_OK) input_consume(input, LENGTH_BYTES);
    return status;
}

static enum status check_ended(const struct archive *archive)
{
    map_each (entry, &archive->collections) {
        const struct archived *collection = entry->value;
        if (collection->has_ended || collection->origin.is_foreign) continue;
        error_set(archive->input->error, STATUS_BAD_INPUT,
                  "the archive is truncated: it ends before the collection '%.*s' does",
                  TEXT_ARGS(entry->key));
        return input_reject(archive->input, archive->input->offset, archive->input->error->message);
    }
    return STATUS_OK;
}

enum status read_archive(struct reading *reading, struct input *input, struct origin *file)
{
    /* An archive that lies beside a folder's own collections is a backup of them. */
    file->is_copy = reading->home_folder.data && reading->maker != MADE_BY_MONGODUMP;
    if (file->is_copy) return STATUS_OK;
    file->has_storage = true;
    reading->maker = MADE_BY_MONGODUMP;

    struct arena *arena = &reading->arena;
    struct archive archive = {
        reading, input, {.arena = arena}, {.arena = arena}, crc64_table_new(arena)};
    enum status status = read_prelude(&archive);
    while (status == STATUS_OK) {
        status = input_fill(input, 1);
        if (status == STATUS_OK && !input_held(input).size) break;
        if (status == STATUS_OK) status = read_block(&archive);
    }
    if (status == STATUS_OK) status = check_ended(&archive);
    if (!reading->home_folder.data) reading->maker = MADE_BY_HAND;
    return status;
}
