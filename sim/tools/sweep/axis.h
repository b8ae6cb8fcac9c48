/* A knob that a sweep varies, and its values. */
#ifndef SIM_TOOLS_SWEEP_AXIS_H
#define SIM_TOOLS_SWEEP_AXIS_H

#include "core/base/buffer.h"
#include "core/base/knobs.h"
#include "core/base/vector.h"

enum { AXIS_MAX_VALUES = 64 };

/* A `place` is the index of a value in ascending order. */
struct axis {
    const struct knob *knob;
    struct text instance;     /* No value if the knob varies in every instance. */
    const char *name;         /* KNOB or INSTANCE.KNOB, so it may hold a user's text. */
    VECTOR(int64_t) values;   /* As given. */
    VECTOR(size_t) ascending; /* By place, an index into the values. */
};

/* An axis with no values yet, for "[INSTANCE.]KNOB". */
enum status axis_begin(struct axis *axis, struct text name, struct arena *arena,
                       struct error *error);
void axis_add(struct axis *axis, int64_t value); /* One that it does not have. */

/* Reads "[INSTANCE.]KNOB=A,B,...". A plain threshold stands for its usual values. */
enum status axis_parse(struct axis *axis, const char *vary, struct arena *arena,
                       struct error *error);

static inline int64_t axis_value_at(const struct axis *axis, size_t place)
{
    return axis->values.items[axis->ascending.items[place]];
}

static inline bool axis_is_of(const struct axis *axis, const char *knob)
{
    return strcmp(axis->knob->name, knob) == 0;
}

/* A value as a user would give it: 64k, 500ms, mongodb. */
const char *axis_spelling(const struct axis *axis, int64_t value);

static inline const char *axis_spelling_at(const struct axis *axis, size_t place)
{
    return axis_spelling(axis, axis_value_at(axis, place));
}

/* The values whose places are chosen, as in "16k to 128k, 1M". */
void axis_write_ranges(struct buffer *out, const struct axis *axis, const bool *chosen);

/* Appends a sentence that says so of a best value that is the lowest (-1) or the highest (1). */
void axis_write_edge(struct buffer *out, const struct axis *axis, int edge);

/* Whether the knob sets the load on instances or their speed, and so is varied to learn of lag. */
bool axis_is_of_pace(const struct axis *axis);

#endif
