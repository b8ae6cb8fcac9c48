/* The operators, the casts and the functions of text. */
#include <ctype.h>
#include <math.h>
#include <openssl/evp.h>
#include <unicase.h>

#include "sim/check/reference/datum.h"

static struct datum logic(struct trial *trial, const char *name, const struct datum *x)
{
    bool a = datum_is_true(trial, x[0]), b = datum_is_true(trial, x[1]);
    return datum_integer(name[0] == 'a' ? a && b : name[0] == 'o' ? a || b : !a);
}

static struct datum equality(struct trial *trial, const char *name, const struct datum *x)
{
    bool is_null = datum_is_null(x[0]) || datum_is_null(x[1]);
    if (name[0] == 'i' && is_null) return datum_integer(datum_is_null(x[0]) && datum_is_null(x[1]));
    bool matches = datum_matches(trial, x[0], x[1]);
    if (name[0] == '!' && trial->is_edition_3) return datum_integer(!matches);
    return is_null ? datum_null() : datum_integer(matches != (name[0] == '!'));
}

static struct datum comparison(struct trial *trial, const char *name, const struct datum *x)
{
    int order = datum_order(trial, x[0], x[1]);
    if (name[0] == 'b') return datum_integer(order >= 0 && datum_order(trial, x[0], x[2]) <= 0);
    return datum_integer(strchr(name, "<=>"[order + 1]) != NULL);
}

static struct datum arithmetic(struct trial *trial, const char *name, const struct datum *x)
{
    struct datum a = datum_as_number(trial, x[0]), b = datum_as_number(trial, x[1]);
    double p = datum_as_double(trial, a), q = datum_as_double(trial, b);
    char sign = name[0];
    if (sign == '/' && q == 0) return datum_null();
    if (a.type == DATUM_REAL || b.type == DATUM_REAL)
        return datum_real(sign == '+' ? p + q : sign == '-' ? p - q : sign == '*' ? p * q : p / q);
    wide_int result;
    bool overflows = sign == '+'   ? __builtin_add_overflow(a.integer, b.integer, &result)
                     : sign == '-' ? __builtin_sub_overflow(a.integer, b.integer, &result)
                     : sign == '*' ? __builtin_mul_overflow(a.integer, b.integer, &result)
                                   : __builtin_sub_overflow(0, a.integer, &result);
    if (overflows) return trial_give_up(trial);
    return datum_integer(sign == '/' ? a.integer / b.integer : result);
}

static struct datum failure(struct trial *trial, const char *name, const struct datum *x)
{
    (void)name, (void)x;
    return trial_fail(trial);
}

static struct datum choice(struct trial *trial, const char *name, const struct datum *x)
{
    if (strcmp(name, "iif") == 0) return datum_is_true(trial, x[0]) ? x[1] : x[2];
    return strcmp(name, "ifnull") == 0 && datum_is_null(x[0]) ? x[1] : x[0];
}

static struct datum type_name(struct trial *trial, const char *name, const struct datum *x)
{
    (void)trial, (void)name;
    static const char *const names[] = {"null", "null", "integer", "real", "text", "blob"};
    return datum_text(text_of(names[x[0].type]));
}

static struct text bytes_of(struct trial *trial, struct datum datum)
{
    return datum.type == DATUM_BLOB ? datum.bytes : datum_as_text(trial, datum);
}

static struct datum cast(struct trial *trial, const char *name, const struct datum *x)
{
    switch (name[0]) {
    case 't': return datum_text(datum_as_text(trial, x[0]));
    case 'b': return datum_blob(bytes_of(trial, x[0]));
    case 'i': return datum_as_integer(trial, x[0]);
    case 'n': return datum_as_number(trial, x[0]);
    default: break;
    }
    const char *text = x[0].type < DATUM_TEXT ? "" : datum_as_text(trial, x[0]).data;
    const char *word = strstr(text, "Infinity");
    return datum_real(word && word == text + strspn(text, " \t\n\v\f\r+-")
                          ? strtod(text, NULL)
                          : datum_as_double(trial, x[0]));
}

static struct datum concatenation(struct trial *trial, const char *name, const struct datum *x)
{
    (void)name;
    struct buffer out = {.arena = trial->arena};
    for (size_t i = 0; i < 2; i++) buffer_append(&out, datum_as_text(trial, x[i]));
    return datum_text(buffer_text(&out));
}

