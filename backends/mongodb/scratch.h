/* The port on a scratch database of MongoDB. Each method takes a `struct scratch`. */
#ifndef BACKENDS_MONGODB_SCRATCH_H
#define BACKENDS_MONGODB_SCRATCH_H

#include "backends/directory.h"
#include "backends/mongodb/connection.h"
#include "backends/mongodb/retry.h"

struct scratch {
    struct backend backend;
    mongoc_client_session_t *session; /* The driver's, as is the client. */
    struct retry *retry;              /* Also the driver's. */
    mongoc_database_t *database;
    /* An entry's data is its mongoc_collection_t, while the server has that collection. Making one
     * takes the server as long as a hundred writes, so unless the data is to be looked at, a
     * small collection that is dropped is only emptied and hidden. */
    struct directory directory;
    bool really_drops;
    bool may_exist;     /* On the server. */
    struct arena arena; /* For the call at hand. */
};

enum status mongodb_get(struct backend *self, const struct collection *collection,
                        const struct key *keys, size_t count, struct arena *arena,
                        struct text *found, struct error *error);
enum status mongodb_scan(struct backend *self, const struct scan *scan, struct arena *arena,
                         struct documents *found, struct error *error);
enum status mongodb_sum(struct backend *self, const struct scan *scan, struct range_sum *sums,
                        struct error *error);
enum status mongodb_apply(struct backend *self, const struct transaction *transaction,
                          struct error *error);

/* Adds up the precondition's documents, with options that name the session's transaction. */
bool mongodb_sum_precondition(struct scratch *scratch, const struct precondition *precondition,
                              const bson_t *options, struct range_sum *sum, bson_t *reply);

#endif
