/* --update: corrects `>` lines, and leaves every other byte of the file alone. */
#ifndef SIM_RUN_UPDATE_H
#define SIM_RUN_UPDATE_H

#include "sim/run/expect.h"
#include "sim/scenario/edit.h"

struct update {
    struct text text;
    struct arena *arena;
    struct edits edits;
};

/* Notes the edits that make the lines true of the judge's rows, all of which it must have kept.
 * Returns false, and notes nothing, if a lone `>` and `=` values are not all that is wrong. */
bool update_correct(struct update *update, const struct judge *judge);

#endif
