#include "core/base/json.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/base/byte_range.h"

size_t json_skip_plain(struct text text, size_t at)
{
    return skip_range(text, at, ' ', 0xff, "\"\\");
}

static void append_escape(struct buffer *out, char c)
{
    static const char meant[] = "\"\\\b\f\n\r\t";
    static const char written[] = "\"\\bfnrt";
    const char *known = memchr(meant, c, sizeof meant - 1);
    if (known) {
        buffer_byte(out, '\\');
        buffer_byte(out, written[known - meant]);
    } else {
        buffer_string(out, "\\u00");
        buffer_hex(out, (struct text){&c, 1});
    }
}

void json_quote(struct buffer *out, struct text text)
{
    size_t end = json_skip_plain(text, 0);
    char *start = buffer_extend(out, 1 + end);
    *start = '"';
    text_write(start + 1, (struct text){text.data, end});
    while (end < text.size) {
        append_escape(out, text.data[end]);
        size_t at = end + 1;
        end = json_skip_plain(text, at);
        buffer_append(out, text_slice(text, at, end));
    }
    buffer_byte(out, '"');
}

enum { MOST_DIGITS = 17 };

/* Gives the fewest significant digits of a positive number, and the place of its decimal point. */
static struct text shortest_digits(double number, char digits[MOST_DIGITS], int *point)
{
    char printed[40];
    for (int decimals = 0; decimals < MOST_DIGITS; decimals++) {
        snprintf(printed, sizeof printed, "%.*e", decimals, number);
        if (strtod(printed, NULL) == number) break;
    }
    size_t count = 0;
    const char *c = printed;
    for (; *c != 'e'; c++)
        if (*c >= '0' && *c <= '9') digits[count++] = *c;
    *point = (int)strtol(c + 1, NULL, 10) + 1;
    return (struct text){digits, count};
}

static void append_zeros(struct buffer *out, int count)
{
    memset(buffer_extend(out, (size_t)count), '0', (size_t)count);
}

static void append_with_point(struct buffer *out, struct text digits, size_t point)
{
    buffer_append(out, text_slice(digits, 0, point));
    if (point < digits.size) buffer_byte(out, '.');
    buffer_append(out, text_slice(digits, point, digits.size));
}

void json_number(struct buffer *out, double number)
{
    if (!isfinite(number)) {
        buffer_string(out, "null");
        return;
    }
    if (number < 0) buffer_byte(out, '-');
    char storage[MOST_DIGITS];
    int point;
    struct text digits = shortest_digits(fabs(number), storage, &point);
    if (point > 21 || point <= -6) {
        append_with_point(out, digits, 1);
        buffer_format(out, "e%+d", point - 1);
    } else if (point <= 0) {
        buffer_string(out, "0.");
        append_zeros(out, -point);
        buffer_append(out, digits);
    } else if ((size_t)point <= digits.size) {
        append_with_point(out, digits, (size_t)point);
    } else {
        buffer_append(out, digits);
        append_zeros(out, point - (int)digits.size);
    }
}

void json_fraction(struct buffer *out, double number)
{
    json_number(out, number);
    if (fabs(number) < 1e21 && number == floor(number)) buffer_string(out, ".0");
}

void json_element(struct buffer *out)
{
    if (out->size == 0) return;
    char last = out->data[out->size - 1];
    if (last != '[' && last != '{' && last != ':' && last != '\n') buffer_byte(out, ',');
}

void json_key(struct buffer *out, const char *name)
{
    json_element(out);
    json_quote(out, text_of(name));
    buffer_byte(out, ':');
}

void json_field_string(struct buffer *out, const char *name, struct text text)
{
    json_key(out, name);
    if (text.data)
        json_quote(out, text);
    else
        buffer_string(out, "null");
}

void json_field_i64(struct buffer *out, const char *name, int64_t number)
{
    json_key(out, name);
    buffer_i64(out, number);
}

void json_field_bool(struct buffer *out, const char *name, bool truth)
{
    json_key(out, name);
    buffer_string(out, truth ? "true" : "false");
}
