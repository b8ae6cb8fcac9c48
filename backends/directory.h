/* The collections that a backend holds. Nobody else writes to its database, so the list lives in
 * memory. */
#ifndef BACKENDS_DIRECTORY_H
#define BACKENDS_DIRECTORY_H

#include "core/base/map.h"
#include "core/store/backend.h"

struct directory_entry {
    struct collection collection;
    char name[COLLECTION_NAME_BYTES];
    int64_t number; /* From 1, in order of first mention. */
    bool exists;
    size_t writes; /* Tried since it was last empty: it has no more documents than that. */
    /* For the backend's own use. */
    unsigned flags;
    void *data;
};

/* A zeroed directory is empty. An entry stays in place, even if dropped, until it is cleared. */
struct directory {
    struct arena arena;
    struct map entries;
    struct directory_entry *latest[COLLECTION_KINDS]; /* The last one found of each kind. */
};

/* Finds the entry, or adds one for a collection that does not exist yet. */
struct directory_entry *directory_entry(struct directory *directory,
                                        const struct collection *collection);
void directory_list(const struct directory *directory, struct arena *arena,
                    struct collections *found);

/* STATUS_FAILED unless every collection that the transaction writes to exists. */
enum status directory_check_writes(struct directory *directory,
                                   const struct transaction *transaction, struct error *error);

void directory_clear(struct directory *directory);
void directory_free(struct directory *directory);

#endif
