#include "sim/report/bucket_pictures.h"

#include <inttypes.h>

#include "core/base/number.h"
#include "sim/check/notation.h"
#include "sim/report/escape.h"
#include "sim/world/world.h"

enum { MOST_BUCKETS = 4, MOST_DOCUMENTS = 40, MOST_OPS = 40, WIDEST_LABELLED = 14 };

/* What the step in hand has done to a document. */
enum touch { UNTOUCHED, WRITTEN, READ, READ_AGAIN };

struct pictured_document {
    int64_t first, last;
    enum touch touch;
    struct buffer inside; /* Its attributes and ops, as HTML. */
};

struct pictured_bucket {
    struct text label;
    size_t number;
    size_t instance;
    struct collection collection;
    int64_t lowest, highest; /* The range of all the op ids that it has held. */
    bool has_changed;
    struct {
        int64_t serial, key; /* Whose it is, and where; the key is 0 if there is none. */
        bool descending;
    } cursor;
    VECTOR(struct pictured_document) documents; /* By last op. */
};

static void note_change(struct bucket_pictures *pictures, struct pictured_bucket *bucket)
{
    if (!bucket->has_changed) vector_push(&pictures->changed, bucket);
    bucket->has_changed = true;
}

static struct map_entry *entry_of(struct bucket_pictures *pictures, const struct instance *instance,
                                  struct text name, bool adds)
{
    struct buffer key = {0};
    buffer_format(&key, "%zu ", instance->index);
    buffer_append(&key, name);
    struct map_entry *entry = adds
                                  ? map_add(&pictures->buckets, buffer_text(&key), &pictures->arena)
                                  : map_find(&pictures->buckets, buffer_text(&key));
    buffer_free(&key);
    return entry;
}

static struct pictured_bucket *find_bucket(struct bucket_pictures *pictures,
                                           const struct instance *instance,
                                           const struct write *write)
{
    struct text name = doc_get(write->document, "_id.b").bytes;
    struct map_entry *entry = entry_of(pictures, instance, name, true);
    if (entry->value) return entry->value;

    struct buffer label = {.arena = &pictures->arena};
    if (instance->replication) buffer_format(&label, "%.*s: ", TEXT_ARGS(instance->name));
    notation_text(&label, name, 100);
    struct pictured_bucket bucket = {.label = buffer_text(&label),
                                     .number = pictures->buckets.count,
                                     .instance = instance->index,
                                     .collection = write->collection,
                                     .lowest = INT64_MAX};
    return entry->value = arena_copy(&pictures->arena, &bucket, sizeof bucket);
}

static void describe(struct buffer *out, const struct stored_document *document)
{
    struct buffer words = {0};
    notation_documents(&words, document, 1, 0);
    buffer_format(out, " title=\"%" PRId64 " bytes: ", document->size);
    escape_markup(out, buffer_text(&words));
    buffer_string(out, "\">");
    for (size_t i = 0; i < document->op_count && document->op_count <= MOST_OPS; i++) {
        const struct observed_op *op = &document->ops[i].op;
        words.size = 0;
        notation_op(&words, op);
        buffer_format(out, "<i class=\"%s\" style=\"--o:%" PRId64 "\">", kind_name(op->kind),
                      op->id);
        escape_markup(out, buffer_text(&words));
        buffer_string(out, "</i>");
    }
    if (document->op_count > MOST_OPS) buffer_format(out, "%zu ops", document->op_count);
    buffer_free(&words);
}

