#include "sim/report/text_report.h"

#include <inttypes.h>

#include "backends/storage.h"
#include "core/base/faults.h"
#include "core/base/json.h"
#include "core/base/passwords.h"
#include "core/base/utf8.h"
#include "sim/check/invariants.h"
#include "sim/host/terminal.h"
#include "sim/results/value.h"

static void write_place(struct buffer *out, const struct error *error, bool colour)
{
    buffer_string(out, colour_code(colour, COLOUR_BOLD));
    terminal_safe(out, text_of(error->file[0] ? error->file : "bucketsim"));
    if (error->file[0] && error->line) buffer_format(out, ":%d", error->line);
    if (error->file[0] && error->line && error->column) buffer_format(out, ":%d", error->column);
    buffer_format(out, ":%s ", colour_code(colour, COLOUR_NONE));
}

/* The line, or the part of a long one that holds the column, with a caret under that column. */
static void write_excerpt(struct buffer *out, const struct error *error,
                          const struct scenario *scenario, bool colour)
{
    enum { LEAD = 60, WIDTH = 100 };
    if (!scenario || !scenario->file || strcmp(error->file, scenario->file) != 0) return;
    struct text line = scenario_line(scenario, error->line);
    if (!line.size) return;
    struct buffer copy = {0};
    line = passwords_hidden(&copy, line);

    int first = error->column > WIDTH - 20 ? error->column - LEAD : 1;
    buffer_format(out, "%6d | ", error->line);
    size_t start = out->size;
    size_t caret = 0;
    size_t at = 0;
    if (first > 1) buffer_string(out, "...");
    for (int column = 1; at < line.size && column < first + WIDTH; column++) {
        size_t from = at;
        int32_t character = utf8_next(line, &at);
        if (column == error->column)
            caret = 1 + utf16_length(text_slice(buffer_text(out), start, out->size));
        if (column >= first)
            terminal_safe(out, character == '\t' ? TEXT(" ") : text_slice(line, from, at));
    }
    buffer_string(out, at < line.size ? "...\n" : "\n");
    buffer_free(&copy);
    if (caret)
        buffer_format(out, "%6s | %s%*s%s\n", "", colour_code(colour, COLOUR_RED), (int)caret, "^",
                      colour_code(colour, COLOUR_NONE));
}

void report_error(struct buffer *out, const struct error *error, const struct scenario *scenario,
                  bool colour)
{
    /* Only a config's error has more lines: the query, and carets under the cause. */
    bool has_lines = error->code && (strcmp(error->code, "invalid-config") == 0 ||
                                     strcmp(error->code, "unsupported") == 0);
    write_place(out, error, colour);
    (has_lines ? terminal_safe_lines : terminal_safe)(out, text_of(error->message));
    buffer_byte(out, '\n');
    write_excerpt(out, error, scenario, colour);
}

void report_warning(struct buffer *out, const char *file, int line, struct text place,
                    const struct config_warning *warning)
{
    terminal_safe(out, text_of(file));
    if (line) buffer_format(out, ":%d", line);
    buffer_string(out, ": warning: ");
    terminal_safe(out, place);
    if (place.size) buffer_string(out, ": ");
    terminal_safe(out, warning->message);
    buffer_byte(out, '\n');
    terminal_safe_lines(out, warning->excerpt);
    if (warning->excerpt.size) buffer_byte(out, '\n');
}

void report_warning_json(struct buffer *out, const struct config_warning *warning)
{
    json_element(out);
    if (warning->line)
        buffer_format(out, "{\"line\":%d,\"column\":%d,", warning->line, warning->column);
    else
        buffer_string(out, "{\"line\":null,\"column\":null,");
    buffer_string(out, "\"message\":");
    value_write_quoted(out, warning->message);
    buffer_byte(out, '}');
}

static void write_indented(struct buffer *out, struct text lines)
{
    while (lines.size) {
        const char *end = memchr(lines.data, '\n', lines.size);
        size_t size = end ? (size_t)(end - lines.data) : lines.size;
        buffer_string(out, "  ");
        terminal_safe(out, text_slice(lines, 0, size));
        buffer_byte(out, '\n');
        lines = text_slice(lines, size + (end != NULL), lines.size);
    }
}

