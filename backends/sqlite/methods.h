/* The port on SQLite. Each takes a `struct database`. */
#ifndef BACKENDS_SQLITE_METHODS_H
#define BACKENDS_SQLITE_METHODS_H

#include "backends/sqlite/database.h"

enum status sqlite_get(struct backend *self, const struct collection *collection,
                       const struct key *keys, size_t count, struct arena *arena,
                       struct text *found, struct error *error);
enum status sqlite_scan(struct backend *self, const struct scan *scan, struct arena *arena,
                        struct documents *found, struct error *error);
enum status sqlite_sum(struct backend *self, const struct scan *scan, struct range_sum *sums,
                       struct error *error);
enum status sqlite_list(struct backend *self, struct arena *arena, struct collections *found,
                        struct error *error);
enum status sqlite_check_precondition(struct database *database,
                                      const struct precondition *precondition, struct error *error);
/* STATUS_CONFLICT if some write would give two documents one key, or one value in a unique index.
 */
enum status sqlite_check_duplicates(struct database *database,
                                    const struct transaction *transaction, struct error *error);

enum status sqlite_apply(struct backend *self, const struct transaction *transaction,
                         struct error *error);
enum status sqlite_create(struct backend *self, const struct collection *collection,
                          struct error *error);
enum status sqlite_drop(struct backend *self, const struct collection *collection,
                        struct error *error);

#endif
