/* The part of compaction that deletes expired write checkpoints. */
#ifndef CORE_DEPLOY_RETENTION_H
#define CORE_DEPLOY_RETENTION_H

#include "core/base/context.h"

/* One step, with at most one `apply`. Deletes what was requested longer than `retention` ago: the
 * stream's custom checkpoints, and the supplied managed ones that a commit has passed. */
enum status retention_apply(struct context *context, int64_t stream, int64_t now_ms,
                            struct arena *scratch);

#endif
