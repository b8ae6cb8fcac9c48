/* Output for terminals: escaping of users' text, colour, and a progress line. */
#ifndef SIM_HOST_TERMINAL_H
#define SIM_HOST_TERMINAL_H

#include <stdio.h>

#include "core/base/buffer.h"

/* Whether a terminal might act on this character rather than show it. -1 is a malformed byte. */
bool character_is_unsafe(int32_t character);

/* Control characters, those that reorder text, and bytes that are not UTF-8 come out as \n, \x1b
 * or \u202e. */
void terminal_safe(struct buffer *out, struct text text);
/* The same, but line feeds and tabs stay. */
void terminal_safe_lines(struct buffer *out, struct text text);
/* Makes a word that a POSIX shell reads as this text, and that is safe to show. */
void shell_word(struct buffer *out, struct text text);

enum colour { COLOUR_NONE, COLOUR_BOLD, COLOUR_DIM, COLOUR_RED, COLOUR_GREEN, COLOUR_YELLOW };

/* Whether the stream is a terminal, and NO_COLOR is not set. */
bool terminal_has_colour(FILE *stream);
/* The escape that switches to a colour, or "" unless `enabled`. */
const char *colour_code(bool enabled, enum colour colour);

/* One line on standard error that rewrites itself ten times a second, if that is a terminal.
 * Clear it before printing anything else. A zeroed one is ready for use. */
struct progress {
    double shown_at;
    bool is_shown;
};

void progress_show(struct progress *progress, const char *format, ...) PRINTF_LIKE(2);
void progress_clear(struct progress *progress);

#endif
