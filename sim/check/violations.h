/* Collects the violations that the checks find, and quotes users' text for their messages. */
#ifndef SIM_CHECK_VIOLATIONS_H
#define SIM_CHECK_VIOLATIONS_H

#include "core/base/buffer.h"
#include "core/base/doc.h"
#include "sim/check/invariants.h"

/* Zeroed, it is ready for use. Free its arena afterwards. */
struct violations {
    struct arena arena;
    struct violation found[INVARIANT_TOTAL];
    size_t count;
    struct violation *open; /* Where violation_show() writes. Null to discard its lines. */
    bool hides_data;
};

bool violations_have(const struct violations *violations, enum invariant invariant);

/* Begins a violation. Only the first violation of each invariant is kept. */
void violation_add(struct violations *violations, enum invariant invariant, const char *format, ...)
    PRINTF_LIKE(3);
/* Adds a line of evidence to the violation just begun. */
void violation_show(struct violations *violations, const char *label, const char *format, ...)
    PRINTF_LIKE(3);
/* Reports the last violation, with its evidence, under this invariant too. */
void violation_repeat(struct violations *violations, enum invariant invariant);

/* Users' text for a message: a name, a source key, and row data, which may be withheld. */
const char *quoted_name(struct violations *violations, struct text name);
const char *quoted_key(struct violations *violations, struct bson_item key);
const char *quoted_data(struct violations *violations, struct text data);

#endif
