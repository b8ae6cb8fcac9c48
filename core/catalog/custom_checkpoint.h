/* Custom checkpoints, which the application writes through an event. One document for each user
 * in `custom_checkpoint_requests_S_<event id>`:
 *
 *   _id, user_id, checkpoint: int64, op_id: int64, and checkpoint_requested_at if it expires
 *
 * Legacy storage keeps them all in `custom_write_checkpoints`, with `sync_rules_id` (int32, the
 * replication stream) after user_id.
 *
 * The mode is not stored. Callers pass the event's name in custom mode, and null in managed. */
#ifndef CORE_CATALOG_CUSTOM_CHECKPOINT_H
#define CORE_CATALOG_CUSTOM_CHECKPOINT_H

#include "core/catalog/config.h"
#include "core/catalog/managed_checkpoint.h"

struct custom_checkpoint {
    struct text user;
    int64_t number;
    struct text event_id; /* As definition_hex() gives it. Anything is accepted until the flush. */
    bool expires;
    int64_t requested_at_ms;
};

/* Custom checkpoints waiting for the next flush. A zeroed queue is empty. */
struct custom_queue {
    struct arena arena;
    VECTOR(struct custom_checkpoint) entries;
};

void custom_queue_add(struct custom_queue *queue, const struct custom_checkpoint *entry);
void custom_queue_clear(struct custom_queue *queue); /* Also frees its memory. */

/* Call before a flush writes anything, with the job's configs. Refuses the whole queue, as
 * `event-id-required` or `unknown-event-id`, or else creates the collections that it needs. */
enum status custom_queue_prepare(struct context *context, const struct custom_queue *queue,
                                 const struct stored_configs *configs);
/* Adds a prepared queue's writes, all under the one op id `op`. */
void custom_queue_put(struct context *context, const struct custom_queue *queue,
                      const struct stored_configs *configs, int64_t op, struct arena *arena,
                      struct transaction *transaction);

/* Refuses custom mode, as `event-name-required`, if there is no name and the served config's
 * storage needs one. Legacy storage takes an empty name. */
enum status custom_mode_check(struct context *context, struct text event, struct arena *scratch);

/* Both read through the served config, and refuse as `unknown-event` if it lacks the event. */
enum status custom_checkpoint_read(struct context *context, const struct stored_config *config,
                                   struct text event, struct text user, struct arena *scratch,
                                   struct write_checkpoint *found);
/* Raises `*held` to the user's checkpoint if an op in (after, until] wrote it, or if that range
 * holds more than `watch_max_changes` writes. */
enum status custom_checkpoint_change(struct context *context, const struct stored_config *config,
                                     struct text event, struct text user, int64_t after,
                                     int64_t until, struct arena *scratch,
                                     struct write_checkpoint *held);

#endif
