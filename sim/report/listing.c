#include "sim/report/listing.h"

#include "core/base/json.h"
#include "core/base/passwords.h"
#include "sim/host/terminal.h"
#include "sim/report/text_report.h"
#include "sim/results/value.h"

enum { FLUSH_BYTES = 1 << 16 };

static void write_heading(struct listing *listing, const struct statement *statement)
{
    struct buffer *out = &listing->out;
    buffer_format(out, "%s%6d |%s ", colour_code(listing->colour, COLOUR_DIM), statement->line,
                  colour_code(listing->colour, COLOUR_NONE));
    struct buffer copy = {0};
    terminal_safe_lines(out, passwords_hidden(&copy, statement->text));
    buffer_free(&copy);
    if (statement->included_from) {
        buffer_string(out, "  # in ");
        terminal_safe(out, text_of(statement->included_from));
    }
    buffer_byte(out, '\n');
    listing->has_heading = true;
}

static void list_command(struct row_sink *self, const struct statement *statement)
{
    struct listing *listing = (struct listing *)self;
    listing->has_heading = false;
    if (!listing->shows_all) return;
    write_heading(listing, statement);
    listing->output(&listing->out);
}

static void list_row(struct row_sink *self, const struct statement *statement, struct row row)
{
    struct listing *listing = (struct listing *)self;
    if (!listing->shows_all && statement->expectation_count) return;
    if (!listing->has_heading) write_heading(listing, statement);
    buffer_string(&listing->out, "         > ");
    row_write_text(&listing->out, row);
    buffer_byte(&listing->out, '\n');
    listing->output(&listing->out);
}

struct listing listing_new(output_function *output, bool shows_all, bool colour)
{
    return (struct listing){.sink = {.begin = list_command, .row = list_row},
                            .output = output,
                            .shows_all = shows_all,
                            .colour = colour};
}

void listing_close(struct listing *listing) { buffer_free(&listing->out); }

static void note_whole(struct json_listing *listing, bool result_is_open)
{
    listing->whole_bytes = listing->out.size;
    listing->result_is_open = result_is_open;
    if (listing->out.size < FLUSH_BYTES) return;
    listing->output(&listing->out);
    listing->whole_bytes = 0;
}

static void begin_result(struct row_sink *self, const struct statement *statement)
{
    struct json_listing *listing = (struct json_listing *)self;
    struct buffer *out = &listing->out;
    buffer_string(out, listing->results++ ? ",{\"line\":" : "{\"line\":");
    buffer_i64(out, statement->line);
    if (statement->included_from) {
        buffer_string(out, ",\"file\":");
        value_write_quoted(out, text_of(statement->included_from));
    }
    buffer_string(out, ",\"command\":");
    value_write_quoted(out, statement->name);
    buffer_string(out, ",\"rows\":[");
    listing->rows = 0;
    note_whole(listing, true);
}

static void add_row(struct row_sink *self, const struct statement *statement, struct row row)
{
    (void)statement;
    struct json_listing *listing = (struct json_listing *)self;
    if (listing->rows++) buffer_byte(&listing->out, ',');
    row_write_json(&listing->out, row);
    note_whole(listing, true);
}

static void add_warning(struct row_sink *self, const struct statement *statement, struct text place,
                        const struct config_warning *warning)
{
    (void)statement, (void)place;
    report_warning_json(&((struct json_listing *)self)->warnings, warning);
}

static void end_result(struct row_sink *self, const struct statement *statement)
{
    (void)statement;
    struct json_listing *listing = (struct json_listing *)self;
    if (listing->warnings.size) {
        buffer_string(&listing->out, "],\"warnings\":[");
        buffer_append(&listing->out, buffer_text(&listing->warnings));
        listing->warnings.size = 0;
    }
    buffer_string(&listing->out, "]}");
    note_whole(listing, false);
}

struct json_listing json_listing_new(output_function *output, const char *file)
{
    struct json_listing listing = {
        .sink = {.begin = begin_result, .row = add_row, .end = end_result, .warn = add_warning},
        .output = output};
    buffer_string(&listing.out, "{\"file\":");
    value_write_quoted(&listing.out, text_of(file));
    buffer_string(&listing.out, ",\"results\":[");
    listing.whole_bytes = listing.out.size;
    return listing;
}

static void write_failure(struct buffer *out, const struct run_outcome *outcome)
{
    const struct error *error = &outcome->error;
    buffer_format(out, "{\"line\":%d,\"column\":%d,\"invariant\":\"%s\",\"invariants\":[",
                  error->line, error->column, outcome_failure_name(outcome));
    for (size_t i = 0; i < outcome->invariant_count; i++)
        buffer_format(out, "%s\"%s\"", i ? "," : "", outcome->invariants[i]);
    buffer_string(out, "],\"message\":");
    value_write_quoted(out, text_of(error->message));
    buffer_string(out, ",\"detail\":");
    value_write_quoted(out, outcome->detail);
    json_field_faults(out, "known", outcome->known);
    buffer_byte(out, '}');
}

static void write_layout(struct buffer *out, const struct difference *layout)
{
    json_key(out, "layout_difference");
    buffer_string(out, layout->statement ? "{" : "null");
    if (!layout->statement) return;
    json_field_i64(out, "line", layout->statement->line);
    json_field_item(out, "service", item_string(layout->first));
    json_field_item(out, "model", item_string(layout->second));
    buffer_byte(out, '}');
}

void json_listing_close(struct json_listing *listing, const struct run_outcome *outcome,
                        const struct difference *layout)
{
    struct buffer *out = &listing->out;
    out->size = listing->whole_bytes;
    if (out->size) listing->output(out); /* So that the rest fits without the buffer growing. */
    if (listing->result_is_open) buffer_string(out, "]}");
    if (outcome->status == STATUS_OK) {
        buffer_string(out, "],\"ok\":true,\"failure\":null");
    } else if (outcome_skipped(outcome)) {
        buffer_string(out, "],\"ok\":false,\"failure\":null");
    } else {
        buffer_string(out, "],\"ok\":false,\"failure\":");
        write_failure(out, outcome);
    }
    if (layout) write_layout(out, layout);
    json_field_string(out, "skipped",
                      outcome_skipped(outcome) ? text_of(outcome_skipped(outcome))
                                               : (struct text){0});
    buffer_string(out, "}\n");
    listing->output(out);
    buffer_free(out);
    buffer_free(&listing->warnings);
}
