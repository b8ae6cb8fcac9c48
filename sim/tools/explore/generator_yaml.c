/* The other ways in which people write a config's values. */
#include "sim/tools/explore/generator_state.h"

static void write_quoted(struct generator *gen, struct text sql, char quote)
{
    char escape = quote == '"' ? '\\' : '\'';
    buffer_byte(gen->out, quote);
    for (size_t i = 0; i < sql.size; i++) {
        if (sql.data[i] == quote || sql.data[i] == escape) buffer_byte(gen->out, escape);
        buffer_byte(gen->out, sql.data[i]);
    }
    buffer_byte(gen->out, quote);
}

#define NEXT_LINE "\n          "

static void write_query(struct generator *gen, struct text sql)
{
    int cut = (int)strlen("SELECT");
    const char *rest = sql.data + cut + 1;
    switch (between(gen, 0, 9)) {
    case 0: write_quoted(gen, sql, '\''); break;
    case 1: write_quoted(gen, sql, '"'); break;
    case 2: more(gen, "|" NEXT_LINE "select -- it's a note" NEXT_LINE "%s;", rest); break;
    case 3:
        more(gen, ">-" NEXT_LINE "SELECT /* a /* nested */ note */" NEXT_LINE "%s", rest);
        break;
    case 4: more(gen, "SELECT" NEXT_LINE "%s", rest); break;
    case 5: more(gen, "%s # A note.\n", sql.data); break;
    default: buffer_append(gen->out, sql);
    }
}

static void write_line(struct generator *gen, struct text line)
{
    const char *query = strstr(line.data, "SELECT ");
    if (query) {
        buffer_append(gen->out, text_slice(line, 0, (size_t)(query - line.data)));
        write_query(gen, text_of(query));
    } else if (text_starts_with(line, TEXT("    priority: ")) && chance(gen, 30)) {
        more(gen,
             ONE_OF(gen, "    priority: 0x%c", "    priority: 0o%c", "    'priority': +%c.0",
                    "    priority: %ce0"),
             line.data[line.size - 1]);
    } else {
        buffer_append(gen->out, line);
        if (chance(gen, 2)) more(gen, "%s", ONE_OF(gen, "\n\t", "\n\t# A note."));
    }
}

static struct text cut_from(struct generator *gen, size_t start, struct arena *arena)
{
    struct text end = text_copy(arena, text_slice(buffer_text(gen->out), start, gen->out->size));
    gen->out->size = start;
    return end;
}

static void wrap_in_service_config(struct generator *gen, size_t start, struct arena *arena)
{
    struct text yaml = cut_from(gen, start, arena);
    more(gen, "%s:\n  content: |\n    ", ONE_OF(gen, "sync_config", "sync_rules"));
    for (size_t i = 0; i < yaml.size; i++) {
        buffer_byte(gen->out, yaml.data[i]);
        if (yaml.data[i] == '\n') buffer_string(gen->out, "    ");
    }
}

void restyle_config(struct generator *gen, size_t start)
{
    struct arena arena = {0};
    const char *line = cut_from(gen, start, &arena).data;
    while (*line) {
        size_t size = strcspn(line, "\n");
        write_line(gen, text_copy(&arena, (struct text){line, size}));
        line += size;
        if (*line) buffer_byte(gen->out, *line++);
    }
    if (chance(gen, 10)) wrap_in_service_config(gen, start, &arena);
    arena_free(&arena);
}
