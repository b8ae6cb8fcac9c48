#include "sim/check/once.h"

#include <inttypes.h>

#include "sim/check/likeness.h"

/* One event id of one replication stream. */
struct event_track {
    struct named_id event;
    const struct config_event *definition;
    bool in_job;
    int64_t last_fired; /* In this run of the job. */
    /* It has fired for every change up to here. Negative until it has its first checkpoint, which
     * a snapshot stands in for. */
    int64_t complete_to;
};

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

static void broken(struct shadow *shadow, struct named_id event, const char *wrong,
                   struct text table, struct item key)
{
    struct verdict *verdict = shadow->verdict;
    verdict_break(verdict, INVARIANT_ONCE, "event %s (id %" PRIx64 ") %s row %s of %s",
                  verdict_name(verdict, event.name), (uint64_t)event.id, wrong,
                  verdict_key(verdict, key), verdict_name(verdict, table));
}

static void change_broken(struct shadow *shadow, const struct event_track *track, const char *wrong,
                          int64_t position)
{
    struct source_entry change = source_db_entry(shadow->source->source, position);
    broken(shadow, track->event, wrong, change.table, change.key);
    verdict_show(shadow->verdict, "position", "%" PRId64, position);
}

/* Legacy storage fires events by name, with no id. */
static struct event_track *find_track(const struct shadow_stream *stream, struct named_id event)
{
    vector_each (track, &stream->events)
        if (event.id ? (*track)->event.id == event.id
                     : text_equal((*track)->event.name, event.name))
            return *track;
    return NULL;
}

const struct config_event *once_definition(struct shadow *shadow,
                                           const struct observed_event *firing)
{
    const struct event_track *track = find_track(shadow_stream(shadow, firing->stream),
                                                 (struct named_id){firing->name, firing->id});
    return track ? track->definition : NULL;
}

static void join_job(struct shadow *shadow, const struct shadow_config *config,
                     struct named_id event)
{
    struct event_track *track = find_track(config->stream, event);
    if (!track) {
        const struct config_event *definition = config_event_named(config->parsed, event.name);
        if (!definition) return;
        track = arena_new(shadow->arena, struct event_track);
        *track = (struct event_track){event, definition, .complete_to = -1};
        vector_push(&config->stream->events, track);
    }
    track->in_job = true;
}

void once_see_job_start(struct shadow *shadow, int64_t stream_id)
{
    struct shadow_stream *stream = shadow_stream(shadow, stream_id);
    vector_each (track, &stream->events) {
        (*track)->in_job = false;
        (*track)->last_fired = 0;
        if (stream->clearing) (*track)->complete_to = -1;
    }
    vector_each (config, &stream->configs)
        if (config_is_live(*config) && (*config)->parsed)
            vector_each (event, &(*config)->mapping[EVENT_IDS]) join_job(shadow, *config, *event);
}

/* It has fired for nothing since `complete_to`, and so must have had no cause to until there. */
static void judge_none_lost(struct shadow *shadow, struct event_track *track, int64_t until)
{
    const struct source_db *source = shadow->source->source;
    for (; track->complete_to < until && track->complete_to < source_db_head(source);
         track->complete_to++) {
        struct source_entry entry = source_db_entry(source, track->complete_to + 1);
        if (must_fire(track, &entry))
            change_broken(shadow, track, "never fired for", entry.position);
    }
}

static struct text firing_key(struct shadow *shadow, int64_t event_id, struct item key)
{
    shadow->key->size = 0;
    buffer_i64(shadow->key, event_id);
    doc_put(shadow->key, "", key);
    return buffer_text(shadow->key);
}

/* A row that changed while the snapshot ran may have come by the stream alone. */
void once_judge_snapshot(struct shadow *shadow, const struct shadow_stream *stream,
                         const struct shadow_table *table)
{
    vector_each (id, &table->ids[EVENT_IDS]) {
        const struct shadow_config *user = stream_live_user(stream, EVENT_IDS, *id);
        if (!user || !user->has_event_ids || stream->loaded) continue;
        source_history_reach(shadow->source, shadow->source->source->last_change);
        const struct past_table *source = map_get(&shadow->source->tables, table->name);
        if (!source) return;
        map_each (entry, &source->rows) {
            const struct past_row *row = entry->value;
            if (!version_is_row(row->newest) || row->newest->position > table->made_at) continue;
            if (map_find(&table->fired, firing_key(shadow, *id, row->key))) continue;
            broken(shadow, *config_find_id(user, EVENT_IDS, *id),
                   "was not fired by its snapshot for", table->name, row->key);
            return;
        }
    }
}

static void judge_snapshot_firing(struct shadow *shadow, const struct shadow_stream *stream,
                                  const struct observed_event *firing)
{
    if (firing->id == 0) return;
    map_each (entry, &stream->tables) {
        struct shadow_table *table = entry->value;
        if (table->done || !table_has_id(table, EVENT_IDS, firing->id) ||
            !text_equal(firing->table, table->name))
            continue;
        table->fired.arena = shadow->arena;
        map_add(&table->fired, firing_key(shadow, firing->id, firing->key), shadow->arena);
        return;
    }
    broken(shadow, (struct named_id){firing->name, firing->id},
           "needs no snapshot, but a snapshot fired it for", firing->table, firing->key);
}

void once_see_firing(struct shadow *shadow, const struct observed_event *firing)
{
    const struct shadow_stream *stream = shadow_stream(shadow, firing->stream);
    if (firing->position == 0) {
        judge_snapshot_firing(shadow, stream, firing);
        return;
    }
    struct named_id event = {firing->name, firing->id};
    struct event_track *track = find_track(stream, event);
    struct source_entry change = source_db_entry(shadow->source->source, firing->position);
    if (!track || !track->in_job) {
        broken(shadow, event, "is in no config of the job, but fired for", change.table,
               change.key);
        return;
    }
    if (!must_fire(track, &change))
        change_broken(shadow, track, "had no cause to fire for", firing->position);
    if (firing->position <= track->last_fired)
        change_broken(shadow, track, "fired twice for one change to", firing->position);
    track->last_fired = firing->position;
    if (track->complete_to < 0 || firing->position <= track->complete_to) return;
    judge_none_lost(shadow, track, firing->position - 1);
    track->complete_to = firing->position;
}

void once_see_change_saved(struct shadow *shadow, int64_t stream, int64_t position)
{
    const struct shadow_stream *saver = shadow_stream(shadow, stream);
    vector_each (each, &saver->events) {
        const struct event_track *track = *each;
        if (!track->in_job || track->last_fired == position) continue;
        struct source_entry change = source_db_entry(shadow->source->source, position);
        if (must_fire(track, &change)) change_broken(shadow, track, "did not fire for", position);
    }
}

void once_judge_publication(struct shadow *shadow, const struct shadow_config *config,
                            int64_t position)
{
    vector_each (event, &config->mapping[EVENT_IDS]) {
        struct event_track *track = find_track(config->stream, *event);
        if (!track) continue;
        if (track->complete_to < 0)
            track->complete_to = position > track->last_fired ? position : track->last_fired;
        judge_none_lost(shadow, track, position);
    }
}
