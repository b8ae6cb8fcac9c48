#include "core/rules/functions.h"

#include <math.h>

#include "core/rules/geometry.h"

enum { LESS = 1, SAME = 2, GREATER = 4 };

static struct value run_compare(const struct call *call)
{
    int order = scalar_compare(call->scope, call->arguments[0], call->arguments[1]);
    return value_bool(call->function->variant & (order < 0 ? LESS : order > 0 ? GREATER : SAME));
}

static struct value run_between(const struct call *call)
{
    return value_bool(scalar_compare(call->scope, call->arguments[0], call->arguments[1]) >= 0 &&
                      scalar_compare(call->scope, call->arguments[0], call->arguments[2]) <= 0);
}

/* The service compiles these operators, and then cannot run them. */
static struct value run_missing_operator(const struct call *call)
{
    return scalar_fail(call->scope, "the service cannot evaluate %, &, |, << or >>");
}

static struct value run_cast(const struct call *call)
{
    struct arena *arena = call->scope->arena;
    struct value value = call->arguments[0];
    switch (call->function->variant) {
    case VALUE_TEXT: return value_text(value_to_text(arena, value));
    case VALUE_INTEGER:
        if (value.type == VALUE_REAL && !isfinite(value.real))
            return scalar_fail(call->scope, "Infinity and NaN cannot be cast to integer");
        return value_to_integer(arena, value);
    case VALUE_REAL: return value_cast_to_real(arena, value);
    case VALUE_BLOB: return value_blob(call_bytes(call, 0));
    default: return value_to_numeric(arena, value);
    }
}

static struct value run_unary_plus(const struct call *call) { return call->arguments[0]; }

static struct value run_ifnull(const struct call *call)
{
    return call->arguments[value_is_null(call->arguments[0]) ? 1 : 0];
}

static struct value run_iif(const struct call *call)
{
    return call->arguments[value_is_true(call->arguments[0]) ? 1 : 2];
}

static struct value run_typeof(const struct call *call)
{
    static const char *const names[] = {
        [VALUE_MISSING] = "null", [VALUE_NULL] = "null", [VALUE_INTEGER] = "integer",
        [VALUE_BIG] = "integer",  [VALUE_REAL] = "real", [VALUE_TEXT] = "text",
        [VALUE_BLOB] = "blob"};
    return value_text(text_of(names[call->arguments[0].type]));
}

