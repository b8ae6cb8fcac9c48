/* Deploying a sync config. Snapshots and activation are then the replication job's work. */
#ifndef CORE_DEPLOY_DEPLOY_H
#define CORE_DEPLOY_DEPLOY_H

#include "core/catalog/config.h"

struct deploy_request {
    struct text yaml;
    int64_t now_ms;
    bool full; /* Asks for a new replication stream, even for the same text. */
};

struct deployment {
    struct oid config;
    int64_t stream;
    bool incremental;
    bool changed; /* False if the newest live config has this text; the rest describes it. */
};

/* One step. One transaction stores the config and stops whatever was processing; the collections
 * follow. After a lost write, the same request can be made again. YAML that does not compile is
 * refused as `invalid-config`. Whenever the live configs may have changed, restart the jobs. */
enum status deploy_config(struct context *context, const struct deploy_request *request,
                          struct arena *scratch, struct deployment *deployment);

/* One step. The source no longer has the position of the ACTIVE stream: it becomes ERRORED, and
 * the newest config is deployed in full, unless another stream is already processing it. With no
 * ACTIVE stream this is refused as `no-active-config`. */
enum status deploy_after_lost_position(struct context *context, int64_t now_ms,
                                       struct arena *scratch, struct deployment *deployment);

#endif
