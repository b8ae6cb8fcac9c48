/* Integers never overflow: past 64 bits, OpenSSL's big numbers take over. */
#include <openssl/bn.h>
#include <openssl/crypto.h>

#include "core/base/memory.h"
#include "core/rules/functions.h"

static struct value on_reals(int sign, double a, double b)
{
    if (sign == '/' && b == 0) return value_null();
    return value_real(sign == '+' ? a + b : sign == '-' ? a - b : sign == '*' ? a * b : a / b);
}

static bool fits_64_bits(int sign, int64_t a, int64_t b, int64_t *result)
{
    switch (sign) {
    case '+': return !__builtin_add_overflow(a, b, result);
    case '-': return !__builtin_sub_overflow(a, b, result);
    case '*': return !__builtin_mul_overflow(a, b, result);
    default:
        if (a == INT64_MIN && b == -1) return false;
        *result = a / b;
        return true;
    }
}

static struct value on_bigs(struct scalar_scope *scope, int sign, struct text a, struct text b)
{
    if (a.size + b.size > INTEGER_MAX_DIGITS)
        return scalar_unsupported(
            scope, "the integers of an operation have more than the limit of 10000 digits");
    BIGNUM *left = NULL, *right = NULL, *result = BN_new();
    BN_CTX *workspace = BN_CTX_new();
    /* The operands are digits and no divisor is zero, so only an allocation can fail. */
    bool done = result && workspace && BN_dec2bn(&left, a.data) && BN_dec2bn(&right, b.data) &&
                (sign == '+'   ? BN_add(result, left, right)
                 : sign == '-' ? BN_sub(result, left, right)
                 : sign == '*' ? BN_mul(result, left, right, workspace)
                               : BN_div(result, NULL, left, right, workspace));
    char *digits = done ? BN_bn2dec(result) : NULL;
    if (!digits) memory_exhausted();
    struct value value = value_to_integer(scope->arena, value_text(text_of(digits)));
    OPENSSL_free(digits);
    BN_CTX_free(workspace);
    BN_free(result);
    BN_free(right);
    BN_free(left);
    return value;
}

struct value run_arithmetic(const struct call *call)
{
    struct arena *arena = call->scope->arena;
    int sign = call->function->variant;
    struct value a = value_to_numeric(arena, call->arguments[0]);
    struct value b = value_to_numeric(arena, call->arguments[1]);
    if (a.type == VALUE_REAL || b.type == VALUE_REAL)
        return on_reals(sign, value_to_real(a).real, value_to_real(b).real);
    if (sign == '/' && !value_is_true(b)) return value_null();

    int64_t result;
    if (a.type == VALUE_INTEGER && b.type == VALUE_INTEGER &&
        fits_64_bits(sign, a.integer, b.integer, &result))
        return value_integer(result);
    return on_bigs(call->scope, sign, value_to_text(arena, a), value_to_text(arena, b));
}
