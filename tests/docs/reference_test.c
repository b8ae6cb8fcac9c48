/* Holds the manual against the program's own tables, in both directions. */
#include <criterion/criterion.h>
#include <ctype.h>
#include <unistd.h>

#include "sim/check/invariants.h"
#include "sim/host/files.h"
#include "sim/run/command.h"
#include "tests/support/program.h"

SANDBOX_SUITE(reference);

#define format(...) (text_format(&sandbox.arena, __VA_ARGS__).data)

static const char *read_page(const char *path)
{
    struct text text;
    struct error error;
    cr_assert_eq(file_read_text(path, 1 << 20, &sandbox.arena, &text, &error), STATUS_OK, "%s",
                 path);
    return text.data;
}

/* From `start` to just before the next `stop`, or null if there is no `start`. */
static const char *part(const char *text, const char *start, const char *stop)
{
    const char *from = strstr(text, start);
    const char *to = from ? strstr(from + strlen(start), stop) : NULL;
    return from ? format("%.*s", (int)(to ? (size_t)(to - from) : strlen(from)), from) : NULL;
}

static const char *section(const char *path, const char *title)
{
    const char *found = part(read_page(path), format("\n## %s\n", title), "\n## ");
    cr_assert_not_null(found, "%s has no section on %s", path, title);
    return found;
}

static struct text name_at(const char *at)
{
    size_t size = 0;
    while (isalnum((unsigned char)at[size]) || at[size] == '-' || at[size] == '_') size++;
    return (struct text){at, size};
}

static void expect_parameters(const char *row, const struct command *command)
{
    for (const struct parameter *each = command->parameters; each && each->name; each++) {
        if (islower((unsigned char)each->name[0]))
            cr_expect(strstr(row, format("%s=", each->name)), "%s lacks %s=", row, each->name);
        for (const char *at = each->choices; at && *at; at += *at == '|') {
            cr_expect(strstr(row, format("%.*s", TEXT_ARGS(name_at(at)))), "%s lacks one of %s",
                      row, each->choices);
            at += name_at(at).size;
        }
    }
}

Test(reference, every_command_has_its_options_and_fields)
{
    const char *commands = section("docs/reference/commands.md", "Commands");
    const char *pausing = section("docs/reference/commands.md", "Pausing");
    const struct command *command;
    for (size_t i = 0; (command = command_at(i)); i++) {
        const char *row = part(commands, format("\n| `%s ", command->name), "\n");
        if (!row) row = part(commands, format("\n| `%s`", command->name), "\n");
        cr_assert_not_null(row, "no row for %s", command->name);
        expect_parameters(row, command);
        if (command->line) expect_parameters(row, command->line);

        const char *yields = "";
        for (const char *const *field = command->fields; field && *field; field++)
            yields = format("%s `%s`", yields, *field);
        if (!command->resumes)
            cr_expect(text_ends_with(text_of(row), text_of(format("|%s |", yields))), "%s yields%s",
                      command->name, yields);
        cr_expect_eq(command->pausable, strstr(row, "⏸") != NULL, "%s", row);
        if (command->pausable)
            cr_expect(strstr(pausing, format("`%s`", command->name)), "no steps for %s",
                      command->name);
    }
}

Test(reference, every_documented_command_exists)
{
    const struct command *command;
    struct error error;
    for (const char *at = section("docs/reference/commands.md", "Commands");
         (at = strstr(at, "\n| `"));) {
        at += strlen("\n| `");
        cr_expect_eq(command_find(name_at(at), &command, &error), STATUS_OK, "%s", error.message);
    }
}

Test(reference, every_knob_has_its_default)
{
    const char *knobs = read_page("docs/reference/knobs.md");
    size_t rows = 0;
    for (const char *at = knobs; (at = strstr(at, "\n| `")); at++) rows++;
    cr_expect_eq(rows, KNOB_TOTAL, "%zu rows for %d knobs", rows, KNOB_TOTAL);

    for (const struct knob *knob = knob_table; knob < knob_table + KNOB_TOTAL; knob++) {
        const char *start = format("\n| `%s` | `", knob->name);
        const char *row = part(knobs, start, "\n");
        cr_assert_not_null(row, "no row for %s", knob->name);
        struct setting setting;
        struct error error;
        cr_assert_eq(
            setting_parse(text_of(knob->name), name_at(row + strlen(start)), &setting, &error),
            STATUS_OK, "%s", row);
        cr_expect_eq(setting.value, knob->usual, "%s", row);
        for (const char *const *choice = knob->choices; choice && *choice; choice++)
            cr_expect(strstr(row, format("`%s`", *choice)), "%s lacks %s", row, *choice);
    }
}

