/* The table of checks. Each check is one file in invariants/. */
#ifndef SIM_CHECK_INVARIANTS_H
#define SIM_CHECK_INVARIANTS_H

#include "core/base/text.h"

/* An INVARIANT has a name and a promise of its own. A PART reports under the names of invariants,
 * and stands apart because it has other needs or other state. Checks are called in this order, so
 * if one change breaks two invariants, the earlier one is reported first. */
#define CHECK_TABLE(INVARIANT, PART)                                                               \
    INVARIANT(INVARIANT_DEPLOY, deploy_check)                                                      \
    PART(deploy_mappings_check)                                                                    \
    PART(deploy_storage_check)                                                                     \
    PART(deploy_clients_check)                                                                     \
    PART(deploy_snapshots_check)                                                                   \
    PART(deploy_cleanup_check)                                                                     \
    INVARIANT(INVARIANT_STATE, state_check)                                                        \
    PART(audit_check)                                                                              \
    INVARIANT(INVARIANT_SUM, sum_check)                                                            \
    INVARIANT(INVARIANT_LAYOUT, layout_check)                                                      \
    PART(writer_check)                                                                             \
    INVARIANT(INVARIANT_KEEP, keep_check)                                                          \
    INVARIANT(INVARIANT_READ, read_check)                                                          \
    PART(wire_check)                                                                               \
    INVARIANT(INVARIANT_PROGRESS, progress_check)                                                  \
    PART(write_checkpoints_check)                                                                  \
    PART(payload_check)                                                                            \
    INVARIANT(INVARIANT_ONCE, once_check)                                                          \
    INVARIANT(INVARIANT_LAG, lag_check)                                                            \
    PART(lag_batches_check)                                                                        \
    INVARIANT(INVARIANT_COMPACT, compact_check)                                                    \
    INVARIANT(INVARIANT_SCHEDULE, schedule_check)                                                  \
    INVARIANT(INVARIANT_PRUNE, prune_check)                                                        \
    INVARIANT(INVARIANT_ANNOUNCE, announce_check)                                                  \
    PART(announce_streams_check)                                                                   \
    INVARIANT(INVARIANT_LIMIT, limit_check)                                                        \
    PART(limit_reads_check)                                                                        \
    PART(limit_interrupts_check)                                                                   \
    PART(limit_clients_check)                                                                      \
    INVARIANT(INVARIANT_REUSE, reuse_check)                                                        \
    PART(reuse_sums_check)                                                                         \
    INVARIANT(INVARIANT_QUERY, query_check)                                                        \
    PART(commits_check)                                                                            \
    PART(progress_status_check)                                                                    \
    PART(layout_catalog_check)                                                                     \
    PART(layout_buckets_check)                                                                     \
    PART(lag_starts_check)                                                                         \
    PART(limit_flushes_check)                                                                      \
    PART(limit_pages_check)                                                                        \
    PART(progress_jobs_check)                                                                      \
    PART(progress_requests_check)                                                                  \
    PART(reuse_restarts_check)                                                                     \
    PART(reuse_writes_check)                                                                       \
    PART(reuse_reads_check)                                                                        \
    INVARIANT(INVARIANT_REPORT, report_check)                                                      \
    PART(report_objects_check)                                                                     \
    PART(report_plans_check)

#define INVARIANT_ID(id, check) id,
#define NO_PART(check)
enum invariant { CHECK_TABLE(INVARIANT_ID, NO_PART) INVARIANT_TOTAL };

const char *invariant_name(enum invariant invariant);
const char *invariant_promise(enum invariant invariant);
bool invariant_find(struct text name, enum invariant *invariant);

/* The names of the checks that need more than `evidence`, a set of enum evidence, in the table's
 * order. Gives null once `index` is past the last of them. */
const char *impossible_check(unsigned evidence, size_t index);

/* Both texts end in a NUL. Users' text in them is escaped, and cut short if it is long. */
struct violation {
    enum invariant invariant;
    struct text message;  /* What went wrong, on one line. */
    struct text evidence; /* Aligned "label: value" lines, each with its newline; may be empty. */
};

#endif
