/* When a replication job flushes and commits.
 *
 * A job cannot see where a source transaction ends. So on meeting a change it writes a marker, and
 * commits when that comes back in the log. The further behind it is, the more changes lie before
 * its marker, so batches grow by themselves.
 *
 * The batcher does one thing at a time. Whatever has a cost is paid for first and done at the end,
 * so a crash in between leaves no trace of it. */
#ifndef CORE_REPLICATE_BATCHING_H
#define CORE_REPLICATE_BATCHING_H

#include "core/replicate/writer.h"

enum policy {
    POLICY_CURRENT, /* Upstream main. */
    POLICY_OWN,     /* Pull request 271: only an instance's own markers, and standalone ones. */
    POLICY_SHARED,  /* Before that: any marker forces a commit. */
};

struct batcher;

struct batcher_options {
    struct source *source;
    struct writer *writer; /* Borrowed. */
    enum policy policy;
    int64_t identity;     /* Above 0, and fresh for each run of a job. */
    bool writer_started;  /* Otherwise the batcher starts it. */
    bool takes_snapshots; /* Otherwise any that are unfinished are left to someone else. */
};

#define NEVER INT64_MAX

/* When the next step is due. Within a millisecond, all that append go before all that do not. */
struct batcher_due {
    int64_t time_ms;
    bool appends, is_snapshot;
    bool is_keepalive, ends_keepalive; /* The job has nothing else to do. */
};

struct batcher_result {
    int64_t flushes;             /* Those that were paid for. */
    struct commit_result commit; /* `done` if this step ended one. */
    int64_t lsn, cursor;         /* The commit's. */
    bool was_keepalive, ended_snapshot;
};

struct batcher *batcher_open(struct context *context, const struct batcher_options *options,
                             int64_t now_ms);
void batcher_close(struct batcher *batcher); /* May be null. */

bool batcher_has_started(const struct batcher *batcher); /* Its writer, that is. */
struct batcher_due batcher_due(const struct batcher *batcher, int64_t now_ms);
/* After any status but STATUS_OK, close the batcher and its writer. */
enum status batcher_step(struct batcher *batcher, int64_t now_ms, struct batcher_result *result);

/* A request for a write checkpoint stores a record and appends a standalone marker. */
enum request_part { REQUEST_RECORD, REQUEST_MARKER };

/* The marker goes last, so that the commit it causes finds the record. */
enum request_part request_first_part(const struct context *context);

#endif
