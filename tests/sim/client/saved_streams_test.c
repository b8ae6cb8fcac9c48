/* The streams that the sync scenarios produce, as they are and with each data line spoiled. */
#include <criterion/criterion.h>

#include "core/base/json.h"
#include "sim/host/files.h"
#include "sim/tools/verify/verify.h"
#include "tests/support/program.h"

static struct sandbox box;

static void open_box(void) { sandbox_open(&box); }
static void close_box(void) { sandbox_close(&box); }

TestSuite(saved_streams, .init = open_box, .fini = close_box);

typedef VECTOR(struct text) line_list;

static line_list lines_of(const char *path)
{
    struct error error;
    struct text text;
    cr_assert_eq(file_read_text(path, SIZE_MAX / 2, &box.arena, &text, &error), STATUS_OK);
    line_list lines = {.arena = &box.arena};
    for (size_t start = 0, end = 0; end < text.size; end++) {
        if (text.data[end] != '\n') continue;
        vector_push(&lines, text_slice(text, start, end + 1));
        start = end + 1;
    }
    return lines;
}

static struct verify_result verify_result_on(const char *path, size_t start_count)
{
    /* Naming any starting position says that the other buckets start at 0. */
    struct bucket_start start = {TEXT("none"), 0};
    struct verify_result result;
    struct error error;
    struct verify_request request = {path, &start, start_count, NULL};
    cr_assert_eq(verify_capture(&request, &box.arena, &result, &error), STATUS_OK, "%s",
                 error.message);
    return result;
}

static struct verify_result verify_result_with(line_list lines, size_t index,
                                               struct text replacement)
{
    struct buffer spoiled = {.arena = &box.arena};
    for (size_t i = 0; i < lines.count; i++)
        buffer_append(&spoiled, i == index ? replacement : lines.items[i]);
    sandbox_write(&box, "spoiled", buffer_text(&spoiled));
    return verify_result_on(sandbox_path(&box, "spoiled"), 1);
}

/* A dropped line shows at its bucket's next data line, or else at a completion, and no later than
 * the next full one. */
static bool pins_gap(line_list lines, size_t dropped, const struct verify_result *result)
{
    /* With one line gone, a later line's number is its former index. */
    size_t named = (size_t)result->failure.line;
    if (!result->failed || named <= dropped) return false;
    struct buffer opening = {.arena = &box.arena};
    buffer_string(&opening, "{\"data\":{\"bucket\":");
    json_quote(&opening, result->failure.subject);
    if (!text_starts_with(lines.items[dropped], buffer_text(&opening))) return false;

    for (size_t i = dropped + 1; i < named; i++)
        if (text_starts_with(lines.items[i], TEXT("{\"checkpoint_complete"))) return false;
    bool names_data = text_starts_with(lines.items[named], buffer_text(&opening));
    return result->cause == (names_data ? CAUSE_ORDER : CAUSE_CHECKSUM);
}

static void spoil(const char *path, line_list lines, size_t index)
{
    struct text line = lines.items[index];
    int64_t number = (int64_t)index + 1;

    struct text twice = text_format(&box.arena, "%.*s%.*s", TEXT_ARGS(line), TEXT_ARGS(line));
    struct verify_result result = verify_result_with(lines, index, twice);
    cr_expect(result.failed && result.cause == CAUSE_ORDER && result.failure.line == number + 1,
              "%s:%zu repeated", path, index + 1);

    struct text half = text_format(&box.arena, "%.*s\n", (int)line.size / 2, line.data);
    result = verify_result_with(lines, index, half);
    cr_expect(result.failed && result.cause == CAUSE_TRUNCATED && result.failure.line == number,
              "%s:%zu cut", path, index + 1);

    result = verify_result_with(lines, index, TEXT(""));
    cr_expect(pins_gap(lines, index, &result), "%s:%zu dropped", path, index + 1);
}

Test(saved_streams, are_accepted_and_a_spoiled_data_line_is_pinned)
{
    struct outcome saving =
        shell_run(&box, NULL,
                  "for file in \"$PROJECT\"/scenarios/sync/*.scn; do BUCKETSIM=bucketsim "
                  "\"$PROJECT\"/scripts/save-streams \"$file\" \"${file##*/}.d\" || exit; done");
    cr_assert_eq(saving.status, 0, "%s", saving.err);
    struct paths streams = {.list.arena = &box.arena};
    struct error error;
    cr_assert_eq(folder_list(box.folder, ".ndjson", &box.arena, &streams, &error), STATUS_OK);
    cr_assert_gt(streams.list.count, 10);

    vector_each (path, &streams.list) {
        struct verify_result result = verify_result_on(*path, 0);
        cr_expect(!result.failed && result.checkpoints > 0 && result.unchecked.count == 0, "%s: %s",
                  *path, result.failed ? result.failure.message.data : "unchecked");
        line_list lines = lines_of(*path);
        for (size_t i = 0; i < lines.count; i++)
            if (text_starts_with(lines.items[i], TEXT("{\"data\""))) spoil(*path, lines, i);
    }
}

Test(saved_streams, have_no_gap_where_lines_were_sent_between_two_saves)
{
    const char *scenario = "client ana\n"
                           "put items a\ncommit\nsync ana save=first\n"
                           "put items b\ncommit\nsync ana\n"
                           "put items c\ncommit\nsync ana save=second\n"
                           "put items d\ncommit\nsync ana save=first\n"
                           "put items e\ncommit\nsync ana\n";
    cr_assert_eq(program_run(&box, scenario, "run", "-").status, 0);
    cr_expect_str_eq(program_run(&box, NULL, "verify", "first").out,
                     "ok: 4 checkpoints and 4 ops\n");
    cr_expect_eq(lines_of(sandbox_path(&box, "second")).count, 3);
}
