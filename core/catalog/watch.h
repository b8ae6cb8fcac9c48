/* Follows one config's checkpoints for one user, with the write checkpoint that goes with each. */
#ifndef CORE_CATALOG_WATCH_H
#define CORE_CATALOG_WATCH_H

#include "core/catalog/custom_checkpoint.h"

/* To start one, zero it and set `user`. It owns no memory. */
struct checkpoint_watch {
    struct text user;
    const struct stored_config *config; /* Null until the first checkpoint. */
    int64_t checkpoint, lsn;            /* Of the last checkpoint that was picked up. */
    struct write_checkpoint held;       /* The highest write checkpoint seen so far. */
    bool ended; /* Its config is no longer served, or has lost `snapshot_done`. */
};

enum watch_news { WATCH_NOTHING, WATCH_CHECKPOINT, WATCH_ENDED };

/* What watch_advance() would find. It reads and changes nothing. */
enum watch_news watch_peek(const struct checkpoint_watch *watch, const struct served *served);

/* Picks up the served checkpoint, if it is a new one, and looks for a write checkpoint. The first
 * time, it loads the config into `arena`, which must last as long as the watch. `custom_event` is
 * the mode. A refusal leaves the watch where it was. */
enum status watch_advance(struct context *context, struct checkpoint_watch *watch,
                          const struct served *served, struct text custom_event,
                          struct arena *arena, struct arena *scratch, enum watch_news *news);

#endif
