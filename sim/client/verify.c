#include "sim/client/verify.h"

#include <inttypes.h>

#include "core/base/json.h"
#include "core/base/number.h"
#include "sim/client/capture.h"
#include "sim/client/line_reader.h"
#include "sim/host/terminal.h"

enum { NOTES_SHOWN = 10 };

struct verification {
    struct capture *capture;
    struct verifier *verifier;
    struct arena line_arena;
    int64_t last_line, known_lines;
    int64_t unknown_lines, first_unknown_line;
};

static enum status take_object(struct verification *run, const struct captured *object,
                               struct error *error)
{
    enum message_kind kind;
    struct sync_line line;
    arena_reset(&run->line_arena);
    enum status status = line_read(object->json, &run->line_arena, &kind, &line, error);
    if (status == STATUS_BAD_INPUT) {
        int64_t number = object->line + max_i64(error->line - 1, 0);
        int column = error->column;
        error->line = error->column = 0;
        capture_locate(run->capture, number, error);
        error->column = column > 0 ? column : 0;
        return status;
    }

    if (kind != MESSAGE_UNKNOWN)
        run->known_lines++;
    else if (run->unknown_lines++ == 0)
        run->first_unknown_line = object->line;
    if (status == STATUS_BROKEN)
        verifier_fail(run->verifier, object->line, CAUSE_PROTOCOL, error->message);
    else if (kind == MESSAGE_LINE)
        verifier_take(run->verifier, object->line, &line);
    return STATUS_OK;
}

static enum status take_all(struct verification *run, const struct verdict *verdict,
                            struct error *error)
{
    enum status status = STATUS_OK;
    while (status == STATUS_OK && !verdict->failed) {
        struct captured next;
        status = capture_next(run->capture, &next, error);
        if (status != STATUS_OK || next.kind == CAPTURED_NOTHING) break;
        run->last_line = next.line;
        if (next.kind == CAPTURED_FRAGMENT)
            verifier_fail(run->verifier, next.line, CAUSE_TRUNCATED, "this line is cut short");
        else
            status = take_object(run, &next, error);
    }
    if (status != STATUS_OK || verdict->failed) return status;

    if (run->known_lines == 0) {
        error_set(error, STATUS_BAD_INPUT,
                  "there is no sync line in this file; a capture has lines such as "
                  "{\"checkpoint\": ...}");
        return capture_locate(run->capture, run->first_unknown_line, error);
    }
    verifier_finish(run->verifier, run->last_line);
    return STATUS_OK;
}

enum status verify_capture(const char *path, const struct starting_position *starts,
                           size_t start_count, struct arena *arena, struct verdict *verdict,
                           struct error *error)
{
    struct verification run = {0};
    enum status status = capture_open(path, &run.capture, error);
    if (status != STATUS_OK) return status;
    run.verifier = verifier_new(arena, verdict);
    for (size_t i = 0; i < start_count; i++)
        verifier_start_at(run.verifier, starts[i].bucket, starts[i].position);

    status = take_all(&run, verdict, error);
    if (run.unknown_lines) {
        struct text message = text_format(
            arena, "lines of an unknown kind were passed over: %" PRId64 ", from here on",
            run.unknown_lines);
        vector_push(&verdict->unchecked,
                    (struct finding){.line = run.first_unknown_line, .message = message});
    }

    arena_free(&run.line_arena);
    verifier_free(run.verifier);
    capture_close(run.capture);
    return status;
}

static void write_finding(struct buffer *out, const char *path, const char *label,
                          const struct finding *finding)
{
    terminal_safe(out, text_of(path));
    buffer_format(out, ":%" PRId64 ": %s: ", finding->line, label);
    if (finding->bucket.data) {
        buffer_string(out, "bucket ");
        terminal_safe(out, finding->bucket);
        buffer_string(out, ": ");
    }
    buffer_append(out, finding->message);
    buffer_byte(out, '\n');
}

void verdict_write_text(struct buffer *out, const char *path, const struct verdict *verdict)
{
    size_t notes = verdict->unchecked.count;
    for (size_t i = 0; i < min_size(notes, NOTES_SHOWN); i++)
        write_finding(out, path, "not checked", &verdict->unchecked.items[i]);
    if (notes > NOTES_SHOWN)
        buffer_format(out, "%zu more were not checked; --json lists them\n", notes - NOTES_SHOWN);
    if (verdict->failed)
        write_finding(out, path, verdict_cause_name(verdict->cause), &verdict->failure);

    buffer_format(out, "%s %" PRId64 " checkpoint%s and %" PRId64 " op%s%s\n",
                  verdict->failed ? "FAILED after" : "ok:", verdict->checkpoints,
                  plural(verdict->checkpoints), verdict->ops, plural(verdict->ops),
                  notes && !verdict->failed ? ", but for what was not checked" : "");
}

static void write_finding_json(struct buffer *out, const char *cause, const struct finding *finding)
{
    buffer_byte(out, '{');
    json_field_i64(out, "line", finding->line);
    if (cause) json_field_string(out, "cause", text_of(cause));
    json_field_string(out, "bucket", finding->bucket);
    json_field_string(out, "message", finding->message);
    buffer_byte(out, '}');
}

void verdict_write_json(struct buffer *out, const struct verdict *verdict)
{
    buffer_byte(out, '{');
    json_field_bool(out, "ok", !verdict->failed);
    json_field_i64(out, "checkpoints", verdict->checkpoints);
    json_field_i64(out, "ops", verdict->ops);
    json_key(out, "failure");
    if (verdict->failed)
        write_finding_json(out, verdict_cause_name(verdict->cause), &verdict->failure);
    else
        buffer_string(out, "null");
    json_key(out, "unchecked");
    buffer_byte(out, '[');
    for (size_t i = 0; i < verdict->unchecked.count; i++) {
        json_element(out);
        write_finding_json(out, NULL, &verdict->unchecked.items[i]);
    }
    buffer_string(out, "]}\n");
}
