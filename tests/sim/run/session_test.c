/* A session takes commands one at a time, and may go on after a broken invariant. */
#include "core/base/faults.h"
#include "sim/run/session.h"
#include "tests/support/fixture.h"

struct last_row {
    struct row_sink sink;
    struct buffer text;
};

static void keep(struct row_sink *self, const struct statement *statement, struct row row)
{
    (void)statement;
    struct buffer *text = &((struct last_row *)self)->text;
    text->size = 0;
    row_write_text(text, row);
}

Test(session, goes_on_with_the_checks_stopped)
{
    const char *text = "profile rechunk\nput items a name=Apple\nput items b name=Pear\ncommit\n"
                       "set chunk_bytes=30 compact_batch_docs=1\ncompact\nput items c\ncommit\n";
    struct arena arena = {0}, scratch = {0};
    struct error error;
    struct scenario scenario;
    struct script script;
    struct runner *runner;
    struct last_row last = {{.row = keep}, {.arena = &arena}};
    struct run_options options = {.faults = fault_bit(FAULT_RECHUNK_CURSOR_REREAD),
                                  .sink = &last.sink};
    cr_assert_eq(scenario_parse("test", text_of(text), &arena, &scenario, &error), STATUS_OK);
    cr_assert_eq(script_prepare(&scenario, &options, &arena, &scratch, &script, &error), STATUS_OK);
    cr_assert_eq(runner_open(NULL, false, &runner, &error), STATUS_OK);

    struct session session;
    struct run_outcome outcome;
    cr_assert_eq(session_open(&session, runner, &script, &options, NULL, &outcome), STATUS_OK);
    for (size_t i = 0; i < script.commands.count; i++) {
        struct statement *command = &script.commands.items[i];
        enum status status = session_execute(&session, (struct statements){command, 1});
        cr_assert_eq(status, text_is(command->name, "compact") ? STATUS_BROKEN : STATUS_OK);
        if (status == STATUS_OK) continue;
        cr_expect_str_eq(outcome.invariants[0], "keep");
        cr_expect_eq(outcome.error.line, 6);
        session_stop_checks(&session);
    }
    cr_expect_eq(session_finish(&session), STATUS_OK);
    cr_expect_str_eq(buffer_text(&last.text).data, "checkpoint=3");

    session_close(&session);
    cr_expect_eq(runner_close(runner, &error), STATUS_OK);
    arena_free(&arena);
    arena_free(&scratch);
}
