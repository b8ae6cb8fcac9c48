/* unixepoch and datetime. There is no 'now', and no modifier but 'unixepoch' and 'subsec'. */
#include <math.h>

#include "core/rules/date_text.h"
#include "core/rules/functions.h"

#define JULIAN_DAY_OF_1970 2440587.5
#define MOST_MS 8.64e15 /* JavaScript's dates reach this far from 1970. */

struct moment {
    int64_t time_ms;
    bool subsecond;
};

/* Digits, perhaps with a point among or after them. */
static bool is_plain_number(struct text text)
{
    size_t points = 0;
    for (size_t i = 0; i < text.size; i++) {
        if (text.data[i] == '.' && i > 0)
            points++;
        else if (text.data[i] < '0' || text.data[i] > '9')
            return false;
    }
    return text.size > 0 && points <= 1;
}

/* A number is a Julian day, unless it is said to be in seconds. A number in text always is. */
static bool read_time(struct arena *arena, struct value value, bool in_seconds, int64_t *time_ms)
{
    if (value.type == VALUE_BLOB) return false;
    if (value.type == VALUE_TEXT && !is_plain_number(value.bytes))
        return date_text_parse(arena, value.bytes, time_ms) && fabs((double)*time_ms) <= MOST_MS;
    double number = value_cast_to_real(arena, value).real;
    double ms = in_seconds && value.type != VALUE_TEXT ? number * 1000
                                                       : (number - JULIAN_DAY_OF_1970) * DAY_MS;
    if (!(fabs(ms) <= MOST_MS)) return false;
    *time_ms = (int64_t)ms;
    return true;
}

static bool read_moment(const struct call *call, struct moment *moment)
{
    struct text modifier = call_text(call, 1);
    bool in_seconds = text_is(modifier, "unixepoch");
    if (in_seconds) modifier = call_text(call, 2);
    moment->subsecond = text_is(modifier, "subsec") || text_is(modifier, "subsecond");
    if (modifier.data && !moment->subsecond) return false;
    return read_time(call->scope->arena, call->arguments[0], in_seconds, &moment->time_ms);
}

static int64_t divide_down(int64_t number, int64_t divisor)
{
    return number / divisor - (number % divisor < 0);
}

struct value run_unixepoch(const struct call *call)
{
    struct moment moment;
    if (!read_moment(call, &moment)) return value_null();
    if (moment.subsecond) return value_real((double)moment.time_ms / 1000);
    return value_integer(divide_down(moment.time_ms, 1000));
}

struct value run_datetime(const struct call *call)
{
    struct moment moment;
    if (!read_moment(call, &moment)) return value_null();
    int64_t days = divide_down(moment.time_ms, DAY_MS);
    int year = 1968 + (int)((double)days / 365.2425), month = 12;
    while (days_since_1970(year + 1, 1, 1) <= days) year++;
    while (days_since_1970(year, month, 1) > days) month--;
    int day = (int)(days - days_since_1970(year, month, 1)) + 1;
    int ms = (int)(moment.time_ms - days * DAY_MS);

    struct buffer out = {.arena = call->scope->arena};
    buffer_format(&out, year > 9999 ? "+%06d" : year < 0 ? "%d" : "%04d", year);
    buffer_format(&out, "-%02d-%02d %02d:%02d:%02d", month, day, ms / MINUTE_MS / 60,
                  ms / MINUTE_MS % 60, ms / 1000 % 60);
    if (moment.subsecond) buffer_format(&out, ".%03d", ms % 1000);
    return value_text(buffer_text(&out));
}
