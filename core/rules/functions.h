/* The functions, operators and casts of the config language. */
#ifndef CORE_RULES_FUNCTIONS_H
#define CORE_RULES_FUNCTIONS_H

#include "core/rules/scalar.h"

/* No function looks at more arguments than this, though some accept any number. */
enum { FUNCTION_MAX_ARGUMENTS = 3, ANY_ARGUMENTS = UINT8_MAX };

/* Nested calls can double a value's size at each level. Past these, the row is refused. */
enum { RESULT_MAX_BYTES = 64 << 20, INTEGER_MAX_DIGITS = 10000 };

enum function_form {
    FORM_CALL,
    FORM_INFIX,
    FORM_PREFIX,
    FORM_CAST,
    FORM_BETWEEN,
    FORM_INTERNAL, /* The parser makes these calls; a query cannot name them. */
};

struct call {
    struct scalar_scope *scope;
    const struct function *function;
    struct value arguments[FUNCTION_MAX_ARGUMENTS]; /* One that was not given is missing. */
    bool reads_request; /* The first argument is a request's JSON, as the client wrote it. */
};

struct function {
    const char *name;
    struct value (*run)(const struct call *call);
    enum function_form form;
    uint8_t least, most; /* How many arguments edition 3 accepts. */
    bool
        takes_null; /* Otherwise a null among the first `least` gives null without calling `run`. */
    int variant;    /* For a `run` that serves several. */
};

/* Null if there is none. `fixed_json` is the option `fixed_json_extract`. */
const struct function *function_find(enum function_form form, struct text name, bool fixed_json);
bool function_always_fails(const struct function *function);
bool function_extracts_json(const struct function *function);

/* The rest is for the table in functions.c. */
enum { JSON_AS_TEXT = 1, JSON_FIXED = 2 };
enum { MEMBER_AS_SENT, MEMBER_OF_PARAMETERS, MEMBER_OF_TOKEN };

static inline struct text call_text(const struct call *call, size_t index)
{
    return value_to_text(call->scope->arena, call->arguments[index]);
}

static inline struct text call_bytes(const struct call *call, size_t index)
{
    struct value value = value_well_formed(call->scope->arena, call->arguments[index]);
    return value.type == VALUE_BLOB ? value.bytes : value_to_text(call->scope->arena, value);
}

struct value run_arithmetic(const struct call *call);

struct value run_concatenate(const struct call *call);
struct value run_upper(const struct call *call);
struct value run_lower(const struct call *call);
struct value run_length(const struct call *call);
struct value run_substring(const struct call *call);
struct value run_instr(const struct call *call);
struct value run_hex(const struct call *call);
struct value run_base64(const struct call *call);
struct value run_uuid_blob(const struct call *call);

/* The UTF-16 units of the text from `start` up to `end`. */
struct text utf16_slice(struct arena *arena, struct text text, int64_t start, int64_t end);

struct value run_request_member(const struct call *call);
struct value run_json_extract(const struct call *call);
struct value run_json_array_length(const struct call *call);
struct value run_json_keys(const struct call *call);
struct value run_json_valid(const struct call *call);

struct value run_unixepoch(const struct call *call);
struct value run_datetime(const struct call *call);

#endif
