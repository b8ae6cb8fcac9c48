/* Turns a select list and a source row into what a client is sent, byte for byte. */
#ifndef CORE_RULES_ROW_JSON_H
#define CORE_RULES_ROW_JSON_H

#include "core/rules/scalar.h"

/* `row` is the BSON that `*` expands, with no name twice; other columns are read through the
 * scope. Appends the data to `out`, and gives the row's id, which lives as long as the row and the
 * scope's arena. If the scope has failed afterwards, neither means anything. */
struct text row_json(struct scalar_scope *scope, const struct select *select, struct text row,
                     struct buffer *out);

/* The same columns as a BSON document in the scope's arena, blobs included: an event's payload. */
struct text row_document(struct scalar_scope *scope, const struct select *select, struct text row);

#endif
