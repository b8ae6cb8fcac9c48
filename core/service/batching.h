/* The batcher, which decides when a replication job that runs by itself flushes and commits.
 *
 * A job replicates by reading the source's change stream. The stream does not say where a source
 * transaction ends, so on meeting a change the job writes a marker to the source, and commits when
 * that marker comes back. The further behind the job is, the more changes lie before its marker,
 * so batches grow with the lag.
 *
 * The batcher waits out the cost of an action before taking it, so a crash during the wait leaves
 * no trace of the action. */
#ifndef CORE_SERVICE_BATCHING_H
#define CORE_SERVICE_BATCHING_H

#include "core/service/replication.h"

/* The job's writer must be open. The batcher is the job's pacer until the job is stopped. */
struct batcher *batcher_open(struct replication_job *job);
void batcher_close(struct batcher *batcher); /* May be null. */

struct pacer *batcher_pacer(struct batcher *batcher);
struct due batcher_due(const struct batcher *batcher);
/* See replication_skip_keepalives(). */
int64_t batcher_skip_keepalives(struct batcher *batcher, int64_t until_ms);

#endif
