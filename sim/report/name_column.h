/* A column of users' names in a table for the terminal. A very long name sticks out, and does not
 * widen the column for all the others. */
#ifndef SIM_REPORT_NAME_COLUMN_H
#define SIM_REPORT_NAME_COLUMN_H

#include "core/base/buffer.h"

/* The width that the column needs to hold this name too. */
size_t name_column_widen(size_t width, size_t indent, struct text name);
/* Writes the name safely, and pads it to the width. */
void name_column_write(struct buffer *out, size_t indent, struct text name, size_t width);

#endif
