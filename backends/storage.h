/* A supply of empty backends, one for each simulated instance. A storage belongs to one process and
 * one thread, so each worker opens its own after the fork. */
#ifndef BACKENDS_STORAGE_H
#define BACKENDS_STORAGE_H

#include <sys/types.h>

#include "core/store/backend.h"

struct storage;

/* `spec` is "sqlite", "sqlite:FILE" or a MongoDB URI. With a file, or on MongoDB with `keep`, the
 * data is kept after the run. Gives STATUS_BAD_INPUT for a malformed spec or a file that exists,
 * and STATUS_ENVIRONMENT if the server or the disk cannot be used. */
enum status storage_open(const char *spec, bool keep, struct storage **storage,
                         struct error *error);
/* Drops the scratch databases that are not to be kept, once all backends have been released. Gives
 * STATUS_ENVIRONMENT if any is left behind. */
enum status storage_clean_up(struct storage *storage, struct error *error);
/* Cleans up, if that has not been done, and frees the storage. Takes null. */
void storage_close(struct storage *storage);

/* A backend with no collections. Any number may be in use at once. */
enum status storage_acquire(struct storage *storage, struct backend **backend, struct error *error);
/* `backend` must be the one that storage_acquire() gave, not a wrapper around it. */
void storage_release(struct storage *storage, struct backend *backend);
/* Says that work was abandoned, perhaps in the middle of a backend's call. The backends in use are
 * then dropped instead of reused, when they are released or else by storage_clean_up(). */
void storage_abandon(struct storage *storage);

/* Drops the scratch databases that a child process, which has crashed or been killed, had under
 * this spec. Any that cannot be dropped are named when the program ends. */
void storage_drop_orphans(const char *spec, pid_t child);

/* The file or database that was left for the `index`th backend acquired; null if there is none.
 * After FILE come FILE.2, FILE.3 and so on. */
const char *storage_kept(const struct storage *storage, size_t index);

/* A null spec means "sqlite", which is neither a file nor a server. */
bool storage_spec_is_file(const char *spec);
bool storage_spec_is_server(const char *spec);
/* Appends the spec as it may be shown: a URI loses its credentials and its options. */
void storage_spec_redact(struct buffer *out, const char *spec);

#endif
