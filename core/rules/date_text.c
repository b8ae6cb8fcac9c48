/* Date reads ISO 8601 strictly. Failing that it takes numbers and words one by one, and guesses
 * what each is: so "Feb 29 2024" is a date, and " 12 " is the first of December 2001. */
#include "core/rules/date_text.h"

#include <strings.h>

#include "core/base/number.h"
#include "core/base/utf8.h"
#include "core/rules/value.h"

enum { DATE_PARTS = 3, CLOCK_PARTS = 4, MOST_DIGITS = 9 };

struct reading {
    const char *at;
    int64_t date[DATE_PARTS];   /* In written order. */
    int64_t clock[CLOCK_PARTS]; /* Hour, minute, second and millisecond. */
    size_t dates, clocks;
    int64_t named_month, zone_sign, zone_hours, zone_minutes;
    char half_day; /* `a` or `p` after AM or PM. */
    bool is_iso, has_number, awaits_zone_minutes;
};

/* Counts years from March, so that a leap day is the last of its year, and from a million years
 * back, so that no division meets a negative number. */
int64_t days_since_1970(int64_t year, int64_t month, int64_t day)
{
    enum { ERAS = 2501, ERA_DAYS = 146097, DAYS_TO_1970 = 719468 + ERAS * ERA_DAYS };
    int64_t years = year + (int64_t)ERAS * 400 - (month <= 2), months = (month + 9) % 12;
    return years * 365 + years / 4 - years / 100 + years / 400 + (153 * months + 2) / 5 + day - 1 -
           DAYS_TO_1970;
}

static size_t digits_at(const char *at) { return strspn(at, "0123456789"); }
static bool is_letter(char c) { return (uint8_t)c >= 'A'; } /* Even [ and {. */

static bool take(struct reading *reading, const char *choices)
{
    bool found = *reading->at && strchr(choices, *reading->at);
    reading->at += found;
    return found;
}

static int64_t take_number(struct reading *reading)
{
    const char *end = reading->at + digits_at(reading->at);
    reading->at += strspn(reading->at, "0");
    int64_t number = 0;
    for (size_t i = 0; i < MOST_DIGITS && reading->at < end; i++)
        number = number * 10 + (*reading->at++ - '0');
    reading->at = end;
    return number;
}

static bool take_fixed(struct reading *reading, size_t digits, int64_t least, int64_t most,
                       int64_t *number)
{
    struct reading ahead = *reading;
    int64_t value = take_number(&ahead);
    if (digits_at(reading->at) != digits || value < least || value > most) return false;
    reading->at = ahead.at;
    *number = value;
    return true;
}

static bool take_milliseconds(struct reading *reading)
{
    size_t digits = digits_at(reading->at);
    int64_t *ms = &reading->clock[CLOCK_PARTS - 1];
    *ms = 0;
    for (size_t i = 0; i < 3; i++) *ms = *ms * 10 + (i < digits ? reading->at[i] - '0' : 0);
    reading->at += digits;
    return digits > 0;
}

/* Takes as much of YYYY-MM-DD as is there. Gives whether it stopped at the end of a part. */
static bool take_iso_date(struct reading *reading)
{
    int64_t sign = *reading->at == '-' ? -1 : 1;
    if (!take_fixed(reading, take(reading, "+-") ? 6 : 4, 0, 999999, &reading->date[0]))
        return false;
    reading->date[0] *= sign;
    reading->has_number = true;
    for (reading->dates = 1; reading->dates < DATE_PARTS && take(reading, "-"); reading->dates++)
        if (!take_fixed(reading, 2, 1, reading->dates == 1 ? 12 : 31,
                        &reading->date[reading->dates]))
            return false;
    return true;
}

