/* An inspection as text and as JSON. */
#include <inttypes.h>

#include "core/base/json.h"
#include "core/base/number.h"
#include "sim/host/terminal.h"
#include "sim/results/value.h"
#include "sim/tools/inspect/inspect.h"

enum { MOST_BUCKETS_SHOWN = 50, MOST_VIOLATIONS_SHOWN = 50 };

static void write_figures(struct buffer *out, const char *label,
                          const struct bucket_figures *figures)
{
    buffer_format(out,
                  "  %-10s %" PRId64 " op%s (%" PRId64 " PUT, %" PRId64 " REMOVE, %" PRId64
                  " MOVE, %" PRId64 " CLEAR), %" PRId64 " bytes of data",
                  label, figures->ops, plural(figures->ops), figures->puts, figures->removes,
                  figures->moves, figures->clears, figures->data_bytes);
    if (figures->size && figures->chunks == 1)
        buffer_format(out, ", in 1 document of %" PRId64 " bytes", figures->size);
    else if (figures->size)
        buffer_format(out,
                      ", in %" PRId64 " documents (mean %" PRId64 " bytes, largest %" PRId64 ")",
                      figures->chunks, figures->size / figures->chunks, figures->largest_size);
    buffer_byte(out, '\n');
}

static void write_blocker(struct buffer *out, const struct blocker *blocker)
{
    buffer_format(out, "  %-10s op %" PRId64 ", row ", "blocker", blocker->op);
    terminal_safe(out, blocker->id);
    buffer_string(out, " of ");
    terminal_safe(out, blocker->table);
    buffer_format(out, ", keeps %" PRId64 " dead op%s from a CLEAR", blocker->ops_behind,
                  plural(blocker->ops_behind));
    if (blocker->ops_freed > 0)
        buffer_format(out, "; touching %" PRId64 " row%s frees %" PRId64, blocker->rows_to_touch,
                      plural(blocker->rows_to_touch), blocker->ops_freed);
    buffer_byte(out, '\n');
    for (const char *line = blocker->patches.data; line && *line; line = strchr(line, '\n') + 1) {
        buffer_format(out, "  %-10s ", "");
        terminal_safe(out, (struct text){line, strcspn(line, "\n")});
        buffer_byte(out, '\n');
    }
    if (!blocker->data.data) return;
    buffer_format(out, "  %-10s ", "its data");
    terminal_safe(out, blocker->data);
    buffer_byte(out, '\n');
}

static void write_bucket(struct buffer *out, const struct bucket_report *report, bool names_stream)
{
    buffer_byte(out, '\n');
    terminal_safe(out, report->name);
    if (names_stream) buffer_format(out, " of stream %" PRId64, report->stream);
    buffer_format(out, ": %" PRId64 " op%s", report->stored.ops, plural(report->stored.ops));
    if (report->has_forecast)
        buffer_format(out, " for %" PRId64 " live row%s", report->live_rows,
                      plural(report->live_rows));
    buffer_format(out, ", checksum %" PRId32 "\n", report->stored.checksum);
    write_figures(out, "stored", &report->stored);

    if (report->has_forecast)
        write_figures(out, "compacted", &report->compacted);
    else if (!report->offloaded_chunks)
        buffer_string(out, "  no forecast: its layout is broken\n");
    else
        buffer_format(out,
                      "  no forecast: the ops of %" PRId64 " document%s are in object storage\n",
                      report->offloaded_chunks, plural(report->offloaded_chunks));
    if (report->blocker.op) write_blocker(out, &report->blocker);
}

static void write_violations(struct buffer *out, const struct inspection *inspection)
{
    int64_t count = inspection->violation_count;
    if (!count) {
        buffer_string(out, "No violation of layout or sum.\n");
        return;
    }
    buffer_format(out, "%" PRId64 " violation%s:\n", count, plural(count));
    for (int64_t i = 0; i < min_i64(count, MOST_VIOLATIONS_SHOWN); i++) {
        const struct storage_violation *violation = &inspection->violations.items[i];
        buffer_format(out, "  %s: ", violation->invariant);
        terminal_safe(out, violation->bucket.data ? violation->bucket : TEXT("lookups"));
        if (violation->op) buffer_format(out, " op %" PRId64, violation->op);
        buffer_string(out, ": ");
        terminal_safe(out, violation->message);
        buffer_byte(out, '\n');
    }
    if (count > MOST_VIOLATIONS_SHOWN)
        buffer_format(out, "  and %" PRId64 " more\n", count - MOST_VIOLATIONS_SHOWN);
}

