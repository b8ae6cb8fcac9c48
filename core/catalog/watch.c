#include "core/catalog/watch.h"

enum watch_news watch_peek(const struct checkpoint_watch *watch, const struct served *served)
{
    if (watch->ended) return WATCH_ENDED;
    if (!watch->config) return served_has_checkpoint(served) ? WATCH_CHECKPOINT : WATCH_NOTHING;
    if (!served_has_checkpoint(served) || !oid_equal(&served->config.id, &watch->config->id))
        return WATCH_ENDED;
    bool repeat =
        served->config.checkpoint == watch->checkpoint && served->config.lsn == watch->lsn;
    return repeat ? WATCH_NOTHING : WATCH_CHECKPOINT;
}

static enum status look_for_value(struct context *context, const struct checkpoint_watch *watch,
                                  const struct stored_config *config,
                                  const struct config_entry *next, struct text custom_event,
                                  struct arena *scratch, struct write_checkpoint *found)
{
    if (!custom_event.data && watch->config)
        return managed_checkpoint_change(context, watch->user, next->lsn, scratch, found);
    if (!custom_event.data)
        return managed_checkpoint_read(context, watch->user, next->lsn, scratch, found);
    if (!watch->config)
        return custom_checkpoint_read(context, config, custom_event, watch->user, scratch, found);
    *found = watch->held;
    return custom_checkpoint_change(context, config, custom_event, watch->user, watch->checkpoint,
                                    next->checkpoint, scratch, found);
}

enum status watch_advance(struct context *context, struct checkpoint_watch *watch,
                          const struct served *served, struct text custom_event,
                          struct arena *arena, struct arena *scratch, enum watch_news *news)
{
    *news = watch_peek(watch, served);
    watch->ended = *news == WATCH_ENDED;
    if (*news != WATCH_CHECKPOINT) return STATUS_OK;

    const struct stored_config *config = watch->config;
    if (!config) {
        struct stored_config *loaded = arena_new(arena, struct stored_config);
        enum status status = config_load(context, &served->config.id, arena, loaded);
        if (status != STATUS_OK) return status;
        config = loaded;
    }
    struct write_checkpoint found;
    enum status status =
        look_for_value(context, watch, config, &served->config, custom_event, scratch, &found);
    if (status != STATUS_OK) return status;

    if (found.present && (!watch->held.present || found.number > watch->held.number))
        watch->held = found;
    watch->config = config;
    watch->checkpoint = served->config.checkpoint;
    watch->lsn = served->config.lsn;
    return STATUS_OK;
}
