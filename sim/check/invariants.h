/* The invariants by name, and what is said when one does not hold. */
#ifndef SIM_CHECK_INVARIANTS_H
#define SIM_CHECK_INVARIANTS_H

#include "core/base/text.h"

enum invariant {
    INVARIANT_LAYOUT,
    INVARIANT_KEEP,
    INVARIANT_READ,
    INVARIANT_DEPLOY,
    INVARIANT_STATE,
    INVARIANT_SUM,
    INVARIANT_ONCE,
    INVARIANT_PROGRESS,
    INVARIANT_LAG,
    INVARIANT_TOTAL
};

struct invariant_entry {
    const char *name;
    const char *promise; /* One sentence. */
};

extern const struct invariant_entry invariant_table[INVARIANT_TOTAL];

bool invariant_find(struct text name, enum invariant *invariant);

/* Both texts end in a NUL. Users' text in them is escaped, and cut short if it is long. */
struct violation {
    enum invariant invariant;
    struct text message;  /* What went wrong, on one line. */
    struct text evidence; /* Aligned "label: value" lines, each with its newline; may be empty. */
};

#endif
