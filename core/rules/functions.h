/* The functions, operators and casts of the config language. */
#ifndef CORE_RULES_FUNCTIONS_H
#define CORE_RULES_FUNCTIONS_H

#include "core/rules/scalar.h"

enum { FUNCTION_MAX_ARGUMENTS = 3 };

/* Nested calls can double a value's size at each level. Past these, the row is refused. */
enum { RESULT_MAX_BYTES = 64 << 20, INTEGER_MAX_DIGITS = 10000 };

enum function_form { FORM_CALL, FORM_INFIX, FORM_CAST, FORM_BETWEEN };

struct call {
    struct scalar_scope *scope;
    const struct function *function;
    struct value arguments[FUNCTION_MAX_ARGUMENTS]; /* Never missing. */
    size_t count;
};

struct function {
    const char *name;
    struct value (*run)(const struct call *call);
    enum function_form form;
    uint8_t least, most; /* Arguments. */
    bool takes_null;     /* Otherwise any null argument gives null, and `run` is not called. */
    int variant;         /* For a `run` that serves several. */
};

/* Null if there is none. `fixed_json` is the option `fixed_json_extract`. */
const struct function *function_find(enum function_form form, struct text name, bool fixed_json);
bool function_always_fails(const struct function *function);

/* The rest is for the table in functions.c. */
enum { JSON_AS_TEXT = 1, JSON_FIXED = 2 };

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

struct value run_json_extract(const struct call *call);
struct value run_json_array_length(const struct call *call);
struct value run_json_keys(const struct call *call);
struct value run_json_valid(const struct call *call);

struct value run_unixepoch(const struct call *call);
struct value run_datetime(const struct call *call);

#endif
