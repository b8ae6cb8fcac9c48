/* How databases spell arrays and times in their exports, and how the service spells them. */
#define _DEFAULT_SOURCE /* For timegm(). NOLINT(bugprone-reserved-identifier) */
#include <strings.h>
#include <time.h>

#include "sim/data/tables/reading.h"

struct text text_without_blanks(struct text text)
{
    while (text.size && text.data[0] == ' ') text = text_slice(text, 1, text.size);
    while (text.size && text.data[text.size - 1] == ' ') text.size--;
    return text;
}

bool text_equal_in_any_case(struct text a, struct text b)
{
    return a.size == b.size && (a.size == 0 || strncasecmp(a.data, b.data, a.size) == 0);
}

/* Postgres quotes each element that is empty or holds a blank, a brace, a comma or a quote. */
static bool take_element(struct text text, size_t *at, struct arena *arena,
                         struct bson_item *element)
{
    size_t start = *at;
    if (text.data[start] != '"') {
        while (*at < text.size && !strchr("{},\"\\ \t\r\n", text.data[*at])) ++*at;
        struct text word = text_slice(text, start, *at);
        *element = text_is(word, "NULL") ? item_null() : item_string(word);
        return word.size > 0;
    }
    struct buffer unquoted = {.arena = arena};
    for (++*at; *at < text.size && text.data[*at] != '"'; ++*at) {
        *at += text.data[*at] == '\\' && *at + 1 < text.size;
        buffer_byte(&unquoted, text.data[*at]);
    }
    *element = item_string(buffer_text(&unquoted));
    return (*at)++ < text.size;
}

bool postgres_array_split(struct text text, struct arena *arena, token_list *tokens)
{
    *tokens = (token_list){.arena = arena};
    if (!text_starts_with(text, TEXT("{"))) return false;
    size_t at = 0, depth = 0;
    bool after_value = false;
    do {
        struct bson_item token = {.type = ITEM_MISSING};
        char byte = text.data[at];
        if (byte == ',' && after_value) {
            at++;
        } else if (byte == '}' && text.data[at - 1] != ',') {
            token.type = ITEM_MAX_KEY;
            at++, depth--;
        } else if (byte == '{' && !after_value) {
            token.type = ITEM_MIN_KEY;
            at++, depth++;
        } else if (after_value || !take_element(text, &at, arena, &token)) {
            return false;
        }
        after_value = byte != ',' && byte != '{';
        if (token.type != ITEM_MISSING) vector_push(tokens, token);
    } while (depth && at < text.size);
    return depth == 0 && at == text.size;
}

/* Takes `before`, unless that is a NUL, and then exactly so many digits. */
static bool take_number(struct text *rest, char before, size_t digits, int *number)
{
    size_t start = before != '\0';
    if (rest->size < start + digits || (before && rest->data[0] != before)) return false;
    int value = 0;
    for (size_t i = start; i < start + digits; i++) {
        if (rest->data[i] < '0' || rest->data[i] > '9') return false;
        value = value * 10 + (rest->data[i] - '0');
    }
    *number = value;
    *rest = text_slice(*rest, start + digits, rest->size);
    return true;
}

static struct text write_time(time_t seconds, int digits, int fraction, const char *zone,
                              struct arena *arena)
{
    struct tm parts = {0};
    gmtime_r(&seconds, &parts);
    return text_format(arena, "%04d-%02d-%02dT%02d:%02d:%02d.%0*d%s", parts.tm_year + 1900,
                       parts.tm_mon + 1, parts.tm_mday, parts.tm_hour, parts.tm_min, parts.tm_sec,
                       digits, fraction, zone);
}

/* Z, +01, +05:30 or +0530. */
static bool parse_zone(struct text zone, int *seconds)
{
    int hours = 0, minutes = 0, sign = text_starts_with(zone, TEXT("-")) ? -1 : 1;
    if (!zone.size || text_is(zone, "Z")) return true;
    if (!take_number(&zone, sign < 0 ? '-' : '+', 2, &hours)) return false;
    if (!take_number(&zone, ':', 2, &minutes)) take_number(&zone, '\0', 2, &minutes);
    *seconds = sign * (hours * 3600 + minutes * 60);
    return zone.size == 0;
}

bool postgres_timestamp(struct text text, struct arena *arena, struct text *iso)
{
    struct tm parts = {0};
    if (!take_number(&text, '\0', 4, &parts.tm_year) ||
        !take_number(&text, '-', 2, &parts.tm_mon) || !take_number(&text, '-', 2, &parts.tm_mday) ||
        !(take_number(&text, ' ', 2, &parts.tm_hour) ||
          take_number(&text, 'T', 2, &parts.tm_hour)) ||
        !take_number(&text, ':', 2, &parts.tm_min) || !take_number(&text, ':', 2, &parts.tm_sec))
        return false;
    int microseconds = 0, digit, offset = 0;
    for (int unit = 100000; unit && take_number(&text, unit == 100000 ? '.' : '\0', 1, &digit);
         unit /= 10)
        microseconds += digit * unit;
    if (!parse_zone(text, &offset)) return false;

    parts.tm_year -= 1900;
    parts.tm_mon--;
    struct tm written = parts;
    time_t seconds = timegm(&parts); /* It moves February 30 to March, which gives that away. */
    *iso = write_time(seconds - offset, 6, microseconds, text.size ? "Z" : "", arena);
    return parts.tm_mon == written.tm_mon && parts.tm_mday == written.tm_mday &&
           parts.tm_min == written.tm_min;
}

struct text mongodb_date(int64_t time_ms, struct arena *arena)
{
    int rest = (int)(time_ms % 1000);
    return write_time(time_ms / 1000 - (rest < 0), 3, (rest + 1000) % 1000, "Z", arena);
}
