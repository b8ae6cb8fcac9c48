/* Makes empty storage hold a dump's served replication stream, as if cleanup had just run and the
 * source's log were about to begin. Storage of versions 1 and 2 becomes that of version 3, with a
 * document for each op. Write checkpoints are left out, as their positions mean nothing here. */
#ifndef SIM_DUMP_IMPORT_H
#define SIM_DUMP_IMPORT_H

#include "core/base/context.h"
#include "sim/dump/dump.h"

/* The whole dump is held in memory. One that cannot be served, or whose layout is broken, is
 * STATUS_BAD_INPUT. */
enum status dump_import(struct context *context, const char *source, const char *database,
                        int64_t now_ms);

#endif