void report_fault_names(struct buffer *out, uint64_t faults)
{
    const char *separator = "";
    for (enum fault fault = 0; fault < FAULT_TOTAL; fault++) {
        if (!(faults & fault_bit(fault))) continue;
        buffer_format(out, "%s%s", separator, fault_table[fault].name);
        separator = " ";
    }
}

void json_field_faults(struct buffer *out, const char *name, uint64_t faults)
{
    json_key(out, name);
    buffer_string(out, faults ? "\"" : "null");
    report_fault_names(out, faults);
    if (faults) buffer_byte(out, '"');
}

void report_failure(struct buffer *out, const struct run_outcome *outcome,
                    const struct scenario *scenario, struct text rerun, bool colour)
{
    const struct error *error = &outcome->error;
    enum invariant invariant;
    bool is_invariant = invariant_find(text_of(error->code), &invariant);
    write_place(out, error, colour);
    buffer_format(out, is_invariant ? "%sinvariant `%s` is broken:%s " : "%s%s failed:%s ",
                  colour_code(colour, COLOUR_RED), error->code, colour_code(colour, COLOUR_NONE));
    terminal_safe(out, text_of(error->message));
    buffer_byte(out, '\n');
    write_excerpt(out, error, scenario, colour);
    if (is_invariant) buffer_format(out, "  promised:   %s\n", invariant_promise(invariant));
    write_indented(out, outcome->detail);
    if (outcome->known) {
        buffer_string(
            out, "  This is known (see `bucketsim faults`), as the model fails likewise with: ");
        report_fault_names(out, outcome->known);
        buffer_byte(out, '\n');
    }
    if (rerun.data) buffer_format(out, "  To reproduce: %.*s\n", TEXT_ARGS(rerun));
}

static void write_uri(struct buffer *out, const char *uri)
{
    struct buffer shown = {0};
    passwords_remove(&shown, uri);
    shell_word(out, buffer_text(&shown));
    buffer_free(&shown);
}

/* A misspelt URI is taken for a path, so a path may hold a password too. */
static void write_path(struct buffer *out, const char *path)
{
    struct buffer shown = {0};
    shell_word(out, passwords_hidden(&shown, text_of(path)));
    buffer_free(&shown);
}

void report_rerun(struct buffer *out, const char *file, const struct run_options *options,
                  const char *backend, const char *service, bool compares_with_model)
{
    buffer_string(out, "bucketsim run");
    if (service) {
        buffer_string(out, " --service ");
        write_path(out, service);
    }
    if (compares_with_model) buffer_string(out, " --compare model");
    if (storage_spec_is_server(backend)) {
        buffer_string(out, " --backend ");
        write_uri(out, backend);
    }
    for (size_t i = 0; i < options->allowed.count; i++) {
        const char *allowance = options->allowed.items[i];
        buffer_string(out, strncmp(allowance, "--", 2) == 0 ? " --allow=" : " --allow ");
        if (names_server(allowance))
            write_uri(out, allowance);
        else
            write_path(out, allowance);
    }
    if (options->profile != PROFILE_CURRENT)
        buffer_format(out, " --profile %s", profile_name(options->profile));
    for (size_t i = 0; i < options->setting_count; i++) {
        buffer_string(out, " --set ");
        setting_write(out, options->settings[i]);
    }
    uint64_t faults = options->faults;
    if ((faults & faults_live()) == faults_live()) {
        buffer_string(out, " --upstream");
        faults &= ~faults_live();
    }
    for (enum fault fault = 0; fault < FAULT_TOTAL; fault++)
        if (faults & fault_bit(fault)) buffer_format(out, " --fault %s", fault_table[fault].name);
    if (options->no_checks) buffer_string(out, " --no-checks");
    buffer_string(out, file[0] == '-' && file[1] ? " -- " : " ");
    shell_word(out, text_of(file));
}

void report_comment(struct buffer *out, struct text sentence)
{
    enum { WIDTH = 88 };
    while (sentence.size) {
        size_t end = 0;
        for (size_t at = 1; at <= sentence.size && (at <= WIDTH || end == 0); at++)
            if (at == sentence.size || sentence.data[at] == ' ') end = at;
        buffer_string(out, "# ");
        terminal_safe(out, text_slice(sentence, 0, end));
        buffer_byte(out, '\n');
        sentence = text_slice(sentence, end + (end < sentence.size), sentence.size);
    }
}

void report_count(struct buffer *out, int64_t count, const char *noun)
{
    buffer_format(out, "%" PRId64 " %s%s", count, noun, plural(count));
}
