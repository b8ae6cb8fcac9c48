/* Replication streams, and the state of each config in them. One document of `sync_rules` each:
 *
 *   _id                int32, from 1; never reused, as the document stays when all else has gone
 *   storage_version    int32
 *   sync_configs       oldest first: {_id: the ObjectId in `sync_config`, state,
 *                      last_checkpoint: int64 or null, last_checkpoint_lsn: LSN or null,
 *                      no_checkpoint_before: LSN or null, snapshot_done: bool}
 *   snapshot_lsn       null
 *   state              "PROCESSING", "ACTIVE", "ERRORED", "STOP" or "TERMINATED"
 *   slot_name, last_checkpoint_ts, last_fatal_error, last_fatal_error_ts, last_keepalive_ts
 *   last_persisted_op  int64 or null: the highest op id stored, spare ids included
 *   resume_lsn         LSN or null
 *   flushed_lsn        LSN, or absent. Ours, not upstream's: see `flushed_lsn`.
 *   parameter_compaction  absent until lookups are compacted: {checkpoint_changes_invalid_before,
 *                      compacted_before}, both int64 */
#ifndef CORE_CATALOG_STREAM_H
#define CORE_CATALOG_STREAM_H

#include "core/catalog/ids.h"
#include "core/store/store.h"

enum life_state { STATE_PROCESSING, STATE_ACTIVE, STATE_ERRORED, STATE_STOP, STATE_TERMINATED };

const char *state_name(enum life_state state);

static inline bool state_is_live(enum life_state state) { return state < STATE_STOP; }

static inline bool state_is_served(enum life_state state)
{
    return state == STATE_ACTIVE || state == STATE_ERRORED;
}

struct config_entry {
    struct oid id;
    enum life_state state;
    bool snapshot_done;
    int64_t checkpoint;           /* Or NO_OP. */
    int64_t lsn;                  /* The checkpoint's, or NO_LSN. */
    int64_t no_checkpoint_before; /* Or NO_LSN. */
};

/* With no snapshot and no checkpoint. */
static inline struct config_entry config_entry_new(struct oid id, enum life_state state)
{
    return (struct config_entry){id, state, false, NO_OP, NO_LSN, NO_LSN};
}

struct replication_stream {
    int64_t id, storage_version;
    enum life_state state;
    VECTOR(struct config_entry) configs;
    int64_t last_persisted_op; /* Or NO_OP. */
    int64_t resume_lsn;        /* Or NO_LSN. */
    int64_t flushed_lsn;       /* The highest LSN of any flushed change, or NO_LSN. */
    int64_t lookup_fence, lookups_compacted_before; /* See lookup_compactor.h. 0 at first. */

    struct text slot_name, fatal_error;                  /* `fatal_error` may be null. */
    int64_t checkpoint_ms, keepalive_ms, fatal_error_ms; /* 0 is never. */
};

/* An ERRORED stream is still served, but no job replicates or compacts it. */
static inline bool stream_replicates(const struct replication_stream *stream)
{
    return stream->state == STATE_ACTIVE || stream->state == STATE_PROCESSING;
}

struct replication_streams {
    struct replication_stream *items; /* By id. */
    size_t count;
};

struct replication_stream stream_empty(int64_t id, struct arena *arena); /* TERMINATED. */

/* Deploys, cleanup and the writer all change these documents, so load, change and put one within
 * a single step. A stream that does not exist loads as TERMINATED. */
enum status stream_load(struct context *context, int64_t id, struct arena *arena,
                        struct replication_stream *stream);
enum status streams_load(struct context *context, struct arena *arena,
                         struct replication_streams *streams);
/* All but the TERMINATED ones, of which each full deploy leaves one for ever. */
enum status streams_load_current(struct context *context, struct arena *arena,
                                 struct replication_streams *streams);
void stream_put(const struct replication_stream *stream, struct arena *arena,
                struct transaction *transaction);

/* Each gives null if there is none. */
struct config_entry *stream_entry(const struct replication_stream *stream, const struct oid *id);
struct config_entry *stream_entry_in(const struct replication_stream *stream,
                                     enum life_state state);
struct replication_stream *streams_serving(const struct replication_streams *streams);

/* The lowest checkpoint that clients of the stream may be reading at, or NO_OP. */
int64_t stream_published_op(const struct replication_stream *stream);

/* Puts the stream and all its configs in STOP. */
void stream_stop(struct replication_stream *stream);

/* What clients are given now: the ACTIVE or ERRORED config, and its checkpoint. */
struct served {
    int64_t stream; /* 0 if nothing is served. */
    struct config_entry config;
    int64_t lookup_fence;
};

/* One small scan, with nothing compiled. `scratch` may be reset afterwards. */
enum status served_load(struct context *context, struct arena *scratch, struct served *served);

static inline bool served_has_checkpoint(const struct served *served)
{
    return served->stream && served->config.snapshot_done && served->config.lsn != NO_LSN;
}

/* For injected ops, which bypass the writer: raises the stream's `last_persisted_op`, and each live
 * config's checkpoint, to at least `op`. */
enum status stream_raise_to(struct context *context, int64_t stream, int64_t op,
                            struct arena *arena, struct transaction *transaction);

#endif
