/* unixepoch and datetime. There is no 'now', and no modifier but 'unixepoch' and 'subsec'. */
#include <math.h>

#include "core/rules/functions.h"

#define JULIAN_DAY_OF_1970 2440587.5
#define YEAR_0_MS INT64_C(-62167219200000)
#define YEAR_10000_MS INT64_C(253402300800000)

enum { MINUTE_MS = 60 * 1000, DAY_MS = 24 * 60 * MINUTE_MS };

struct moment {
    int64_t time_ms;
    bool subsecond;
};

static bool take(struct text *rest, const char *choices)
{
    if (rest->size == 0 || !rest->data[0] || !strchr(choices, rest->data[0])) return false;
    *rest = text_slice(*rest, 1, rest->size);
    return true;
}

static bool take_number(struct text *rest, size_t digits, int64_t most, int64_t *number)
{
    if (rest->size < digits || rest->data[0] == '-') return false;
    if (!text_to_i64(text_slice(*rest, 0, digits), number) || *number > most) return false;
    *rest = text_slice(*rest, digits, rest->size);
    return true;
}

/* Counts years from March, so that a leap day is the last of its year, and from 400 years back,
 * so that no division meets a negative number. */
static int64_t days_since_1970(int64_t year, int64_t month, int64_t day)
{
    enum { DAYS_TO_1970 = 719468 + 146097 };
    int64_t years = year + 400 - (month <= 2), months = (month + 9) % 12;
    return years * 365 + years / 4 - years / 100 + years / 400 + (153 * months + 2) / 5 + day - 1 -
           DAYS_TO_1970;
}

static bool take_clock(struct text *rest, int64_t *time_ms)
{
    int64_t hour, minute, second = 0, digit;
    if (!take_number(rest, 2, 24, &hour) || !take(rest, ":") || !take_number(rest, 2, 59, &minute))
        return false;
    if (take(rest, ":") && !take_number(rest, 2, 59, &second)) return false;
    *time_ms += (hour * 60 + minute) * MINUTE_MS + second * 1000;
    if (take(rest, "."))
        for (int64_t worth = 100; take_number(rest, 1, 9, &digit); worth /= 10)
            *time_ms += digit * worth;
    return true;
}

static bool take_zone(struct text *rest, int64_t *time_ms)
{
    take(rest, " ");
    if (rest->size == 0 || take(rest, "Zz")) return true;
    int64_t sign = rest->data[0] == '-' ? -1 : 1, hours, minutes = 0;
    if (!take(rest, "+-") || !take_number(rest, 2, 23, &hours)) return false;
    if ((take(rest, ":") || rest->size) && !take_number(rest, 2, 59, &minutes)) return false;
    *time_ms -= sign * (hours * 60 + minutes) * MINUTE_MS;
    return true;
}

static bool parse_date(struct text rest, int64_t *time_ms)
{
    int64_t year, month, day;
    if (!take_number(&rest, 4, 9999, &year) || !take(&rest, "-") ||
        !take_number(&rest, 2, 12, &month) || !take(&rest, "-") ||
        !take_number(&rest, 2, 31, &day) || month == 0 || day == 0)
        return false;
    *time_ms = days_since_1970(year, month, day) * DAY_MS;
    if (take(&rest, "T ") && !take_clock(&rest, time_ms)) return false;
    return take_zone(&rest, time_ms) && rest.size == 0;
}

/* A number is a Julian day, unless it is said to be in seconds. */
static bool read_time(struct arena *arena, struct value value, bool in_seconds, int64_t *time_ms)
{
    if (value.type == VALUE_BLOB) return false;
    if (value.type == VALUE_TEXT) {
        size_t length;
        struct text text = value.bytes;
        value = value_parse_number(arena, text, &length);
        if (length == 0 || length < text.size) return !in_seconds && parse_date(text, time_ms);
    }
    double number = value_to_real(value).real;
    double ms = round(in_seconds ? number * 1000 : (number - JULIAN_DAY_OF_1970) * DAY_MS);
    if (!(ms >= (double)YEAR_0_MS && ms < (double)YEAR_10000_MS)) return false;
    *time_ms = (int64_t)ms;
    return true;
}

static bool read_moment(const struct call *call, struct moment *moment)
{
    bool in_seconds = false;
    *moment = (struct moment){0};
    for (size_t i = 1; i < call->count; i++) {
        struct text modifier = call_text(call, i);
        if (i == 1 && text_is(modifier, "unixepoch"))
            in_seconds = true;
        else if (text_is(modifier, "subsec") || text_is(modifier, "subsecond"))
            moment->subsecond = true;
        else
            return false;
    }
    return read_time(call->scope->arena, call->arguments[0], in_seconds, &moment->time_ms);
}

static int64_t whole_seconds(int64_t time_ms) { return time_ms / 1000 - (time_ms % 1000 < 0); }

struct value run_unixepoch(const struct call *call)
{
    struct moment moment;
    if (!read_moment(call, &moment)) return value_null();
    if (moment.subsecond) return value_real((double)moment.time_ms / 1000);
    return value_integer(whole_seconds(moment.time_ms));
}

struct value run_datetime(const struct call *call)
{
    struct moment moment;
    if (!read_moment(call, &moment)) return value_null();
    int64_t since_year_0 = moment.time_ms - YEAR_0_MS;
    int64_t days = since_year_0 / DAY_MS + YEAR_0_MS / DAY_MS;
    int year = (int)(since_year_0 / DAY_MS / 366), month = 12, ms = (int)(since_year_0 % DAY_MS);
    while (days_since_1970(year + 1, 1, 1) <= days) year++;
    while (days_since_1970(year, month, 1) > days) month--;
    int day = (int)(days - days_since_1970(year, month, 1)) + 1;

    struct buffer out = {.arena = call->scope->arena};
    buffer_format(&out, "%04d-%02d-%02d %02d:%02d:%02d", year, month, day, ms / MINUTE_MS / 60,
                  ms / MINUTE_MS % 60, ms / 1000 % 60);
    if (moment.subsecond) buffer_format(&out, ".%03d", ms % 1000);
    return value_text(buffer_text(&out));
}
