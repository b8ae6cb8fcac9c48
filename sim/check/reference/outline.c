#include "sim/check/reference/outline.h"

#include <ctype.h>

#include "core/base/buffer.h"

struct reader {
    struct arena *arena;
    const char *start, *at;
    bool has_given_up;
};

static void give_up(struct reader *reader)
{
    reader->has_given_up = true;
    reader->at += strlen(reader->at);
}

static bool is_mark(const char *at, char mark) { return at[0] == mark && strchr(" \t\r\n", at[1]); }

/* Moves past blanks and comments. Gives the column there, or -1 at the end. */
static int next_column(struct reader *reader)
{
    while (*(reader->at += strspn(reader->at, " \t\r\n")) == '#')
        reader->at += strcspn(reader->at, "\n");
    const char *line = reader->at;
    while (line > reader->start && line[-1] != '\n') line--;
    return *reader->at ? (int)(reader->at - line) : -1;
}

static void read_quoted(struct reader *reader, struct buffer *out)
{
    char quote = *reader->at++, escape = quote == '"' ? '\\' : '\'';
    for (;; reader->at++) {
        const char *at = reader->at;
        if (at[0] == escape && at[1] && (at[1] == quote || at[1] == escape)) {
            buffer_byte(out, *++reader->at);
        } else if (at[0] == quote) {
            reader->at++;
            return;
        } else if (at[0] && at[0] != escape) {
            buffer_byte(out, at[0]);
        } else {
            give_up(reader);
            return;
        }
    }
}

/* A quoted scalar, or one line of a plain one, which also ends before any of `ends`. */
static void read_piece(struct reader *reader, const char *ends, struct buffer *out)
{
    const char *start = reader->at, *end = start;
    if (out->size == 0 && (*start == '"' || *start == '\'')) {
        read_quoted(reader, out);
        return;
    }
    while (!strchr(ends, *end) && !is_mark(end, ':') &&
           !(isblank((uint8_t)end[0]) && end[1] == '#'))
        end++;
    reader->at = end;
    if (end == start || (out->size == 0 && strchr("&!?%", *start))) give_up(reader);
    while (end > start && isblank((uint8_t)end[-1])) end--;
    buffer_append(out, (struct text){start, (size_t)(end - start)});
}

static struct outline *new_outline(struct reader *reader, struct buffer *text)
{
    struct outline outline = {.text = text ? buffer_text(text).data : NULL,
                              .children.arena = reader->arena};
    return arena_copy(reader->arena, &outline, sizeof outline);
}

/* YAML would fold the lines, but to SQL a line break is a blank unless it ends a comment. */
static struct outline *new_folded(struct reader *reader, struct buffer *text)
{
    struct outline *scalar = new_outline(reader, text);
    const char *comment = strstr(scalar->text, "--");
    if (comment && strchr(comment, '\n')) give_up(reader);
    return scalar;
}

static struct outline *read_flow(struct reader *reader)
{
    if (next_column(reader) < 0 || !strchr("[{", *reader->at)) {
        struct buffer text = {.arena = reader->arena};
        read_piece(reader, ",]}\r\n", &text);
        return new_folded(reader, &text);
    }
    struct outline *parent = new_outline(reader, NULL);
    bool is_map = *reader->at++ == '{';
    while (next_column(reader) >= 0 && !strchr("]}", *reader->at)) {
        const char *key = is_map ? read_flow(reader)->text : NULL;
        if (is_map && (!key || *reader->at != ':')) give_up(reader);
        reader->at += *reader->at == ':';
        struct outline *child = read_flow(reader);
        child->key = key;
        vector_push(&parent->children, child);
        if (next_column(reader) < 0 || !strchr(",]}", *reader->at)) give_up(reader);
        reader->at += *reader->at == ',';
    }
    reader->at += *reader->at != '\0';
    return parent;
}

/* The lines after `|` or `>`. */
static struct outline *read_block(struct reader *reader, int indent)
{
    bool is_folded = *reader->at == '>';
    const char *start = reader->at += strcspn(reader->at, "\n");
    for (int first = 0; *reader->at; reader->at += 1 + strcspn(reader->at + 1, "\n")) {
        int column = (int)strspn(reader->at + 1, " ");
        if (strchr("\r\n", reader->at[1 + column])) continue;
        if (column <= indent || column < first) break;
        if (!first) first = column;
    }
    struct buffer text = {.arena = reader->arena};
    buffer_append(&text, (struct text){start, (size_t)(reader->at - start)});
    return (is_folded ? new_folded : new_outline)(reader, &text);
}

static struct outline *read_value(struct reader *reader, int indent);

static struct outline *read_entries(struct reader *reader, int column, bool is_list)
{
    struct outline *parent = new_outline(reader, NULL);
    while (next_column(reader) == column && is_mark(reader->at, '-') == is_list) {
        struct buffer key = {.arena = reader->arena};
        if (!is_list) read_piece(reader, "\r\n", &key);
        if (*reader->at == (is_list ? '-' : ':'))
            reader->at++;
        else
            give_up(reader);
        struct outline *child = read_value(reader, column);
        child->key = is_list ? NULL : buffer_text(&key).data;
        vector_push(&parent->children, child);
    }
    return parent;
}

/* `indent` is the column of the key or the dash before the value. */
static struct outline *read_value(struct reader *reader, int indent)
{
    int column = next_column(reader);
    const char *start = reader->at;
    if (column >= indent && is_mark(start, '-')) return read_entries(reader, column, true);
    if (column <= indent) return new_outline(reader, NULL);
    if (*start == '[' || *start == '{') return read_flow(reader);
    if (*start == '|' || *start == '>') return read_block(reader, indent);

    struct buffer text = {.arena = reader->arena};
    read_piece(reader, "\r\n", &text);
    if (*reader->at == ':') {
        reader->at = start;
        return read_entries(reader, column, false);
    }
    while (next_column(reader) > indent) {
        buffer_byte(&text, '\n');
        read_piece(reader, "\r\n", &text);
    }
    return new_folded(reader, &text);
}

const struct outline *outline_read(struct arena *arena, const char *yaml)
{
    if (strncmp(yaml, "\xef\xbb\xbf", 3) == 0) yaml += 3;
    struct reader reader = {arena, yaml, yaml, false};
    if (next_column(&reader) == 0 && strncmp(reader.at, "---", 3) == 0) reader.at += 3;
    const struct outline *root = read_value(&reader, -1);
    return reader.has_given_up || next_column(&reader) >= 0 ? NULL : root;
}

const struct outline *outline_field(const struct outline *map, const char *key)
{
    static const struct outline absent;
    vector_each (child, &map->children)
        if ((*child)->key && strcmp((*child)->key, key) == 0) return *child;
    return &absent;
}