static size_t find_document(const struct pictured_bucket *bucket, int64_t last)
{
    size_t low = 0;
    for (size_t high = bucket->documents.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (bucket->documents.items[middle].last < last)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void see_write(struct pictured_bucket *bucket, const struct write *write)
{
    int64_t last = doc_integer(write->document, "_id.o");
    size_t at = find_document(bucket, last);
    if (at < bucket->documents.count && bucket->documents.items[at].last == last) {
        buffer_free(&bucket->documents.items[at].inside);
        vector_remove(&bucket->documents, at, 1);
    }
    if (write->kind == WRITE_DELETE) return;

    struct arena scratch = {0};
    struct stored_document stored = stored_document_read(write->document, &scratch);
    struct pictured_document document = {.first = stored.min_op, .last = last, .touch = WRITTEN};
    describe(&document.inside, &stored);
    arena_free(&scratch);
    bucket->lowest = min_i64(bucket->lowest, document.first);
    bucket->highest = max_i64(bucket->highest, last);

    vector_push(&bucket->documents, document);
    struct pictured_document *place = &bucket->documents.items[at];
    memmove(place + 1, place, (bucket->documents.count - 1 - at) * sizeof *place);
    *place = document;
}

static void empty(struct pictured_bucket *bucket)
{
    vector_each (document, &bucket->documents) buffer_free(&document->inside);
    vector_free(&bucket->documents);
}

/* Null for a bucket that was never written, which has no picture. */
static struct pictured_bucket *bucket_read(struct bucket_pictures *pictures,
                                           const struct run_event *event, struct text name)
{
    struct map_entry *entry = entry_of(pictures, event->instance, name, false);
    if (!entry || !entry->value) return NULL;
    note_change(pictures, entry->value);
    return entry->value;
}

static void touch_document(struct pictured_bucket *bucket, int64_t op, enum touch touch)
{
    size_t at = find_document(bucket, op);
    if (at < bucket->documents.count && bucket->documents.items[at].touch < touch)
        bucket->documents.items[at].touch = touch;
}

static void see_compaction(struct bucket_pictures *pictures, const struct run_event *event,
                           const struct scans *scans)
{
    const struct notice *notice = event->notice;
    bool is_cursor = notice->kind == NOTICE_CURSOR;
    struct pictured_bucket *bucket =
        bucket_read(pictures, event, is_cursor ? notice->cursor.bucket : notice->chunks.bucket);
    if (!bucket) return;
    if (is_cursor) {
        bucket->cursor.serial = event->actor->serial;
        bucket->cursor.key = notice->cursor.key;
        return;
    }
    if (notice->chunks.is_batch) bucket->cursor.descending = notice->chunks.descending;
    for (size_t i = 0; i < notice->chunks.count; i++)
        touch_document(bucket, doc_integer(notice->chunks.documents[i], "_id.o"), READ);
    vector_each (key, &scans->reread) touch_document(bucket, *key, READ_AGAIN);
}

static void see_read_call(struct bucket_pictures *pictures, const struct run_event *event)
{
    const struct observed_read *call = &event->notice->read;
    for (size_t i = 0; i < call->bucket_count; i++) {
        const struct observed_bucket_read *read = &call->buckets[i];
        struct pictured_bucket *bucket =
            read->op_count ? bucket_read(pictures, event, read->bucket) : NULL;
        for (size_t k = 0; bucket && k < read->op_count; k++)
            touch_document(bucket, read->ops[k].id, READ);
    }
}

void bucket_pictures_see(struct bucket_pictures *pictures, const struct run_event *event,
                         const struct scans *scans)
{
    if (event->kind == EVENT_EXPLANATION && event->notice->kind != NOTICE_REMARK)
        see_compaction(pictures, event, scans);
    if (event->kind == EVENT_NOTICE && event->notice->kind == NOTICE_READ_CALL)
        see_read_call(pictures, event);
    for (size_t i = 0; event->kind == EVENT_APPLY && i < event->transaction->writes.count; i++) {
        const struct write *write = &event->transaction->writes.items[i];
        if (write->collection.kind != COLLECTION_BUCKET_DATA) continue;
        struct pictured_bucket *bucket = find_bucket(pictures, event->instance, write);
        see_write(bucket, write);
        note_change(pictures, bucket);
    }
    if (event->kind != EVENT_DROP) return;
    map_each (entry, &pictures->buckets) {
        struct pictured_bucket *bucket = entry->value;
        if (bucket->instance != event->instance->index ||
            !collection_equal(&bucket->collection, event->collection))
            continue;
        empty(bucket);
        note_change(pictures, bucket);
    }
}

/* A long bucket is cut down to the documents around the first that the step has touched. */
static void draw_bucket(const struct pictured_bucket *bucket, const struct actor *actor,
                        struct buffer *out)
{
    static const char *const classes[] = {"", " class=\"new\"", " class=\"read\"",
                                          " class=\"again\""};
    size_t count = bucket->documents.count;
    size_t first = 0;
    while (first + MOST_DOCUMENTS < count &&
           !bucket->documents.items[first + MOST_DOCUMENTS / 2].touch)
        first++;
    buffer_format(out, "<figure class=\"b%zu\"><figcaption>", bucket->number);
    escape_markup(out, bucket->label);
    if (count == 0) buffer_string(out, " (empty)");
    if (count > MOST_DOCUMENTS) buffer_format(out, " (%d of %zu documents)", MOST_DOCUMENTS, count);
    bool has_reread = false;
    vector_each (document, &bucket->documents) has_reread |= document->touch == READ_AGAIN;
    if (has_reread) buffer_string(out, " <strong>read twice</strong>");
    buffer_string(out, "</figcaption><div>");
    for (size_t i = first; i < min_size(count, first + MOST_DOCUMENTS); i++) {
        struct pictured_document *document = &bucket->documents.items[i];
        /* Documents that overlap, as they never should, must not hide each other. */
        if (i > first && document->first <= document[-1].last) buffer_string(out, "</div><div>");
        buffer_format(out, "<b%s style=\"--a:%" PRId64 ";--z:%" PRId64 "\"%s</b>",
                      classes[document->touch], document->first, document->last,
                      buffer_text(&document->inside).data);
    }
    buffer_string(out, "</div>");
    if (bucket->cursor.key && actor && actor->serial == bucket->cursor.serial)
        buffer_format(
            out,
            "<p class=\"cursor %s\" style=\"--o:%" PRId64 "\"><span>cursor %" PRId64 "</span></p>",
            bucket->cursor.descending ? "down" : "up", bucket->cursor.key, bucket->cursor.key);
    buffer_string(out, "</figure>");
}

void bucket_pictures_draw(struct bucket_pictures *pictures, const struct actor *actor,
                          struct buffer *out)
{
    for (size_t i = 0; i < pictures->changed.count; i++) {
        struct pictured_bucket *bucket = pictures->changed.items[i];
        if (i < MOST_BUCKETS) draw_bucket(bucket, actor, out);
        bucket->has_changed = false;
        vector_each (document, &bucket->documents) document->touch = UNTOUCHED;
    }
    if (pictures->changed.count > MOST_BUCKETS)
        buffer_format(out, "<small>and %zu more</small>", pictures->changed.count - MOST_BUCKETS);
    pictures->changed.count = 0;
}

void bucket_pictures_write_scales(const struct bucket_pictures *pictures, struct buffer *out)
{
    enum { NARROWEST = 6 };
    map_each (entry, &pictures->buckets) {
        const struct pictured_bucket *bucket = entry->value;
        if (bucket->lowest > bucket->highest) continue;
        double width = (double)bucket->highest - (double)bucket->lowest + 1;
        buffer_format(out, ".b%zu{--lowest:%" PRId64 ";--width:%.0f%s}\n", bucket->number,
                      bucket->lowest, width < NARROWEST ? NARROWEST : width,
                      width > WIDEST_LABELLED ? ";--label:0" : "");
    }
}

void bucket_pictures_free(struct bucket_pictures *pictures)
{
    map_each (entry, &pictures->buckets)
        if (entry->value) empty(entry->value);
    map_free(&pictures->buckets);
    vector_free(&pictures->changed);
    arena_free(&pictures->arena);
}
