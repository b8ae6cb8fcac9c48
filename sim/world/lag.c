#include "sim/world/lag.h"

#include "core/base/number.h"
#include "sim/world/world.h"

void lag_advance(struct instance *instance, int64_t lsn)
{
    struct world *world = instance->world;
    struct lag *lag = &instance->lag;
    while (lag->visible < lsn) {
        int64_t time_ms;
        if (!source_db_change_time(&world->source, ++lag->visible, &time_ms)) continue;
        lag->max_lag_ms = max_i64(lag->max_lag_ms, world->now_ms - time_ms);
        lag->caught_up_ms = world->now_ms - START_TIME_MS;
    }
    for (; lag->acknowledged < world->requests.count; lag->acknowledged++) {
        const struct checkpoint_request *request = &world->requests.items[lag->acknowledged];
        if (request->head > lag->visible) break;
        lag->ack_wait_ms = max_i64(lag->ack_wait_ms, world->now_ms - request->time_ms);
        instance_emit(instance, (struct run_event){EVENT_ACKNOWLEDGED, .request = request});
    }
}

void lag_see(struct instance *instance, const struct run_event *event)
{
    if (event->kind == EVENT_NOTICE && event->notice->kind == NOTICE_FLUSHED)
        instance->lag.flushes += event->notice->flushed.flushes;
    if (event->kind != EVENT_COMMIT || !event->commit.published) return;
    instance->lag.commits += event->commit.is_counted;
    if (event->commit.is_served) lag_advance(instance, event->commit.lsn);
}
