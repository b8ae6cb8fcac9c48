/* The server's log, on standard error. */
#ifndef SIM_TOOLS_SERVE_LOG_H
#define SIM_TOOLS_SERVE_LOG_H

#include "core/base/buffer.h"

/* Zeroed, it is ready for use. */
struct server_log {
    int64_t dropped; /* Messages that were left out since the last one written. */
};

/* Writes whole lines that are safe for a terminal already, and empties the buffer. A test often
 * leaves the log in a pipe that it never reads, so they are dropped if writing would block. */
void log_write(struct server_log *log, struct buffer *lines);
/* Writes one line, with its control characters escaped. A long line is cut short. */
void log_line(struct server_log *log, const char *format, ...) PRINTF_LIKE(2);

#endif
