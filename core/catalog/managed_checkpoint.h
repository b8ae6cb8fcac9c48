/* Managed write checkpoints. One document of `write_checkpoints` for each user:
 *
 *   _id, user_id
 *   lsns                     {"1": the source's head when the request was made}
 *   processed_at_lsn         the LSN of the first commit at or past that head; until then null
 *   checkpoint_requested_at  date; only if the client supplied the number, which then expires
 *   client_id                int64: the number */
#ifndef CORE_CATALOG_MANAGED_CHECKPOINT_H
#define CORE_CATALOG_MANAGED_CHECKPOINT_H

#include "core/store/store.h"

/* A user's write checkpoint, managed or custom, or the lack of one. */
struct write_checkpoint {
    bool present;
    int64_t number;
};

/* The name under which write checkpoints are kept: `USER/CLIENT_ID`, or the user alone if
 * `client_id` has no value. The result may be `user` itself. */
struct text checkpoint_user_name(struct arena *arena, struct text user, struct text client_id);

struct managed_request {
    struct text user;
    int64_t head, now_ms;
    struct write_checkpoint supplied; /* Stored only if higher. If absent, the number rises by 1. */
};

/* Stores the record, in at most one `apply`, and gives the user's number. The caller then writes
 * the marker. `custom_event` is the mode: with a value, this is refused as `wrong-mode`. */
enum status managed_checkpoint_request(struct context *context, struct text custom_event,
                                       const struct managed_request *request, struct arena *scratch,
                                       int64_t *number);

/* Gives the user's number only if `lsn` has reached the head recorded with the request. */
enum status managed_checkpoint_read(struct context *context, struct text user, int64_t lsn,
                                    struct arena *scratch, struct write_checkpoint *found);
/* The same for a connection that is already watching, which learns of a request only from the
 * commit that passes it. */
enum status managed_checkpoint_change(struct context *context, struct text user, int64_t lsn,
                                      struct arena *scratch, struct write_checkpoint *found);

/* Call at every commit, even a blocked one: marks the requests that `lsn` has reached. */
enum status managed_checkpoints_pass(struct context *context, int64_t lsn, struct arena *arena,
                                     struct transaction *transaction);

#endif
