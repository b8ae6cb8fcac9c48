/* The server's side of one connection. A step is one of: a checkpoint picked up, that checkpoint
 * summed, a read call, a line sent. It never writes. */
#ifndef CORE_SYNC_CONNECTION_H
#define CORE_SYNC_CONNECTION_H

#include "core/bucket/cache.h"
#include "core/rules/request.h"
#include "core/sync/line.h"

struct sync_connection;

enum sync_progress {
    SYNC_IDLE,    /* There is nothing to do until the next checkpoint. */
    SYNC_WORKED,  /* A step with no line. */
    SYNC_STALLED, /* A read call got nowhere, nor will the next unless storage changes. */
    SYNC_LINE,
    SYNC_ENDED, /* The config is no longer served. The client should connect again. */
};

struct sync_step {
    enum sync_progress progress;
    struct sent_line line; /* Valid until the next step. */
};

/* The cache, the user and what the request points to must outlive the stream. */
struct sync_connection *sync_connection_open(struct context *context, struct checksum_cache *cache,
                                             struct text user, const struct request *request);
/* Before the first step: the client holds this bucket up to `after_op`. */
void sync_connection_start_at(struct sync_connection *stream, struct text bucket, int64_t after_op);

/* `custom_event` is the checkpoint mode: no value if managed. After any status but STATUS_OK, or
 * after SYNC_ENDED, the stream can only be closed. */
enum status sync_connection_step(struct sync_connection *stream, int64_t now_ms,
                                 struct text custom_event, struct sync_step *step);
void sync_connection_close(struct sync_connection *stream); /* Takes null too. */

#endif
