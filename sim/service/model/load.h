/* Loads a dump's served replication stream into empty storage, as if cleanup had just run and the
 * source's log were empty. Storage versions 1 and 2 are converted to version 3, with one chunk for
 * each op. Write checkpoints are left out, because their LSNs belong to another source. */
#ifndef SIM_SERVICE_MODEL_LOAD_H
#define SIM_SERVICE_MODEL_LOAD_H

#include "core/base/context.h"
#include "sim/data/dump/census.h"
#include "sim/service/event.h"

/* Holds the whole dump in memory. STATUS_BAD_INPUT if the dump is malformed or cannot be served.
 * The listener gets an EVENT_LOADED for each row, and an EVENT_ROW for each note. */
enum status dump_load(struct context *context, const char *source, const char *database,
                      int64_t now_ms, struct listener *listener);

#endif
