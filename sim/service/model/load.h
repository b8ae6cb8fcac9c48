/* Makes empty storage hold a dump's served replication stream, as if cleanup had just run and the
 * source's log were about to begin. Storage of versions 1 and 2 becomes that of version 3, with a
 * document for each op. Write checkpoints are left out, as their positions mean nothing here. */
#ifndef SIM_SERVICE_MODEL_LOAD_H
#define SIM_SERVICE_MODEL_LOAD_H

#include "core/base/context.h"
#include "sim/data/dump/census.h"
#include "sim/service/event.h"

/* The whole dump is held in memory. One that cannot be served, or whose layout is broken, is
 * STATUS_BAD_INPUT. The listener gets an EVENT_LOADED for each row, and an EVENT_ROW for each note.
 */
enum status dump_load(struct context *context, const char *source, const char *database,
                      int64_t now_ms, struct listener *listener);

#endif
