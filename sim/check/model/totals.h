/* Sizes and totals of a bucket's documents, which the checks of compaction and of the writer
 * share. */
#ifndef SIM_CHECK_MODEL_TOTALS_H
#define SIM_CHECK_MODEL_TOTALS_H

#include "sim/check/model/instance_model.h"

/* The number of documents that end at or below op `id`. */
size_t history_documents_through(const struct history *history, int64_t id);
/* The key of the newest such document, or 0. */
int64_t history_key_through(const struct history *history, int64_t id);
/* Of the documents that end in (after, through]. */
struct document_totals history_totals(const struct history *history, int64_t after,
                                      int64_t through);

/* Whether a document of this many ops and bytes is certainly within document_max_bytes. It allows
 * for the other fields, for longer array indexes, and for what `size` leaves out of a MOVE. */
bool surely_fits(const struct instance_model *model, const struct history *history, int64_t ops,
                 int64_t bytes);

/* Begins a violation that says "bucket NAME ...", and shows the bucket's documents. */
void bucket_violation(struct instance_model *model, enum invariant invariant,
                      struct history *history, int64_t focus, const char *format, ...)
    PRINTF_LIKE(5);

#endif
