/* A backend that tells of each write that took effect. Put it inside a failing backend, and it
 * also tells of those whose reply was lost. It tells of each read and sum too. */
#ifndef BACKENDS_WRAPPERS_WATCHED_H
#define BACKENDS_WRAPPERS_WATCHED_H

#include "backends/wrappers/wrapped.h"

/* A get or a scan, with its answer. A get has a document, or no value, for each of its keys. */
struct storage_read {
    const struct collection *collection;
    const struct scan *scan; /* Null for a get. */
    struct documents found;
};

/* Called after the write, and may read storage. Any of them may be null. Creating what exists
 * and dropping what does not are told too. */
struct storage_watcher {
    void *data;
    void (*applied)(void *data, const struct transaction *transaction);
    void (*created)(void *data, const struct collection *collection);
    void (*dropped)(void *data, const struct collection *collection);
    void (*summed)(void *data, const struct scan *scan);
    void (*read)(void *data, const struct storage_read *read);
};

/* Use it as `&watched.wrapper.backend`. */
struct watched_backend {
    struct wrapped_backend wrapper;
    struct storage_watcher watcher;
};

void watched_backend_init(struct watched_backend *watched, struct backend *inner,
                          struct storage_watcher watcher);

#endif
