/* The server's side of one sync connection. Each step does one thing: it picks up a checkpoint,
 * sums that checkpoint, makes a read call, or sends a line (as NOTICE_LINE). No step writes to
 * storage. */
#ifndef CORE_SYNC_CONNECTION_H
#define CORE_SYNC_CONNECTION_H

#include "core/bucket/cache.h"
#include "core/rules/request.h"
#include "core/sync/line.h"

struct sync_connection;

enum sync_progress {
    SYNC_IDLE, /* There is nothing to do until the next checkpoint. */
    SYNC_WORKED,
    SYNC_STALLED, /* A read call made no progress, and neither will the next unless storage changes.
                   */
    SYNC_ENDED,   /* The config is no longer served. The client should connect again. */
};

/* The cache, the user and what the request points to must outlive the connection. */
struct sync_connection *sync_connection_open(struct context *context, struct checksum_cache *cache,
                                             struct text user, const struct request *request);
/* Before the first step: the client holds this bucket up to `after_op`. */
void sync_connection_start_at(struct sync_connection *connection, struct text bucket,
                              int64_t after_op);

/* `custom_event` names the event that writes custom checkpoints, and has no value in managed mode.
 * After an error or SYNC_ENDED, the connection can only be closed. */
enum status sync_connection_step(struct sync_connection *connection, int64_t now_ms,
                                 struct text custom_event, enum sync_progress *progress);
void sync_connection_close(struct sync_connection *connection); /* Accepts null. */

#endif
