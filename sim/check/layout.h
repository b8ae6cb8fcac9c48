/* What can be judged of one bucket document on its own. */
#ifndef SIM_CHECK_LAYOUT_H
#define SIM_CHECK_LAYOUT_H

#include "core/base/context.h"
#include "core/base/doc.h"

/* The documents may be any well-formed BSON. When one fails, each call appends the first thing
 * that is wrong with it to `why`, as a clause such as "its count is 3, but it holds 2 ops". No row
 * data is quoted. */

/* Ops of known kinds with rising ids, none before a CLEAR, and the key, min_op, count, checksum,
 * size and has_clear_op that follow from them. */
bool layout_holds(struct text document, enum profile profile, struct buffer *why);

/* The checksum of each PUT and REMOVE is the hash of its content. */
bool op_checksums_hold(struct text document, struct hasher *hasher, struct buffer *why);

#endif
