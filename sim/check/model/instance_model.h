/* The facts that several checks share: the history of each bucket, the configs with their source
 * tables and published checkpoints, and what each client was told. The model reads raw BSON, so
 * that it shares no mistake with the code that is judged. The model itself judges nothing. */
#ifndef SIM_CHECK_MODEL_INSTANCE_MODEL_H
#define SIM_CHECK_MODEL_INSTANCE_MODEL_H

#include "backends/wrappers/watched.h"
#include "core/rules/config.h"
#include "sim/check/model/history.h"
#include "sim/check/oracle/oracle.h"
#include "sim/world/connection.h"
#include "sim/world/world.h"

enum id_kind { BUCKET_IDS, LOOKUP_IDS, EVENT_IDS, ID_KINDS };

struct named_id {
    struct text name;
    int64_t id;
};

struct published_checkpoint {
    int64_t op, lsn;
    /* A `chunk` command raised the op id past ops that were flushed but not committed, so the rows
     * match the source at no single LSN. */
    bool is_unplaced;
};

enum config_stage {
    CONFIG_UNLISTED,
    CONFIG_PROCESSING,
    CONFIG_ACTIVE,
    CONFIG_ERRORED,
    CONFIG_STOPPED
};

struct config_model {
    size_t number; /* From 1, in the order of deploying. */
    struct text id;
    bool is_stored, is_loaded;
    const struct config *parsed; /* Null if a loaded config does not parse. */
    struct stream_model *stream;
    int64_t storage_version;
    bool has_event_ids; /* False in legacy storage, whatever the mapping holds. */
    VECTOR(struct named_id) mapping[ID_KINDS];
    struct map by_id[ID_KINDS], by_name[ID_KINDS]; /* Into `mapping`. */

    enum config_stage stage;
    bool was_served, snapshot_done;
    int64_t no_checkpoint_before;
    int64_t stopped_in_step; /* 0 if it was never stopped. */
    int64_t listed_by_write; /* The stream's `writes` when `sync_rules` last listed it, or 0. */
    VECTOR(struct published_checkpoint) published; /* Its checkpoints, oldest first. */
    struct owned_state *states;
};

struct table_model {
    struct text name;
    const struct stream_model *stream;
    struct table_model *older;     /* The previous one of this name. It may skip deleted ones. */
    VECTOR(int64_t) ids[ID_KINDS]; /* Ascending. */
    int64_t copied_rows; /* Its `replicated_count`, while its snapshot is part way through. */
    bool done, deleted;
    struct owned_state *states;
};

struct stream_model {
    int64_t id;
    VECTOR(struct config_model *) configs;   /* Those that `sync_rules` lists. */
    struct published_checkpoint of_unlisted; /* The highest of those that it once listed. */
    struct map tables;                       /* By ObjectId. */
    struct map unfinished_tables;            /* Those that are neither done nor deleted. */
    struct map newest_tables;                /* By name. */
    struct map buckets;                      /* Name to struct history. */
    int64_t highest_op;                      /* `last_persisted_op` before the present write. */
    int64_t resume_lsn, flushed_lsn;         /* Each is -1 if there is none. */
    int64_t rewritten_at_op; /* The highest stored op when a bucket was last rewritten. */
    int64_t writes;          /* How often its `sync_rules` document has been written. */

    bool stopped, terminated;
    bool has_errored; /* It has lost its place in the source. */
    bool clearing;    /* Its checkpoints were wiped, and it has published none since. */
    bool was_cleared;
    bool has_injected_ops, loaded;
    struct owned_state *states;
};

/* One config's entry in a document of `sync_rules`. */
struct config_entry {
    struct config_model *config;
    enum config_stage stage;
    struct published_checkpoint checkpoint;
    int64_t no_checkpoint_before;
    bool snapshot_done;
    int64_t last_persisted_op; /* Of the whole document. */
};

struct client_model {
    const struct connection *connection;
    struct instance_model *model;
    const struct config_model *config; /* Null until this connection's first checkpoint line. */
    struct published_checkpoint announced;
    struct owned_state *states;
};

/* A checkpoint or diff line. */
struct announcement {
    const struct config_model *config;
    struct published_checkpoint checkpoint;
    bool was_published, is_rejected;
};

enum compaction_mode { MODE_FULL, MODE_CHUNKS, MODE_DUE };

/* The jobs of sim/service/port.h that some check asks about. Up to LAST_WRITING_TASK, they can be
 * paused with work in hand. */
enum task {
    TASK_FLUSH,
    TASK_COMMIT,
    TASK_DEPLOY,
    TASK_SNAPSHOT,
    TASK_CLEANUP,
    TASK_COMPACT,
    LAST_WRITING_TASK = TASK_COMPACT,
    TASK_WRITE_CHECKPOINT,
    TASK_LOSE_POSITION,
    TASK_RELEASE_SNAPSHOTS,
    TASK_CRASH,
    TASK_LOAD,
    TASK_CHECKSUM,
    TASK_COSTS,
    TASK_OBJECT_COSTS,
    TASK_OTHER,
};

