/* `once`: within a run of a replication job no firing is repeated, and across runs none is lost. */
#include "sim/check/invariants/once.h"

#include <inttypes.h>

#include "sim/check/likeness.h"

/* One event id of one replication stream. */
struct event_track {
    struct named_id event;
    const struct config_event *definition;
    bool in_job;
    int64_t last_fired; /* In this run of the job. */
    /* The event has fired for every change up to this LSN. Negative until the first checkpoint,
     * because the snapshot covers the changes before that. */
    int64_t complete_to;
};

typedef VECTOR(struct event_track *) track_list;

/* The snapshot of one source table. */
struct snapshot {
    int64_t began_at; /* The LSN of the source's last change when the table was made. */
    struct map fired; /* By event id and source key. */
};

static track_list *tracks_of(struct instance_model *model, struct stream_model *stream)
{
    static const struct state_type type = {.size = sizeof(track_list)};
    track_list *tracks = state_of(model, &stream->states, &type);
    tracks->arena = model->arena;
    return tracks;
}

static struct snapshot *snapshot_of(struct instance_model *model, struct table_model *table)
{
    static const struct state_type type = {.size = sizeof(struct snapshot)};
    return state_of(model, &table->states, &type);
}

static bool reads(const struct event_track *track, struct text table)
{
    vector_each (payload, &track->definition->payloads)
        if (table_pattern_matches(&(*payload)->output->table, table)) return true;
    return false;
}

static bool must_fire(const struct event_track *track, const struct source_entry *entry)
{
    return !entry_is_marker(entry) && entry->kind != ENTRY_TRUNCATE && reads(track, entry->table);
}

static void broken(struct instance_model *model, struct named_id event, const char *wrong,
                   struct text table, struct bson_item key)
{
    struct violations *violations = model->violations;
    violation_add(violations, INVARIANT_ONCE, "event %s (id %" PRIx64 ") %s row %s of %s",
                  quoted_name(violations, event.name), (uint64_t)event.id, wrong,
                  quoted_key(violations, key), quoted_name(violations, table));
}

static void change_broken(struct instance_model *model, const struct event_track *track,
                          const char *wrong, int64_t lsn)
{
    struct source_entry change = source_db_entry(model->source->source, lsn);
    broken(model, track->event, wrong, change.table, change.key);
    violation_show(model->violations, "position", "%" PRId64, lsn);
}

/* Legacy storage fires events by name, with no id. */
static struct event_track *find_track(const track_list *tracks, struct named_id event)
{
    vector_each (track, tracks)
        if (event.id ? (*track)->event.id == event.id
                     : text_equal((*track)->event.name, event.name))
            return *track;
    return NULL;
}

const struct config_event *once_definition(struct instance_model *model,
                                           const struct observed_event *firing)
{
    const track_list *tracks = tracks_of(model, model_stream(model, firing->stream));
    const struct event_track *track =
        find_track(tracks, (struct named_id){firing->name, firing->id});
    return track ? track->definition : NULL;
}

static void join_job(struct instance_model *model, const struct config_model *config,
                     struct named_id event)
{
    struct event_track *track = find_track(tracks_of(model, config->stream), event);
    if (!track) {
        const struct config_event *definition = config_event_named(config->parsed, event.name);
        if (!definition) return;
        track = arena_new(model->arena, struct event_track);
        *track = (struct event_track){event, definition, .complete_to = -1};
        vector_push(tracks_of(model, config->stream), track);
    }
    track->in_job = true;
}

static void see_job_start(struct instance_model *model, int64_t stream_id)
{
    struct stream_model *stream = model_stream(model, stream_id);
    const track_list *tracks = tracks_of(model, stream);
    vector_each (track, tracks) {
        (*track)->in_job = false;
        (*track)->last_fired = 0;
        if (stream->clearing) (*track)->complete_to = -1;
    }
    vector_each (config, &stream->configs)
        if (config_is_live(*config) && (*config)->parsed)
            vector_each (event, &(*config)->mapping[EVENT_IDS]) join_job(model, *config, *event);
}

/* The event has not fired since `complete_to`, so no change up to `until` may be one to fire it. */
static void judge_none_lost(struct instance_model *model, struct event_track *track, int64_t until)
{
    const struct source_db *source = model->source->source;
    for (; track->complete_to < until && track->complete_to < source_db_head(source);
         track->complete_to++) {
        struct source_entry entry = source_db_entry(source, track->complete_to + 1);
        if (must_fire(track, &entry)) change_broken(model, track, "never fired for", entry.lsn);
    }
}

static struct text firing_key(struct instance_model *model, int64_t event_id, struct bson_item key)
{
    model->key->size = 0;
    buffer_i64(model->key, event_id);
    doc_put(model->key, "", key);
    return buffer_text(model->key);
}

static void see_new_table(struct instance_model *model, struct table_model *table)
{
    snapshot_of(model, table)->began_at = model->source->source->last_change;
}

