/* Makes empty storage hold a dump's served replication stream, as if cleanup had just run and the
 * source's log were about to begin. Storage of versions 1 and 2 becomes that of version 3, with a
 * document for each op. Write checkpoints are left out, as their positions mean nothing here. */
#ifndef SIM_SERVICE_MODEL_LOAD_H
#define SIM_SERVICE_MODEL_LOAD_H

#include "core/base/context.h"
#include "sim/data/dump/census.h"

/* A source row that the loaded storage has replicated. Its texts live until the call returns. */
struct loaded_row {
    struct text table;
    struct bson_item key;
    struct text id;  /* Its column `id`, or else the id that clients see. May have no value. */
    struct text row; /* Its columns, if its source record keeps them. */
    /* No query of the loaded config is known to read the row, so no change can reach its ops. */
    bool is_unreachable;
};

/* The first member of whatever takes the rows and the notes. */
struct import_listener {
    void (*row)(struct import_listener *self, const struct loaded_row *row);
    void (*note)(struct import_listener *self, const char *sentence);
};

/* The whole dump is held in memory. One that cannot be served, or whose layout is broken, is
 * STATUS_BAD_INPUT. */
enum status dump_load(struct context *context, const char *source, const char *database,
                      int64_t now_ms, struct import_listener *listener);

#endif