/* A job that the world has started. */
struct job_model {
    enum task task;
    struct buffer arguments; /* BSON. Empty for TASK_OTHER, and without a deploy's YAML. */
    enum compaction_mode mode;
    struct text bucket;                /* No value if it compacts every bucket. */
    const struct stream_model *stream; /* Null if it compacts every stream. */
    int64_t max_op;

    bool is_disturbed; /* Storage, a knob or the time has changed between two of its steps. */
    int64_t changes_seen, left_at_ms;
    int64_t number;             /* The instance's `jobs_started` once it had started. */
    bool has_rows;              /* It has given a result. */
    bool had_company;           /* Another writing job was paused at that time. */
    struct owned_state *states; /* They must have no `free`. */
};

/* The work of a `compact` job, or the chunk-merge that ends another job's snapshot. */
struct compaction_model {
    enum compaction_mode mode;
    int64_t first_step, knob_changes;
};

typedef void event_handler(struct instance_model *model, const struct run_event *event);

/* The other handlers of struct check. */
/* clang-format off */
#define CHECK_HANDLERS(EACH)                                                                       \
    EACH(written) EACH(document_storing) EACH(bucket_editing) EACH(ops_appending)                  \
    EACH(ops_appended) EACH(bucket_state_changing) EACH(compacted_undisturbed) EACH(table_added)   \
    EACH(table_changing) EACH(stage_changing) EACH(checkpoint_publishing) EACH(gate_changing)      \
    EACH(snapshot_ending) EACH(cleaned_up) EACH(checkpoint_announcing) EACH(checkpoint_announced)  \
    EACH(checkpoint_completed) EACH(client_settled)
/* clang-format on */
#define CHECKS_HAVING(handler) VECTOR(const struct check *) handler;

struct run_model {
    /* The checks that the service has the evidence for, by their handlers. */
    VECTOR(event_handler *) on[EVENT_KINDS];
    struct {
        CHECK_HANDLERS(CHECKS_HAVING)
    } having;
    VECTOR(struct client_model *) clients; /* By the connection's index; may hold nulls. */
    unsigned evidence;
    struct owned_state *states;
    VECTOR(struct owned_state *) all_states;
};

enum { RECENT_STATES = 128 };

struct instance_model {
    struct instance *instance;
    const struct actor *actor; /* Of the present event. Null outside a step. */

    /* These are the same for all the instances of a run. */
    struct run_model *run;
    struct violations *violations;
    struct source_history *source;
    struct query_plans *plans;
    struct arena *arena;   /* Lasts for the run. */
    struct arena *scratch; /* Lasts for one event. */
    struct buffer *key;    /* For putting together a key to a map. */

    VECTOR(struct stream_model *) streams;
    VECTOR(struct config_model *) configs;
    struct map configs_by_id;
    VECTOR(struct config_model *) listed;     /* The configs that have a stage. */
    struct config_model *served, *processing; /* May be null. */
    bool stages_changed;                      /* In the last transaction. */
    bool has_loaded; /* Its storage began as a dump, which this service did not write. */
    int64_t steps;
    int64_t knob_changes, changes; /* The second counts writes and drops as well. */
    struct map jobs, compactions;  /* By the port's handle, and by the actor's serial. */
    struct job_model *job;         /* Of the latest step. Either may be null. */
    struct compaction_model *compaction;
    int64_t jobs_started, writing_jobs; /* The second counts those that are not yet closed. */
    int64_t highest_op, op_counter;
    struct row_limit row_limit; /* The range of row_max_chars since the source's first change. */
    struct owned_state *states;
    struct owned_state **recent_states; /* RECENT_STATES of them, by the address of their type. */
};

/* A check's private state may hang on the run, an instance, a replication stream, a config, a
 * source table, a bucket or a client: pass that model's `states`. The address of `type` tells one
 * state from another. A state starts zeroed, and lasts for the run. */
struct state_type {
    size_t size;
    void (*free)(void *state); /* May be null. */
};

void *state_of(const struct instance_model *model, struct owned_state **states,
               const struct state_type *type);
void states_zero(struct owned_state *states);
void states_free(struct run_model *run);

/* Takes the event in, and calls the checks' handlers. */
void model_see(struct instance_model *model, const struct run_event *event);
/* The parts of model_see(), in buckets.c, configs.c, clients.c and jobs.c. */
void model_edit_buckets(struct instance_model *model, const struct transaction *transaction);
void model_drop_buckets(struct instance_model *model, const struct collection *collection);
void model_write_config(struct instance_model *model, const struct write *write);
void model_write_table(struct instance_model *model, const struct write *write);
void model_drop_tables(struct instance_model *model, const struct collection *collection);
void model_write_streams(struct instance_model *model, const struct transaction *transaction);
void model_see_line(struct client_model *client, const struct run_event *event);
void model_see_job(struct instance_model *model, const struct run_event *event);

