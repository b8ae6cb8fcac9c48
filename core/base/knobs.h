/* Every limit and cost that a scenario may change. The tables are in knobs/. */
#ifndef CORE_BASE_KNOBS_H
#define CORE_BASE_KNOBS_H

#include "core/base/error.h"

/* Sizes are in bytes and durations in milliseconds. A choice is an index into its names. */
struct knobs {
#define KNOB(name, ...) int64_t name;
#define CHOICE KNOB
#include "core/base/knobs.def"
};

enum { EVENT_EQUALITY_DRAFT, EVENT_EQUALITY_LATER };
enum { SOURCE_MONGODB };

enum knob_kind { KNOB_COUNT, KNOB_SIZE, KNOB_DURATION, KNOB_CHOICE };

struct knob {
    const char *name;
    enum knob_kind kind;
    int64_t usual, least, most;
    const char *summary;
    const char *const *choices; /* Ends with a null. */
    size_t offset;
};

enum { KNOB_TOTAL = sizeof(struct knobs) / sizeof(int64_t) };
extern const struct knob knob_table[KNOB_TOTAL];

/* A value for a knob, checked against its range. */
struct setting {
    const struct knob *knob;
    int64_t value;
};

struct knobs knobs_default(void);
int64_t knobs_get(const struct knobs *knobs, const struct knob *knob);
void knobs_set(struct knobs *knobs, struct setting setting);

enum status knob_find(struct text name, const struct knob **knob, struct error *error);
enum status setting_parse(struct text name, struct text value, struct setting *setting,
                          struct error *error);

/* A count or size ("64k", "1.5M": powers of 1,024) or a duration ("500ms", "2s", "7d"). */
bool quantity_parse(struct text text, enum knob_kind kind, int64_t *value);

#endif
