/* Compaction of one replication stream's parameter indexes.
 *
 * It is incremental: a job visits only the entries from the stream's `lookups_compacted_before` up
 * to, but not including, its horizon. It is also fenced. A connection finds changed lookups by
 * their entries, and would miss a removal that has been deleted. So the job raises the stream's
 * `lookup_fence`, and a connection whose checkpoint lies below that makes all its lookups again. */
#ifndef CORE_DEPLOY_LOOKUP_COMPACTOR_H
#define CORE_DEPLOY_LOOKUP_COMPACTOR_H

#include "core/base/context.h"

struct lookup_compactor;

/* The horizon must not lie above the served config's checkpoint. */
struct lookup_compactor *lookup_compactor_open(struct context *context, int64_t stream,
                                               const int64_t *definitions, size_t definition_count,
                                               int64_t horizon);
/* Visits up to `compact_batch_docs` entries, in one transaction. */
enum status lookup_compactor_step(struct lookup_compactor *job, bool *done);
void lookup_compactor_close(struct lookup_compactor *job); /* Takes null too. */

#endif
