#include "sim/tools/verify/verify.h"

#include <inttypes.h>
#include <limits.h>

#include "core/base/memory.h"
#include "core/base/number.h"
#include "sim/data/capture.h"
#include "sim/host/process.h"

struct verification {
    const struct verify_request *request;
    struct verify_result *result;
    struct error *error;
    struct capture capture;
    struct verifier *verifier;
    struct arena line_arena;
    int64_t last_line, sync_lines, unknown_lines, first_unknown_line;
    size_t shown; /* How many of the service's errors have been shown. */
};

static enum status take_line(struct verification *run, struct text bytes)
{
    struct message message;
    size_t offset;
    arena_reset(&run->line_arena);
    enum status status = (run->capture.is_bson ? line_read_bson : line_read_json)(
        bytes, &run->line_arena, &message, &offset, run->error);
    if (status == STATUS_BAD_INPUT) return capture_locate(&run->capture, offset);

    run->sync_lines += message.kind == MESSAGE_LINE || message.kind == MESSAGE_KEEPALIVE;
    if (message.kind == MESSAGE_UNKNOWN && run->unknown_lines++ == 0)
        run->first_unknown_line = run->last_line;
    if (status == STATUS_BROKEN)
        verifier_fail(run->verifier, run->last_line, CAUSE_PROTOCOL, run->error->message);
    else
        verifier_take(run->verifier, run->last_line, &message);
    if (!run->request->show_error || run->sync_lines == 0) return STATUS_OK;
    for (; run->shown < run->result->errors.count; run->shown++)
        run->request->show_error(run->request->path, &run->result->errors.items[run->shown]);
    return STATUS_OK;
}

static enum status reject_without_lines(const struct verification *run)
{
    if (run->result->errors.count)
        error_set(run->error, STATUS_BAD_INPUT,
                  "there is no sync line in this file; the service refused the request: %s",
                  run->result->errors.items[0].message.data);
    else
        error_set(run->error, STATUS_BAD_INPUT,
                  "there is no sync line in this file; a capture has lines such as "
                  "{\"checkpoint\": ...}");
    return error_locate(run->error, run->capture.input.name, 0, 0);
}

static enum status take_all(void *argument)
{
    struct verification *run = argument;
    enum status status = STATUS_OK;
    while (status == STATUS_OK && !run->result->failed) {
        struct frame next;
        status = capture_next(&run->capture, &next);
        if (status != STATUS_OK || next.kind == FRAME_END) break;
        run->last_line = run->capture.framer.line;
        if (next.kind == FRAME_CUT)
            verifier_fail(run->verifier, run->last_line, CAUSE_TRUNCATED, "this line is cut short");
        else
            status = take_line(run, next.bytes);
    }
    if (status != STATUS_OK || run->result->failed) return status;
    if (run->sync_lines == 0) return reject_without_lines(run);
    verifier_finish(run->verifier, run->last_line);
    return STATUS_OK;
}

enum status verify_capture(const struct verify_request *request, struct arena *arena,
                           struct verify_result *result, struct error *error)
{
    struct verification run = {.request = request, .result = result, .error = error};
    run.verifier = verifier_new(arena, request->starts, request->start_count, result);
    enum status status = capture_open(&run.capture, request->path, error);
    if (status == STATUS_OK) status = memory_guard(take_all, &run, error);
    if (status != STATUS_OK && memory_ran_out(error))
        error_locate(error, request->path, (int)min_i64(run.capture.framer.line, INT_MAX), 0);
    if (run.unknown_lines) {
        struct text message = text_format(
            arena, "lines of an unknown kind were passed over: %" PRId64 ", from here on",
            run.unknown_lines);
        vector_push(&result->unchecked,
                    (struct finding){.line = run.first_unknown_line, .message = message});
    }
    if (status != STATUS_OK && interrupt_signal() && run.sync_lines) {
        struct text message = TEXT("reading was interrupted after this line");
        vector_push(&result->unchecked,
                    (struct finding){.line = run.last_line, .message = message});
        status = STATUS_OK;
    }

    arena_free(&run.line_arena);
    verifier_free(run.verifier);
    capture_close(&run.capture);
    return status;
}
