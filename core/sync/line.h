/* The lines of the sync protocol. A line does not own what it points to. */
#ifndef CORE_SYNC_LINE_H
#define CORE_SYNC_LINE_H

#include "core/store/collections.h"

/* Priority 0 is sent first. */
enum { PRIORITY_HIGHEST = 0, PRIORITY_LOWEST = 3 };

enum line_kind {
    LINE_CHECKPOINT,
    LINE_CHECKPOINT_DIFF,
    LINE_DATA,
    LINE_PARTIAL_COMPLETE,
    LINE_COMPLETE,
};

/* A stream that the client is subscribed to, by default or by its request. */
struct line_stream {
    struct text name;
    bool is_default;
};

/* Why a client has a bucket. SDKs work out each subscription's progress from these. */
struct line_reason {
    bool is_default;
    int index; /* Into the checkpoint's streams if by default, and else the request's list. */
};

struct line_bucket {
    struct text name;
    uint32_t checksum;
    int64_t count;
    int priority;
    const struct line_reason *reasons;
    size_t reason_count;
};

enum line_op_kind { LINE_OP_PUT, LINE_OP_REMOVE, LINE_OP_MOVE, LINE_OP_CLEAR };

struct line_op {
    int64_t id;
    enum line_op_kind kind;
    int64_t checksum;                  /* As stored: a CLEAR's may be negative. */
    struct text table, row_id, subkey; /* PUT and REMOVE only. */
    struct text data;                  /* PUT only. */
};

/* A data line's `after` or `next_after`, if the line was read and lacks that field. */
enum { POSITION_NOT_SENT = -1 };

struct line_data {
    struct text bucket;
    int64_t after, next_after;
    bool has_more;
    const struct line_op *ops;
    size_t op_count;
};

/* Where a line's checkpoint came from. It travels beside the line, for the checks alone. */
struct line_origin {
    int64_t stream;    /* The replication stream. */
    struct oid config; /* The served one's _id in `sync_config`. */
    int64_t lsn;       /* In the source's log. */
};

/* A line as it leaves the service. */
struct sent_line {
    struct text text; /* JSON, with its newline. */
    struct line_origin origin;
};

struct sync_line {
    enum line_kind kind;
    int64_t last_op_id; /* The checkpoint. A data line has none. */

    /* Only in a checkpoint or a diff. */
    bool has_write_checkpoint;
    int64_t write_checkpoint;

    /* A checkpoint's buckets, or a diff's updated ones. */
    const struct line_bucket *buckets;
    size_t bucket_count;
    const struct text *removed;
    size_t removed_count;
    const struct line_stream *streams; /* Only in a checkpoint. */
    size_t stream_count;

    struct line_data data;
    int priority; /* Of a partial completion. */
};

const char *line_kind_name(enum line_kind kind); /* Its key on the wire. */
const char *line_op_kind_name(enum line_op_kind kind);

/* Appends the line as the service sends it: JSON, and a newline. */
void sync_line_print(struct buffer *out, const struct sync_line *line);

#endif
