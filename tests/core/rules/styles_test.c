/* A config as people really save it compiles like a clean one. */
#include "core/base/utf8.h"
#include "tests/support/trial.h"

static struct trial trial;
static void tear_down(void) { trial_close(&trial); }
TestSuite(styles, .fini = tear_down);

static const char clean[] = "config:\n"
                            "  edition: 3\n"
                            "streams:\n"
                            "  s:\n"
                            "    auto_subscribe: true\n"
                            "    queries:\n"
                            "      - SELECT id, 'é🙂' AS a FROM t WHERE o = auth.user_id()\n"
                            "      - |\n"
                            "        SELECT * FROM u -- all of it\n"
                            "        WHERE x IN (SELECT v FROM m)\n";

static void expect_like_clean(struct text yaml)
{
    const struct rules *expected = trial_load(&trial, clean);
    cr_assert_eq(trial_try(&trial, yaml), STATUS_OK, "%s: %s", yaml.data, trial.error.message);
    cr_expect(trial.rules->config->streams.items[0].auto_subscribe);
    cr_expect_eq(utf8_valid_prefix(trial.rules->config->text), trial.rules->config->text.size);
    for (size_t kind = 0; kind < DEFINITION_KINDS; kind++) {
        const definition_list *got = &trial.rules->definitions[kind];
        cr_assert_eq(got->count, expected->definitions[kind].count);
        for (size_t i = 0; i < got->count; i++)
            cr_expect(
                definition_equal(expected->definitions[kind].items[i], got->items[i], EVENTS_LATER),
                "%s", yaml.data);
    }
}

static struct text with_line_ends(const char *prefix, const char *line_end)
{
    struct buffer out = {.arena = &trial.arena};
    buffer_string(&out, prefix);
    for (const char *c = clean; *c; c++)
        buffer_append(&out, *c == '\n' ? text_of(line_end) : (struct text){c, 1});
    return buffer_text(&out);
}

Test(styles, line_ends_and_byte_order_mark)
{
    expect_like_clean(with_line_ends("\xef\xbb\xbf", "\n"));
    expect_like_clean(with_line_ends("\xef\xbb\xbf# Größe\r\n", "\r\n"));
    expect_like_clean(with_line_ends("", "\r"));
    expect_like_clean(with_line_ends("%YAML 1.2\n---\n", "  \n\n"));
    expect_like_clean((struct text){clean, sizeof clean - 2});
}

Test(styles, json)
{
    expect_like_clean(TEXT(
        "{\n\t\"streams\": {\"s\": {\"queries\": [\n"
        "\t\t\"SELECT id, '\\u00e9🙂' AS a FROM t WHERE o = auth.user_id()\",\n"
        "\t\t\"SELECT * FROM u\\nWHERE x IN (SELECT v FROM m)\"], \"auto_subscribe\": true}},\n"
        "\t\"config\": {\"edition\": 3}\n}\n"));
}

Test(styles, comments_folding_quotes_anchors_and_case)
{
    expect_like_clean(
        TEXT("---\n"
             "config: {edition: 3} # the newest\n"
             "with:\n"
             "  unused: &shared >-\n"
             "    Select V\n"
             "    From M\n"
             "streams:\n"
             "    's':\n"
             "        with: {vs: select v from m}\n"
             "        auto_subscribe: True\n"
             "        queries:\n"
             "        - select ID, 'é🙂' a from T\n"
             "            where O = AUTH.USER_ID();   \n"
             "        # between items\n"
             "\n"
             "        - !!str 'SELECT\t\"u\".* FROM \"u\" /* it''s */ WHERE x IN VS'\n"
             "...\n"));
}
