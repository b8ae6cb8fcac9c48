/* What every command yields. Text, JSON, expectations, --update and sweeps all work from rows. */
#ifndef SIM_RESULTS_ROW_H
#define SIM_RESULTS_ROW_H

#include "core/base/doc.h"

/* Values are null, bools, integers, reals, strings, or arrays of these. */
struct row {
    const char *const *names; /* Static. */
    const struct bson_item *values;
    size_t count;
};

/* ITEM_MISSING if there is no such field. */
struct bson_item row_get(struct row row, struct text name);
struct row row_copy(struct arena *arena, struct row row);

/* {"op":1,"kind":"PUT"} */
void row_write_json(struct buffer *out, struct row row);
/* op=1 kind=PUT, as a `>` line has it. */
void row_write_text(struct buffer *out, struct row row);
/* One value of such a line. A string that holds a JSON object is written without quotes. */
void row_write_value(struct buffer *out, struct bson_item value);

#endif
