/* The client's rows: the live PUTs of each, and which of them is visible. For client.c only. */
#ifndef SIM_CLIENT_ROWS_H
#define SIM_CLIENT_ROWS_H

#include "sim/client/client.h"

/* These three change the live PUTs, and queue the rows for the next completion. */
void rows_put(struct client *client, struct client_bucket *bucket, const struct line_op *op);
void rows_remove(struct client *client, struct client_bucket *bucket, const struct line_op *op);
void rows_clear(struct client *client, struct client_bucket *bucket);

/* Both add to `client->changed`. The caller then moves the buckets' `applied_op`.
 *
 * A partial completion looks only at rows with a new PUT in a bucket of that priority or a higher
 * one, and shows their newest version in those buckets. It hides no row, because the row may have
 * moved to a bucket that is still to come. A full completion looks at rows that have a new PUT or
 * have lost one. So it leaves a version that a partial completion chose, even if another is newer.
 */
void rows_publish_priority(struct client *client, int priority);
void rows_publish_all(struct client *client);

void rows_free(struct client *client);

#endif
