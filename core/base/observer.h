/* What the core tells whoever watches it. All that it stores can be seen at the storage port, so
 * only what never gets there is told here. Arguments live until the call returns. */
#ifndef CORE_BASE_OBSERVER_H
#define CORE_BASE_OBSERVER_H

#include "core/base/context.h"
#include "core/base/doc.h"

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

struct observed_read {
    int64_t stream, checkpoint;
    const struct observed_bucket_read *buckets; /* Every bucket asked for. */
    size_t bucket_count;
    bool more; /* False once storage says that the read is done. */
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

enum notice_kind {
    NOTICE_READ_CALL,     /* `read` */
    NOTICE_JOB_STARTED,   /* `job`: a run of a replication job begins, after `lsn`. */
    NOTICE_CHANGE_SAVED,  /* `job`: the change at `lsn` has fired all its events. */
    NOTICE_EVENT_FIRED,   /* `event` */
    NOTICE_CUSTOM_QUEUED, /* `custom`: by a handler or by hand, for the next flush. */
    NOTICE_CUSTOM_READ,   /* `custom`, with only user and value: read through the served config. */
};

struct notice {
    enum notice_kind kind;
    union {
        struct observed_read read;
        struct observed_event event;
        struct observed_checkpoint custom;
        struct {
            int64_t stream, lsn;
        } job;
    };
};

struct observer {
    void (*notify)(struct observer *self, const struct notice *notice);
};

static inline void observer_notify(const struct context *context, const struct notice *notice)
{
    if (context->observer) context->observer->notify(context->observer, notice);
}

#endif
