#include "core/base/knobs.h"

#include <inttypes.h>
#include <stdio.h>

#include "core/base/buffer.h"

#define KIB INT64_C(1024)
#define MIB (1024 * KIB)
#define GIB (1024 * MIB)
#define BILLION INT64_C(1000000000)
#define SECOND INT64_C(1000)
#define MINUTE (60 * SECOND)
#define HOUR (60 * MINUTE)
#define DAY (24 * HOUR)
#define YEAR (365 * DAY)

const struct knob knob_table[KNOB_TOTAL] = {
#define KNOB(name, kind, usual, least, most, summary, ...)                                         \
    {#name, KNOB_##kind, usual, least, most, summary, NULL, offsetof(struct knobs, name)},
#define COST(name, usual, least, most, summary, ...)                                               \
    {#name "_ms", KNOB_COST, (int64_t)(usual)*US_PER_MS,       least, (most)*US_PER_MS,            \
     summary,     NULL,      offsetof(struct knobs, name##_us)},
#define CHOICE(field, sentence, ...)                                                               \
    {.name = #field,                                                                               \
     .kind = KNOB_CHOICE,                                                                          \
     .summary = sentence,                                                                          \
     .choices = (const char *const[]){__VA_ARGS__, NULL},                                          \
     .offset = offsetof(struct knobs, field)},
#include "core/base/knobs.def"
};

struct knobs knobs_default(void)
{
    struct knobs knobs = {0};
    for (size_t i = 0; i < KNOB_TOTAL; i++)
        knobs_set(&knobs, (struct setting){&knob_table[i], knob_table[i].usual});
    return knobs;
}

int64_t knobs_get(const struct knobs *knobs, const struct knob *knob)
{
    return *(const int64_t *)((const char *)knobs + knob->offset);
}

void knobs_set(struct knobs *knobs, struct setting setting)
{
    *(int64_t *)((char *)knobs + setting.knob->offset) = setting.value;
}

/* The unit's size in bytes or milliseconds, or 0 if there is no such unit. */
static int64_t unit_scale(struct text unit, bool is_duration)
{
    static const struct {
        const char *name;
        bool is_duration;
        int64_t scale;
    } units[] = {{"k", false, KIB}, {"K", false, KIB},   {"M", false, MIB},
                 {"G", false, GIB}, {"ms", true, 1},     {"s", true, SECOND},
                 {"h", true, HOUR}, {"m", true, MINUTE}, {"d", true, DAY}};
    for (size_t i = 0; i < COUNT_OF(units); i++)
        if (units[i].is_duration == is_duration && text_is(unit, units[i].name))
            return units[i].scale;
    return unit.size == 0;
}

/* The same in microseconds. */
static int64_t cost_scale(struct text unit)
{
    return text_is(unit, "us") ? 1 : unit_scale(unit, true) * US_PER_MS;
}

bool quantity_parse(struct text text, enum knob_kind kind, int64_t *value)
{
    enum { MOST_DECIMALS = 9 };
    size_t point = text_skip_digits(text, 0);
    bool has_fraction = point < text.size && text.data[point] == '.';
    size_t end = has_fraction ? text_skip_digits(text, point + 1) : point;
    struct text unit = text_slice(text, end, text.size);
    int64_t scale = kind == KNOB_COST ? cost_scale(unit) : unit_scale(unit, kind == KNOB_DURATION);
    int64_t whole;
    if (!scale || !text_to_i64(text_slice(text, 0, point), &whole)) return false;

    int64_t fraction = 0;
    if (has_fraction) {
        struct text decimals = text_slice(text, point + 1, end);
        if (scale == 1 || decimals.size > MOST_DECIMALS || !text_to_i64(decimals, &fraction))
            return false;
        int64_t divisor = 1;
        for (size_t i = 0; i < decimals.size; i++) divisor *= 10;
        /* In two parts, because a day in microseconds times nine decimals would overflow. */
        int64_t rest = fraction * (scale % divisor);
        if (kind == KNOB_COST && rest % divisor != 0) return false;
        fraction = fraction * (scale / divisor) + rest / divisor;
    }
    return !__builtin_mul_overflow(whole, scale, value) &&
           !__builtin_add_overflow(*value, fraction, value);
}

enum status knob_find(struct text name, const struct knob **knob, struct error *error)
{
    for (*knob = knob_table; *knob < knob_table + KNOB_TOTAL; ++*knob)
        if (text_is(name, (*knob)->name)) return STATUS_OK;
    return error_unknown(error, "knob", name,
                         text_nearest(name, &knob_table->name, KNOB_TOTAL, sizeof *knob_table));
}

static enum status parse_choice(struct text value, struct setting *setting, struct error *error)
{
    const char *const *choices = setting->knob->choices;
    for (setting->value = 0; choices[setting->value]; setting->value++)
        if (text_is(value, choices[setting->value])) return STATUS_OK;

    struct buffer list = {0};
    for (size_t i = 0; choices[i]; i++) buffer_format(&list, "%s%s", i ? ", " : "", choices[i]);
    error_set(error, STATUS_BAD_INPUT, "%s is one of %s, not '%.*s'", setting->knob->name,
              buffer_text(&list).data, TEXT_ARGS(value));
    buffer_free(&list);
    return STATUS_BAD_INPUT;
}

enum status setting_parse(struct text name, struct text value, struct setting *setting,
                          struct error *error)
{
    static const char *const wanted[] = {
        [KNOB_COUNT] = "a whole number",
        [KNOB_SIZE] = "a size such as 30, 64k or 1M",
        [KNOB_DURATION] = "a duration such as 500ms, 2s or 5m",
        [KNOB_COST] = "a duration such as 2s, 20ms or 0.05ms, in whole microseconds"};
    enum status status = knob_find(name, &setting->knob, error);
    if (status != STATUS_OK) return status;
    const struct knob *knob = setting->knob;
    if (knob->kind == KNOB_CHOICE) return parse_choice(value, setting, error);

    if (knob_is_time(knob) && text_is(value, "off"))
        setting->value = 0;
    else if (!quantity_parse(value, knob->kind, &setting->value))
        return error_set(error, STATUS_BAD_INPUT, "%s takes %s, not '%.*s'", knob->name,
                         wanted[knob->kind], TEXT_ARGS(value));
    if (setting->value < knob->least || setting->value > knob->most)
        return error_set(error, STATUS_BAD_INPUT,
                         "%s must lie between %s and %s, and %.*s does not", knob->name,
                         knob_number(knob, knob->least).digits,
                         knob_number(knob, knob->most).digits, TEXT_ARGS(value));
    return STATUS_OK;
}

struct knob_number knob_number(const struct knob *knob, int64_t value)
{
    struct knob_number number;
    if (knob->kind == KNOB_COST)
        snprintf(number.digits, sizeof number.digits, "%.15g", (double)value / US_PER_MS);
    else
        snprintf(number.digits, sizeof number.digits, "%" PRId64, value);
    return number;
}
