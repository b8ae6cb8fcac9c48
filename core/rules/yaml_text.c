#include "core/rules/yaml_text.h"

#include "core/base/utf8.h"
#include "core/rules/limits.h"

enum status config_refuse(struct error *error, int line, int column, struct text message)
{
    error_refuse(error, "invalid-config", "%.*s", TEXT_ARGS(message));
    return error_locate(error, NULL, line, column);
}

static enum status refuse_at_offset(struct error *error, struct text text, size_t offset,
                                    struct text message)
{
    int line = 1, column = 1;
    for (size_t i = 0; i < offset && i < text.size; i++) {
        line += text.data[i] == '\n';
        column = text.data[i] == '\n' ? 1 : column + ((text.data[i] & 0xc0) != 0x80);
    }
    return config_refuse(error, line, column, message);
}

enum status yaml_decode(struct arena *arena, struct text file, struct text *text,
                        struct error *error)
{
    if (file.size > YAML_MAX_BYTES)
        return config_refuse(
            error, 1, 1, text_format(arena, "the config is larger than %d bytes", YAML_MAX_BYTES));
    *text = text_copy(arena, file.data ? file : TEXT(""));
    size_t valid = utf8_valid_prefix(*text);
    if (valid == text->size) return STATUS_OK;
    return refuse_at_offset(error, *text, valid,
                            TEXT("the config is not valid Unicode here; save it as UTF-8"));
}

/* libfyaml scans a whole [...] or {...} before it gives the first event, at some hundred bytes for
 * each token, and compares each %TAG with all before it. Telling which brackets are within quotes
 * takes a parser, so all are counted, against limits that no real config comes near. */
enum status yaml_check_effort(struct arena *arena, struct text text, struct error *error)
{
    size_t marks = 0, directives = 0, open = 0, too_deep_at = 0;
    for (size_t i = 0; i < text.size; i++) {
        char c = text.data[i];
        if (c == '\0') return refuse_at_offset(error, text, i, TEXT("text may not hold a NUL"));
        if ((c == '[' || c == '{') && open++ == YAML_MAX_DEPTH) too_deep_at = i;
        if ((c == ']' || c == '}') && open > 0) open--;
        if (open > YAML_MAX_OPEN_BRACKETS)
            return refuse_at_offset(
                error, text, too_deep_at,
                text_format(arena, "the YAML is nested more than %d deep", YAML_MAX_DEPTH));
        if (strchr("[]{},:?\"'&*!", c) && ++marks > YAML_MAX_MARKS)
            return refuse_at_offset(error, text, i,
                                    text_format(arena,
                                                "the config has more than %d punctuation marks",
                                                YAML_MAX_MARKS));
        if (c == '%' && strncmp(text.data + i, "%TAG", 4) == 0 && ++directives > YAML_MAX_TAGS)
            return refuse_at_offset(
                error, text, i,
                text_format(arena, "the config has more than %d %%TAG lines", YAML_MAX_TAGS));
    }
    return STATUS_OK;
}

struct text yaml_without_idle_tabs(struct arena *arena, struct text text)
{
    struct buffer out = {.arena = arena};
    for (const char *line = text.data; *line;) {
        size_t size = strcspn(line, "\r\n"), indent = strspn(line, " \t");
        bool is_idle = indent == size || line[indent] == '#';
        size_t spaces = is_idle ? indent : 0;
        size_t start = out.size;
        buffer_format(&out, "%*s%.*s", (int)spaces, "", (int)(size - spaces), line + spaces);
        size_t gap = line[indent] == '-' ? strspn(line + indent + 1, " \t") : 0;
        if (gap && strspn(line + indent + 1 + gap, "|>") > 0)
            memset(out.data + start + indent + 1, ' ', gap);
        line += size;
        if (*line) buffer_byte(&out, *line++);
    }
    return buffer_text(&out);
}

/* libfyaml 0.7.12 reads four quotes in a row as three, and SQL's empty string is written so. */
struct text yaml_single_quoted(struct arena *arena, const char *start)
{
    struct buffer out = {.arena = arena};
    for (const char *at = start; *at && (at[0] != '\'' || at[1] == '\'');) {
        size_t blanks = strspn(at, " \t\r\n"), breaks = 0;
        for (size_t i = 0; i < blanks; i++)
            breaks += at[i] == '\n' || (at[i] == '\r' && at[i + 1] != '\n');
        if (breaks == 0) buffer_append(&out, (struct text){at, blanks ? blanks : 1});
        if (breaks == 1) buffer_byte(&out, ' ');
        for (size_t i = 1; i < breaks; i++) buffer_byte(&out, '\n');
        at += blanks ? blanks : 1 + (size_t)(*at == '\'');
    }
    return buffer_text(&out);
}

const char *yaml_advice(struct text text, int line)
{
    const char *start = text.data;
    for (int number = 1; start && number <= line; number++) {
        const char *content = start + strspn(start, " \t");
        /* A fence may be read as text, and the error then comes on a later line. */
        if (strncmp(content, "```", 3) == 0 || strncmp(content, "~~~", 3) == 0)
            return "remove the Markdown fence";
        if (number == line && memchr(start, '\t', strspn(start, " \t-")))
            return "indent with spaces, not tabs";
        start = strchr(start, '\n');
        if (start) start++;
    }
    return NULL;
}
