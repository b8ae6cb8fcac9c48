/* What storage.c asks of each kind of backend, besides the port itself. */
#ifndef BACKENDS_DRIVER_H
#define BACKENDS_DRIVER_H

#include <sys/types.h>

#include "core/store/backend.h"

/* The first member of each implementation. */
struct driver {
    const struct driver_methods *methods;
    bool keeps; /* Each backend is used once, and its data is left behind. */
};

struct driver_methods {
    /* Makes backend `number`, counted from 1, and appends its file or database name to `place`. */
    enum status (*make)(struct driver *self, size_t number, struct backend **backend,
                        struct buffer *place, struct error *error);
    /* Drops all of the backend's collections, so that it can be reused. False if it cannot be. */
    bool (*empty)(struct backend *backend);
    /* Frees the backend, and deletes its data unless `keep_data`. Fails if the deletion does. */
    enum status (*dispose)(struct backend *backend, bool keep_data, struct error *error);
    void (*close)(struct driver *self);
};

/* With a null path, the databases are in memory. */
struct driver *sqlite_driver_open(const char *path);
enum status mongodb_driver_open(const char *uri, bool keep, struct driver **driver,
                                struct error *error);
void mongodb_drop_orphans(const char *uri, pid_t owner);

#endif
