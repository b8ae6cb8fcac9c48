/* Finds rows of a dataset for `explain`. One search of a table reads all of it, and a second builds
 * an index in the row space, so that many questions cost no more than a few. */
#ifndef SIM_PREVIEW_ROW_SEARCH_H
#define SIM_PREVIEW_ROW_SEARCH_H

#include "sim/preview/index.h"

/* The row whose key is spelled like this, whatever the key's type; or null. */
const struct source_row *search_by_key(struct row_space *space, const struct data_table *table,
                                       struct text spelling, struct arena *scratch);

typedef VECTOR(const struct source_row *) found_rows;

/* Gives, in the table's order, the rows whose column may equal the value, or nearly equal it in the
 * sense of term_near_miss(). False if all the rows must be tried. It resets `scratch`. */
bool search_by_column(struct row_space *space, const struct data_table *table,
                      const struct expr *column, struct value value, struct arena *scratch,
                      found_rows *rows);

/* A table may gain rows at its end and have rows removed. Call this if its rows change places. */
void searches_forget(struct row_space *space, const struct data_table *table);

#endif
