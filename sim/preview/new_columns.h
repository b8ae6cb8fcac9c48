/* The source columns that a user is newly sent, of rows that the user had before. */
#ifndef SIM_PREVIEW_NEW_COLUMNS_H
#define SIM_PREVIEW_NEW_COLUMNS_H

#include "core/rules/sql_print.h"
#include "sim/preview/row_sets.h"

/* `before` are buckets of `old`, and `after` those of an index that shares its row space. Gives
 * each column once, as TABLE.COLUMN, sorted. */
text_list columns_gained(const struct config_index *old, const bucket_list *before,
                         const bucket_list *after, struct arena *arena);

#endif
