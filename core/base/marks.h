/* Coverage marks: counters on rare branches, which a scenario can require and `explore` reports.
 * The tables are in marks/. */
#ifndef CORE_BASE_MARKS_H
#define CORE_BASE_MARKS_H

#include "core/base/context.h"

enum mark {
#define MARK(enumerator, ...) MARK_##enumerator,
#include "core/base/marks.def"
    MARK_TOTAL
};

struct mark_info {
    const char *name, *summary;
};

extern const struct mark_info mark_table[MARK_TOTAL];

struct marks {
    uint64_t hits[MARK_TOTAL];
};

enum status mark_find(struct text name, enum mark *mark, struct error *error);

static inline void mark_hit(const struct context *context, enum mark mark)
{
    if (context->marks) context->marks->hits[mark]++;
}

#endif
