/* Bucket documents as people write them: [a@1 R(b)@2 M@3]t5 is a PUT of row a with op id 1, a
 * REMOVE and a MOVE, with target_op 5; C@4 is a CLEAR. No row data is shown. */
#ifndef SIM_CHECK_NOTATION_H
#define SIM_CHECK_NOTATION_H

#include "core/base/buffer.h"
#include "sim/check/stored.h"

/* `document` is BSON. The middle of a long document is left out. */
void notation_document(struct buffer *out, struct text document);
/* These two shorten a long list to its ends and the items near op `focus`. */
void notation_documents(struct buffer *out, const struct stored_document *documents, size_t count,
                        int64_t focus);
void notation_ops(struct buffer *out, const struct stored_op *ops, size_t count, int64_t focus);
void notation_op(struct buffer *out, const struct observed_op *op);

/* Users' text, fit for one line of a terminal: control characters are escaped, and what follows
 * the first `max_bytes` gives way to "...". */
void notation_text(struct buffer *out, struct text text, size_t max_bytes);

#endif
