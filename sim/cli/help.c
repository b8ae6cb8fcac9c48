#include "core/base/number.h"
#include "sim/tools/subcommand.h"

enum { LINE_WIDTH = 80, SUMMARY_COLUMN = 24 };

/* Continues the line that began at `line_start` with a summary, wrapped in its own column. */
static void write_summary(struct buffer *out, size_t line_start, size_t column, const char *summary)
{
    while (*summary) {
        size_t word_size = strcspn(summary, " ");
        size_t used = out->size - line_start;
        if (used >= column && used + 1 + word_size > LINE_WIDTH) {
            buffer_byte(out, '\n');
            line_start = out->size;
            used = 0;
        }
        size_t gap = max_size(column, used + 1) - used;
        memset(buffer_extend(out, gap), ' ', gap);
        buffer_append(out, (struct text){summary, word_size});
        summary += word_size + strspn(summary + word_size, " ");
    }
    buffer_byte(out, '\n');
}

static void write_flag(struct buffer *out, const struct flag *flag)
{
    size_t line_start = out->size;
    buffer_format(out, "  --%s %s", flag->name, flag->value ? flag->value : "");
    write_summary(out, line_start, SUMMARY_COLUMN, flag->summary);
}

void help_write(struct buffer *out, const struct subcommand *subcommand)
{
    buffer_format(out, "Usage: bucketsim %s [FLAGS]", subcommand->name);
    if (subcommand->most_operands) buffer_format(out, " %s", subcommand->operands);
    buffer_format(out, "\n\n%s.\n", subcommand->summary);
    if (subcommand->description) buffer_format(out, "\n%s", subcommand->description);

    buffer_string(out, "\nFlags:\n");
    for (const struct flag *flag = subcommand->flags; flag && flag->name; flag++)
        write_flag(out, flag);
    write_flag(out, &(struct flag){"json", NULL, "Print JSON, for programs"});
    write_flag(out, &(struct flag){"help", NULL, "Print this"});

    buffer_string(out, "\nExample:\n");
    for (const char *line = subcommand->example; *line;) {
        int size = (int)strcspn(line, "\n");
        buffer_format(out, "  %.*s\n", size, line);
        line += size + (line[size] == '\n');
    }
}

void help_write_overview(struct buffer *out)
{
    enum { COMMAND_SUMMARY_COLUMN = 11 };
    buffer_string(out, "bucketsim replays PowerSync's bucket storage and replication offline, and\n"
                       "checks every step.\n\n"
                       "Usage: bucketsim COMMAND [FLAGS] [ARGUMENTS]\n\nCommands:\n");
    for (const struct subcommand *const *subcommand = subcommands; *subcommand; subcommand++) {
        size_t line_start = out->size;
        buffer_format(out, "  %s", (*subcommand)->name);
        write_summary(out, line_start, COMMAND_SUMMARY_COLUMN, (*subcommand)->summary);
    }
    buffer_string(
        out, "\nExample:\n"
             "  bucketsim faults rechunk-cursor-reread > case.scn\n"
             "  bucketsim run --fault rechunk-cursor-reread case.scn\n\n"
             "Exit status: 0 all holds, 1 a check failed, 2 bad input or usage, 3 the\n"
             "environment failed. See `bucketsim COMMAND --help` and `bucketsim --version`.\n");
}
