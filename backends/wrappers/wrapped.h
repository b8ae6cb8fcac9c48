/* What backends that wrap another share: methods that only pass the call on. */
#ifndef BACKENDS_WRAPPERS_WRAPPED_H
#define BACKENDS_WRAPPERS_WRAPPED_H

#include "core/store/backend.h"

/* The first member of each wrapper. A wrapper owns nothing, and needs no closing. */
struct wrapped_backend {
    struct backend backend;
    struct backend *inner;
};

enum status wrapped_get(struct backend *self, const struct collection *collection,
                        const struct key *keys, size_t count, struct arena *arena,
                        struct text *found, struct error *error);
enum status wrapped_scan(struct backend *self, const struct scan *scan, struct arena *arena,
                         struct documents *found, struct error *error);
enum status wrapped_sum(struct backend *self, const struct scan *scan, struct range_sum *sums,
                        struct error *error);
enum status wrapped_apply(struct backend *self, const struct transaction *transaction,
                          struct error *error);
enum status wrapped_create(struct backend *self, const struct collection *collection,
                           struct error *error);
enum status wrapped_drop(struct backend *self, const struct collection *collection,
                         struct error *error);
enum status wrapped_list(struct backend *self, struct arena *arena, struct collections *found,
                         struct error *error);

#endif
