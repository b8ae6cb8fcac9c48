/* --update: corrects `>` lines, and leaves every other byte of the file alone. */
#ifndef SIM_RUN_UPDATE_H
#define SIM_RUN_UPDATE_H

#include "sim/run/expect.h"
#include "sim/scenario/edit.h"

struct update {
    struct text text;
    struct arena *arena;
    struct edits edits;
    bool omits_messages; /* The real service words its refusals otherwise than the model does. */
};

/* Notes the edits that make the `>` lines match the rows. The judge must have kept every row. Only
 * a lone `>` and `=` values can be corrected: if anything else is wrong, this notes nothing and
 * returns false. */
bool update_correct(struct update *update, const struct judge *judge);

#endif
