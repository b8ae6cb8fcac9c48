#include "core/base/marks.h"

const struct mark_info mark_table[MARK_TOTAL] = {
#define MARK(enumerator, ...) {__VA_ARGS__},
#include "core/base/marks.def"
};

enum status mark_find(struct text name, enum mark *mark, struct error *error)
{
    for (*mark = 0; *mark < MARK_TOTAL; ++*mark)
        if (text_is(name, mark_table[*mark].name)) return STATUS_OK;
    return error_unknown(error, "mark", name,
                         text_nearest(name, &mark_table->name, MARK_TOTAL, sizeof *mark_table));
}
