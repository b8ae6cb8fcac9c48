/* Reads as much of a sync line's JSON as checking a stream needs: ops come without their rows. */
#ifndef SIM_CLIENT_LINE_READER_H
#define SIM_CLIENT_LINE_READER_H

#include "core/base/error.h"
#include "core/sync/line.h"

/* A data line's `after` or `next_after`, if it has none. */
enum { POSITION_NOT_SENT = -1 };

enum message_kind { MESSAGE_LINE, MESSAGE_KEEPALIVE, MESSAGE_UNKNOWN };

/* The line lies in `arena`. STATUS_BAD_INPUT means that this is not JSON, and the error's line then
 * counts from the start of `json`. STATUS_BROKEN means that a sync line lacks something. No
 * message quotes the input, which holds users' rows. */
enum status line_read(struct text json, struct arena *arena, enum message_kind *kind,
                      struct sync_line *line, struct error *error);

#endif