static const struct function functions[] = {
    {"<", run_compare, FORM_INFIX, 2, 2, false, LESS},
    {"<=", run_compare, FORM_INFIX, 2, 2, false, LESS | SAME},
    {">", run_compare, FORM_INFIX, 2, 2, false, GREATER},
    {">=", run_compare, FORM_INFIX, 2, 2, false, GREATER | SAME},
    {"!=", run_compare, FORM_INFIX, 2, 2, false, LESS | GREATER},
    {"IS", run_compare, FORM_INFIX, 2, 2, true, SAME},
    {"BETWEEN", run_between, FORM_BETWEEN, 3, 3, false, 0},
    {"+", run_arithmetic, FORM_INFIX, 2, 2, false, '+'},
    {"-", run_arithmetic, FORM_INFIX, 2, 2, false, '-'},
    {"*", run_arithmetic, FORM_INFIX, 2, 2, false, '*'},
    {"/", run_arithmetic, FORM_INFIX, 2, 2, false, '/'},
    {"%", run_missing_operator, FORM_INFIX, 2, 2, true, 0},
    {"&", run_missing_operator, FORM_INFIX, 2, 2, true, 0},
    {"|", run_missing_operator, FORM_INFIX, 2, 2, true, 0},
    {"<<", run_missing_operator, FORM_INFIX, 2, 2, true, 0},
    {">>", run_missing_operator, FORM_INFIX, 2, 2, true, 0},
    {"+", run_unary_plus, FORM_PREFIX, 1, 1, true, 0},
    {"||", run_concatenate, FORM_INFIX, 2, 2, false, 0},
    {"->", run_json_extract, FORM_INFIX, 2, 2, false, JSON_AS_TEXT},
    {"->", run_json_extract, FORM_INFIX, 2, 2, false, JSON_AS_TEXT | JSON_FIXED},
    {"->>", run_json_extract, FORM_INFIX, 2, 2, false, 0},
    {"->>", run_json_extract, FORM_INFIX, 2, 2, false, JSON_FIXED},

    {"text", run_cast, FORM_CAST, 1, 1, false, VALUE_TEXT},
    {"integer", run_cast, FORM_CAST, 1, 1, false, VALUE_INTEGER},
    {"real", run_cast, FORM_CAST, 1, 1, false, VALUE_REAL},
    {"blob", run_cast, FORM_CAST, 1, 1, false, VALUE_BLOB},
    {"numeric", run_cast, FORM_CAST, 1, 1, false, 0},

    {"upper", run_upper, FORM_CALL, 1, 1, false, 0},
    {"lower", run_lower, FORM_CALL, 1, 1, false, 0},
    {"length", run_length, FORM_CALL, 1, 1, false, 0},
    {"substring", run_substring, FORM_CALL, 2, 3, false, 0},
    {"instr", run_instr, FORM_CALL, 2, 2, false, 0},
    {"hex", run_hex, FORM_CALL, 1, 1, true, 0},
    {"base64", run_base64, FORM_CALL, 1, 1, true, 0},
    {"uuid_blob", run_uuid_blob, FORM_CALL, 1, 1, false, 0},
    {"ifnull", run_ifnull, FORM_CALL, 2, ANY_ARGUMENTS, true, 0},
    {"iif", run_iif, FORM_CALL, 3, 3, true, 0},
    {"typeof", run_typeof, FORM_CALL, 1, 1, true, 0},
    {"json_extract", run_json_extract, FORM_CALL, 2, ANY_ARGUMENTS, false, 0},
    {"json_extract", run_json_extract, FORM_CALL, 2, ANY_ARGUMENTS, false, JSON_FIXED},
    {"json_array_length", run_json_array_length, FORM_CALL, 1, 2, false, 0},
    {"json_array_length", run_json_array_length, FORM_CALL, 1, 2, false, JSON_FIXED},
    {"json_keys", run_json_keys, FORM_CALL, 1, 1, false, 0},
    {"json_valid", run_json_valid, FORM_CALL, 1, 1, true, 0},
    {"unixepoch", run_unixepoch, FORM_CALL, 1, ANY_ARGUMENTS, false, 0},
    {"datetime", run_datetime, FORM_CALL, 1, ANY_ARGUMENTS, false, 0},
    {"st_astext", run_geometry, FORM_CALL, 1, 1, false, GEOMETRY_AS_TEXT},
    {"st_asgeojson", run_geometry, FORM_CALL, 1, 1, false, GEOMETRY_AS_GEOJSON},
    {"st_x", run_geometry, FORM_CALL, 1, 1, false, GEOMETRY_X},
    {"st_y", run_geometry, FORM_CALL, 1, 1, false, GEOMETRY_Y},

    {"member", run_request_member, FORM_INTERNAL, 2, 2, false, MEMBER_AS_SENT},
    {"parameter", run_request_member, FORM_INTERNAL, 2, 2, false, MEMBER_OF_PARAMETERS},
    {"user_parameters", run_request_member, FORM_INTERNAL, 2, 2, false, MEMBER_OF_PARAMETERS},
    {"token_parameters", run_request_member, FORM_INTERNAL, 2, 2, false, MEMBER_OF_TOKEN},
};

const struct function *function_find(enum function_form form, struct text name, bool fixed_json)
{
    for (const struct function *f = functions; f < functions + COUNT_OF(functions); f++) {
        if (f->form != form || !text_is(name, f->name)) continue;
        bool takes_path = f->run == run_json_extract || f->run == run_json_array_length;
        if (!takes_path || fixed_json == ((f->variant & JSON_FIXED) != 0)) return f;
    }
    return NULL;
}

bool function_always_fails(const struct function *function)
{
    return function->run == run_missing_operator;
}

bool function_extracts_json(const struct function *function)
{
    return function->run == run_json_extract || function->run == run_request_member;
}