void model_free(struct instance_model *model);

/* These four add what they do not find. */
struct client_model *model_client(struct instance_model *model,
                                  const struct connection *connection);
struct stream_model *model_stream(struct instance_model *model, int64_t id);
struct config_model *model_config(struct instance_model *model, struct text id);
struct history *model_bucket(struct instance_model *model, int64_t stream, struct text name);
/* Clients may ask for any number of buckets that were never written. Ask this before adding one, or
 * the memory of `serve` would grow with each user. */
bool model_knows_bucket(struct instance_model *model, int64_t stream, struct text name);

const char *client_name(const struct client_model *client); /* Quoted for a message. */

/* Whether the service shows all of this set of enum evidence. */
static inline bool model_has(const struct instance_model *model, unsigned evidence)
{
    return (evidence & ~model->run->evidence) == 0;
}

static inline int64_t model_now(const struct instance_model *model)
{
    return model->instance->world->now_ms;
}

static inline const struct knobs *model_knobs(const struct instance_model *model)
{
    return &model->instance->context.knobs;
}

static inline bool model_is_rechunk(const struct instance_model *model)
{
    return model->instance->context.profile == PROFILE_RECHUNK;
}

/* Whether the present step is the writer's. */
static inline bool model_is_writing(const struct instance_model *model)
{
    enum activity activity = model->actor->activity;
    return activity == ACTIVITY_REPLICATE || activity == ACTIVITY_SNAPSHOT;
}

/* The job that has this handle, and the job that is being stepped. Either may be null. */
struct job_model *model_job(const struct instance_model *model, const struct port_job *handle);
static inline struct job_model *model_stepping(const struct instance_model *model)
{
    return model_job(model, model->instance->stepping);
}

static inline struct bson_item job_argument(const struct job_model *job, const char *name)
{
    return doc_get((struct text){job->arguments.data, job->arguments.size}, name);
}

/* Whether the job has had the instance to itself so far, so that all that happened was its work. */
bool job_is_alone(const struct instance_model *model, const struct job_model *job);

/* Whether the present step is one that an instance which runs by itself takes by itself. */
static inline bool model_steps_by_itself(const struct instance_model *model)
{
    const struct instance *instance = model->instance;
    return instance->replication && instance->stepping == instance->replication;
}

/* Whether the present step is of a compaction that has had the bucket to itself, and the same
 * knobs, since it began. New ops do not count, as they lie above its horizon. */
bool compaction_is_alone(const struct instance_model *model, const struct history *history);
bool stream_is_compacted(const struct stream_model *stream); /* It is active or processing. */
/* The lowest of `max_op` and the checkpoints at which clients of the stream may be reading. */
int64_t job_horizon(const struct job_model *job, const struct stream_model *stream);
/* Whether the bucket has documents, and a compaction of its stream would take it. */
bool bucket_is_compacted(const struct history *history);
typedef void bucket_visitor(struct instance_model *model, const struct job_model *job,
                            struct history *history);
/* Visits each bucket that a `compact` job is asked to look at. */
void job_visit_buckets(struct instance_model *model, const struct job_model *job,
                       bucket_visitor *visit);

static inline bool stage_is_served(enum config_stage stage)
{
    return stage == CONFIG_ACTIVE || stage == CONFIG_ERRORED;
}

static inline bool config_is_live(const struct config_model *config)
{
    return config->stage != CONFIG_UNLISTED && config->stage != CONFIG_STOPPED;
}

/* The config's latest checkpoint. Op id and LSN are both -1 if it has none. */
struct published_checkpoint config_checkpoint(const struct config_model *config);
/* The highest op id and LSN that any config of the stream has published, or -1. */
struct published_checkpoint stream_checkpoint(const struct stream_model *stream);

/* Each gives null if there is none. */
const struct named_id *config_find_id(const struct config_model *config, enum id_kind kind,
                                      int64_t id);
const struct named_id *config_find_name(const struct config_model *config, enum id_kind kind,
                                        struct text name);
const struct named_id *config_definition_of(const struct config_model *config, struct text bucket);
const struct config_model *stream_live_user(const struct stream_model *stream, enum id_kind kind,
                                            int64_t id);
/* Whether a live config has one of the table's ids, and one of its bucket or lookup ids. */
bool table_is_live(const struct table_model *table);
bool table_keeps_live_rows(const struct table_model *table);

/* Whether a config that `sync_rules` still lists has the id, be it live or stopped. */
bool stream_lists_id(const struct stream_model *stream, enum id_kind kind, int64_t id);

int ids_ascending(const void *a, const void *b); /* For sorting `ids`. */
bool table_has_id(const struct table_model *table, enum id_kind kind, int64_t id);
bool table_serves(const struct table_model *table, const struct config_model *config);

const char *id_kind_name(enum id_kind kind);
/* Parse a stored definition id or LSN. Each gives -1 if the value is malformed. */
int64_t stored_id(struct bson_item item);
int64_t stored_lsn(struct bson_item item);

#endif