static struct datum other_case(struct trial *trial, const char *name, const struct datum *x)
{
    struct units units = datum_as_utf16(trial, x[0]);
    size_t count = 3 * units.count + 1;
    uint16_t *room = arena_array(trial->arena, uint16_t, count);
    if ((name[0] == 'u' ? u16_toupper : u16_tolower)(units.at, units.count, NULL, NULL, room,
                                                     &count) != room)
        return trial_give_up(trial);
    return datum_of_utf16(trial, room, count);
}

static struct datum length(struct trial *trial, const char *name, const struct datum *x)
{
    (void)name;
    return datum_integer(
        (wide_int)(x[0].type == DATUM_BLOB ? x[0].bytes.size : datum_as_utf16(trial, x[0]).count));
}

static struct datum substring(struct trial *trial, const char *name, const struct datum *x)
{
    (void)name;
    if (x[2].type == DATUM_NULL) return datum_null();
    struct units units = datum_as_utf16(trial, x[0]);
    double count = (double)units.count, position = (double)datum_as_integer(trial, x[1]).integer;
    double from = position < 0 ? fmax(count + position, 0) : position - 1;
    double to = x[2].type ? from + (double)datum_as_integer(trial, x[2]).integer : count;
    if (x[2].type && position > INT32_MAX && to < from) return trial_give_up(trial);
    size_t start = (size_t)fmin(fmax(fmin(from, to), 0), count);
    size_t end = (size_t)fmin(fmax(fmax(from, to), 0), count);
    return datum_of_utf16(trial, units.at + start, end - start);
}

static struct datum position(struct trial *trial, const char *name, const struct datum *x)
{
    (void)name;
    struct text whole = datum_as_text(trial, x[0]), part = datum_as_text(trial, x[1]);
    bool are_blobs = x[0].type == DATUM_BLOB && x[1].type == DATUM_BLOB;
    if (strlen(whole.data) < whole.size || strlen(part.data) < part.size ||
        (are_blobs && (whole.size != x[0].bytes.size || part.size != x[1].bytes.size)))
        return trial_give_up(trial);
    const char *found = strstr(whole.data, part.data);
    if (!found) return datum_integer(0);
    struct datum before = {are_blobs ? DATUM_BLOB : DATUM_TEXT,
                           .bytes = {whole.data, (size_t)(found - whole.data)}};
    return datum_integer(length(trial, NULL, &before).integer + 1);
}

static struct datum encoding(struct trial *trial, const char *name, const struct datum *x)
{
    struct text bytes = bytes_of(trial, x[0]);
    char *out = arena_array(trial->arena, char, 2 * bytes.size + 5);
    if (name[0] == 'b')
        EVP_EncodeBlock((uint8_t *)out, (const uint8_t *)bytes.data, (int)bytes.size);
    for (size_t i = 0; name[0] == 'h' && i < 2 * bytes.size; i++)
        out[i] = "0123456789ABCDEF"[(uint8_t)bytes.data[i / 2] >> (i % 2 ? 0 : 4) & 0xf];
    return datum_text(text_of(out));
}

/* The bytes that pairs of hexadecimal digits give. Dashes between pairs are skipped. */
static struct text from_hex(struct trial *trial, const char *at)
{
    struct buffer out = {.arena = trial->arena};
    for (; isxdigit((uint8_t)at[0]) && isxdigit((uint8_t)at[1]); at += 2 + (at[2] == '-'))
        buffer_byte(&out, (char)strtol((char[]){at[0], at[1], '\0'}, NULL, 16));
    return buffer_text(&out);
}

static struct datum uuid_blob(struct trial *trial, const char *name, const struct datum *x)
{
    (void)name;
    struct text text = datum_as_text(trial, x[0]), bytes = from_hex(trial, text.data);
    bool is_uuid = bytes.size == UUID_BYTES && text.size == 36 && text.data[8] == '-' &&
                   text.data[13] == '-' && text.data[18] == '-' && text.data[23] == '-';
    return is_uuid ? datum_blob(bytes) : trial_fail(trial);
}

