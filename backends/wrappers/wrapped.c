#include "backends/wrappers/wrapped.h"

static struct backend *inner_of(struct backend *self)
{
    return ((struct wrapped_backend *)self)->inner;
}

enum status wrapped_get(struct backend *self, const struct collection *collection,
                        const struct key *keys, size_t count, struct arena *arena,
                        struct text *found, struct error *error)
{
    struct backend *inner = inner_of(self);
    return inner->methods->get(inner, collection, keys, count, arena, found, error);
}

enum status wrapped_scan(struct backend *self, const struct scan *scan, struct arena *arena,
                         struct documents *found, struct error *error)
{
    return inner_of(self)->methods->scan(inner_of(self), scan, arena, found, error);
}

enum status wrapped_sum(struct backend *self, const struct scan *scan, struct range_sum *sums,
                        struct error *error)
{
    return inner_of(self)->methods->sum(inner_of(self), scan, sums, error);
}

enum status wrapped_apply(struct backend *self, const struct transaction *transaction,
                          struct error *error)
{
    return inner_of(self)->methods->apply(inner_of(self), transaction, error);
}

enum status wrapped_create(struct backend *self, const struct collection *collection,
                           struct error *error)
{
    return inner_of(self)->methods->create(inner_of(self), collection, error);
}

enum status wrapped_drop(struct backend *self, const struct collection *collection,
                         struct error *error)
{
    return inner_of(self)->methods->drop(inner_of(self), collection, error);
}

enum status wrapped_list(struct backend *self, struct arena *arena, struct collections *found,
                         struct error *error)
{
    return inner_of(self)->methods->list(inner_of(self), arena, found, error);
}
