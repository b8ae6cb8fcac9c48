/* What the checks know of one instance. It is built from what was seen to happen, and read from
 * raw BSON, so that it shares no mistake with the code that it judges. */
#ifndef SIM_CHECK_INSTANCE_MODEL_H
#define SIM_CHECK_INSTANCE_MODEL_H

#include "core/rules/config.h"
#include "sim/check/model/history.h"
#include "sim/check/oracle/oracle.h"
#include "sim/world/world.h"

enum id_kind { BUCKET_IDS, LOOKUP_IDS, EVENT_IDS, ID_KINDS };

struct named_id {
    struct text name;
    int64_t id;
};

struct published_checkpoint {
    int64_t op, lsn;
    /* A `chunk` raised it past ops that were flushed but not committed. Its rows are then those of
     * no one position. */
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
    bool is_stored;
    uint64_t document_hash;
    const struct config *parsed; /* Null if it does not parse, which only a load can bring. */
    struct stream_model *stream;
    bool has_event_ids; /* Legacy storage uses none, although its mapping has them. */
    VECTOR(struct named_id) mapping[ID_KINDS];

    enum config_stage stage;
    bool was_served;
    int64_t stopped_in_step;    /* 0 if it never was. */
    int64_t listed_by_write;    /* The last write of its stream's document that had its entry. */
    int64_t snapshots_ended_at; /* The source's last change at that moment. */
    VECTOR(struct published_checkpoint) published; /* Its checkpoints, oldest first. */
    struct audit *audit;                           /* Made when it is first needed. */
};

struct table_model {
    struct text name;
    VECTOR(int64_t) ids[ID_KINDS];
    bool done, deleted;
    int64_t made_at;  /* The source's last change at that moment. */
    struct map fired; /* The event ids and source rows that its snapshot has fired. */
    bool kept_rows;   /* At any time. */
};

struct stream_model {
    int64_t id;
    VECTOR(struct config_model *) configs; /* Those that `sync_rules` has ever listed. */
    int64_t highest_ids[ID_KINDS];
    struct map tables;  /* By ObjectId. */
    struct map buckets; /* Name to struct history. */
    VECTOR(struct collection) collections;
    VECTOR(struct event_track *) events;
    int64_t highest_op; /* As stored before the write that is being seen. */
    int64_t writes;     /* Of its document. */

    bool stopped, terminated;
    bool clearing; /* Its checkpoints were wiped, and it has published none since. */
    bool was_cleared;
    bool has_injected_ops, loaded;
};

/* What the event that is firing must queue: nothing if there is no user. */
struct owed_checkpoint {
    bool is_known;
    struct text user;
    int64_t value;
};

struct instance_model {
    struct instance *instance;
    struct violations *violations;
    struct source_history *source;
    struct query_plans *plans;
    struct arena *arena;   /* Lasts for the run. */
    struct arena *scratch; /* Lasts for one sighting. */
    struct buffer *key;    /* For putting together a key to a map. */

    VECTOR(struct stream_model *) streams;
    VECTOR(struct config_model *) configs;
    struct config_model *served, *processing; /* May be null. */
    bool stages_changed;
    int64_t steps;
    int64_t highest_op, op_counter;
    struct row_limit row_limit; /* The range of the knob since the source's first change. */

    struct {
        int64_t serial, step;
    } newest_cleanup;

    struct {
        struct map users, records;
        struct text event; /* The mode, and how often it has changed. */
        int64_t mode_changes;
        int64_t event_equality, handler_changes; /* Either of the two changes the handler. */
        bool handling_other;                     /* An event is firing that is not the mode's. */
        bool handling_change;                    /* An event of a streamed change is firing. */
        struct owed_checkpoint owed;
    } checkpoints;

    struct {
        bool runs_by_itself;
        int64_t since_ms, slowest_flush_ms;
        int64_t visible; /* The position up to which lag has been judged. */
    } lag;
};

void model_free(struct instance_model *model);

/* These three add what they do not find. */
struct stream_model *model_stream(struct instance_model *model, int64_t id);
struct config_model *model_config(struct instance_model *model, struct text id);
struct history *model_bucket(struct instance_model *model, int64_t stream, struct text name);

static inline bool config_is_live(const struct config_model *config)
{
    return config->stage != CONFIG_UNLISTED && config->stage != CONFIG_STOPPED;
}

/* Op id and position are both -1 if it has none. */
struct published_checkpoint config_checkpoint(const struct config_model *config);
/* The highest of the stream's, likewise. */
struct published_checkpoint stream_checkpoint(const struct stream_model *stream);

/* Each gives null if there is none. */
const struct named_id *config_find_id(const struct config_model *config, enum id_kind kind,
                                      int64_t id);
const struct named_id *config_find_name(const struct config_model *config, enum id_kind kind,
                                        struct text name);
const struct config_model *stream_live_user(const struct stream_model *stream, enum id_kind kind,
                                            int64_t id);
/* Whether a config that `sync_rules` still lists has the id, be it live or stopped. */
bool stream_lists_id(const struct stream_model *stream, enum id_kind kind, int64_t id);

bool table_has_id(const struct table_model *table, enum id_kind kind, int64_t id);
bool table_serves(const struct table_model *table, const struct config_model *config);

const char *id_kind_name(enum id_kind kind);
/* A definition id or a position as it is stored. Each gives -1 for anything else. */
int64_t stored_id(struct bson_item item);
int64_t stored_lsn(struct bson_item item);

#endif