/* A number of `size` bytes at `at`, in the byte order that WKB's first byte names. */
static uint64_t wkb_number(struct text wkb, size_t at, size_t size)
{
    uint64_t number = 0;
    for (size_t i = 0; i < size && at + size <= wkb.size; i++)
        number |= (uint64_t)(uint8_t)wkb.data[at + i] << 8 * (wkb.data[0] ? i : size - 1 - i);
    return number;
}

static struct datum point(struct trial *trial, const char *name, const struct datum *x)
{
    static const char *const labels[] = {"", " Z ", " M ", " ZM "};
    if (x[0].type < DATUM_TEXT) return datum_null();
    struct text wkb = bytes_of(trial, x[0]);
    if (x[0].type == DATUM_TEXT && strchr(wkb.data, '-')) return trial_give_up(trial);
    if (x[0].type == DATUM_TEXT) wkb = from_hex(trial, wkb.data);
    /* PostGIS flags Z, M and an SRID in the three highest bits. ISO adds 1000 for Z, 2000 for M. */
    uint64_t type = wkb_number(wkb, 1, 4), flags = type >> 29, code = type % (1 << 29);
    if (wkb.size < 5) return trial_fail(trial);
    if (code % 1000 != 1 || code > (flags ? 1 : 3001)) return trial_give_up(trial);
    uint64_t extras = flags ? flags >> 2 | (flags & 2) : code / 1000;
    size_t start = flags & 1 ? 9 : 5, count = 2 + (size_t)__builtin_popcountll(extras);
    if (wkb.size < start + 8 * count) return trial_fail(trial);

    bool as_json = strcmp(name, "st_asgeojson") == 0;
    struct buffer out = {.arena = trial->arena};
    buffer_format(&out, as_json ? "{\"type\":\"Point\",\"coordinates\":[" : "POINT%s(",
                  labels[extras]);
    for (size_t i = 0; i < (as_json ? 2 + extras % 2 : count); i++) {
        union {
            uint64_t bits;
            double real;
        } coordinate = {wkb_number(wkb, start + 8 * i, 8)};
        if (i < 2 && name[3] == "xy"[i]) return datum_real(coordinate.real);
        if (i > 0) buffer_byte(&out, as_json ? ',' : ' ');
        datum_write_real(&out, coordinate.real, as_json ? ".0" : "");
    }
    buffer_string(&out, as_json ? "]}" : ")");
    return datum_text(buffer_text(&out));
}

static const struct builtin builtins[] = {
    /* clang-format off */
    {"and", logic, 0}, {"or", logic, 0}, {"not", logic, 0},
    {"=", equality, 0}, {"!=", equality, 0}, {"is", equality, 0},
    {"<", comparison, 2}, {"<=", comparison, 2}, {">", comparison, 2}, {">=", comparison, 2},
    {"between", comparison, 3},
    {"+", arithmetic, 2}, {"-", arithmetic, 2}, {"*", arithmetic, 2}, {"/", arithmetic, 2},
    {"%", failure, 0}, {"&", failure, 0}, {"|", failure, 0}, {"<<", failure, 0}, {">>", failure, 0},
    {"ifnull", choice, 0}, {"iif", choice, 0}, {"positive", choice, 0}, {"typeof", type_name, 0},
    {"text", cast, 1}, {"blob", cast, 1}, {"integer", cast, 1}, {"numeric", cast, 1}, {"real", cast, 1},
    {"||", concatenation, 2}, {"upper", other_case, 1}, {"lower", other_case, 1},
    {"length", length, 1}, {"substring", substring, 2}, {"instr", position, 2},
    {"hex", encoding, 0}, {"base64", encoding, 0}, {"uuid_blob", uuid_blob, 1},
    {"->", builtin_json, 2}, {"->>", builtin_json, 2}, {"json_extract", builtin_json, 2},
    {"json_array_length", builtin_json, 1}, {"json_keys", builtin_json, 1}, {"json_valid", builtin_json, 0},
    {"unixepoch", builtin_time, 1}, {"datetime", builtin_time, 1},
    {"st_x", point, 1}, {"st_y", point, 1}, {"st_astext", point, 1}, {"st_asgeojson", point, 1},
    /* clang-format on */
};

const struct builtin *builtin_find(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(builtins); i++)
        if (strcmp(builtins[i].name, name) == 0) return &builtins[i];
    return NULL;
}

bool builtin_is_cast(const struct builtin *builtin) { return builtin->run == cast; }
