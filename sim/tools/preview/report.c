#include <inttypes.h>

#include "core/base/json.h"
#include "core/base/number.h"
#include "sim/host/terminal.h"
#include "sim/report/name_column.h"
#include "sim/report/text_report.h"
#include "sim/results/value.h"
#include "sim/tools/preview/preview.h"

enum { STREAM_INDENT = 2 };

/* Whether a condition reads the column, so that its type decides buckets. */
static bool is_compared(const query_list *queries, struct text table, struct text column)
{
    vector_each (query, queries)
        vector_each (node, &query->compared)
            if (text_equal((*node)->name, column) && expr_is_column_of(*node, table)) return true;
    return false;
}

/* What a file leaves in doubt depends on its format, so this is never part of the JSON. */
static void write_doubts(struct buffer *out, const struct dataset *dataset)
{
    vector_each (table, &dataset->tables) {
        if (!table->note.size) continue;
        buffer_string(out, "note: table ");
        terminal_safe(out, table->name);
        buffer_string(out, ": ");
        terminal_safe(out, table->note);
        buffer_byte(out, '\n');
    }
}

static void write_tables(struct buffer *out, const struct preview *preview)
{
    const struct dataset *dataset = &preview->data.dataset;
    size_t width = strlen("TABLE");
    vector_each (table, &dataset->tables) width = name_column_widen(width, 0, table->name);
    name_column_write(out, 0, TEXT("TABLE"), width);
    buffer_format(out, " %9s  KEYS AND COMPARED COLUMNS\n", "ROWS");
    vector_each (table, &dataset->tables) {
        name_column_write(out, 0, table->name, width);
        buffer_format(out, " %9zu ", table->rows.count);
        vector_each (column, &table->types) {
            if (!column->is_key && !is_compared(&preview->queries, table->name, column->name))
                continue;
            buffer_byte(out, ' ');
            terminal_safe(out, column->name);
            buffer_format(out, ":%s", column->type);
        }
        buffer_byte(out, '\n');
    }
    write_doubts(out, dataset);
    buffer_byte(out, '\n');
}

static void write_counts(struct buffer *out, const struct usage_counts *counts)
{
    buffer_format(out, " %8" PRId64 " %15" PRId64 " %9" PRId64 " %11" PRId64 "\n", counts->buckets,
                  counts->lookup_results, counts->rows, counts->bytes);
}

static void write_user(struct buffer *out, const struct previewed_user *user, size_t width)
{
    name_column_write(out, 0, user->name, width);
    write_counts(out, &user->usage.total);
    vector_each (stream, &user->usage.streams) {
        name_column_write(out, STREAM_INDENT, stream->name, width);
        write_counts(out, stream);
    }
    if (!user->usage.refused) return;
    buffer_format(out, "  refused with %s: ", user->usage.refused);
    terminal_safe(out, user->usage.why);
    buffer_byte(out, '\n');
}

static void write_users(struct buffer *out, const struct preview *preview)
{
    const struct knobs *knobs = &preview->index.knobs;
    size_t shown = min_size(preview->users.count, preview->most_shown);
    size_t width = strlen("USER, STREAM");
    for (size_t i = 0; i < shown; i++) {
        const struct previewed_user *user = &preview->users.items[i];
        width = name_column_widen(width, 0, user->name);
        vector_each (stream, &user->usage.streams)
            width = name_column_widen(width, STREAM_INDENT, stream->name);
    }
    name_column_write(out, 0, TEXT("USER, STREAM"), width);
    buffer_format(out, " %8s %15s %9s %11s\n", "BUCKETS", "LOOKUP RESULTS", "ROWS", "BYTES");
    name_column_write(out, 0, TEXT("(the limit)"), width);
    buffer_format(out, " %8" PRId64 " %15" PRId64 "\n", knobs->max_buckets,
                  knobs->max_lookup_results);
    for (size_t i = 0; i < shown; i++) {
        write_user(out, &preview->users.items[i], width);
        cli_print(out);
    }
    if (shown < preview->users.count)
        buffer_format(out, "and %zu more, none nearer a limit: --all lists them\n",
                      preview->users.count - shown);
    buffer_byte(out, '\n');
}

static void write_reaches(struct buffer *out, const struct preview *preview)
{
    const struct text title = TEXT("ON REQUEST");
    size_t width = title.size;
    if (preview->reaches.count == 0) return;
    vector_each (reach, &preview->reaches) width = name_column_widen(width, 0, reach->stream);
    name_column_write(out, 0, title, width);
    buffer_format(out, " %8s  ROWS THAT A USER CAN GET\n", "USERS");
    vector_each (reach, &preview->reaches) {
        name_column_write(out, 0, reach->stream, width);
        buffer_format(out, " %8" PRId64 "  %" PRId64, reach->users, reach->fewest_rows);
        if (reach->most_rows > reach->fewest_rows)
            buffer_format(out, " to %" PRId64, reach->most_rows);
        buffer_string(out, reach->is_sample ? ", by a sample of the requests\n" : "\n");
    }
    buffer_byte(out, '\n');
}

static void write_explanation(struct buffer *out, const struct explanation *explanation)
{
    buffer_string(out, "  ");
    terminal_safe(out, explanation->stream);
    buffer_format(out, "%s%s: ", explanation->stream.data ? ", " : "", explanation->cause);
    terminal_safe(out, explanation->detail);
    buffer_byte(out, '\n');
}

