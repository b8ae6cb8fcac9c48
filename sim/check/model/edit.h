/* What one transaction does to one bucket's documents. */
#ifndef SIM_CHECK_EDIT_H
#define SIM_CHECK_EDIT_H

#include "sim/check/model/instance_model.h"

struct bucket_edit {
    struct instance_model *model;
    struct stream_model *stream;
    struct history *history;
    VECTOR(struct stored_document) added; /* By key, once all the writes are in. */
    bool deletes;
    size_t start, end; /* No document outside these indexes is deleted, or makes way for another. */
};

/* Adds the bucket and its documents, before and after, to the evidence. */
void edit_show(const struct bucket_edit *edit, int64_t focus);

/* For an edit that only rewrites what was there: judges `keep`, and the targets that `layout` asks
 * for. If both hold, it notes in the history what has become of each op. */
bool keep_judge(const struct bucket_edit *edit, int64_t horizon);

#endif
