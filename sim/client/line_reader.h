/* Reads one line of a sync stream, as JSON or as BSON. */
#ifndef SIM_CLIENT_LINE_READER_H
#define SIM_CLIENT_LINE_READER_H

#include "core/base/error.h"
#include "core/base/vector.h"
#include "core/sync/line.h"

/* What the service says is wrong with a sync stream, or with the whole request. */
struct service_error {
    struct text stream; /* No value if the request was refused. */
    struct text message;
};

struct message {
    enum { MESSAGE_LINE, MESSAGE_KEEPALIVE, MESSAGE_REFUSAL, MESSAGE_UNKNOWN } kind;
    /* A data line without `has_more` promises no end, so it is read as true. An op has `data` only
     * if the service sent the row as text, as it does to every SDK. */
    struct sync_line line;
    /* For each of the line's buckets: whether only explicit subscriptions lead to it. */
    const bool *is_on_demand;
    VECTOR(struct service_error) errors;
};

/* The message lies in `arena` and in the line's bytes. STATUS_BAD_INPUT means that the bytes are
 * malformed at `*offset`, and STATUS_BROKEN that a field is missing or of the wrong type. No error
 * quotes the line, which holds users' rows. */
enum status line_read_json(struct text json, struct arena *arena, struct message *message,
                           size_t *offset, struct error *error);
enum status line_read_bson(struct text bson, struct arena *arena, struct message *message,
                           size_t *offset, struct error *error);

#endif
