#include "sim/tools/verify/result.h"

#include <inttypes.h>

#include "core/base/json.h"
#include "core/base/number.h"
#include "sim/host/terminal.h"

enum { NOTES_SHOWN = 10 };

static const char *cause_name(enum breach_cause cause)
{
    static const char *const names[] = {[CAUSE_CHECKSUM] = "checksum",
                                        [CAUSE_ORDER] = "order",
                                        [CAUSE_PROTOCOL] = "protocol",
                                        [CAUSE_TRUNCATED] = "truncated"};
    return names[cause];
}

static void write_finding(struct buffer *out, const char *path, const char *label,
                          const char *subject_kind, const struct finding *finding)
{
    terminal_safe(out, text_of(path));
    buffer_format(out, ":%" PRId64 ": %s: ", finding->line, label);
    if (finding->subject.data) {
        buffer_format(out, "%s ", subject_kind);
        terminal_safe(out, finding->subject);
        buffer_string(out, ": ");
    }
    terminal_safe(out, finding->message);
    buffer_byte(out, '\n');
}

void verify_result_write_error(struct buffer *out, const char *path, const struct finding *error)
{
    write_finding(out, path, "service error", "stream", error);
}

void verify_result_write_text(struct buffer *out, const char *path,
                              const struct verify_result *result)
{
    size_t notes = result->unchecked.count, errors = result->errors.count;
    for (size_t i = 0; i < min_size(notes, NOTES_SHOWN); i++)
        write_finding(out, path, "not checked", "bucket", &result->unchecked.items[i]);
    if (notes > NOTES_SHOWN)
        buffer_format(out, "%zu more were not checked; --json lists them\n", notes - NOTES_SHOWN);
    if (result->failed)
        write_finding(out, path, cause_name(result->cause), "bucket", &result->failure);

    buffer_format(out, "%s %" PRId64 " checkpoint%s and %" PRId64 " op%s%s",
                  result->failed ? "FAILED after" : "ok:", result->checkpoints,
                  plural(result->checkpoints), result->ops, plural(result->ops),
                  notes && !result->failed ? ", but for what was not checked" : "");
    if (errors)
        buffer_format(out, "; the service reported %zu error%s", errors, plural((int64_t)errors));
    buffer_byte(out, '\n');
}

static void write_finding_json(struct buffer *out, const char *cause, const char *subject_kind,
                               const struct finding *finding)
{
    buffer_byte(out, '{');
    json_field_i64(out, "line", finding->line);
    if (cause) json_field_string(out, "cause", text_of(cause));
    json_field_string(out, subject_kind, finding->subject);
    json_field_string(out, "message", finding->message);
    buffer_byte(out, '}');
}

static void write_list_json(struct buffer *out, const char *key, const char *subject_kind,
                            const struct finding *findings, size_t count)
{
    json_key(out, key);
    buffer_byte(out, '[');
    for (size_t i = 0; i < count; i++) {
        json_element(out);
        write_finding_json(out, NULL, subject_kind, &findings[i]);
    }
    buffer_byte(out, ']');
}

void verify_result_write_json(struct buffer *out, const struct verify_result *result)
{
    buffer_byte(out, '{');
    json_field_bool(out, "ok", !result->failed);
    json_field_i64(out, "checkpoints", result->checkpoints);
    json_field_i64(out, "ops", result->ops);
    json_key(out, "failure");
    if (result->failed)
        write_finding_json(out, cause_name(result->cause), "bucket", &result->failure);
    else
        buffer_string(out, "null");
    write_list_json(out, "unchecked", "bucket", result->unchecked.items, result->unchecked.count);
    write_list_json(out, "errors", "stream", result->errors.items, result->errors.count);
    buffer_string(out, "}\n");
}
