/* Every limit and cost that a scenario may change. The tables are in knobs/. */
#ifndef CORE_BASE_KNOBS_H
#define CORE_BASE_KNOBS_H

#include "core/base/error.h"

enum { US_PER_MS = 1000 };

/* Sizes are in bytes, durations in milliseconds and costs in microseconds. A choice is an index
 * into its names. */
struct knobs {
#define KNOB(name, ...) int64_t name;
#define CHOICE KNOB
#define COST(name, ...) int64_t name##_us;
#include "core/base/knobs.def"
};

enum { EVENT_EQUALITY_DRAFT, EVENT_EQUALITY_LATER };
enum { SOURCE_MONGODB };
enum { OBJECT_STORAGE_OFF, OBJECT_STORAGE_ON };

enum knob_kind { KNOB_COUNT, KNOB_SIZE, KNOB_DURATION, KNOB_COST, KNOB_CHOICE };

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

static inline bool knob_is_time(const struct knob *knob)
{
    return knob->kind == KNOB_DURATION || knob->kind == KNOB_COST;
}

/* A value as a user writes it without a unit: 65536, or 0.05 for a cost of 50 microseconds. */
struct knob_number {
    char digits[24];
};
struct knob_number knob_number(const struct knob *knob, int64_t value);

enum status knob_find(struct text name, const struct knob **knob, struct error *error);
enum status setting_parse(struct text name, struct text value, struct setting *setting,
                          struct error *error);

/* A count or size ("64k", "1.5M": powers of 1,024), a duration ("500ms", "2s", "7d"), or a cost,
 * which is a duration that may have fractions of a millisecond ("0.05", "0.05ms", "50us"). */
bool quantity_parse(struct text text, enum knob_kind kind, int64_t *value);

#endif
