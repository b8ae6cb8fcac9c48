/* Reads JSON with Jansson, and writes it as the service does. */
#include <math.h>
#include <stdio.h>

#include "sim/check/reference/datum.h"

void datum_write_real(struct buffer *out, double number, const char *after_whole)
{
    if (!isfinite(number)) {
        buffer_string(out, isnan(number) ? "NaN" : number < 0 ? "-Infinity" : "Infinity");
        return;
    }
    if (number < 0) buffer_byte(out, '-');
    char shortest[32];
    int decimals = -1;
    do snprintf(shortest, sizeof shortest, "%.*e", ++decimals, fabs(number));
    while (strtod(shortest, NULL) != fabs(number));
    int mantissa = (int)strcspn(shortest, "e");
    int exponent = (int)strtol(shortest + mantissa + 1, NULL, 10);
    if (exponent < -6 || exponent > 20)
        buffer_format(out,
                      "%.*s"
                      "e%+d",
                      mantissa, shortest, exponent);
    else if (decimals > exponent)
        buffer_format(out, "%.*f", decimals - exponent, fabs(number));
    else
        buffer_format(out, "%c%.*s%.*s%s", shortest[0], decimals, shortest + 2, exponent - decimals,
                      "00000000000000000000", after_whole);
}

static void write_digits(struct buffer *out, wide_int number)
{
    if (number / 10) write_digits(out, number / 10);
    buffer_byte(out, (char)('0' + abs((int)(number % 10))));
}

static void write_string(struct buffer *out, struct text text)
{
    static const char letters[] = {['\b'] = 'b', ['\t'] = 't', ['\n'] = 'n', ['\f'] = 'f',
                                   ['\r'] = 'r', ['"'] = '"',  ['\\'] = '\\'};
    const uint8_t *bytes = (const uint8_t *)text.data;
    buffer_byte(out, '"');
    for (size_t i = 0; i < text.size; i++) {
        if (bytes[i] < sizeof letters && letters[bytes[i]]) {
            buffer_append(out, (struct text){(char[]){'\\', letters[bytes[i]]}, 2});
        } else if (bytes[i] < ' ') {
            buffer_format(out, "\\u%04x", bytes[i]);
        } else if (bytes[i] == 0xed && i + 2 < text.size && bytes[i + 1] >= 0xa0) {
            buffer_format(out, "\\u%x", 0xd000 + bytes[i + 1] % 64 * 64 + bytes[i + 2] % 64);
            i += 2;
        } else {
            buffer_byte(out, text.data[i]);
        }
    }
    buffer_byte(out, '"');
}

void datum_write(struct buffer *out, struct datum datum)
{
    if (datum.type == DATUM_INTEGER) {
        if (datum.integer < 0) buffer_byte(out, '-');
        write_digits(out, datum.integer);
    } else if (datum.type == DATUM_REAL) {
        datum_write_real(out, datum.real, ".0");
    } else if (datum.type == DATUM_TEXT) {
        write_string(out, datum.bytes);
    } else {
        buffer_string(out, "null");
    }
}

#define NO_INDEX UINT32_MAX

static uint64_t index_of(struct text name)
{
    uint64_t index = 0;
    for (size_t i = 0; i < name.size && index < NO_INDEX; i++) {
        if (name.data[i] < '0' || name.data[i] > '9' || (i > 0 && index == 0)) return NO_INDEX;
        index = index * 10 + (uint64_t)(name.data[i] - '0');
    }
    return name.size && index < NO_INDEX ? index : NO_INDEX;
}

void record_order_names(record *fields)
{
    vector_each (field, fields) {
        struct field moved = *field, *place = field;
        uint64_t index = index_of(moved.name);
        for (; index != NO_INDEX && place > fields->items && index_of(place[-1].name) > index;
             place--)
            *place = place[-1];
        *place = moved;
    }
}

static record names_of(struct trial *trial, json_t *object)
{
    record names = {.arena = trial->arena};
    for (void *at = json_object_iter(object); at; at = json_object_iter_next(object, at))
        vector_push(&names, (struct field){.name = text_of(json_object_iter_key(at))});
    record_order_names(&names);
    return names;
}

static void write_json(struct trial *trial, struct buffer *out, json_t *json)
{
    if (json_is_array(json)) {
        buffer_byte(out, '[');
        for (size_t i = 0; i < json_array_size(json); i++) {
            if (i > 0) buffer_byte(out, ',');
            write_json(trial, out, json_array_get(json, i));
        }
        buffer_byte(out, ']');
    } else if (json_is_object(json)) {
        record names = names_of(trial, json);
        buffer_byte(out, '{');
        vector_each (member, &names) {
            if (member > names.items) buffer_byte(out, ',');
            write_string(out, member->name);
            buffer_byte(out, ':');
            write_json(trial, out, json_object_get(json, member->name.data));
        }
        buffer_byte(out, '}');
    } else if (json_is_boolean(json)) {
        buffer_string(out, json_is_true(json) ? "true" : "false");
    } else {
        datum_write(out, datum_of_json(trial, json));
    }
}

static struct datum json_as_text(struct trial *trial, json_t *json)
{
    struct buffer out = {.arena = trial->arena};
    write_json(trial, &out, json);
    return datum_text(buffer_text(&out));
}

struct datum datum_of_json(struct trial *trial, json_t *json)
{
    if (json_is_array(json) || json_is_object(json)) return json_as_text(trial, json);
    if (json_is_boolean(json)) return datum_integer(json_is_true(json));
    if (json_is_integer(json)) return datum_integer(json_integer_value(json));
    if (json_is_real(json)) return datum_real(json_real_value(json));
    return json_is_string(json) ? datum_text(text_of(json_string_value(json))) : datum_null();
}

