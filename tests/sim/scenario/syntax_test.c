#include <criterion/criterion.h>

#include "sim/host/files.h"
#include "sim/scenario/scenario.h"
#include "sim/tools/explore/generator.h"

static struct arena arena;
static struct error error;

static void free_arena(void) { arena_free(&arena); }

TestSuite(syntax, .fini = free_arena);

static struct statements parsed(struct text text)
{
    struct scenario scenario;
    cr_assert_eq(scenario_parse("f", text, &arena, &scenario, &error), STATUS_OK, "%d: %s",
                 error.line, error.message);
    return scenario.statements;
}

static const char *printed(struct statements statements)
{
    struct buffer out = {.arena = &arena};
    scenario_print(&out, statements);
    return buffer_text(&out).data;
}

static void expect_word(const struct word *word, const char *name, const char *value, int column)
{
    cr_expect(name ? text_is(word->name, name) : !word->name.data, "name of %s", value);
    cr_expect(text_is(word->value, value), "%.*s for %s", TEXT_ARGS(word->value), value);
    cr_expect_eq(word->column, column, "%s is at %d", value, word->column);
}

Test(syntax, words_end_at_blanks_outside_json)
{
    struct words words =
        parsed(TEXT("put \u00e9 {\"a b\": \"} #\"} \"c=d\"=#1 e=\"\\\" \"*2 u[\"x=#\"] # note"))
            .items->words;
    cr_assert_eq(words.count, 5);
    expect_word(&words.items[0], NULL, "\u00e9", 5);
    expect_word(&words.items[1], NULL, "{\"a b\": \"} #\"}", 7);
    expect_word(&words.items[2], "\"c=d\"", "#1", 22);
    expect_word(&words.items[3], "e", "\"\\\" \"*2", 31);
    expect_word(&words.items[4], NULL, "u[\"x=#\"]", 41);
}

Test(syntax, conditions_have_relations)
{
    const struct statement *read =
        parsed(TEXT("read\n>a=1 b!=2 c<3 d<=4 e>5 f>=[6, 7]\n\n> ...\n>\n")).items;
    cr_assert_eq(read->expectation_count, 3);
    cr_assert_eq(read->expectations[0].conditions.count, 6);
    for (enum relation relation = IS_EQUAL; relation <= IS_AT_LEAST; relation++)
        cr_expect_eq(read->expectations[0].conditions.items[relation].relation, relation);
    cr_expect_eq(read->expectations[1].kind, EXPECT_ANY_ROWS);
    cr_expect_eq(read->expectations[1].line, 4);
    cr_expect(read->expectations[2].kind == EXPECT_ROW &&
              read->expectations[2].conditions.count == 0);
}

Test(syntax, the_printer_has_one_layout)
{
    struct statements statements =
        parsed(TEXT("# title\r\nrepeat\t2 # twice\r\n\r\nchunk b[]\n1 PUT  id=a\nend\n>none\n end\r"
                    "config c <<Y\r\n a: 1 # kept\r\n\r\n > Y\r\n  Y # done\nread\n>  op>=1"));
    cr_expect_str_eq(printed(statements),
                     "repeat 2\n  chunk b[]\n    1 PUT id=a\n  end\n  > none\nend\n"
                     "config c <<Y\n a: 1 # kept\n\n > Y\nY\nread\n> op>=1\n");
    cr_expect_eq(scenario_count_commands(statements), 5);
}

Test(syntax, a_heredoc_loses_an_indentation_by_tabs)
{
    cr_expect(text_is(parsed(TEXT("\tconfig c <<Y\n\ta:\n\t  b: 1\n\tY\n")).items->heredoc,
                      "a:\n  b: 1\n"));
    cr_expect(
        text_is(parsed(TEXT("  config c <<Y\n  a:\n  YY\n  Y\n")).items->heredoc, "  a:\n  YY\n"));
}

static bool words_equal(struct words a, struct words b)
{
    bool equal = a.count == b.count;
    for (size_t i = 0; equal && i < a.count; i++)
        equal = text_equal(word_text(&a.items[i]), word_text(&b.items[i]));
    return equal;
}

