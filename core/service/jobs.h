/* The service's jobs. Making one touches no storage, unless it returns a status. What a job is
 * given must last until it is closed. */
#ifndef CORE_SERVICE_JOBS_H
#define CORE_SERVICE_JOBS_H

#include "core/bucket/compactor.h"
#include "core/catalog/managed_checkpoint.h"
#include "core/deploy/cleanup.h"
#include "core/deploy/deploy.h"
#include "core/service/drivers.h"
#include "core/sync/connection.h"

/* For an instance that is driven by hand. Reads the waiting source transactions, until they hold
 * at least `changes` changes, and flushes or commits them. */
enum status commit_job_new(struct service *service, int64_t changes, bool commits,
                           struct service_job **made);

/* Makes the instance run by itself. The job never ends. Step it when replication_due() says. */
struct service_job *batching_job_new(struct service *service, enum policy policy);
/* `*is_idle` is cleared if any stream has more to do than keepalives. */
enum status replication_due(struct service *service, struct due *due, bool *is_idle);
/* Call after a keepalive, if nothing else will happen before `until_ms`. Passes over the keepalives
 * until then, all but the last, without touching storage. Returns how many. */
int64_t replication_skip_keepalives(struct service *service, int64_t until_ms);

struct snapshot_job {
    struct service_job job;
    struct snapshot_driver driver;
};

/* With no table, it runs all unfinished snapshots. */
struct service_job *snapshot_job_new(struct service *service, struct text table);

enum deploy_extent {
    DEPLOY_TO_ACTIVATION,
    DEPLOY_AND_HOLD,       /* It ends before the snapshots, which wait for a snapshot job. */
    DEPLOY_FROM_BEGINNING, /* A first config that reads the whole log, and needs no snapshot. */
};

struct deploy_job {
    struct service_job job;
    struct deploy_request request;
    enum deploy_extent extent;
    enum { DEPLOY_STORE, DEPLOY_START, DEPLOY_COPY, DEPLOY_COMMIT, DEPLOY_WAIT } phase;
    struct deployment deployment; /* Its stream is 0 until the config is stored. */
    bool has_waited;
    struct snapshot_driver snapshots;
    struct commit_driver commits;
};

struct service_job *deploy_job_new(struct service *service, struct text yaml, bool full,
                                   enum deploy_extent extent);

struct cleanup_job {
    struct service_job job;
    struct cleanup *cleanup;
};

struct service_job *cleanup_job_new(struct service *service);

/* For each live replication stream in turn: its buckets, its lookups, and then retention. Only the
 * request's `only`, `mode` and `max_op` are read. */
struct service_job *compact_job_new(struct service *service, const struct compact_request *request);

/* One client's connection. It waits when it has nothing to send, and is done when the client
 * should connect again. */
struct sync_job {
    struct service_job job;
    struct sync_connection *connection;
};

struct sync_job *sync_job_new(struct service *service, struct text user,
                              const struct request *request);

/* A request for a managed write checkpoint: one step stores its record, and one writes a marker.
 * With `record_only`, the job leaves the marker to another instance on the same source. */
struct service_job *checkpoint_job_new(struct service *service, struct managed_request request,
                                       bool record_only);

#endif