static bool take_iso_clock(struct reading *reading)
{
    reading->is_iso = true;
    if (!take_fixed(reading, 2, 0, 24, &reading->clock[0]) || !take(reading, ":") ||
        !take_fixed(reading, 2, 0, 59, &reading->clock[1]))
        return false;
    if (take(reading, ":") && (!take_fixed(reading, 2, 0, 59, &reading->clock[2]) ||
                               (take(reading, ".") && !take_milliseconds(reading))))
        return false;
    reading->zone_sign = *reading->at == '-' ? -1 : 1;
    if (!take(reading, "Zz") &&
        !(take(reading, "+-") && take_fixed(reading, 2, 0, 23, &reading->zone_hours) &&
          take(reading, ":") && take_fixed(reading, 2, 0, 59, &reading->zone_minutes)))
        return false;
    return !*reading->at;
}

static bool take_loose_number(struct reading *reading)
{
    int64_t number = take_number(reading);
    reading->has_number = true;
    bool ends_clock = (reading->clocks == 1 || reading->clocks == 2) && number < 60;
    if (take(reading, ":")) {
        if (reading->clocks == CLOCK_PARTS) return false;
        reading->clock[reading->clocks++] = number;
        take(reading, ".");
        return true;
    }
    bool has_fraction = take(reading, ".");
    if (reading->awaits_zone_minutes && number < 60 && !(has_fraction && ends_clock)) {
        reading->zone_minutes = number;
        reading->awaits_zone_minutes = false;
        return true;
    }
    if (ends_clock) {
        reading->clock[reading->clocks] = number;
        reading->clocks = CLOCK_PARTS;
        if (has_fraction) return take_milliseconds(reading);
        return strchr(" \t\n\rZz+-", *reading->at) != NULL;
    }
    if (reading->dates == DATE_PARTS) return false;
    reading->date[reading->dates++] = number;
    take(reading, "-");
    return true;
}

static bool word_is(struct text word, const char *name)
{
    return word.size == strlen(name) && strncasecmp(word.data, name, word.size) == 0;
}

static bool take_loose_word(struct reading *reading)
{
    static const char *const months[] = {"jan", "feb", "mar", "apr", "may", "jun",
                                         "jul", "aug", "sep", "oct", "nov", "dec"};
    static const struct {
        const char *name;
        int hours_behind;
    } zones[] = {{"z", 0},   {"ut", 0},  {"utc", 0}, {"gmt", 0}, {"edt", 4}, {"est", 5},
                 {"cdt", 5}, {"cst", 6}, {"mdt", 6}, {"mst", 7}, {"pdt", 7}, {"pst", 8}};
    struct text word = {reading->at, 0};
    for (; is_letter(*reading->at); reading->at++) word.size++;
    if (reading->clocks > 0 && (word_is(word, "am") || word_is(word, "pm"))) {
        reading->half_day = word_is(word, "am") ? 'a' : 'p';
        return true;
    }
    for (size_t i = 0; i < COUNT_OF(months); i++) {
        if (!word_is(text_slice(word, 0, min_size(word.size, 3)), months[i])) continue;
        reading->named_month = (int64_t)i + 1;
        take(reading, "-");
        return true;
    }
    for (size_t i = 0; i < COUNT_OF(zones) && reading->has_number; i++) {
        if (!word_is(word, zones[i].name)) continue;
        reading->zone_sign = -1;
        reading->zone_hours = zones[i].hours_behind;
        reading->zone_minutes = 0;
        return true;
    }
    /* Other words, such as a weekday, may only come before the first number. */
    return !reading->has_number && digits_at(reading->at) == 0;
}

static bool take_loose_offset(struct reading *reading)
{
    reading->zone_sign = *reading->at++ == '-' ? -1 : 1;
    size_t digits = digits_at(reading->at);
    int64_t number = take_number(reading);
    reading->awaits_zone_minutes = *reading->at == ':';
    bool is_hours = reading->awaits_zone_minutes || digits <= 2;
    reading->zone_hours = is_hours ? number : number / 100;
    reading->zone_minutes = is_hours ? 0 : number % 100;
    return reading->awaits_zone_minutes || (digits >= 1 && digits <= 4);
}

