/* Users' text in other formats, where it must stay text. */
#ifndef SIM_REPORT_ESCAPE_H
#define SIM_REPORT_ESCAPE_H

#include "core/base/buffer.h"

/* For the content or a quoted attribute of HTML, SVG or XML. What XML cannot hold at all is
 * spelled out as in a terminal: \x1b. */
void escape_markup(struct buffer *out, struct text text);
/* One field, quoted if need be. One that a spreadsheet would take for a formula gets a leading
 * apostrophe; a number does not. */
void escape_csv(struct buffer *out, struct text text);

#endif
