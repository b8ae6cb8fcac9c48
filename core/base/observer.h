/* Notices from the core to an observer. Writes can be watched at the storage port, so notices cover
 * only what never reaches storage. A notice's data is valid until the call returns. */
#ifndef CORE_BASE_OBSERVER_H
#define CORE_BASE_OBSERVER_H

#include "core/base/context.h"
#include "core/base/doc.h"

enum activity {
    ACTIVITY_REPLICATE, /* A flush, a commit, or a replication job starting. */
    ACTIVITY_SNAPSHOT,
    ACTIVITY_COMPACT,
    ACTIVITY_SYNC,
    ACTIVITY_DEPLOY,
    ACTIVITY_CLEANUP,
    ACTIVITY_WRITE_CHECKPOINT,
    ACTIVITY_HAND_MADE, /* `chunk` */
    ACTIVITY_LOAD,
    ACTIVITY_QUERY, /* Anything else that reads storage. */
};

/* The job or client that takes a step. Storage is used only within a step; steps do not nest. */
struct actor {
    enum activity activity;
    struct text name; /* A paused job's or a client's; may have no value. */
    int64_t serial;   /* The same for all the steps of one job, and for no other job's. */
    int64_t steps;    /* How many steps the job took before this one. */
    int64_t max_op;   /* What a compaction was asked to stay within; INT64_MAX if nothing. */
    bool finished;    /* Set at the end of the job's last step. */
};

struct observed_commit {
    int64_t stream, lsn;
    int64_t cursor;  /* The last LSN that the job had read. */
    bool published;  /* Some config got the checkpoint. */
    bool is_served;  /* Clients are given this stream's checkpoints. */
    bool is_counted; /* Made by a self-running instance, and not a keepalive. */
};

/* Flushes, and the rows in them. Bytes are the service's estimate, as for `flush_max_bytes`. */
struct flush_load {
    int64_t flushes, rows, bytes;
};

/* A client's request for a managed write checkpoint. `head` is the source's LSN at that time. */
struct checkpoint_request {
    struct text user;
    int64_t number, head, time_ms;
};

struct observed_op {
    int64_t id, checksum;
    char kind; /* 'P', 'R', 'M' or 'C'. */
    struct text table, row_id, subkey, data;
};

/* One bucket's part in one call of the read path. */
struct observed_bucket_read {
    struct text bucket;
    int64_t after, next_after; /* The reader's position before and after the call. */
    const struct observed_op *ops;
    size_t op_count;
};

/* The part of a call's answer that goes out as one `data` line, unless it is empty. */
struct observed_page {
    size_t bucket, op_count; /* The first is an index into the call's buckets. */
    int64_t after, next_after, target;
    bool has_more;
};

struct observed_read {
    int64_t stream, checkpoint;
    const struct observed_bucket_read *buckets; /* Every bucket asked for. */
    size_t bucket_count;
    bool more;                         /* False once storage says that the read is done. */
    const struct observed_page *pages; /* A service in another process gives none. */
    size_t page_count;
};

/* One notification of the event handlers. */
struct observed_event {
    int64_t stream;
    struct text name;
    int64_t id;         /* 0 on legacy storage, which has none. */
    int64_t lsn;        /* Of the streamed change; 0 for a row of a snapshot. */
    const char *change; /* "insert", "update" or "delete". */
    struct text table;
    struct bson_item key;
    struct text row; /* The row after the change, as BSON; no value for a delete. */
};

/* A custom checkpoint. */
struct observed_checkpoint {
    int64_t stream, event_id; /* The id is 0 if there is none. */
    struct text user;
    int64_t value;
};

/* The documents that a compaction has read from one bucket. Some are read without their ops. */
struct observed_chunks {
    struct text bucket;
    const struct text *documents;
    size_t count;
    bool is_batch;   /* The scan's next batch, and not a second look at what the scan has passed. */
    bool is_first;   /* The scan begins with this batch. */
    bool descending; /* The order of the scan, and of `documents`. */
};

/* Where a compaction's scan goes on: with the documents that end beyond `key`. */
struct observed_cursor {
    struct text bucket;
    int64_t key; /* 0 once the scan is over. */
};

enum notice_kind {
    NOTICE_STEP_BEGIN,     /* `actor` */
    NOTICE_STEP_END,       /* `actor` */
    NOTICE_COMMIT,         /* `commit` */
    NOTICE_FLUSHED,        /* `flushed`: what a job that runs by itself has just paid for. */
    NOTICE_DISTURBANCE,    /* A failed write, a deploy or a snapshot, which may delay commits. */
    NOTICE_REQUEST_STORED, /* `request` */
    NOTICE_LINE,           /* `line`: sent to a client. */
    NOTICE_READ_CALL,      /* `read` */
    NOTICE_JOB_STARTED,    /* `job`: a run of a replication job begins, after `lsn`. */
    NOTICE_CHANGE_SAVED,   /* `job`: the change at `lsn` has fired all its events. */
    NOTICE_EVENT_FIRED,    /* `event` */
    NOTICE_CUSTOM_QUEUED,  /* `custom`: by a handler or by hand, for the next flush. */
    NOTICE_CUSTOM_READ,    /* `custom`, with only user and value: read through the served config. */

    /* These are sent only if the context `explains`. */
    NOTICE_REMARK,      /* `remark` */
    NOTICE_CHUNKS_READ, /* `chunks` */
    NOTICE_CURSOR,      /* `cursor` */
};

struct notice {
    enum notice_kind kind;
    union {
        const struct actor *actor;
        struct observed_commit commit;
        struct flush_load flushed;
        const struct checkpoint_request *request;
        const struct sent_line *line;
        struct observed_read read;
        struct observed_event event;
        struct observed_checkpoint custom;
        const char *remark;
        struct observed_chunks chunks;
        struct observed_cursor cursor;
        struct {
            int64_t stream, lsn;
        } job;
    };
};

struct observer {
    void (*notify)(struct observer *self, const struct notice *notice);
    bool objects; /* While this is set, every step ends with STATUS_BROKEN. */
};

static inline void observer_notify(const struct context *context, const struct notice *notice)
{
    if (context->observer) context->observer->notify(context->observer, notice);
}

#endif