static bool take_loose_token(struct reading *reading)
{
    if (digits_at(reading->at)) return take_loose_number(reading);
    if (is_letter(*reading->at)) return take_loose_word(reading);
    bool is_utc = reading->zone_sign && !reading->zone_hours && !reading->zone_minutes;
    if (strchr("+-", *reading->at) && (is_utc || reading->clocks > 0))
        return take_loose_offset(reading);
    if (take(reading, "+-)")) return !reading->has_number;
    /* Parentheses hold a comment, and any other character only parts tokens. */
    for (int open = *reading->at++ == '('; open > 0 && *reading->at; reading->at++)
        open += (*reading->at == '(') - (*reading->at == ')');
    return true;
}

static bool settle_date(const struct reading *reading, int64_t *days)
{
    const int64_t *parts = reading->date;
    bool year_first = reading->is_iso || parts[0] < 1 || parts[0] > 31;
    int64_t year = parts[year_first ? 0 : 2], month = parts[year_first],
            day = parts[year_first + 1];
    if (reading->named_month) {
        year = parts[!year_first];
        month = reading->named_month;
        day = parts[year_first];
    }
    if (!reading->is_iso && year >= 0 && year < 100) year += year < 50 ? 2000 : 1900;
    if (reading->dates == 0 || month < 1 || month > 12 || day < 1 || day > 31) return false;
    *days = days_since_1970(year, month, day);
    return true;
}

static bool settle_clock(const struct reading *reading, int64_t *ms)
{
    const int64_t *parts = reading->clock;
    int64_t hour = parts[0];
    if (reading->half_day && hour > 12) return false;
    if (reading->half_day) hour = hour % 12 + (reading->half_day == 'p' ? 12 : 0);
    *ms = (hour * 60 + parts[1]) * MINUTE_MS + parts[2] * 1000 + parts[3];
    return parts[1] < 60 && parts[2] < 60 && parts[3] < 1000 && *ms <= DAY_MS;
}

static bool ends_in_zone(struct text text)
{
    if (text_ends_with(text, TEXT("Z")) || text_ends_with(text, TEXT("z"))) return true;
    if (text.size < strlen("+02:00")) return false;
    const char *offset = text.data + text.size - strlen("+02:00");
    return (offset[0] == '+' || offset[0] == '-') && digits_at(offset + 1) == 2 &&
           offset[3] == ':' && digits_at(offset + 4) == 2;
}

/* Browsers print a narrow no-break space before AM and PM. Date reads Unicode's spaces as blanks,
 * but its line and paragraph separators as letters. */
static struct text with_plain_blanks(struct arena *arena, struct text text)
{
    char *copy = (char *)text_copy(arena, text).data;
    for (size_t at = 0; at < text.size;) {
        size_t start = at;
        int32_t character = utf8_next(text, &at);
        if (character >= 0x80 && javascript_is_space(character) && character != 0x2028 &&
            character != 0x2029)
            memset(copy + start, ' ', at - start);
    }
    return (struct text){copy, text.size};
}

bool date_text_parse(struct arena *arena, struct text text, int64_t *time_ms)
{
    text = with_plain_blanks(arena, text);
    if (!ends_in_zone(text)) text = text_format(arena, "%sZ", text.data);
    struct reading reading = {.at = text.data, .date = {1, 1, 1}};
    if (take_iso_date(&reading) && strchr("Tt", *reading.at) && *reading.at &&
        !is_letter(reading.at[1])) {
        reading.at++;
        if (!take_iso_clock(&reading)) return false;
    }
    while (*reading.at)
        if (!take_loose_token(&reading)) return false;

    int64_t days, ms;
    if (!settle_date(&reading, &days) || !settle_clock(&reading, &ms)) return false;
    int64_t zone_ms = (reading.zone_hours * 60 + reading.zone_minutes) * MINUTE_MS;
    *time_ms = days * DAY_MS + ms - reading.zone_sign * zone_ms;
    return true;
}
