#include "sim/check/model/edit.h"

#include <inttypes.h>

#include "sim/check/notation.h"

void edit_show(const struct bucket_edit *edit, int64_t focus)
{
    struct violations *violations = edit->model->violations;
    struct arena *scratch = edit->model->scratch;
    struct history *history = edit->history;
    violation_show(violations, "bucket", "%s", quoted_name(violations, history->name));
    history_show(history, violations, "before", focus);

    VECTOR(struct stored_document) after = {.arena = scratch};
    size_t added = 0;
    uint32_t sum_before = 0, sum_after = 0;
    for (size_t i = 0; i < history->documents.count; i++) {
        struct stored_document old = history_recall_document(history, i, scratch);
        sum_before += (uint32_t)old.checksum;
        while (added < edit->added.count && edit->added.items[added].key < old.key)
            vector_push(&after, edit->added.items[added++]);
        if (!history->documents.items[i].deleted) vector_push(&after, old);
    }
    while (added < edit->added.count) vector_push(&after, edit->added.items[added++]);
    vector_each (document, &after) sum_after += (uint32_t)document->checksum;

    struct buffer out = {.arena = scratch};
    notation_documents(&out, after.items, after.count, focus);
    violation_show(violations, "after", "%s", buffer_text(&out).data);
    if (!edit->deletes) return;
    if (sum_before == sum_after)
        violation_show(violations, "sum", "%" PRId32 " over the documents, before and after: %s",
                       (int32_t)sum_after, "the same, so no checksum shows this");
    else
        violation_show(violations, "sum",
                       "%" PRId32 " over the documents before, %" PRId32 " after",
                       (int32_t)sum_before, (int32_t)sum_after);
}
