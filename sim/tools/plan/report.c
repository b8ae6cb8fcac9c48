#include "sim/tools/plan/report.h"

#include <inttypes.h>

#include "core/base/json.h"
#include "core/base/number.h"
#include "core/base/utf8.h"
#include "sim/host/terminal.h"
#include "sim/report/name_column.h"
#include "sim/report/text_report.h"
#include "sim/results/value.h"

enum { LINE_COLUMNS = 100 };

/* Breaks lines at blanks, and indents all of them as far as `lead` is long. */
static void write_paragraph(struct buffer *out, const char *lead, struct text text)
{
    size_t indent = strlen(lead), column = indent;
    buffer_string(out, lead);
    for (size_t start = 0, end; start < text.size; start = end + 1) {
        const char *blank = memchr(text.data + start, ' ', text.size - start);
        end = blank ? (size_t)(blank - text.data) : text.size;
        struct text word = text_slice(text, start, end);
        if (start > 0 && ++column + utf16_length(word) > LINE_COLUMNS) {
            buffer_format(out, "\n%*s", (int)indent, "");
            column = indent;
        } else if (start > 0) {
            buffer_byte(out, ' ');
        }
        terminal_safe(out, word);
        column += utf16_length(word);
    }
    buffer_byte(out, '\n');
}

static void write_definition(struct buffer *out, const struct planned_definition *planned,
                             size_t width)
{
    buffer_format(out, "  %-7s  %-6s  ", change_name(planned->change),
                  definition_kind_name(planned->kind));
    name_column_write(out, 0, planned->name, width);
    buffer_format(out, "  id %" PRIx64, planned->old ? planned->old_id : planned->new_id);
    if (planned->change == CHANGE_CHANGED) buffer_format(out, " -> %" PRIx64, planned->new_id);
    buffer_byte(out, '\n');
    if (planned->change != CHANGE_KEPT) write_paragraph(out, "           ", planned->why);
}

static void write_definitions(struct buffer *out, const struct plan *plan)
{
    size_t counts[CHANGE_KINDS] = {0}, width = 0;
    vector_each (planned, &plan->definitions) {
        counts[planned->change]++;
        width = name_column_widen(width, 0, planned->name);
    }
    buffer_string(out, "\nDefinitions:");
    for (enum change change = 0; change <= CHANGE_REMOVED; change++)
        buffer_format(out, " %zu %s%c", counts[change], change_name(change),
                      change == CHANGE_REMOVED ? '\n' : ',');
    vector_each (planned, &plan->definitions) write_definition(out, planned, width);
}

/* Returns how many entries have a known number of rows. */
static size_t write_sized(struct buffer *out, const char *title, const sized_list *list,
                          const char *unit)
{
    size_t width = 0, known = 0;
    buffer_format(out, "\n%s:%s\n", title, list->count ? "" : " none");
    vector_each (sized, list) width = name_column_widen(width, 0, sized->name);
    vector_each (sized, list) {
        buffer_string(out, "  ");
        name_column_write(out, 0, sized->name, sized->rows == ROWS_UNKNOWN ? 0 : width);
        if (sized->rows != ROWS_UNKNOWN) {
            buffer_format(out, "  %" PRId64 " %s", sized->rows, unit);
            known++;
        }
        buffer_byte(out, '\n');
    }
    return known;
}

static void write_notes(struct buffer *out, const char *title, const text_list *notes)
{
    if (notes->count) buffer_format(out, "\n%s:\n", title);
    vector_each (note, notes) write_paragraph(out, "  - ", *note);
}

static void write_warnings(struct buffer *out, const warning_list *warnings)
{
    if (warnings->count) buffer_string(out, "\nWarnings:\n");
    vector_each (warning, warnings) {
        struct buffer sentence = {0};
        if (warning->line) buffer_format(&sentence, "line %d: ", warning->line);
        buffer_append(&sentence, warning->message);
        write_paragraph(out, "  - ", buffer_text(&sentence));
        buffer_free(&sentence);
        for (const char *line = warning->excerpt.data; line;) {
            size_t size = strcspn(line, "\n");
            buffer_string(out, "    ");
            terminal_safe(out, (struct text){line, size});
            buffer_byte(out, '\n');
            line = line[size] ? line + size + 1 : NULL;
        }
    }
}

