/* The job that removes what only stopped configs used, and then clears and terminates stopped
 * replication streams. It can be killed after any step and simply run again. */
#ifndef CORE_DEPLOY_CLEANUP_H
#define CORE_DEPLOY_CLEANUP_H

#include "core/base/context.h"

/* For stopped configs only. A drop counts whether or not the collection was there. */
struct cleanup_counts {
    int64_t configs, bucket_collections, parameter_collections, bucket_states;
    int64_t record_collections, tables_updated, tables_deleted;
};

struct cleanup;

/* Touches no storage. The first step settles which configs and streams the job deals with; each
 * later one drops one collection or makes one `apply`. */
struct cleanup *cleanup_open(struct context *context);
enum status cleanup_step(struct cleanup *job, bool *done);
struct cleanup_counts cleanup_counts(const struct cleanup *job);
void cleanup_close(struct cleanup *job);

#endif
