/* Changes to a scenario's text that leave all else as it is. */
#ifndef SIM_SCENARIO_EDIT_H
#define SIM_SCENARIO_EDIT_H

#include "core/base/buffer.h"
#include "core/base/vector.h"

struct edit {
    struct text
        old; /* Points into the text. No two edits may overlap or start at the same place. */
    struct text new;
};

struct edits {
    VECTOR(struct edit) list;
};

static inline void edits_add(struct edits *edits, struct text old, struct text new)
{
    vector_push(&edits->list, (struct edit){old, new});
}

void edits_apply(struct edits *edits, struct text text, struct buffer *out);

#endif
