#include "sim/tools/sweep/axis.h"

#include <inttypes.h>

void axis_add(struct axis *axis, int64_t value)
{
    size_t place = 0, index = axis->values.count;
    vector_each (other, &axis->values) place += *other < value;
    vector_push(&axis->values, value);
    vector_push(&axis->ascending, index);
    for (size_t i = index; i > place; i--) axis->ascending.items[i] = axis->ascending.items[i - 1];
    axis->ascending.items[place] = index;
}

static enum status add_value(struct axis *axis, struct text spelling, struct error *error)
{
    struct setting setting;
    enum status status = setting_parse(text_of(axis->knob->name), spelling, &setting, error);
    if (status != STATUS_OK) return status;
    if (axis->values.count == AXIS_MAX_VALUES)
        return error_set(error, STATUS_BAD_INPUT, "--vary takes at most %d values",
                         AXIS_MAX_VALUES);
    vector_each (value, &axis->values)
        if (*value == setting.value)
            return error_set(error, STATUS_BAD_INPUT, "--vary gives the value %.*s twice",
                             TEXT_ARGS(spelling));
    axis_add(axis, setting.value);
    return STATUS_OK;
}

enum status axis_begin(struct axis *axis, struct text name, struct arena *arena,
                       struct error *error)
{
    *axis = (struct axis){.name = text_format(arena, "%.*s", TEXT_ARGS(name)).data,
                          .values.arena = arena,
                          .ascending.arena = arena};
    const char *dot = strrchr(axis->name, '.');
    enum status status = knob_find(text_of(dot ? dot + 1 : axis->name), &axis->knob, error);
    if (status != STATUS_OK || !dot) return status;
    axis->instance = (struct text){axis->name, (size_t)(dot - axis->name)};
    if (axis_is_of(axis, "write_rate") || axis_is_of(axis, "settle_steps"))
        return error_set(error, STATUS_BAD_INPUT,
                         "%s is the same for all instances, so name no instance with it",
                         axis->knob->name);
    return STATUS_OK;
}

enum status axis_parse(struct axis *axis, const char *vary, struct arena *arena,
                       struct error *error)
{
    if (strcmp(vary, "chunk_bytes") == 0)
        vary = "chunk_bytes=16k,32k,64k,128k,256k,512k,1M,2M,4M,8M";
    if (strcmp(vary, "inline_threshold_bytes") == 0)
        vary = "inline_threshold_bytes=1k,4k,16k,64k,256k,1M";
    struct text name = {vary, strcspn(vary, "=")};
    if (!vary[name.size])
        return error_set(error, STATUS_BAD_INPUT,
                         "--vary takes a knob and its values, such as read_limit=10,100,1000");
    enum status status = axis_begin(axis, name, arena, error);
    for (const char *at = vary + name.size; *at && status == STATUS_OK;) {
        struct text spelling = {at + 1, strcspn(at + 1, ",")};
        status = add_value(axis, spelling, error);
        at = spelling.data + spelling.size;
    }
    return status;
}

const char *axis_spelling(const struct axis *axis, int64_t value)
{
    static const struct {
        enum knob_kind kind;
        int64_t size;
        const char *suffix;
    } units[] = {
        {KNOB_SIZE, 1 << 20, "M"},     {KNOB_SIZE, 1 << 10, "k"},   {KNOB_DURATION, 86400000, "d"},
        {KNOB_DURATION, 3600000, "h"}, {KNOB_DURATION, 60000, "m"}, {KNOB_DURATION, 1000, "s"},
        {KNOB_DURATION, 1, "ms"},
    };
    struct arena *arena = axis->values.arena;
    if (axis->knob->kind == KNOB_CHOICE) return axis->knob->choices[value];
    enum knob_kind kind = axis->knob->kind;
    if (kind == KNOB_COST && value % US_PER_MS != 0)
        return text_format(arena, "%sms", knob_number(axis->knob, value).digits).data;
    if (kind == KNOB_COST) {
        kind = KNOB_DURATION;
        value /= US_PER_MS;
    }
    for (size_t i = 0; i < COUNT_OF(units) && value > 0; i++)
        if (units[i].kind == kind && value % units[i].size == 0)
            return text_format(arena, "%" PRId64 "%s", value / units[i].size, units[i].suffix).data;
    return text_format(arena, "%" PRId64, value).data;
}

void axis_write_ranges(struct buffer *out, const struct axis *axis, const bool *chosen)
{
    const char *separator = "";
    for (size_t start = 0, end; start < axis->values.count; start = end + 1) {
        for (end = start; end < axis->values.count && chosen[end];) end++;
        if (end == start) continue;
        buffer_format(out, "%s%s", separator, axis_spelling_at(axis, start));
        if (end > start + 1) buffer_format(out, " to %s", axis_spelling_at(axis, end - 1));
        separator = ", ";
    }
}

void axis_write_edge(struct buffer *out, const struct axis *axis, int edge)
{
    buffer_format(out,
                  " The best value, %s=%s, is at the edge of the range swept: a %s one may be "
                  "better still.",
                  axis->name, axis_spelling_at(axis, edge < 0 ? 0 : axis->values.count - 1),
                  edge < 0 ? "lower" : "higher");
}

bool axis_is_of_pace(const struct axis *axis)
{
    static const char *const others[] = {"write_rate", "fetch_max_entries", "keepalive_ms",
                                         "keepalive_check_ms", "restart_ms"};
    for (size_t i = 0; i < COUNT_OF(others); i++)
        if (axis_is_of(axis, others[i])) return true;
    return axis->knob->kind == KNOB_COST;
}
