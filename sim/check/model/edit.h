/* What one transaction does to one bucket's documents. */
#ifndef SIM_CHECK_MODEL_EDIT_H
#define SIM_CHECK_MODEL_EDIT_H

#include "sim/check/model/instance_model.h"

typedef VECTOR(struct past_document) document_span;

struct bucket_edit {
    struct instance_model *model;
    struct history *history;
    VECTOR(struct stored_document) added; /* By key, once all the writes are in. */
    bool deletes, is_in_two_collections, is_rejected;
    /* `span` takes the place of the history's documents from index `start` up to `end`. */
    size_t start, end;
    document_span span;
};

/* A rewrite may only replace stored ops. Any other edit brings new ops. */
static inline bool edit_is_rewrite(const struct bucket_edit *edit)
{
    return edit->deletes || edit->model->actor->activity == ACTIVITY_COMPACT;
}

/* Whether it folds ops into a CLEAR, as opposed to carrying an older CLEAR along. */
static inline bool edit_makes_clear(const struct bucket_edit *edit)
{
    if (!edit->deletes || edit->added.count == 0) return false;
    const struct observed_op *first = &edit->added.items[0].ops[0].op;
    const struct past_document *old = &edit->history->documents.items[edit->start];
    return first->kind == 'C' && !(old->has_clear && old->first == first->id);
}

/* Adds the bucket and its documents, before and after, to the evidence. */
void edit_show(const struct bucket_edit *edit, int64_t focus);

#endif
