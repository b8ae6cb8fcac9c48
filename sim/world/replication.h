/* Driving an instance's replication jobs by command. All of these act on the instance given. */
#ifndef SIM_WORLD_REPLICATION_H
#define SIM_WORLD_REPLICATION_H

#include "sim/world/job.h"

struct writer;

/* The writer of the newest replication stream, or of the served one, opened if need be. For
 * queueing a custom checkpoint by hand. Call it outside a step. */
enum status replication_writer(struct instance *instance, bool newest, struct writer **writer);

#endif
