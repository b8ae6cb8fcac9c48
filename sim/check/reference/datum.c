/* Conversions and comparisons. */
#include "sim/check/reference/datum.h"

#include <math.h>
#include <unictype.h>
#include <unistr.h>

#define DIGITS "0123456789"

struct datum trial_give_up(struct trial *trial)
{
    trial->has_given_up = true;
    return datum_null();
}

bool trial_spend(struct trial *trial, size_t bytes)
{
    int64_t *budget = &trial->reference->budget;
    *budget -= 1 + (int64_t)(bytes / 32);
    trial->has_given_up |= *budget < 0 || bytes > REFERENCE_MOST_BYTES;
    return !trial->has_given_up;
}

struct datum trial_fail(struct trial *trial)
{
    trial->has_failed = true;
    return datum_null();
}

struct text datum_as_text(struct trial *trial, struct datum datum)
{
    struct buffer out = {.arena = trial->arena};
    if (datum.type == DATUM_INTEGER) datum_write(&out, datum);
    if (datum.type == DATUM_REAL) datum_write_real(&out, datum.real, "");
    if (datum.type < DATUM_TEXT) return buffer_text(&out);

    const uint8_t *at = (const uint8_t *)datum.bytes.data, *end = at + datum.bytes.size;
    for (const uint8_t *bad; at < end && (bad = u8_check(at, (size_t)(end - at)));) {
        if (datum.type == DATUM_TEXT) trial_give_up(trial);
        buffer_append(&out, (struct text){(const char *)at, (size_t)(bad - at)});
        /* One U+FFFD stands for all the bytes of a character that breaks off. */
        buffer_string(&out, "\xef\xbf\xbd");
        for (at = bad + 1; at < end && u8_mbtoucr(&(ucs4_t){0}, bad, (size_t)(at - bad) + 1) == -2;)
            at++;
    }
    buffer_append(&out, (struct text){(const char *)at, (size_t)(end - at)});
    return buffer_text(&out);
}

/* JavaScript skips Unicode's separators and its byte order mark too. */
static const char *after_blanks(struct trial *trial, struct datum datum)
{
    const char *at = text_copy(trial->arena, datum.bytes.size ? datum.bytes : TEXT("")).data;
    for (ucs4_t first;;) {
        at += strspn(at, " \t\n\v\f\r");
        const uint8_t *next = u8_next(&first, (const uint8_t *)at);
        if (!next || !(first == 0xfeff || uc_is_general_category(first, UC_SEPARATOR))) return at;
        at = (const char *)next;
    }
}

static struct datum leading_integer(struct trial *trial, const char *at)
{
    int sign = *at == '-' ? -1 : 1;
    wide_int number = 0;
    for (at += *at == '-' || *at == '+'; *at >= '0' && *at <= '9'; at++)
        if (__builtin_mul_overflow(number, 10, &number) ||
            __builtin_add_overflow(number, sign * (*at - '0'), &number))
            return trial_give_up(trial);
    return datum_integer(number);
}

struct datum datum_as_number(struct trial *trial, struct datum datum)
{
    if (datum.type < DATUM_TEXT) return datum;
    const char *at = after_blanks(trial, datum);
    const char *decimal =
        text_copy(trial->arena, (struct text){at, strspn(at, DIGITS "+-.eE")}).data;
    char *end;
    double real = strtod(decimal, &end);
    return decimal + strcspn(decimal, ".eE") < end ? datum_real(real) : leading_integer(trial, at);
}

struct datum datum_as_integer(struct trial *trial, struct datum datum)
{
    if (datum.type >= DATUM_TEXT) return leading_integer(trial, after_blanks(trial, datum));
    if (datum.type != DATUM_REAL) return datum;
    if (!isfinite(datum.real)) return trial_fail(trial);
    return leading_integer(trial, text_format(trial->arena, "%.0f", floor(datum.real)).data);
}

double datum_as_double(struct trial *trial, struct datum datum)
{
    datum = datum_as_number(trial, datum);
    return datum.type == DATUM_REAL ? datum.real : (double)datum.integer;
}

/* Text is true if JavaScript's parseInt() finds a number other than 0 in it. */
bool datum_is_true(struct trial *trial, struct datum datum)
{
    if (datum.type == DATUM_INTEGER) return datum.integer != 0;
    if (datum.type == DATUM_REAL) return fabs(datum.real) > 0;
    if (datum.type != DATUM_TEXT) return false;
    const char *at = after_blanks(trial, datum);
    return strtoll(at, NULL, 10) != 0 || (at[strspn(at, "+-")] == '0' && strtoll(at, NULL, 0) != 0);
}

struct units datum_as_utf16(struct trial *trial, struct datum datum)
{
    struct text text = datum_as_text(trial, datum);
    size_t count = text.size + 1;
    uint16_t *room = arena_array(trial->arena, uint16_t, count);
    if (u8_to_u16((const uint8_t *)text.data, text.size, room, &count) != room) count = 0;
    return (struct units){room, count};
}

struct datum datum_of_utf16(struct trial *trial, const uint16_t *units, size_t count)
{
    uint8_t *bytes = arena_alloc(trial->arena, 3 * count + 1), *end = bytes;
    for (size_t at = 0; at < count;) {
        ucs4_t character;
        int taken = u16_mbtoucr(&character, units + at, count - at);
        /* Half of a pair is encoded as the character 0x1000 above it, but for the first byte. */
        int size = u8_uctomb(end, taken > 0 ? character : units[at] + 0x1000u, 4);
        if (taken < 0) end[0]--;
        end += size;
        at += taken > 0 ? (size_t)taken : 1;
    }
    return datum_text(((struct text){(const char *)bytes, (size_t)(end - bytes)}));
}

#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

int datum_order(struct trial *trial, struct datum a, struct datum b)
{
    if (a.type < DATUM_TEXT && b.type < DATUM_TEXT) {
        double x = datum_as_double(trial, a), y = datum_as_double(trial, b);
        if (isnan(x) || isnan(y)) trial_give_up(trial);
        if (x != y || (a.type == DATUM_REAL && b.type == DATUM_REAL)) return ORDER(x, y);
        return ORDER(datum_as_integer(trial, a).integer, datum_as_integer(trial, b).integer);
    }
    if (a.type != b.type) return ORDER(a.type, b.type);
    if (a.type == DATUM_BLOB) trial_fail(trial);
    struct units left = datum_as_utf16(trial, a), right = datum_as_utf16(trial, b);
    for (size_t i = 0; i < left.count && i < right.count; i++)
        if (left.at[i] != right.at[i]) return ORDER(left.at[i], right.at[i]);
    return ORDER(left.count, right.count);
}

bool datum_matches(struct trial *trial, struct datum a, struct datum b)
{
    if (a.type == DATUM_TEXT && b.type == DATUM_TEXT) return text_equal(a.bytes, b.bytes);
    if (!datum_is_null(a) && !datum_is_null(b)) return datum_order(trial, a, b) == 0;
    /* Before edition 3, two nulls may meet in the bucket [null]. */
    if (datum_is_null(a) && datum_is_null(b) && trial->is_in_filter && !trial->is_edition_3)
        trial_give_up(trial);
    return false;
}
