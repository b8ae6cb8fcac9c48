/* Runs every example in the manual. A block tagged `scn` must hold, and one tagged `console` must
 * print what it shows. A name after the tag saves the block for those that follow on its page. */
#include <criterion/criterion.h>
#include <stdlib.h>

#include "sim/host/files.h"
#include "sim/run/run.h"
#include "tests/support/program.h"

struct page {
    const char *path;
    struct sandbox sandbox;
    int status; /* Of the last command, for `echo $?`. */
    int examples;
};

static const char *next_line(const char *line)
{
    line += strcspn(line, "\n");
    return line + (*line == '\n');
}

static struct text line_at(const char *line)
{
    size_t size = strcspn(line, "\n");
    while (size > 0 && line[size - 1] == ' ') size--;
    return (struct text){line, size};
}

/* A line `...` stands for any lines. */
static bool lines_match(const char *shown, const char *printed)
{
    for (; *shown; shown = next_line(shown), printed = next_line(printed)) {
        if (text_is(line_at(shown), "..."))
            for (;; printed = next_line(printed)) {
                if (lines_match(next_line(shown), printed)) return true;
                if (!*printed) return false;
            }
        if (!*printed || !text_equal(line_at(shown), line_at(printed))) return false;
    }
    return !*printed;
}

static void run_session(struct page *page, const char *session)
{
    struct arena *arena = &page->sandbox.arena;
    while (*session) {
        cr_assert(text_starts_with(text_of(session), TEXT("$ ")), "%s: no prompt before %s",
                  page->path, session);
        const char *shown = next_line(session);
        while (shown[-2] == '\\') shown = next_line(shown);
        const char *end = shown;
        while (*end && strncmp(end, "$ ", 2) != 0) end = next_line(end);

        struct text command = {session + 2, (size_t)(shown - session - 2)};
        struct outcome outcome = shell_run(
            &page->sandbox, NULL,
            text_format(arena, "exec 2>&1; (exit %d); %.*s", page->status, TEXT_ARGS(command))
                .data);
        page->status = outcome.status;
        const char *expected = text_copy(arena, (struct text){shown, (size_t)(end - shown)}).data;
        cr_expect(lines_match(expected, outcome.out), "%s: %.*sshows:\n%sbut prints:\n%.3000s",
                  page->path, TEXT_ARGS(command), expected, outcome.out);
        /* A bare `...` would hide a command that did not run at all. */
        cr_expect(outcome.status < 2 || !text_is(text_of(expected), "...\n"), "%s: %.*sfails:\n%s",
                  page->path, TEXT_ARGS(command), outcome.out);
        session = end;
    }
}

/* It saves no file, since the page may go on to run it. */
static void replay(const struct page *page, const char *file, struct text text)
{
    struct arena arena = {0};
    struct runner *runner;
    struct scenario scenario;
    struct run_outcome outcome = {0};
    cr_assert_eq(runner_open(NULL, false, &runner, &outcome.error), STATUS_OK);
    enum status status = scenario_parse(file, text, &arena, &scenario, &outcome.error);
    if (status == STATUS_OK)
        status = runner_run(runner, &scenario, &(struct run_options){.no_saving = true}, &outcome);
    cr_expect_eq(status, STATUS_OK, "%s:\n%.*sline %d: %s", page->path, TEXT_ARGS(text),
                 outcome.error.line, outcome.error.message);
    runner_close(runner, &outcome.error);
    arena_free(&arena);
}

static void run_block(struct page *page, struct text opening, struct text body)
{
    struct sandbox *sandbox = &page->sandbox;
    const char *words = text_copy(&sandbox->arena, text_slice(opening, 3, opening.size)).data;
    struct text tag = {words, strcspn(words, " ")};
    const char *name = words[tag.size] ? words + tag.size + 1 : NULL;
    if (name && strchr(name, '/'))
        shell_run(sandbox, NULL, text_format(&sandbox->arena, "mkdir -p $(dirname %s)", name).data);
    if (name || text_is(tag, "scn")) sandbox_write(sandbox, name ? name : "example.scn", body);

    if (text_is(tag, "scn")) {
        replay(page, sandbox_path(sandbox, name ? name : "example.scn"), body);
        page->examples++;
    } else if (text_is(tag, "console")) {
        run_session(page, text_copy(&sandbox->arena, body).data);
        page->examples++;
    }
}

static int run_page(const char *path)
{
    struct page page = {.path = path};
    struct text text;
    struct error error;
    sandbox_open(&page.sandbox);
    cr_assert_eq(file_read_text(path, 1 << 20, &page.sandbox.arena, &text, &error), STATUS_OK,
                 "%s: %s", path, error.message);
    cr_assert_eq(
        shell_run(&page.sandbox, NULL, "cp -R \"$PROJECT/scenarios\" \"$PROJECT/bench\" .").status,
        0);

    for (const char *line = text.data; *line; line = next_line(line)) {
        if (strncmp(line, "```", 3) != 0) continue;
        struct text opening = line_at(line);
        const char *body = line = next_line(line);
        for (; !text_is(line_at(line), "```"); line = next_line(line))
            cr_assert(*line, "%s: a block is not closed", path);
        run_block(&page, opening, (struct text){body, (size_t)(line - body)});
    }
    if (strstr(path, "guides/app-team.md")) {
        struct outcome compared = shell_run(
            &page.sandbox, NULL, "diff -r . \"$PROJECT/examples/todos\" | grep -v '^Only in \\.:'");
        cr_expect_str_empty(compared.out, "examples/todos differs from the guide:\n%s",
                            compared.out);
    }
    sandbox_close(&page.sandbox);
    return page.examples;
}

Test(examples, in_the_readme) { cr_expect_gt(run_page("README.md"), 0); }

Test(examples, in_the_manual)
{
    struct arena arena = {0};
    struct paths pages = {.list.arena = &arena};
    struct error error;
    cr_assert_eq(folder_list("docs", ".md", &arena, &pages, &error), STATUS_OK);
    int examples = 0;
    vector_each (path, &pages.list) examples += run_page(*path);
    cr_expect_gt(examples, 20);
    arena_free(&arena);
}

Test(examples, output_is_compared_line_by_line)
{
    cr_expect(lines_match("a\n...\nd\n", "a\nb\nc\nd\n"));
    cr_expect(lines_match("...\na\n...\n", "a\n"));
    cr_expect_not(lines_match("a\n", "a\nb\n"));
    cr_expect_not(lines_match("a\nb\n", "a\n"));
    cr_expect_not(lines_match("...\nb\n", "a\nbb\n"));
    cr_expect_not(lines_match("", "a\n"));
}
