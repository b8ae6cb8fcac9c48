/* unixepoch and datetime, by the C library's calendar. */
#include <math.h>
#include <time.h>

#include "sim/check/reference/datum.h"

#define DIGITS "0123456789"

enum { JULIAN_DAY_AT_NOON_OF_1970 = 2440588, DAY_SECONDS = 86400 };

/* JavaScript reads many more forms. One that starts like another comes first. */
static const char *const formats[] = {
    "%Y-%m-%dT%H:%M:%S",  "%Y-%m-%dT%H:%M",    "%Y-%m-%d %H:%M:%S",
    "%Y-%m-%d %H:%M",     "%Y/%m/%d %H:%M:%S", "%a, %d %b %Y %H:%M:%S",
    "%m/%d/%Y %I:%M %p ", "%Y-%m-%d",          "%b %d %Y",
    "%d %B %Y",           "%d-%b-%Y",          "%m/%d/%Y"};

/* Fliegel and Van Flandern's formula. A day past the month's end runs on into the next month. */
static double seconds_of(const struct tm *time)
{
    int early = time->tm_mon < 2 ? -1 : 0, year = time->tm_year + 1900 + early;
    int julian = 1461 * (year + 4800) / 4 + 367 * (time->tm_mon - 1 - 12 * early) / 12 -
                 3 * ((year + 4900) / 100) / 4 + time->tm_mday - 32075;
    return (double)(julian - JULIAN_DAY_AT_NOON_OF_1970) * DAY_SECONDS + time->tm_hour * 3600 +
           time->tm_min * 60 + time->tm_sec;
}

/* What follows the text that is exactly in this format, or null. */
static const char *after_format(const char *text, const char *format, struct tm *time)
{
    *time = (struct tm){0};
    if (!strptime(text, format, time) || time->tm_year + 1900 < 1000 || time->tm_sec > 59)
        return NULL;
    char printed[40];
    size_t size = strftime(printed, sizeof printed, format, time);
    return strncmp(text, printed, size) == 0 ? text + size : NULL;
}

/* The milliseconds that a fraction and a zone add to a time. */
static double read_ending(struct trial *trial, const char *format, const char *at)
{
    double ms = 0;
    if (strstr(format, "%S") && at[0] == '.' && strspn(at + 1, DIGITS)) {
        for (int worth = 100; strspn(++at, DIGITS); worth /= 10) ms += (*at - '0') * worth;
    }
    if (!*at || strcmp(at, "Z") == 0) return ms;
    if (!strchr(format, 'T') && strncmp(at, " GMT", 4) == 0) at += 4;
    struct tm zone = {0};
    const char *end = strlen(at) == 6 && strspn(at, "+-") == 1 && strspn(at + 1, DIGITS ":") == 5
                          ? strptime(at + 1, "%H:%M", &zone)
                          : NULL;
    if (!end || *end || !strchr(format, ':')) trial_give_up(trial);
    return ms + (*at == '-' ? 60000 : -60000) * (zone.tm_hour * 60 + zone.tm_min);
}

/* NaN if the text is no date. */
static double read_date(struct trial *trial, const char *text)
{
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        struct tm time;
        const char *rest = after_format(text, formats[i], &time);
        if (rest) return seconds_of(&time) * 1000 + read_ending(trial, formats[i], rest);
    }
    bool has_bad_month = strspn(text, DIGITS) == 4 && text[0] != '0' && text[4] == '-' &&
                         strspn(text + 5, DIGITS) == 2 && strtol(text + 5, NULL, 10) > 12 &&
                         strspn(text, DIGITS "-:.TZ ") == strlen(text);
    if (strpbrk(text, DIGITS) && !has_bad_month) trial_give_up(trial);
    return NAN;
}

static double read_ms(struct trial *trial, struct datum datum, bool is_in_seconds)
{
    if (datum.type == DATUM_BLOB) return NAN;
    if (datum.type == DATUM_TEXT) {
        struct text text = datum_as_text(trial, datum);
        size_t end = strspn(text.data, DIGITS);
        if (end > 0 && text.data[end] == '.') end += 1 + strspn(text.data + end + 1, DIGITS);
        if (end == 0 || end < text.size) return read_date(trial, text.data);
    }
    double number = datum_as_double(trial, datum);
    if (is_in_seconds && datum.type != DATUM_TEXT) return number * 1000;
    return (number - (JULIAN_DAY_AT_NOON_OF_1970 - 0.5)) * (DAY_SECONDS * 1000.0);
}

struct datum builtin_time(struct trial *trial, const char *name, const struct datum *arguments)
{
    bool is_in_seconds = text_is(datum_as_text(trial, arguments[1]), "unixepoch");
    struct datum last = arguments[1 + is_in_seconds];
    struct text modifier = datum_as_text(trial, last);
    bool has_fraction = text_is(modifier, "subsec") || text_is(modifier, "subsecond");
    double ms = trunc(read_ms(trial, arguments[0], is_in_seconds)), seconds = floor(ms / 1000);
    if (!(fabs(ms) <= 8.64e15) || (!datum_is_null(last) && !has_fraction)) return datum_null();
    if (name[0] == 'u')
        return has_fraction ? datum_real(ms / 1000) : datum_integer((wide_int)seconds);

    struct tm time;
    if (sizeof(time_t) < sizeof(int64_t) || !gmtime_r(&(time_t){(time_t)seconds}, &time))
        return trial_give_up(trial);
    char rest[20];
    strftime(rest, sizeof rest, "%m-%d %H:%M:%S", &time);
    int year = time.tm_year + 1900;
    struct buffer out = {.arena = trial->arena};
    buffer_format(&out, year > 9999 ? "%+07d-%s" : year < 0 ? "%d-%s" : "%04d-%s", year, rest);
    if (has_fraction) buffer_format(&out, ".%03d", (int)(ms - seconds * 1000));
    return datum_text(buffer_text(&out));
}
