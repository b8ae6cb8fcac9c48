/* The port on a scratch database of MongoDB. Each method takes a `struct scratch`. */
#ifndef BACKENDS_MONGODB_SCRATCH_H
#define BACKENDS_MONGODB_SCRATCH_H

#include "backends/directory.h"
#include "backends/mongodb/connection.h"
#include "backends/mongodb/retry.h"
#include "backends/mongodb/scratch_list.h"

struct scratch {
    struct backend backend;
    mongoc_client_session_t *session; /* Owned by the mongodb_driver. */
    struct retry *retry;              /* Owned by the mongodb_driver. */
    mongoc_database_t *database;
    /* An entry's `data` is its mongoc_collection_t while the server has that collection. Creating a
     * collection takes as long as a hundred writes, so dropping a small one only deletes its
     * documents, unless `really_drops` is set for --keep. */
    struct directory directory;
    bool really_drops;
    bool may_exist; /* A command that creates the database has been sent. */
    struct listed_database listing;
    struct arena arena; /* Reset by each call. */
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