static void write_explained_users(struct buffer *out, const struct preview *preview, bool get_row)
{
    size_t left_out = 0;
    vector_each (user, &preview->users) {
        if (user->gets_row != get_row) continue;
        left_out += user->explanations.count == 0;
        if (user->explanations.count == 0) continue;
        terminal_safe(out, user->name);
        buffer_format(out, " %s row ", get_row ? "gets" : "does not get");
        terminal_safe(out, preview->question.key);
        buffer_string(out, " of ");
        terminal_safe(out, preview->question.table);
        buffer_byte(out, '\n');
        vector_each (explanation, &user->explanations) write_explanation(out, explanation);
        cli_print(out);
    }
    if (left_out)
        buffer_format(out, "and %zu more who %s: --all lists them\n", left_out,
                      get_row ? "get it" : "do not");
}

static void write_summary(struct buffer *out, const struct preview *preview)
{
    if (preview->refused)
        buffer_format(out, "FAILED: the service refuses %zu of ", preview->refused);
    else
        buffer_string(out, "ok: ");
    if (preview->data.has_data || preview->users.count)
        report_count(out, (int64_t)preview->users.count, "user");
    else
        buffer_string(out, "the config is valid (give --data to see what users get)");
    if (preview->data.origin.size) {
        buffer_string(out, " (");
        terminal_safe(out, preview->data.origin);
        buffer_byte(out, ')');
    }
    buffer_string(out, ", ");
    report_count(out, (int64_t)preview->warnings.count, "warning");
    buffer_byte(out, '\n');
}

void preview_print_text(const struct preview *preview)
{
    struct buffer out = {.arena = preview->arena};
    vector_each (warning, &preview->warnings)
        report_warning(&out, preview->config.path, warning->line, TEXT(""), warning);
    if (preview->warnings.count) buffer_byte(&out, '\n');
    if (preview->question.table.data) {
        write_explained_users(&out, preview, true);
        write_explained_users(&out, preview, false);
    } else {
        if (preview->data.has_data) write_tables(&out, preview);
        if (preview->users.count) write_users(&out, preview);
        write_reaches(&out, preview);
    }
    write_summary(&out, preview);
    cli_print(&out);
}

/* Leaves the object open. */
static void write_json_counts(struct buffer *out, const char *kind, struct text name,
                              const struct usage_counts *counts)
{
    json_element(out);
    buffer_byte(out, '{');
    json_field_item(out, kind, item_string(name));
    json_field_i64(out, "buckets", counts->buckets);
    json_field_i64(out, "lookup_results", counts->lookup_results);
    json_field_i64(out, "rows", counts->rows);
    json_field_i64(out, "bytes", counts->bytes);
}

static void write_json_explanations(struct buffer *out, const explanation_list *explanations)
{
    buffer_string(out, ",\"explain\":[");
    vector_each (each, explanations) {
        json_element(out);
        buffer_byte(out, '{');
        json_field_string(out, "stream", each->stream);
        json_field_bool(out, "synced", each->synced);
        json_field_string(out, "cause", text_of(each->cause));
        json_field_item(out, "detail", item_string(each->detail));
        buffer_byte(out, '}');
    }
    buffer_byte(out, ']');
}

static void write_json_user(struct buffer *out, const struct previewed_user *user)
{
    const struct usage *usage = &user->usage;
    struct text refused = usage->refused ? text_of(usage->refused) : (struct text){0};
    write_json_counts(out, "user", user->name, &usage->total);
    json_field_string(out, "refused", refused);
    json_field_string(out, "message", usage->why);
    buffer_string(out, ",\"streams\":[");
    vector_each (stream, &usage->streams) {
        write_json_counts(out, "stream", stream->name, stream);
        json_field_string(out, "refused", refused);
        buffer_byte(out, '}');
    }
    buffer_byte(out, ']');
    if (user->explanations.count) write_json_explanations(out, &user->explanations);
    buffer_byte(out, '}');
}

void preview_print_json(const struct preview *preview)
{
    struct buffer out = {.arena = preview->arena};
    write_doubts(&out, &preview->data.dataset);
    cli_message(&out);
    buffer_byte(&out, '{');
    json_field_bool(&out, "ok", preview->refused == 0);
    buffer_string(&out, ",\"warnings\":[");
    vector_each (warning, &preview->warnings) report_warning_json(&out, warning);
    buffer_string(&out, "],\"users\":[");
    vector_each (user, &preview->users) {
        if (user != preview->users.items) buffer_byte(&out, ',');
        cli_print(&out);
        write_json_user(&out, user);
    }
    buffer_string(&out, "],\"on_request\":[");
    vector_each (reach, &preview->reaches) {
        json_element(&out);
        buffer_byte(&out, '{');
        json_field_item(&out, "stream", item_string(reach->stream));
        json_field_i64(&out, "users", reach->users);
        json_field_i64(&out, "fewest_rows", reach->fewest_rows);
        json_field_i64(&out, "most_rows", reach->most_rows);
        json_field_bool(&out, "sampled", reach->is_sample);
        buffer_byte(&out, '}');
    }
    buffer_string(&out, "]}\n");
    cli_print(&out);
}
