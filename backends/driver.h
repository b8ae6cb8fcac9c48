/* What storage.c asks of each kind of backend, besides the port itself. */
#ifndef BACKENDS_DRIVER_H
#define BACKENDS_DRIVER_H

#include "core/store/backend.h"

/* The first member of each implementation. */
struct driver {
    const struct driver_methods *methods;
    bool keeps; /* Each backend is used once, and its data is left behind. */
};

struct driver_methods {
    /* Makes the `number`th backend, counted from 1, and appends the name of its file or database.
     */
    enum status (*make)(struct driver *self, size_t number, struct backend **backend,
                        struct buffer *place, struct error *error);
    /* Makes a backend as new. False if that failed. */
    bool (*empty)(struct backend *backend);
    /* Frees it. Gives an error if data that was not to be kept has been left. */
    enum status (*dispose)(struct backend *backend, bool keep_data, struct error *error);
    void (*close)(struct driver *self);
};

/* A null path is memory. */
struct driver *sqlite_driver_open(const char *path);
enum status mongodb_driver_open(const char *uri, bool keep, struct driver **driver,
                                struct error *error);

#endif
