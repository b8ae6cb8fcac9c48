/* Sending one announced checkpoint: its pending buckets by priority, and then its completion. */
#ifndef CORE_SYNC_DOWNLOAD_H
#define CORE_SYNC_DOWNLOAD_H

#include "core/bucket/reader.h"
#include "core/sync/checksum_state.h"

/* What the next step must be. */
enum download_phase {
    DOWNLOAD_OVER,       /* None: there is no download. */
    DOWNLOAD_READ,       /* download_read() */
    DOWNLOAD_DATA,       /* download_next_data() */
    DOWNLOAD_COMPLETION, /* download_next_completion() */
};

/* A zeroed download is over. */
struct download {
    enum download_phase phase;
    struct context *context;
    struct checksum_state *state;
    int64_t checkpoint, ops_sent;
    bool invalidated;   /* Compaction has taken rows from the checkpoint, which cannot complete. */
    bool cleared_above; /* A CLEAR above the checkpoint has shown that, and not just a target. */

    int priority;
    bucket_progress_list buckets; /* Those of that priority. */

    /* The latest read call. */
    struct arena arena;
    bucket_progress_list asked;
    struct read_result result;
    size_t next_chunk;
    bool stalled; /* It moved no position, and yet another is to follow. */
};

/* Abandons whatever was being sent. Positions only move as chunks are sent, so nothing is lost. */
void download_begin(struct download *download, struct context *context,
                    struct checksum_state *state, int64_t checkpoint);

enum status download_read(struct download *download);
/* Each returns the line to send, which lasts until the next read. */
struct sync_line download_next_data(struct download *download);
struct sync_line download_next_completion(struct download *download);

void download_free(struct download *download);

#endif
