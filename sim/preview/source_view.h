/* The index of a source that goes on changing. Each change costs the evaluation of its old row and
 * its new one. A table's rows are in the order of their latest changes. */
#ifndef SIM_PREVIEW_SOURCE_VIEW_H
#define SIM_PREVIEW_SOURCE_VIEW_H

#include "sim/preview/index.h"
#include "sim/world/source_db.h"

/* A zeroed view is ready for use, and must not move after that. */
struct source_view {
    struct config_index index; /* Good for usage_by_stream() and explain_row() only. */

    struct arena arena;
    struct dataset dataset;
    struct map tables; /* Of `struct viewed_table`, by name. */
    struct buffer key;
    int64_t lsn;
    size_t loaded_rows;

    struct arena index_arena; /* Until the config changes. */
    struct row_space space;
    bool is_indexed;
};

/* Brings the index up to date. `wanted` gives its rules, knobs and `drops_falsy_keys`. */
enum status source_view_update(struct source_view *view, struct source_db *source,
                               const struct config_index *wanted, struct arena *scratch,
                               struct error *error);
void source_view_free(struct source_view *view);

#endif
