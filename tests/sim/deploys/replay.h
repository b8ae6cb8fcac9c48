/* Replays generated scenario text, and keeps every row. */
#ifndef TESTS_SIM_DEPLOYS_REPLAY_H
#define TESTS_SIM_DEPLOYS_REPLAY_H

#include "sim/run/run.h"
#include "tests/support/fixture.h"

struct kept_row {
    const struct statement *statement;
    struct row row;
};

struct replay {
    struct row_sink sink;
    struct runner *runner;
    struct arena arena;
    VECTOR(struct kept_row) rows;
    struct run_outcome outcome;
};

static inline void replay_keep(struct row_sink *sink, const struct statement *statement,
                               struct row row)
{
    struct replay *replay = (struct replay *)sink;
    vector_push(&replay->rows, (struct kept_row){statement, row_copy(&replay->arena, row)});
}

static inline void replay_open(struct replay *replay, const char *backend)
{
    struct error error;
    *replay = (struct replay){.sink.row = replay_keep};
    cr_assert_eq(runner_open(backend, false, &replay->runner, &error), STATUS_OK, "%s",
                 error.message);
}

static inline void replay_close(struct replay *replay)
{
    struct error error;
    runner_close(replay->runner, &error);
    vector_free(&replay->rows);
    arena_free(&replay->arena);
}

/* The test fails, showing the text, unless all holds. The rows replace those of the last run. */
static inline void replay_run(struct replay *replay, struct text text)
{
    struct scenario scenario;
    struct error *error = &replay->outcome.error;
    /* The recorded configs may lie anywhere. */
    struct run_options options = {.sink = &replay->sink,
                                  .allowed = {.items = (const char *[]){"/"}, .count = 1}};
    replay->rows.count = 0;
    enum status status = scenario_parse("generated.scn", text, &replay->arena, &scenario, error);
    if (status == STATUS_OK)
        status = runner_run(replay->runner, &scenario, &options, &replay->outcome);
    cr_assert_eq(status, STATUS_OK, "line %d: %s\n%.*s\n%.*s", error->line, error->message,
                 TEXT_ARGS(replay->outcome.detail), TEXT_ARGS(text));
}

#endif
