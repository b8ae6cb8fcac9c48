#include "sim/tools/serve/log.h"

#include <inttypes.h>
#include <poll.h>
#include <unistd.h>

#include "sim/host/terminal.h"

enum { LINE_MAX_BYTES = 600 };

void log_write(struct server_log *log, struct buffer *lines)
{
    struct pollfd output = {.fd = STDERR_FILENO, .events = POLLOUT};
    if (poll(&output, 1, 0) != 1) {
        log->dropped++;
    } else {
        if (log->dropped)
            fprintf(stderr, "(%" PRId64 " message%s dropped, as the log was not being read)\n",
                    log->dropped, plural(log->dropped));
        log->dropped = 0;
        fputs(buffer_text(lines).data, stderr);
    }
    lines->size = 0;
}

void log_line(struct server_log *log, const char *format, ...)
{
    char text[LINE_MAX_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);

    struct buffer line = {0};
    terminal_safe(&line, text_of(text));
    buffer_byte(&line, '\n');
    log_write(log, &line);
    buffer_free(&line);
}
