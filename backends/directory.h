/* The collections that a backend holds. No other program writes to a backend's database, so the
 * list is kept in memory and never read back. */
#ifndef BACKENDS_DIRECTORY_H
#define BACKENDS_DIRECTORY_H

#include "core/base/map.h"
#include "core/store/backend.h"

struct directory_entry {
    struct collection collection;
    char name[COLLECTION_NAME_BYTES];
    int64_t number; /* From 1, in order of first mention. */
    bool exists;    /* Change it through directory_set_exists(). */
    size_t writes;  /* Writes tried since the last drop. If 0, the collection is empty. */
    /* For the backend's own use. */
    unsigned flags;
    void *data;
};

/* A zeroed directory is empty. A pointer to an entry stays valid until directory_clear(), even if
 * the collection is dropped. */
struct directory {
    struct arena arena;
    struct map entries, existing;                     /* By name. */
    struct directory_entry *latest[COLLECTION_KINDS]; /* The last one found of each kind. */
};

/* Finds the entry, or adds one for a collection that does not exist yet. */
struct directory_entry *directory_entry(struct directory *directory,
                                        const struct collection *collection);
void directory_set_exists(struct directory *directory, struct directory_entry *entry, bool exists);
void directory_list(const struct directory *directory, struct arena *arena,
                    struct collections *found);

/* STATUS_FAILED unless every collection that the transaction writes to exists. */
enum status directory_check_writes(struct directory *directory,
                                   const struct transaction *transaction, struct error *error);

void directory_clear(struct directory *directory);
void directory_free(struct directory *directory);

#endif