Test(reference, every_invariant_is_explained)
{
    const char *page = read_page("docs/reference/invariants.md");
    for (enum invariant i = 0; i < INVARIANT_TOTAL; i++)
        cr_expect(strstr(page, format("`%s`", invariant_name(i))), "%s", invariant_name(i));
}

/* Each flag that follows `lead` in one text is a whole word of the other. */
static void expect_flags(const char *subcommand, const char *from, const char *lead, const char *in)
{
    for (const char *at = from; (at = strstr(at, lead));) {
        at += strlen(lead);
        struct text name = name_at(at);
        bool found = text_is(name, "json") || text_is(name, "help");
        for (const char *other = in; (other = strstr(other, "--")); other += 2)
            found |= text_equal(name_at(other + 2), name);
        cr_expect(found, "%s --%.*s is in the help or the manual alone", subcommand,
                  TEXT_ARGS(name));
    }
}

/* The help is made from the tables of subcommands and flags. */
Test(reference, every_subcommand_has_its_flags)
{
    const char *list = part(program_run(&sandbox, NULL, "--help").out, "\nCommands:", "\n\n");
    cr_assert_not_null(list);
    int subcommands = 0;
    for (const char *at = list; (at = strstr(at, "\n  "));) {
        at += 3;
        if (*at == ' ') continue;
        const char *name = format("%.*s", TEXT_ARGS(name_at(at)));
        const char *help = program_run(&sandbox, NULL, name, "--help").out;
        const char *manual = section("docs/reference/command-line.md", name);
        expect_flags(name, help, "\n  --", manual);
        expect_flags(name, manual, "| `--", help);
        expect_flags(name, manual, "`, `--", help);
        cr_expect(strstr(part(help, "\nExample:\n", "\n\n"), format("bucketsim %s", name)), "%s",
                  name);
        subcommands++;
    }
    int sections = 0;
    for (const char *at = read_page("docs/reference/command-line.md"); (at = strstr(at, "\n## "));
         at++)
        sections++;
    cr_expect_eq(sections, subcommands);
}

/* Whether the page has a heading that GitHub would give this anchor. */
static bool has_anchor(const char *path, struct text anchor)
{
    for (const char *at = read_page(path); (at = strstr(at, "\n#"));) {
        struct buffer slug = {.arena = &sandbox.arena};
        for (at += 1 + strspn(at + 1, "# "); *at && *at != '\n'; at++)
            if (isalnum((unsigned char)*at) || strchr(" -_", *at))
                buffer_format(&slug, "%c", *at == ' ' ? '-' : tolower((unsigned char)*at));
        if (text_equal(buffer_text(&slug), anchor)) return true;
    }
    return false;
}

static void expect_links(const char *path)
{
    const char *slash = strrchr(path, '/');
    const char *folder = slash ? format("%.*s", (int)(slash - path), path) : ".";
    for (const char *at = read_page(path); (at = strstr(at, "]("));) {
        at += 2;
        const char *target = format("%s/%.*s", folder, (int)strcspn(at, "#)"), at);
        if (strstr(target, "://")) continue;
        cr_assert_eq(access(target, F_OK), 0, "%s links to %s", path, target);
        const char *hash = at + strcspn(at, "#)");
        if (*hash == '#')
            cr_expect(has_anchor(hash == at ? path : target, name_at(hash + 1)),
                      "%s links to no heading: %.*s", path, (int)strcspn(at, ")"), at);
    }
}

Test(reference, every_link_leads_to_a_file_and_a_heading)
{
    struct paths pages = {.list.arena = &sandbox.arena};
    struct error error;
    cr_assert_eq(folder_list("docs", ".md", &sandbox.arena, &pages, &error), STATUS_OK);
    vector_each (path, &pages.list) expect_links(*path);
    expect_links("README.md");
    expect_links("CHANGELOG.md");
}