/* "gains 3 rows: lists 7; todos 1, 2" */
static void write_row_change(struct buffer *out, const char *verb, const struct row_change *change)
{
    if (change->count == 0) return;
    struct buffer line = {0};
    report_count(&line, change->count, "row");
    const struct synced_row *previous = NULL;
    vector_each (each, &change->rows) {
        const struct synced_row *row = *each;
        bool goes_on = previous && text_equal(previous->table, row->table);
        buffer_string(&line, goes_on ? "," : previous ? "; " : ": ");
        if (!goes_on) buffer_append(&line, row->table);
        buffer_byte(&line, ' ');
        buffer_append(&line, row->id);
        previous = row;
    }
    if ((int64_t)change->rows.count < change->count) buffer_string(&line, ", ...");
    write_paragraph(out, verb, buffer_text(&line));
    buffer_free(&line);
}

static void write_request_change(struct buffer *out, const struct request_change *change)
{
    const char *indent = change->flags.data ? "      " : "    ";
    struct arena arena = {0};
    if (change->flags.data) {
        buffer_string(out, "    with ");
        terminal_safe(out, change->flags);
        buffer_byte(out, '\n');
    }
    if (change->refused) buffer_format(out, "%sis refused: %s\n", indent, change->refused);
    if (change->was_refused) buffer_format(out, "%swas refused: %s\n", indent, change->was_refused);
    write_row_change(out, text_format(&arena, "%sgains ", indent).data, &change->gained);
    if (change->columns.count)
        write_paragraph(out, text_format(&arena, "%sgains columns: ", indent).data,
                        text_list_join(&arena, &change->columns, ", "));
    write_row_change(out, text_format(&arena, "%sloses ", indent).data, &change->lost);
    arena_free(&arena);
}

static void write_user_changes(struct buffer *out, const struct user_changes *changes)
{
    buffer_format(out, "\nUsers whose rows change: %zu of %zu\n", changes->users.count,
                  changes->compared);
    size_t shown = min_size(changes->users.count, changes->most_shown);
    for (size_t i = 0; i < shown; i++) {
        const struct user_change *user = &changes->users.items[i];
        write_paragraph(out, "  ", user->name);
        write_request_change(out, &user->own);
        vector_each (other, &user->others) write_request_change(out, other);
    }
    if (shown < changes->users.count)
        buffer_format(out, "  and %zu more: --json lists them\n", changes->users.count - shown);
}

void plan_write_text(struct buffer *out, const struct plan *plan,
                     const struct user_changes *changes, const text_list *failed)
{
    const char *kind = plan->incremental ? "Incremental deploy" : "Full deploy";
    buffer_format(out, "%s: %s.\n", plan->deploys ? kind : "No deploy", plan->reason.data);
    vector_each (sentence, &plan->remedy) buffer_format(out, "%s\n", sentence->data);
    write_definitions(out, plan);

    size_t known = write_sized(out, "Tables snapshotted", &plan->snapshots, "rows");
    if (known > 0) {
        buffer_format(out, "  %" PRId64 " rows in all", plan->snapshot_rows);
        if (known < plan->snapshots.count)
            buffer_format(out, ", without the %zu of unknown size", plan->snapshots.count - known);
        buffer_byte(out, '\n');
    }
    write_sized(out, "Streams that clients download again", &plan->redownloads,
                "source rows, of which each client gets its own");
    if (changes) write_user_changes(out, changes);
    write_notes(out, "Avoidable", &plan->advice);
    write_warnings(out, &plan->warnings);

    buffer_string(out, "\nAssumed:\n");
    vector_each (assumption, &plan->assumed) {
        buffer_format(out, "  %s=", assumption->name);
        value_write(out, assumption->value);
        buffer_format(out, " (%s)\n", assumption->sentence);
    }
    if (failed->count)
        buffer_format(out, "\nFAILED by --fail-on: %s\n",
                      text_list_join(failed->arena, failed, ", ").data);
}

static void write_json_id(struct buffer *out, const char *name, int64_t id)
{
    json_key(out, name);
    if (id)
        buffer_format(out, "\"%" PRIx64 "\"", id);
    else
        buffer_string(out, "null");
}

