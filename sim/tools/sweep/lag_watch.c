#include "sim/tools/sweep/lag_watch.h"

static void note_visible(struct instance_record *record, const struct instance *instance)
{
    const struct world *world = instance->world;
    while (record->visible < instance->lag.visible) {
        struct source_entry oldest = source_db_entry(&world->source, ++record->visible);
        if (entry_is_marker(&oldest)) continue;
        vector_push(&record->samples,
                    (struct lag_sample){world->now_ms, world->now_ms - oldest.time_ms});
        record->visible = instance->lag.visible;
    }
}

static void note_knobs(struct instance_record *record, const struct instance *instance)
{
    int64_t last_change = instance->world->source.last_change;
    if (last_change > record->knobs_lsn) {
        record->knobs_under_load = record->knobs;
        record->saw_load = true;
    }
    record->knobs = instance->context.knobs;
    record->knobs_lsn = last_change;
}

static void note_notice(struct instance_record *record, const struct run_event *event)
{
    const struct notice *notice = event->notice;
    if (notice->kind == NOTICE_CHANGE_SAVED) {
        record->total.lsn = notice->job.lsn;
        record->total.changes++;
    } else if (notice->kind == NOTICE_FLUSHED && event->actor->activity == ACTIVITY_REPLICATE) {
        record->total.rows += notice->flushed.rows;
        record->total.bytes += notice->flushed.bytes;
        vector_push(&record->flushes, record->total);
    }
}

static struct instance_record *record_of(struct lag_watch *watch, const struct instance *instance)
{
    struct instance_record **record = &watch->records[instance->index];
    if (*record) return *record;
    struct arena *arena = watch->upsets.arena = &watch->arena;
    *record = arena_new(arena, struct instance_record);
    **record = (struct instance_record){.samples.arena = arena,
                                        .flushes.arena = arena,
                                        .markers.arena = arena,
                                        .visible = instance->lag.visible,
                                        .knobs = instance->context.knobs,
                                        .knobs_lsn = instance->world->source.last_change};
    return *record;
}

static void see_instance(struct lag_watch *watch, const struct run_event *event)
{
    struct instance_record *record = record_of(watch, event->instance);
    const struct source_db *source = &event->world->source;
    note_visible(record, event->instance);
    if (event->kind == EVENT_NOTICE) note_notice(record, event);
    if (event->kind == EVENT_KNOBS) note_knobs(record, event->instance);
    if (event->kind == EVENT_KNOBS || event->kind == EVENT_DISTURBANCE)
        vector_push(&watch->upsets, source->last_change);
    if (event->kind == EVENT_STEP_BEGIN) watch->step_lsn = source_db_head(source);
    while (event->kind == EVENT_STEP_END && watch->step_lsn < source_db_head(source))
        if (source_db_entry(source, ++watch->step_lsn).kind == ENTRY_BATCH_MARKER)
            vector_push(&record->markers, watch->step_lsn);
}

void lag_watch_see(struct lag_watch *watch, const struct run_event *event)
{
    if (event->instance && event->instance->replication) see_instance(watch, event);
    if (event->kind != EVENT_REST && event->kind != EVENT_END) return;
    vector_each (instance, &event->world->instances) {
        if (!(*instance)->replication) continue;
        struct instance_record *record = record_of(watch, *instance);
        if (event->kind == EVENT_END)
            note_knobs(record, *instance);
        else
            record->is_stalled = (*instance)->lag.visible < event->world->source.last_change;
    }
}

lag_samples lag_watch_history(const struct lag_watch *watch, size_t instance, struct arena *arena)
{
    enum { MOST_SAMPLES = 150 };
    lag_samples kept = {.arena = arena};
    const struct instance_record *record = watch->records[instance];
    if (!record) return kept;
    size_t stretch = record->samples.count / MOST_SAMPLES + 1;
    for (size_t i = 0; i < record->samples.count; i++) {
        struct lag_sample sample = record->samples.items[i];
        sample.time_ms -= START_TIME_MS;
        if (i % stretch == 0)
            vector_push(&kept, sample);
        else if (sample.lag_ms >= vector_last(&kept)->lag_ms)
            *vector_last(&kept) = sample;
    }
    return kept;
}
