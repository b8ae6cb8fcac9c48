/* Collects what the checks find, and words it. */
#ifndef SIM_CHECK_VERDICT_H
#define SIM_CHECK_VERDICT_H

#include "core/base/buffer.h"
#include "core/base/doc.h"
#include "sim/check/invariants.h"

/* A zeroed verdict is ready for use. Free its arena afterwards. */
struct verdict {
    struct arena arena;
    struct violation found[INVARIANT_TOTAL];
    size_t count;
    struct violation *open; /* Takes the evidence; null if that is to be thrown away. */
    bool hides_data;
};

bool verdict_has(const struct verdict *verdict, enum invariant invariant);

/* Begins a violation. If that invariant is broken already, it and its evidence are dropped. */
void verdict_break(struct verdict *verdict, enum invariant invariant, const char *format, ...)
    PRINTF_LIKE(3);
/* Adds a line of evidence to the violation just begun. */
void verdict_show(struct verdict *verdict, const char *label, const char *format, ...)
    PRINTF_LIKE(3);
/* The violation just made, evidence and all, breaks this invariant too. */
void verdict_repeat(struct verdict *verdict, enum invariant invariant);

/* Users' text for a message: a name, a source key, and row data, which may be withheld. */
const char *verdict_name(struct verdict *verdict, struct text name);
const char *verdict_key(struct verdict *verdict, struct item key);
const char *verdict_data(struct verdict *verdict, struct text data);

#endif
