/* Sends the data of one announced checkpoint, a priority at a time, and then its completion. */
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
    bool invalidated;   /* Compaction has replaced ops of the checkpoint, so it cannot complete. */
    bool cleared_above; /* The sign of invalidation was a CLEAR above the checkpoint. */

    int priority;
    bucket_progress_list buckets; /* The pending buckets of that priority. */

    /* The latest read call. */
    struct arena arena;
    bucket_progress_list asked;
    struct read_result result;
    size_t next_page;
    bool stalled; /* The call advanced no bucket, but said that there is more. */
};

/* Abandons any download in progress. No op is lost, because a bucket's `after_op` advances only
 * when a page is sent. */
void download_begin(struct download *download, struct context *context,
                    struct checksum_state *state, int64_t checkpoint);

enum status download_read(struct download *download);
/* Each returns the line to send, which lasts until the next read. */
struct sync_line download_next_data(struct download *download);
struct sync_line download_next_completion(struct download *download);

void download_free(struct download *download);

#endif
