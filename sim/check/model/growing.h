/* A chunk-merge stores a bucket's last document again with a few more ops, and does so until the
 * document is full. The model keeps such a document, and reads only what the next one adds. */
#ifndef SIM_CHECK_MODEL_GROWING_H
#define SIM_CHECK_MODEL_GROWING_H

#include "sim/check/model/edit.h"

/* Fills in the ops of a document that the edit adds. They last for the transaction. */
void edit_read_ops(const struct bucket_edit *edit, struct stored_document *document);

#endif