static bool trees_equal(struct statements first, struct statements second)
{
    bool equal = first.count == second.count;
    for (size_t i = 0; equal && i < first.count; i++) {
        const struct statement *a = &first.items[i];
        const struct statement *b = &second.items[i];
        equal = text_equal(a->name, b->name) && words_equal(a->words, b->words) &&
                text_equal(a->heredoc, b->heredoc) && trees_equal(a->body, b->body) &&
                a->expectation_count == b->expectation_count;
        for (size_t k = 0; equal && k < a->expectation_count; k++)
            equal = a->expectations[k].kind == b->expectations[k].kind &&
                    words_equal(a->expectations[k].conditions, b->expectations[k].conditions);
    }
    return equal;
}

Test(syntax, written_and_generated_scenarios_round_trip)
{
    struct paths paths = {.list.arena = &arena};
    cr_assert_eq(folder_list("scenarios", ".scn", &arena, &paths, &error), STATUS_OK);
    cr_assert_gt(paths.list.count, 100);
    vector_each (path, &paths.list) {
        struct scenario scenario;
        cr_assert_eq(scenario_load(*path, &arena, &scenario, &error), STATUS_OK, "%s", *path);
        cr_expect(trees_equal(scenario.statements, parsed(text_of(printed(scenario.statements)))),
                  "%s", *path);
    }
    for (uint64_t seed = 1; seed <= 200; seed++) {
        struct buffer text = {.arena = &arena};
        generate_scenario(seed, NULL, &text);
        struct statements statements = parsed(buffer_text(&text));
        cr_expect(trees_equal(statements, parsed(text_of(printed(statements)))), "%s", text.data);
    }
}

static void expect_error(struct text text, int line, int column, const char *cause)
{
    struct scenario scenario;
    cr_assert_eq(scenario_parse("f", text, &arena, &scenario, &error), STATUS_BAD_INPUT, "%s",
                 cause);
    cr_expect(error.line == line && error.column == column && strstr(error.message, cause) &&
                  strcmp(error.file, "f") == 0,
              "wanted %s, got %d:%d: %s", cause, error.line, error.column, error.message);
}

Test(syntax, errors_have_a_place_and_a_cause)
{
    expect_error(TEXT("commit\n repeat 2\nrepeat 3\nend\n"), 2, 2, "has no `end`");
    expect_error(TEXT("commit\nend\n"), 2, 1, "closes no block");
    expect_error(TEXT("repeat 1\nend repeat\n"), 2, 5, "nothing may follow");
    expect_error(TEXT("config c <<YAML\na: 1\n"), 1, 10, "no line 'YAML'");
    expect_error(TEXT("config <<YAML c\n"), 1, 8, "at the line's end");
    expect_error(TEXT("put \u00e9 a name=\"open\n"), 1, 9, "string is not closed");
    expect_error(TEXT("put t a {\"a\": [1}\n"), 1, 9, "not closed");
    expect_error(TEXT("set lease= 1\n"), 1, 5, "has no value");
    expect_error(TEXT("set lease = 1\n"), 1, 11, "no blanks around");
    expect_error(TEXT("> op=1\n"), 1, 1, "needs a command");
    expect_error(TEXT("repeat 2\n> op=1\nend\n"), 2, 1, "needs a command");
    expect_error(TEXT("read\n> op >= 1\n"), 2, 3, "conditions such as");
    expect_error(TEXT("read\n> op=1\n> none\n"), 3, 1, "only `>` line");
    expect_error(TEXT("put t caf\xe9\n"), 1, 10, "not UTF-8");
}

static struct text repeated(const char *piece, int times)
{
    struct buffer out = {.arena = &arena};
    for (int i = 0; i < times; i++) buffer_string(&out, piece);
    return buffer_text(&out);
}

Test(syntax, size_and_nesting_are_bounded)
{
    expect_error(repeated("repeat 1\n", 100000), SCENARIO_MAX_DEPTH + 1, 1, "32 nested blocks");
    expect_error(repeated("a ", LINE_MAX_WORDS + 1), 1, 2 * LINE_MAX_WORDS + 1, "words on a line");
    expect_error(text_format(&arena, "put t a %s", repeated("[", 100000).data), 1, 9, "not closed");
}