void inspection_write_text(struct buffer *out, const struct inspection *inspection)
{
    int64_t count = (int64_t)inspection->buckets.count, ops = 0;
    vector_each (bucket, &inspection->buckets) ops += (*bucket)->stored.ops;
    buffer_format(out, "Storage version %" PRId64 ": %" PRId64 " op%s in %" PRId64 " bucket%s.\n",
                  inspection->storage_version, ops, plural(ops), count, plural(count));
    vector_each (sentence, &inspection->notes) buffer_format(out, "%s\n", *sentence);
    write_violations(out, inspection);

    for (int64_t i = 0; i < min_i64(count, MOST_BUCKETS_SHOWN); i++)
        write_bucket(out, inspection->buckets.items[i], inspection->has_several_streams);
    if (count > MOST_BUCKETS_SHOWN)
        buffer_format(out,
                      "\nAnd %" PRId64 " more, none worse than these; --json lists them all.\n",
                      count - MOST_BUCKETS_SHOWN);
    if (count) buffer_byte(out, '\n');
    inspection_write_advice(out, inspection);
}

static void json_figures(struct buffer *out, const struct bucket_figures *figures)
{
    json_field_i64(out, "chunks", figures->chunks);
    json_field_i64(out, "ops", figures->ops);
    json_field_i64(out, "put", figures->puts);
    json_field_i64(out, "remove", figures->removes);
    json_field_i64(out, "move", figures->moves);
    json_field_i64(out, "clear", figures->clears);
    json_field_i64(out, "checksum", figures->checksum);
    json_field_i64(out, "data_bytes", figures->data_bytes);
    json_field_i64(out, "size", figures->size);
    json_field_i64(out, "largest_size", figures->largest_size);
}

/* Opens the field's object, or writes null. */
static bool json_object_if(struct buffer *out, const char *name, bool exists)
{
    json_key(out, name);
    buffer_string(out, exists ? "{" : "null");
    return exists;
}

static void json_lines(struct buffer *out, const char *name, struct text lines)
{
    json_key(out, name);
    buffer_byte(out, '[');
    for (size_t start = 0, end = 0; end < lines.size; end++) {
        if (lines.data[end] != '\n') continue;
        json_element(out);
        json_quote(out, text_slice(lines, start, end));
        start = end + 1;
    }
    buffer_byte(out, ']');
}

static void json_bucket(struct buffer *out, const struct bucket_report *report)
{
    json_element(out);
    buffer_byte(out, '{');
    json_field_string(out, "bucket", report->name);
    json_field_i64(out, "stream", report->stream);
    json_figures(out, &report->stored);
    json_field_i64(out, "offloaded_chunks", report->offloaded_chunks);
    json_field_item(out, "live_rows", integer_if(report->has_forecast, report->live_rows));

    const struct blocker *blocker = &report->blocker;
    if (json_object_if(out, "blocker", blocker->op != 0)) {
        json_field_i64(out, "op", blocker->op);
        json_field_string(out, "table", blocker->table);
        json_field_string(out, "id", blocker->id);
        json_field_i64(out, "ops_behind", blocker->ops_behind);
        json_field_i64(out, "rows_to_touch", blocker->rows_to_touch);
        json_field_i64(out, "ops_freed", blocker->ops_freed);
        json_lines(out, "patches", blocker->patches);
        if (blocker->data.data) json_field_string(out, "data", blocker->data);
        buffer_byte(out, '}');
    }
    if (json_object_if(out, "compacted", report->has_forecast)) {
        json_figures(out, &report->compacted);
        buffer_byte(out, '}');
    }
    buffer_byte(out, '}');
}

static void json_violation(struct buffer *out, const struct storage_violation *violation)
{
    json_element(out);
    buffer_byte(out, '{');
    json_field_string(out, "invariant", text_of(violation->invariant));
    json_field_string(out, "bucket", violation->bucket);
    json_field_i64(out, "op", violation->op);
    json_field_string(out, "message", violation->message);
    buffer_byte(out, '}');
}

void inspection_write_json(struct buffer *out, const struct inspection *inspection)
{
    buffer_byte(out, '{');
    json_field_i64(out, "storage_version", inspection->storage_version);
    json_field_i64(out, "violation_count", inspection->violation_count);
    json_key(out, "violations");
    buffer_byte(out, '[');
    vector_each (violation, &inspection->violations) json_violation(out, violation);
    buffer_string(out, "],\"buckets\":[");
    vector_each (bucket, &inspection->buckets) json_bucket(out, *bucket);
    buffer_byte(out, ']');

    struct buffer lines = {0};
    vector_each (sentence, &inspection->notes) buffer_format(&lines, "%s\n", *sentence);
    json_lines(out, "notes", buffer_text(&lines));
    lines.size = 0;
    inspection_write_advice(&lines, inspection);
    json_lines(out, "advice", buffer_text(&lines));
    buffer_free(&lines);
    buffer_string(out, "}\n");
}
