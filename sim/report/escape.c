#include "sim/report/escape.h"

#include "sim/host/terminal.h"
#include "sim/results/value.h"

static const char *entity_for(char byte)
{
    switch (byte) {
    case '&': return "&amp;";
    case '<': return "&lt;";
    case '>': return "&gt;";
    case '"': return "&quot;";
    case '\'': return "&#39;";
    default: return NULL;
    }
}

void escape_markup(struct buffer *out, struct text text)
{
    size_t copied = 0;
    for (size_t at = 0; at < text.size; at++) {
        const char *entity = entity_for(text.data[at]);
        if (!entity) continue;
        terminal_safe_lines(out, text_slice(text, copied, at));
        buffer_string(out, entity);
        copied = at + 1;
    }
    terminal_safe_lines(out, text_slice(text, copied, text.size));
}

void escape_csv(struct buffer *out, struct text text)
{
    struct buffer field = {0};
    bool is_real;
    bool looks_like_formula = text.size && text.data[0] && strchr("=+-@\t\n", text.data[0]);
    if (looks_like_formula && !word_is_number(text, &is_real)) buffer_byte(&field, '\'');
    terminal_safe_lines(&field, text);

    bool needs_quotes = strpbrk(buffer_text(&field).data, "\",;\n\t") != NULL;
    if (needs_quotes) buffer_byte(out, '"');
    for (size_t i = 0; i < field.size; i++) {
        if (field.data[i] == '"') buffer_byte(out, '"');
        buffer_byte(out, field.data[i]);
    }
    if (needs_quotes) buffer_byte(out, '"');
    buffer_free(&field);
}
