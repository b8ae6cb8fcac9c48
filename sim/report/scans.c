#include "sim/report/scans.h"

#include <inttypes.h>

#include "core/base/number.h"
#include "sim/check/notation.h"
#include "sim/host/terminal.h"

enum { NAME_BYTES = 60, MOST_LISTED = 8 };

struct span {
    int64_t first, last; /* Op ids. */
    int64_t step;
};

/* One job's scan of one bucket. */
struct bucket_scan {
    bool descending;
    VECTOR(struct span) spans; /* A document each, in the order read. */
    size_t settled;            /* How many of them lie behind the cursor. */
    int64_t lowest, highest;   /* Of those. */
};

static struct bucket_scan *scan_of(struct scans *scans, const struct actor *actor)
{
    struct text key = {(const char *)&actor->serial, sizeof actor->serial};
    struct map_entry *entry = map_add(&scans->by_actor, key, &scans->arena);
    if (!entry->value) entry->value = arena_new(&scans->arena, struct bucket_scan);
    return entry->value;
}

static struct span span_of(struct text document, int64_t step)
{
    return (struct span){doc_integer(document, "min_op"), doc_integer(document, "_id.o"), step};
}

/* The earlier read that had some of these op ids, or null. A scan that keeps its direction never
 * comes back between `lowest` and `highest`, so there is seldom anything to search. */
static const struct span *earlier_read(const struct bucket_scan *scan, struct span span)
{
    if (span.last < scan->lowest || span.first > scan->highest) return NULL;
    for (size_t i = scan->settled; i-- > 0;) {
        const struct span *earlier = &scan->spans.items[i];
        if (span.first <= earlier->last && span.last >= earlier->first) return earlier;
    }
    return NULL;
}

static void write_document(struct buffer *out, struct text document)
{
    struct span span = span_of(document, 0);
    if (item_has_value(doc_get(document, "ops")))
        notation_document(out, document);
    else
        buffer_format(out, "[%" PRId64 "..%" PRId64 "]", span.first, span.last);
}

/* Oldest first, as in the pictures, whichever way the scan goes. */
static void write_read(struct buffer *out, const struct observed_chunks *read)
{
    buffer_string(out, read->count ? "reads" : "reads no further document");
    for (size_t i = 0; i < read->count; i++) {
        if (i >= MOST_LISTED && i + 1 < read->count) continue;
        buffer_string(out, i > MOST_LISTED ? " ... " : " ");
        write_document(out, read->documents[read->descending ? read->count - 1 - i : i]);
    }
    if (read->count > MOST_LISTED + 1) buffer_format(out, " (%zu documents)", read->count);
    struct buffer name = {0};
    notation_text(&name, read->bucket, NAME_BYTES);
    buffer_string(out, " of ");
    terminal_safe(out, buffer_text(&name));
    buffer_byte(out, '\n');
    buffer_free(&name);
}

static void write_reread(struct buffer *out, struct text document, const struct span *earlier)
{
    buffer_string(out, REREAD_WORDS);
    write_document(out, document);
    buffer_string(out, " holds ops that it already read ");
    if (earlier->step)
        buffer_format(out, "in step %" PRId64 "\n", earlier->step);
    else
        buffer_string(out, "earlier\n");
}

static void see_batch(struct scans *scans, struct bucket_scan *scan, struct buffer *out,
                      const struct observed_chunks *read, int64_t step)
{
    scan->descending = read->descending;
    for (size_t i = 0; i < read->count; i++) {
        struct span span = span_of(read->documents[i], step);
        const struct span *earlier = earlier_read(scan, span);
        if (earlier && scans->reread.count < MOST_LISTED)
            write_reread(out, read->documents[i], earlier);
        if (earlier) vector_push(&scans->reread, span.last);
        vector_push(&scan->spans, span);
    }
}

static void see_cursor(struct bucket_scan *scan, struct buffer *out, int64_t key)
{
    if (!key) return;
    for (; scan->settled < scan->spans.count; scan->settled++) {
        const struct span *span = &scan->spans.items[scan->settled];
        scan->lowest = scan->settled ? min_i64(scan->lowest, span->first) : span->first;
        scan->highest = max_i64(scan->highest, span->last);
    }
    buffer_format(out, "sets its cursor to %" PRId64 ": next come the documents that end %s it\n",
                  key, scan->descending ? "below" : "above");
}

void scans_narrate(struct scans *scans, struct buffer *out, const struct run_event *event,
                   int64_t step)
{
    const struct notice *notice = event->notice;
    struct bucket_scan *scan = scan_of(scans, event->actor);
    scans->reread.count = 0;
    if (notice->kind == NOTICE_CURSOR) {
        see_cursor(scan, out, notice->cursor.key);
        return;
    }
    if (notice->chunks.is_first) {
        vector_free(&scan->spans);
        *scan = (struct bucket_scan){0};
    }
    write_read(out, &notice->chunks);
    if (notice->chunks.is_batch) see_batch(scans, scan, out, &notice->chunks, step);
}

void scans_free(struct scans *scans)
{
    map_each (entry, &scans->by_actor) {
        struct bucket_scan *scan = entry->value;
        if (scan) vector_free(&scan->spans);
    }
    map_free(&scans->by_actor);
    vector_free(&scans->reread);
    arena_free(&scans->arena);
}
