/* Scratch databases that another process fills. It may be killed at any moment, so dropping them is
 * left to this one. */
#ifndef BACKENDS_MONGODB_LENT_H
#define BACKENDS_MONGODB_LENT_H

#include "core/base/error.h"

enum { LENT_STORAGE, LENT_SOURCE, LENT_DATABASES };

struct lent_databases;

/* Fails as storage_open() does. It writes nothing. */
enum status lent_databases_open(const char *uri, struct lent_databases **lent, struct error *error);
/* The other process must give the name of LENT_STORAGE as its client's appName. */
const char *lent_database_name(const struct lent_databases *lent, size_t which);
/* Call before the other process writes. From then on the databases count as left on the server. */
void lent_databases_hand_over(struct lent_databases *lent);
/* They are to stay on the server, and are no longer this process's to drop. */
void lent_databases_keep(struct lent_databases *lent);
/* Call once the other process is gone. It first ends any transaction that the process left open. */
enum status lent_databases_drop(struct lent_databases *lent, struct error *error);
/* Drops nothing. Takes null. */
void lent_databases_close(struct lent_databases *lent);

#endif
