/* Finds the requests by which a user can get rows from a stream. A client chooses its subscriptions
 * and its parameters, and a token may bear any claim, so whatever of these a request leaves out is
 * drawn from the data. */
#ifndef SIM_PREVIEW_REQUESTS_H
#define SIM_PREVIEW_REQUESTS_H

#include "sim/preview/index.h"

struct found_request {
    struct request request;
    struct text flags; /* What it adds to the user's own request, as flags of `preview`. */
};

/* How far the searches of one stream got. */
struct search_record {
    size_t tries;
    bool was_cut_short;
    bool was_stumped; /* Some value that it tried for a member did not meet a key or a check. */
    bool has_reached; /* It came to the end of a querier. */
};

/* One serves all users, and any indexes. */
struct request_search {
    struct map keys; /* What it remembers of the indexes. */
    size_t most;     /* Requests for one user and querier. */
    size_t turn;     /* The user's number. A search that is cut short begins elsewhere for each. */
};

struct request_search request_search_new(struct arena *arena, size_t users);

/* Adds a `struct found_request` to `found` under its flags, in the map's arena. `own` itself is
 * never added. These are candidates: only index_resolve() says what each one gets. */
void requests_find(struct request_search *search, const struct config_index *index,
                   const struct stream_definition *stream, const struct request *own,
                   struct map *found, struct search_record *record);

/* Whether what the stream gives depends on something that the request leaves out. */
bool stream_is_open(const struct stream_definition *stream, const struct request *own,
                    struct arena *scratch);

#endif
