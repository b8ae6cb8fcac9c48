/* What happens in a run, as its listeners see it: the checks, the trace and the timeline. */
#ifndef SIM_SERVICE_EVENT_H
#define SIM_SERVICE_EVENT_H

#include "core/base/observer.h"
#include "core/service/schedule.h"
#include "core/store/backend.h"
#include "core/sync/line.h"
#include "sim/results/row.h"

struct world;
struct instance;
struct connection;
struct line_outcome;
struct job_request;
struct port_job;
struct job;
struct storage_read;

enum event_kind {
    /* These come from a service. */
    EVENT_STEP_BEGIN,
    EVENT_STEP_END,
    EVENT_APPLY,          /* `transaction`, which took effect, whatever the job was told. */
    EVENT_CREATE,         /* `collection` */
    EVENT_DROP,           /* `collection` */
    EVENT_SUM_QUERY,      /* `scan`: storage has summed these ranges of bucket data. */
    EVENT_READ,           /* `read`: storage has answered a get or a scan. */
    EVENT_NOTICE,         /* `notice`: any that has no kind of its own here. */
    EVENT_SUM,            /* `sum`: the answer that a `checksum` job gave. */
    EVENT_COMMIT,         /* `commit`: a replication job has committed, blocked or not. */
    EVENT_REQUEST_STORED, /* `request`: a write checkpoint's record is in this instance. */
    EVENT_DISTURBANCE,    /* A crash, a failed write, a deploy or a snapshot: lag has no bound. */

    EVENT_ROW, /* `row`: a result of the job that is being stepped. */

    /* These two come from a service as well, but go only to whoever stepped the job. */
    EVENT_SENT,   /* `sent`: one line of wire text for the client, and its origin. */
    EVENT_LOADED, /* `loaded` */

    /* These come from the world. */
    EVENT_INSTANCE,    /* It has empty storage, and its `index` is the next one. */
    EVENT_KNOBS,       /* Its knobs, policy or checkpoint mode have changed. */
    EVENT_JOB_STARTED, /* `job`, with its request. It has taken no step yet. */
    EVENT_JOB_ENDED,   /* `job`: its last step has given `status`. Not for a job that is killed. */
    EVENT_JOB_CLOSED,  /* `job`, with its `ending`: it is about to be freed, finished or not. */
    EVENT_CLIENT,      /* `connection`: declared or changed; in either case it is not connected. */
    EVENT_CONNECT,     /* `connection` */
    EVENT_DISCONNECT,  /* `connection` */
    EVENT_LINE,        /* `line`: the client has applied or rejected it. */
    EVENT_UPLOAD,      /* `connection`: its client's own writes have reached the source. */
    EVENT_AWAIT,       /* `connection`: its client has learnt which write checkpoint to wait for. */
    EVENT_REQUEST_RETURNED, /* `request`: record and marker are both written. */
    EVENT_ACKNOWLEDGED,     /* `request`: this instance counts it as acknowledged. */
    EVENT_PLANNED,          /* `forecast`: the answer of a `plan` command. */
    EVENT_REST,             /* `settle` has brought all to rest. No instance. */
    EVENT_NO_REST,          /* `stuck`: some work has used up its steps. No instance. */
    EVENT_END,              /* The file has ended, settled or not. No instance. */

    /* These are only for people: they come if the context `explains`, and no check sees them. */
    EVENT_EXPLANATION, /* `notice`, from a service. */
    EVENT_REMARK,      /* `remark`, from the world. */
    EVENT_JOB_STEPPED, /* `world->job` has taken one of the steps that `steps=N` counts. */
    EVENT_KINDS
};

/* A source row that loaded storage has replicated. */
struct loaded_row {
    struct text table;
    struct bson_item key;
    struct text id;       /* Its column `id`, or else the id that clients see. May have no value. */
    struct text row;      /* Its columns, if its source record keeps them. */
    struct text stand_in; /* If not, maybe columns that the loaded configs treat in the same way. */
    /* No query of the loaded config is known to read the row, so no change can reach its ops. */
    bool is_unreachable;
};

/* What `plan` says that a deploy over the served config would do. Its lists last for the run. */
struct deploy_forecast {
    struct text yaml;
    bool deploys, incremental, has_remedy;
    const struct foretold_definition {
        const char *kind, *change;
        struct text name;
        bool has_reason;
    } * definitions;
    const struct text *snapshots; /* Names of tables. */
    size_t definition_count, snapshot_count;
};

/* All that it points to lives until the listener returns. */
struct run_event {
    enum event_kind kind;
    struct world *world; /* The world fills in these two. A service leaves them null. */
    struct instance *instance;
    const struct actor *actor; /* Null outside a step. */
    union {
        const struct transaction *transaction;
        const struct collection *collection;
        const struct scan *scan;
        const struct storage_read *read;
        const struct notice *notice;
        struct {
            const struct port_job *handle;
            const struct job_request *request;
            enum status status;
            enum job_state ending;
        } job;
        const struct connection *connection;
        const struct checkpoint_request *request;
        struct {
            const struct job *job; /* May be null. */
            const char *words;
        } remark;
        const char *stuck; /* What was still going on, in a few words. */
        struct {
            struct text bucket;
            int64_t stream, after, until, checksum;
            bool full; /* Then it is the sum from the start. */
        } sum;
        struct observed_commit commit;
        const struct deploy_forecast *forecast;
        const struct loaded_row *loaded;
        const struct sent_line *sent;
        struct row row; /* It has no names. port.h gives the order of the values. */
        struct {
            const struct connection *connection;
            const struct sync_line *line; /* Null if the text was malformed. */
            const struct line_outcome *outcome;
            const struct sent_line *sent;
        } line;
    };
};

/* The first member of each implementation. */
struct listener {
    /* False means that something has broken. The step goes on to its end, and then returns
     * STATUS_BROKEN. */
    bool (*see)(struct listener *self, const struct run_event *event);
};

#endif
