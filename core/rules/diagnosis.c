#include "core/rules/diagnosis.h"

#include "core/base/number.h"
#include "core/base/utf8.h"
#include "core/rules/limits.h"
#include "core/rules/yaml_text.h"

enum { MOST_MESSAGE_BYTES = 500, MOST_BYTES_BEFORE = 70, MOST_BYTES_AFTER = 50 };

static bool is_blank(char c) { return c == ' ' || c == '\t' || c == '\n' || c == '\r'; }
static bool starts_character(char c) { return (c & 0xc0) != 0x80; }

/* A message quotes the user's text, whose control characters must not reach a terminal. */
static void append_printable(struct buffer *out, struct text text)
{
    for (size_t at = 0; at < text.size;) {
        int32_t character = utf8_next(text, &at);
        bool control = character < ' ' || (character >= 0x7f && character < 0xa0);
        if (character >= 0) utf8_append(out, control ? ' ' : (uint32_t)character);
    }
}

static struct buffer start_message(struct diagnosis *diagnosis, const char *format,
                                   va_list arguments)
{
    struct buffer raw = {.arena = diagnosis->arena}, message = raw;
    buffer_vformat(&raw, format, arguments);
    append_printable(&message, (struct text){raw.data, min_size(raw.size, MOST_MESSAGE_BYTES)});
    return message;
}

void refuse_node(struct diagnosis *diagnosis, const struct node *node, const char *format, ...)
{
    if (diagnosis->failed) return;
    va_list arguments;
    va_start(arguments, format);
    struct buffer message = start_message(diagnosis, format, arguments);
    va_end(arguments);
    diagnosis->failed = true;
    config_refuse(diagnosis->error, node->line, node->column, buffer_text(&message));
}

struct place {
    struct text yaml;
    size_t offset;
    int line, column;
};

static void step(struct place *place)
{
    const char *at = place->yaml.data + place->offset++;
    if (at[0] == '\n' || (at[0] == '\r' && at[1] != '\n')) {
        place->line++;
        place->column = 1;
    } else if (starts_character(at[1])) {
        place->column++;
    }
}

static struct place place_at(struct text yaml, int line, int column)
{
    size_t bom = text_starts_with(yaml, TEXT("\xef\xbb\xbf")) ? 3 : 0;
    struct place place = {yaml, bom, 1, 1};
    while (place.offset < yaml.size &&
           (place.line < line || (place.line == line && place.column < column)))
        step(&place);
    return place;
}

/* YAML folds and indents, but keeps every other character in order, so the two texts are walked
 * side by side. An escape can defeat this; the scalar's own place is then the answer. */
static struct place locate(const struct sql_source *source, size_t offset)
{
    struct place place = place_at(source->yaml, source->line, source->column);
    struct place start = place, found = place;
    for (size_t i = 0; i <= offset && i < source->text.size; i++) {
        char wanted = source->text.data[i];
        if (is_blank(wanted)) continue;
        while (place.offset < place.yaml.size && place.yaml.data[place.offset] != wanted)
            step(&place);
        if (place.offset == place.yaml.size) return start;
        found = place;
        step(&place);
    }
    return found;
}

static void append_marks(struct buffer *out, struct text under, char mark)
{
    for (size_t i = 0; i < under.size; i++)
        if (starts_character(under.data[i])) buffer_byte(out, mark);
}

static void append_excerpt(struct buffer *out, struct sql_span span)
{
    struct text sql = span.source->text;
    size_t first = span.start, last = span.start;
    while (first > 0 && sql.data[first - 1] != '\n' && span.start - first < MOST_BYTES_BEFORE)
        first--;
    while (first < span.start && (is_blank(sql.data[first]) || !starts_character(sql.data[first])))
        first++;
    while (last < sql.size && sql.data[last] != '\n' &&
           (last - span.start < MOST_BYTES_AFTER || !starts_character(sql.data[last])))
        last++;

    buffer_string(out, "  ");
    append_printable(out, text_slice(sql, first, last));
    buffer_string(out, "\n  ");
    append_marks(out, text_slice(sql, first, span.start), ' ');
    struct text marked =
        text_slice(sql, span.start, min_size(last, max_size(span.start, span.end)));
    append_marks(out, marked.size ? marked : TEXT("^"), '^');
}

void refuse_sql(struct diagnosis *diagnosis, struct sql_span span, const char *format, ...)
{
    if (diagnosis->failed) return;
    va_list arguments;
    va_start(arguments, format);
    struct buffer message = start_message(diagnosis, format, arguments);
    va_end(arguments);
    buffer_byte(&message, '\n');
    append_excerpt(&message, span);
    struct place place = locate(span.source, span.start);
    diagnosis->failed = true;
    config_refuse(diagnosis->error, place.line, place.column, buffer_text(&message));
}

void refuse_unsupported_sql(struct diagnosis *diagnosis, struct sql_span span, const char *why)
{
    if (diagnosis->failed) return;
    refuse_sql(diagnosis, span, "%s", why);
    diagnosis->error->code = "unsupported";
}

static bool takes_warning(const struct diagnosis *diagnosis)
{
    return !diagnosis->failed && diagnosis->warnings.count < CONFIG_MAX_WARNINGS;
}

static void add_warning(struct diagnosis *diagnosis, struct place place, struct buffer message,
                        struct sql_span marked)
{
    struct buffer excerpt = {.arena = diagnosis->arena};
    append_excerpt(&excerpt, marked);
    diagnosis->warnings.arena = diagnosis->arena;
    vector_push(&diagnosis->warnings,
                (struct config_warning){place.line, place.column, buffer_text(&message),
                                        buffer_text(&excerpt)});
}

void warn_node(struct diagnosis *diagnosis, struct text yaml, const struct node *node,
               const char *format, ...)
{
    if (!takes_warning(diagnosis)) return;
    va_list arguments;
    va_start(arguments, format);
    struct buffer message = start_message(diagnosis, format, arguments);
    va_end(arguments);
    struct place place = place_at(yaml, node->line, node->column);
    struct sql_source file = {.text = yaml};
    add_warning(diagnosis, place, message,
                (struct sql_span){&file, place.offset, place.offset + node->text.size});
}

void warn_sql(struct diagnosis *diagnosis, struct sql_span span, const char *format, ...)
{
    if (!takes_warning(diagnosis)) return;
    const void *identity[] = {span.source->text.data + span.start, format};
    diagnosis->warned.arena = diagnosis->arena;
    if (map_add(&diagnosis->warned, (struct text){(const char *)identity, sizeof identity},
                diagnosis->arena)
            ->number++)
        return;
    va_list arguments;
    va_start(arguments, format);
    struct buffer message = start_message(diagnosis, format, arguments);
    va_end(arguments);
    add_warning(diagnosis, locate(span.source, span.start), message, span);
}

void count_tokens(struct diagnosis *diagnosis, struct sql_span span, size_t tokens)
{
    diagnosis->tokens += tokens;
    if (diagnosis->tokens > CONFIG_MAX_TOKENS)
        refuse_sql(
            diagnosis, span,
            "the config has more than %d SQL tokens once its CTEs and subqueries are expanded",
            CONFIG_MAX_TOKENS);
}