/* Jansson also refuses some of what the service reads: long integers, repeated names, a \u that is
 * no character, and a number such as .5. */
static bool is_surely_malformed(struct text json, const json_error_t *error)
{
    enum json_error_code code = json_error_code(error);
    for (size_t i = 0; i < json.size; i++) {
        int before = i ? json.data[i - 1] : ' ';
        if (json.data[i] == 'u' && before == '\\') return false;
        if (json.data[i] == '.' && strchr("[:, \t\r\n", before)) return false;
    }
    return code == json_error_invalid_syntax || code == json_error_premature_end_of_input ||
           code == json_error_end_of_input_expected;
}

static json_t *try_parse(struct trial *trial, struct text json, bool as_javascript)
{
    struct reference *reference = trial->reference;
    if (!trial_spend(trial, json.size)) return NULL;
    struct map_entry *known =
        map_add(&reference->documents[as_javascript], json, &reference->arena);
    if (known->value) return known->value;
    json_error_t error;
    size_t flags = as_javascript ? JSON_DECODE_INT_AS_REAL : JSON_REJECT_DUPLICATES;
    known->value =
        json_loadb(json.size ? json.data : "", json.size, flags | JSON_DECODE_ANY, &error);
    if (!known->value && !is_surely_malformed(json, &error)) trial_give_up(trial);
    return known->value;
}

json_t *datum_parse(struct trial *trial, struct text json, bool as_javascript)
{
    json_t *parsed = try_parse(trial, json, as_javascript);
    if (!parsed) trial_fail(trial);
    return parsed;
}

/* As in JavaScript, an array or a string has a length, and a string has elements. */
static json_t *property_of(struct trial *trial, json_t *json, struct text name)
{
    if (json_is_object(json)) return json_object_get(json, text_copy(trial->arena, name).data);
    if (!json_is_array(json) && !json_is_string(json)) return NULL;
    struct units units = {.count = json_array_size(json)};
    if (json_is_string(json)) units = datum_as_utf16(trial, datum_of_json(trial, json));
    struct buffer found = {.arena = trial->arena};
    if (text_is(name, "length"))
        datum_write(&found, datum_real((double)units.count));
    else if (units.at && index_of(name) < units.count)
        datum_write(&found, datum_of_utf16(trial, units.at + index_of(name), 1));
    else
        return json_array_get(json, (size_t)index_of(name));
    return datum_parse(trial, buffer_text(&found), false);
}

struct datum datum_extract(struct trial *trial, json_t *json, struct datum path, bool as_json)
{
    if (!json || json_is_null(json) || datum_is_null(path)) return datum_null();
    const char *at = datum_as_text(trial, path).data;
    const char *separators = *at == '$' || !trial->has_fixed_json ? "." : "";
    for (bool is_root = *at == '$'; json && !json_is_null(json); is_root = false) {
        struct text step = {at, strcspn(at, separators)};
        if (!is_root) json = property_of(trial, json, step);
        if (!at[step.size]) break;
        at += step.size + 1;
    }
    if (!json) return datum_null();
    if (json_is_null(json) && !trial->has_fixed_json) as_json = !as_json;
    return (as_json ? json_as_text : datum_of_json)(trial, json);
}

record datum_elements(struct trial *trial, struct datum text, bool as_json_each)
{
    record elements = {.arena = trial->arena};
    if (datum_is_null(text)) return elements;
    json_t *json = text.type == DATUM_TEXT ? datum_parse(trial, text.bytes, as_json_each) : NULL;
    if (json_is_array(json)) {
        for (size_t i = 0; i < json_array_size(json); i++)
            vector_push(&elements,
                        (struct field){.value = datum_of_json(trial, json_array_get(json, i))});
    } else if (!json || !as_json_each) {
        trial_fail(trial);
    } else if (json_is_object(json)) {
        elements = names_of(trial, json);
        vector_each (member, &elements)
            member->value = datum_of_json(trial, json_object_get(json, member->name.data));
    } else {
        vector_push(&elements, (struct field){.value = datum_of_json(trial, json)});
    }
    vector_each (element, &elements)
        if (as_json_each && !trial->has_fixed_json && datum_is_null(element->value))
            element->value = datum_text(TEXT("null"));
    return elements;
}

static struct datum list_names(struct trial *trial, json_t *object)
{
    if (!json_is_object(object)) return trial_fail(trial);
    record names = names_of(trial, object);
    struct buffer out = {.arena = trial->arena};
    buffer_byte(&out, '[');
    vector_each (member, &names) {
        if (member > names.items) buffer_byte(&out, ',');
        write_string(&out, member->name);
    }
    buffer_byte(&out, ']');
    return datum_text(buffer_text(&out));
}

struct datum builtin_json(struct trial *trial, const char *name, const struct datum *arguments)
{
    struct text text = datum_as_text(trial, arguments[0]);
    if (strcmp(name, "json_valid") == 0)
        return datum_integer(try_parse(trial, text, false) != NULL);
    json_t *json = datum_parse(trial, text, false);
    if (name[0] == '-') return datum_extract(trial, json, arguments[1], strcmp(name, "->") == 0);
    if (strcmp(name, "json_keys") == 0) return list_names(trial, json);
    if (datum_is_null(arguments[1])) return datum_integer((wide_int)json_array_size(json));

    if (!json_is_null(json) && datum_as_text(trial, arguments[1]).data[0] != '$')
        return trial_fail(trial);
    struct datum found = datum_extract(trial, json, arguments[1], false);
    if (strcmp(name, "json_extract") == 0 || datum_is_null(found)) return found;
    return builtin_json(trial, name, (struct datum[]){found, datum_null()});
}
