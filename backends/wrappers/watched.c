#include "backends/wrappers/watched.h"

static const struct storage_watcher *watcher_of(struct backend *self)
{
    return &((struct watched_backend *)self)->watcher;
}

static enum status get(struct backend *self, const struct collection *collection,
                       const struct key *keys, size_t count, struct arena *arena,
                       struct text *found, struct error *error)
{
    const struct storage_watcher *watcher = watcher_of(self);
    enum status status = wrapped_get(self, collection, keys, count, arena, found, error);
    if (status == STATUS_OK && watcher->read)
        watcher->read(watcher->data,
                      &(struct storage_read){collection, .found = {found, .count = count}});
    return status;
}

static enum status scan(struct backend *self, const struct scan *scan, struct arena *arena,
                        struct documents *found, struct error *error)
{
    const struct storage_watcher *watcher = watcher_of(self);
    enum status status = wrapped_scan(self, scan, arena, found, error);
    if (status == STATUS_OK && watcher->read)
        watcher->read(watcher->data, &(struct storage_read){&scan->collection, scan, *found});
    return status;
}

static enum status sum(struct backend *self, const struct scan *scan, struct range_sum *sums,
                       struct error *error)
{
    const struct storage_watcher *watcher = watcher_of(self);
    enum status status = wrapped_sum(self, scan, sums, error);
    if (status == STATUS_OK && watcher->summed) watcher->summed(watcher->data, scan);
    return status;
}

static enum status apply(struct backend *self, const struct transaction *transaction,
                         struct error *error)
{
    const struct storage_watcher *watcher = watcher_of(self);
    enum status status = wrapped_apply(self, transaction, error);
    if (status == STATUS_OK && watcher->applied) watcher->applied(watcher->data, transaction);
    return status;
}

static enum status create(struct backend *self, const struct collection *collection,
                          struct error *error)
{
    const struct storage_watcher *watcher = watcher_of(self);
    enum status status = wrapped_create(self, collection, error);
    if (status == STATUS_OK && watcher->created) watcher->created(watcher->data, collection);
    return status;
}

static enum status drop(struct backend *self, const struct collection *collection,
                        struct error *error)
{
    const struct storage_watcher *watcher = watcher_of(self);
    enum status status = wrapped_drop(self, collection, error);
    if (status == STATUS_OK && watcher->dropped) watcher->dropped(watcher->data, collection);
    return status;
}

void watched_backend_init(struct watched_backend *watched, struct backend *inner,
                          struct storage_watcher watcher)
{
    static const struct backend_methods methods = {
        get, scan, sum, apply, create, drop, wrapped_list,
    };
    *watched = (struct watched_backend){{{&methods}, inner}, watcher};
}