static void write_json_sized(struct buffer *out, const char *names, const char *rows,
                             const sized_list *list)
{
    json_key(out, names);
    buffer_byte(out, '[');
    vector_each (sized, list) {
        json_element(out);
        json_quote(out, sized->name);
    }
    buffer_byte(out, ']');
    json_key(out, rows);
    buffer_byte(out, '{');
    vector_each (sized, list)
        json_field_item(out, sized->name.data,
                        integer_if(sized->rows != ROWS_UNKNOWN, sized->rows));
    buffer_byte(out, '}');
}

static void write_json_notes(struct buffer *out, const char *name, const text_list *notes)
{
    json_key(out, name);
    buffer_byte(out, '[');
    vector_each (note, notes) {
        json_element(out);
        item_write_json(out, item_string(*note));
    }
    buffer_byte(out, ']');
}

static void write_json_definition(struct buffer *out, const struct planned_definition *planned)
{
    json_element(out);
    buffer_byte(out, '{');
    json_field_string(out, "kind", text_of(definition_kind_name(planned->kind)));
    json_field_string(out, "name", planned->name);
    json_field_string(out, "change", text_of(change_name(planned->change)));
    write_json_id(out, "old_id", planned->old_id);
    write_json_id(out, "new_id", planned->new_id);
    json_field_string(out, "why", planned->why);
    buffer_byte(out, '}');
}

static void write_json_rows(struct buffer *out, const char *name, const synced_row_list *rows)
{
    json_key(out, name);
    buffer_byte(out, '[');
    vector_each (row, rows) {
        json_element(out);
        buffer_byte(out, '{');
        json_field_string(out, "table", (*row)->table);
        json_field_string(out, "id", (*row)->id);
        buffer_byte(out, '}');
    }
    buffer_byte(out, ']');
}

static void write_json_change(struct buffer *out, const struct request_change *change)
{
    json_field_item(out, "refused",
                    change->refused ? item_string(text_of(change->refused)) : item_null());
    json_field_i64(out, "gains", change->gained.count);
    json_field_i64(out, "loses", change->lost.count);
    write_json_rows(out, "gained", &change->gained.rows);
    write_json_rows(out, "lost", &change->lost.rows);
    write_json_notes(out, "gained_columns", &change->columns);
}

static void write_json_users(struct buffer *out, const struct user_changes *changes)
{
    buffer_string(out, ",\"users\":[");
    vector_each (user, &changes->users) {
        json_element(out);
        buffer_byte(out, '{');
        json_field_item(out, "user", item_string(user->name));
        write_json_change(out, &user->own);
        buffer_string(out, ",\"on_request\":[");
        vector_each (other, &user->others) {
            json_element(out);
            buffer_byte(out, '{');
            json_field_item(out, "with", item_string(other->flags));
            write_json_change(out, other);
            buffer_byte(out, '}');
        }
        buffer_byte(out, ']');
        buffer_byte(out, '}');
    }
    buffer_byte(out, ']');
}

void plan_write_json(struct buffer *out, const struct plan *plan,
                     const struct user_changes *changes, const text_list *failed)
{
    buffer_byte(out, '{');
    json_field_bool(out, "deploys", plan->deploys);
    json_field_bool(out, "incremental", plan->incremental);
    json_field_string(out, "reason", plan->reason);
    write_json_notes(out, "remedy", &plan->remedy);
    json_key(out, "assumed");
    buffer_byte(out, '{');
    vector_each (assumption, &plan->assumed)
        json_field_item(out, assumption->name, assumption->value);
    buffer_byte(out, '}');
    write_json_sized(out, "snapshots", "snapshot_rows", &plan->snapshots);
    json_field_item(out, "rows",
                    integer_if(plan->snapshot_rows != ROWS_UNKNOWN, plan->snapshot_rows));
    write_json_sized(out, "redownloads", "redownload_rows", &plan->redownloads);
    json_key(out, "definitions");
    buffer_byte(out, '[');
    vector_each (planned, &plan->definitions) write_json_definition(out, planned);
    buffer_byte(out, ']');
    write_json_notes(out, "advice", &plan->advice);
    json_key(out, "warnings");
    buffer_byte(out, '[');
    vector_each (warning, &plan->warnings) report_warning_json(out, warning);
    buffer_byte(out, ']');
    if (changes) write_json_users(out, changes);
    write_json_notes(out, "failed", failed);
    buffer_string(out, "}\n");
}
