#include "sim/host/terminal.h"

#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "core/base/number.h"
#include "core/base/utf8.h"
#include "sim/host/environment.h"
#include "sim/host/process.h"

bool character_is_unsafe(int32_t character)
{
    if (character < 0xa0) return character < ' ' || character >= 0x7f;
    bool steers_direction = character == 0x061c || character == 0x200e || character == 0x200f ||
                            (character >= 0x202a && character <= 0x202e) ||
                            (character >= 0x2066 && character <= 0x2069);
    bool breaks_line = character == 0x2028 || character == 0x2029;
    return steers_direction || breaks_line || character == 0xfffe || character == 0xffff;
}

static void spell_out(struct buffer *out, int32_t character, char first_byte)
{
    if (character == '\n')
        buffer_string(out, "\\n");
    else if (character == '\r')
        buffer_string(out, "\\r");
    else if (character == '\t')
        buffer_string(out, "\\t");
    else if (character < 0x80)
        buffer_format(out, "\\x%02x", (unsigned char)first_byte);
    else
        buffer_format(out, "\\u%04x", (unsigned)character);
}

static void append_safely(struct buffer *out, struct text text, bool keeps_layout)
{
    size_t copied = 0;
    for (size_t at = 0; at < text.size;) {
        size_t start = at;
        int32_t character = utf8_next(text, &at);
        if (!character_is_unsafe(character)) continue;
        if (keeps_layout && (character == '\n' || character == '\t')) continue;
        buffer_append(out, text_slice(text, copied, start));
        spell_out(out, character, text.data[start]);
        copied = at;
    }
    buffer_append(out, text_slice(text, copied, text.size));
}

void terminal_safe(struct buffer *out, struct text text) { append_safely(out, text, false); }
void terminal_safe_lines(struct buffer *out, struct text text) { append_safely(out, text, true); }

static bool shell_takes_literally(int32_t c)
{
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') ||
           (c > 0 && c < 0x80 && strchr("_-+=./:,@%", c));
}

void shell_word(struct buffer *out, struct text text)
{
    bool is_literal = text.size > 0;
    bool is_unsafe = false;
    for (size_t at = 0; at < text.size;) {
        int32_t character = utf8_next(text, &at);
        is_literal &= shell_takes_literally(character);
        is_unsafe |= character_is_unsafe(character);
    }
    if (is_literal) {
        buffer_append(out, text);
        return;
    }
    buffer_string(out, is_unsafe ? "$'" : "'");
    for (size_t i = 0; i < text.size; i++) {
        unsigned char byte = (unsigned char)text.data[i];
        if (is_unsafe && (byte < ' ' || byte >= 0x7f || byte == '\'' || byte == '\\'))
            buffer_format(out, "\\%03o", byte);
        else if (byte == '\'')
            buffer_string(out, "'\\''");
        else
            buffer_byte(out, text.data[i]);
    }
    buffer_byte(out, '\'');
}

static bool is_capable_terminal(FILE *stream)
{
    return isatty(fileno(stream)) && strcmp(variable_or("TERM", ""), "dumb") != 0;
}

bool terminal_has_colour(FILE *stream)
{
    return !variable_or("NO_COLOR", NULL) && is_capable_terminal(stream);
}

const char *colour_code(bool enabled, enum colour colour)
{
    static const char *const codes[] = {
        [COLOUR_NONE] = "\033[0m",   [COLOUR_BOLD] = "\033[1m",   [COLOUR_DIM] = "\033[2m",
        [COLOUR_RED] = "\033[1;31m", [COLOUR_GREEN] = "\033[32m", [COLOUR_YELLOW] = "\033[33m"};
    return enabled ? codes[colour] : "";
}

void progress_show(struct progress *progress, const char *format, ...)
{
    double now = clock_seconds();
    if (now - progress->shown_at < 0.1) return;
    progress->shown_at = now;
    if (!is_capable_terminal(stderr)) return;

    struct buffer line = {0};
    struct buffer safe = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vformat(&line, format, arguments);
    va_end(arguments);
    terminal_safe(&safe, buffer_text(&line));

    /* A line that wraps could not be rewritten. */
    struct winsize window = {0};
    bool knows_width = ioctl(fileno(stderr), TIOCGWINSZ, &window) == 0 && window.ws_col > 0;
    struct text shown = buffer_text(&safe);
    shown.size = min_size(shown.size, knows_width ? window.ws_col - 1U : 79);
    shown.size = utf8_valid_prefix(shown);
    fprintf(stderr, "\r%.*s\033[K", TEXT_ARGS(shown));
    progress->is_shown = true;
    buffer_free(&line);
    buffer_free(&safe);
}

void progress_clear(struct progress *progress)
{
    if (progress->is_shown) fputs("\r\033[K", stderr);
    progress->is_shown = false;
}