/* A finished snapshot must have fired for each row, except a row that changed while the snapshot
 * ran: streaming may have delivered that row instead. */
static void judge_snapshot(struct instance_model *model, struct table_model *table,
                           const struct table_model *after)
{
    const struct stream_model *stream = table->stream;
    if (model->actor->activity == ACTIVITY_LOAD || table->done || !after->done) return;
    const struct snapshot *snapshot = snapshot_of(model, table);
    vector_each (id, &table->ids[EVENT_IDS]) {
        const struct config_model *user = stream_live_user(stream, EVENT_IDS, *id);
        if (!user || !user->has_event_ids || stream->loaded) continue;
        source_history_reach(model->source, model->source->source->last_change);
        const struct past_table *source = map_get(&model->source->tables, table->name);
        if (!source) return;
        map_each (entry, &source->rows) {
            const struct past_row *row = entry->value;
            if (!version_is_row(row->newest) || row->newest->lsn > snapshot->began_at) continue;
            if (map_find(&snapshot->fired, firing_key(model, *id, row->key))) continue;
            broken(model, *config_find_id(user, EVENT_IDS, *id),
                   "was not fired by its snapshot for", table->name, row->key);
            return;
        }
    }
}

static void judge_snapshot_firing(struct instance_model *model, const struct stream_model *stream,
                                  const struct observed_event *firing)
{
    if (firing->id == 0) return;
    struct table_model *table = map_get(&stream->newest_tables, firing->table);
    for (; table; table = table->older) {
        if (table->done || !table_has_id(table, EVENT_IDS, firing->id)) continue;
        struct map *fired = &snapshot_of(model, table)->fired;
        fired->arena = model->arena;
        map_add(fired, firing_key(model, firing->id, firing->key), model->arena);
        return;
    }
    broken(model, (struct named_id){firing->name, firing->id},
           "needs no snapshot, but a snapshot fired it for", firing->table, firing->key);
}

static void see_firing(struct instance_model *model, const struct observed_event *firing)
{
    struct stream_model *stream = model_stream(model, firing->stream);
    if (firing->lsn == 0) {
        judge_snapshot_firing(model, stream, firing);
        return;
    }
    struct named_id event = {firing->name, firing->id};
    struct event_track *track = find_track(tracks_of(model, stream), event);
    struct source_entry change = source_db_entry(model->source->source, firing->lsn);
    if (!track || !track->in_job) {
        broken(model, event, "is in no config of the job, but fired for", change.table, change.key);
        return;
    }
    if (!must_fire(track, &change))
        change_broken(model, track, "had no cause to fire for", firing->lsn);
    if (firing->lsn <= track->last_fired)
        change_broken(model, track, "fired twice for one change to", firing->lsn);
    track->last_fired = firing->lsn;
    if (track->complete_to < 0 || firing->lsn <= track->complete_to) return;
    judge_none_lost(model, track, firing->lsn - 1);
    track->complete_to = firing->lsn;
}

static void see_change_saved(struct instance_model *model, int64_t stream, int64_t lsn)
{
    const track_list *tracks = tracks_of(model, model_stream(model, stream));
    vector_each (each, tracks) {
        const struct event_track *track = *each;
        if (!track->in_job || track->last_fired == lsn) continue;
        struct source_entry change = source_db_entry(model->source->source, lsn);
        if (must_fire(track, &change)) change_broken(model, track, "did not fire for", lsn);
    }
}

static void judge_published(struct instance_model *model, const struct config_entry *entry)
{
    if (model->actor->activity == ACTIVITY_HAND_MADE) return;
    const struct config_model *config = entry->config;
    int64_t lsn = entry->checkpoint.lsn;
    vector_each (event, &config->mapping[EVENT_IDS]) {
        struct event_track *track = find_track(tracks_of(model, config->stream), *event);
        if (!track) continue;
        if (track->complete_to < 0)
            track->complete_to = lsn > track->last_fired ? lsn : track->last_fired;
        judge_none_lost(model, track, lsn);
    }
}

static void see_notice(struct instance_model *model, const struct run_event *event)
{
    const struct notice *notice = event->notice;
    if (notice->kind == NOTICE_JOB_STARTED) see_job_start(model, notice->job.stream);
    if (notice->kind == NOTICE_CHANGE_SAVED)
        see_change_saved(model, notice->job.stream, notice->job.lsn);
    if (notice->kind == NOTICE_EVENT_FIRED) see_firing(model, &notice->event);
}

const struct check once_check = {
    .name = "once",
    .promise = "Each streamed change fires each event that reads its table exactly once.",
    .needs = EVIDENCE_TRANSACTIONS | EVIDENCE_NOTICES,
    .on = {[EVENT_NOTICE] = see_notice},
    .table_added = see_new_table,
    .table_changing = judge_snapshot,
    .checkpoint_publishing = judge_published,
};
