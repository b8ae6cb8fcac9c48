/* An instance's replication jobs, one for each live stream. They come up when they are needed, from
 * storage alone. Call these outside a step. */
#ifndef SIM_WORLD_REPLICAS_H
#define SIM_WORLD_REPLICAS_H

#include "sim/world/instance.h"

/* Reads the list of live streams, if it is stale. */
enum status replicas_load(struct instance *instance);
/* The oldest job whose stream is `stream` or later, or null. */
enum status replica_from(struct instance *instance, int64_t stream, struct replication_job **found);

enum status replica_open(struct instance *instance, struct replication_job *replica);
/* Opens the writer if need be, and starts it at once. */
enum status replica_start(struct instance *instance, struct replication_job *replica);
void replica_close(struct replication_job *replica);

/* Call when a stream's snapshot is done. If that was its initial replication, profile current ends
 * it with a forced chunk-merge. That takes no time, and is given up if a write fails. */
enum status replica_snapshot_ended(struct instance *instance, int64_t stream);

/* Within the step that ended a commit: tells the witnesses and keeps the figures. */
void replica_committed(struct instance *instance, struct replication_job *replica, int64_t lsn,
                       int64_t cursor, const struct commit_result *result);

#endif
