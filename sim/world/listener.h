/* What the world shows to those who watch a run: the checks, the trace and the timeline. */
#ifndef SIM_WORLD_LISTENER_H
#define SIM_WORLD_LISTENER_H

#include "core/base/observer.h"
#include "core/store/backend.h"

struct world;
struct instance;
struct connection;
struct sync_line;
struct line_outcome;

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
    ACTIVITY_QUERY, /* Any other command that reads storage. */
};

/* Who takes a step. All use of storage lies within a step, and steps do not nest. */
struct actor {
    enum activity activity;
    struct text name; /* A paused job's or a client's; may have no value. */
    int64_t serial;   /* The same for all the steps of one job, and for no other's. */
    int64_t steps;    /* Taken before this one. */
    int64_t max_op;   /* What a compaction was asked to stay within; INT64_MAX if nothing. */
    bool finished;    /* At the end of a compaction's or a cleanup's last step. */
};

enum event_kind {
    EVENT_INSTANCE, /* It has empty storage, and `index` is the next one. */
    EVENT_KNOBS, /* Its knobs, policy or checkpoint mode have changed, or it now runs by itself. */
    EVENT_STEP_BEGIN,
    EVENT_STEP_END,

    EVENT_APPLY,  /* `transaction`, which took effect, whatever the job was told. */
    EVENT_CREATE, /* `collection` */
    EVENT_DROP,   /* `collection` */
    EVENT_NOTICE, /* `notice` */
    EVENT_SUM,    /* `sum`: the answer that a `checksum` command gave. */
    EVENT_COMMIT, /* `commit`: a replication job has committed, blocked or not. */

    EVENT_CLIENT,     /* `connection`: declared or changed; in either case it is not connected. */
    EVENT_CONNECT,    /* `connection` */
    EVENT_DISCONNECT, /* `connection` */
    EVENT_LINE,       /* `line`: the client has dealt with it. */

    EVENT_REQUEST_STORED,   /* `request`: a write checkpoint's record is in this instance. */
    EVENT_REQUEST_RETURNED, /* `request`: record and marker are both written. */
    EVENT_ACKNOWLEDGED,     /* `request`: this instance counts it as acknowledged. */

    EVENT_DISTURBANCE, /* A crash, a failed write, a deploy or a snapshot: lag has no bound now. */
    EVENT_REST,        /* `settle` has brought all to rest. No instance. */
    EVENT_NO_REST,     /* `stuck`: settle, or one command, has used up settle_steps. No instance. */
    EVENT_END,         /* The file has ended, settled or not. No instance. */
};

struct checkpoint_request {
    struct text user;
    int64_t number, head, time_ms;
};

struct run_event {
    enum event_kind kind;
    struct world *world; /* For the time and the source, whose new entries are not announced. */
    struct instance *instance;
    const struct actor *actor; /* Null outside a step. */
    union {
        const struct transaction *transaction;
        const struct collection *collection;
        const struct notice *notice;
        const struct connection *connection;
        const struct checkpoint_request *request;
        const char *stuck; /* What was still going on, in a few words. */
        struct {
            struct text bucket;
            int64_t stream, after, until, checksum;
            bool full; /* Then it is the sum from the start. */
        } sum;
        struct {
            int64_t stream, lsn, cursor;
            bool blocked;
        } commit;
        struct {
            const struct connection *connection;
            const struct sync_line *line;
            const struct line_outcome *outcome;
        } line;
    };
};

/* The first member of each implementation. */
struct listener {
    /* False means that something has broken. The step goes on to its end, and then whatever was
     * called in the world returns STATUS_BROKEN. */
    bool (*see)(struct listener *self, const struct run_event *event);
};

#endif
