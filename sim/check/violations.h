/* Collects what the checks find, and words it. */
#ifndef SIM_CHECK_VIOLATIONS_H
#define SIM_CHECK_VIOLATIONS_H

#include "core/base/buffer.h"
#include "core/base/doc.h"
#include "sim/check/invariants.h"

/* A zeroed verdict is ready for use. Free its arena afterwards. */
struct violations {
    struct arena arena;
    struct violation found[INVARIANT_TOTAL];
    size_t count;
    struct violation *open; /* Takes the evidence; null if that is to be thrown away. */
    bool hides_data;
};

bool violations_have(const struct violations *violations, enum invariant invariant);

/* Begins a violation. If that invariant is broken already, it and its evidence are dropped. */
void violation_add(struct violations *violations, enum invariant invariant, const char *format, ...)
    PRINTF_LIKE(3);
/* Adds a line of evidence to the violation just begun. */
void violation_show(struct violations *violations, const char *label, const char *format, ...)
    PRINTF_LIKE(3);
/* The violation just made, evidence and all, breaks this invariant too. */
void violation_repeat(struct violations *violations, enum invariant invariant);

/* Users' text for a message: a name, a source key, and row data, which may be withheld. */
const char *quoted_name(struct violations *violations, struct text name);
const char *quoted_key(struct violations *violations, struct bson_item key);
const char *quoted_data(struct violations *violations, struct text data);

#endif
