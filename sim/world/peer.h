/* A real SDK at the far end of a connection. The connection's own client is then the SDK's shadow:
 * both are sent the same lines, so the checks judge what the SDK gets. */
#ifndef SIM_WORLD_PEER_H
#define SIM_WORLD_PEER_H

#include "sim/world/job.h"

struct connection;

/* The first member of each implementation. */
struct peer {
    void (*send)(struct peer *self, struct text line);
    /* The stream has ended. The SDK connects again by itself, as a new peer. */
    void (*hang_up)(struct peer *self);
    bool is_backed_up;    /* The SDK has yet to read much of what was sent. */
    bool was_left_behind; /* `settle` did not wait for it, and it has not caught up since. */
    int64_t steps_left;   /* Until a hold stops the stream. */
};

/* Ends any connection of the client, and connects it holding just the buckets in `positions`, a
 * document from each name to an op id. An SDK that hangs up in mid-download has read less than its
 * shadow was sent, so a bucket that the client held at another position is refilled from storage.
 * `peer` may be null. */
enum status connection_resume(struct connection *connection, struct text positions,
                              struct peer *peer);

/* Streams to a peer until nothing is left to send, or the peer is backed up or held, or the stream
 * ends. `*steps` does not count the step that finds nothing to send. */
enum status peer_stream(struct connection *connection, int64_t *steps, bool *is_caught_up);

/* Lets each of the user's peers, present or future, take this many more steps, or ALL_STEPS. */
void peers_hold(struct world *world, struct text user, int64_t steps);
void peers_release_all(struct world *world);

#endif
