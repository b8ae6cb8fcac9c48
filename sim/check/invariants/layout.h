/* What can be judged of one bucket document on its own. */
#ifndef SIM_CHECK_INVARIANTS_LAYOUT_H
#define SIM_CHECK_INVARIANTS_LAYOUT_H

#include "core/base/context.h"
#include "core/base/doc.h"

/* Ops of known kinds with rising ids, none before a CLEAR, and the key, min_op, count, checksum,
 * size and has_clear_op that follow from them. The document may be any well-formed BSON. The first
 * thing wrong with it is appended to `why`, as a clause such as "its count is 3, but it holds 2
 * ops". No row data is quoted. */
bool layout_holds(struct text document, enum profile profile, struct buffer *why);

#endif
