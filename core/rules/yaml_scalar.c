#include "core/rules/yaml_scalar.h"

#include <math.h>

#include "core/rules/value.h"

#define CORE_TAG "tag:yaml.org,2002:"
#define DIGITS "0123456789"

/* Whether the text is the word in lower case, capitalized or in upper case. */
static bool spells(struct text text, const char *lower, const char *capitalized, const char *upper)
{
    return text_is(text, lower) || text_is(text, capitalized) || text_is(text, upper);
}

static bool consists_of(const char *string, const char *characters)
{
    return *string && string[strspn(string, characters)] == '\0';
}

static const char *after_sign(const char *string)
{
    return string + (*string == '+' || *string == '-');
}

static bool is_decimal(const char *string)
{
    size_t whole = strspn(string, DIGITS), fraction = 0;
    string += whole;
    if (*string == '.') {
        fraction = strspn(++string, DIGITS);
        string += fraction;
    }
    if (whole + fraction == 0) return false;
    if (*string != 'e' && *string != 'E') return *string == '\0';
    return consists_of(after_sign(string + 1), DIGITS);
}

/* The name of the core schema's tag that the text matches, and its value if that is a number. */
static const char *implied_tag(struct arena *arena, struct text text, double *number)
{
    if (text.size == 0 || text_is(text, "~") || spells(text, "null", "Null", "NULL")) return "null";
    *number = spells(text, "true", "True", "TRUE");
    if (*number != 0 || spells(text, "false", "False", "FALSE")) return "bool";

    bool is_hex =
        text_starts_with(text, TEXT("0x")) && consists_of(text.data + 2, DIGITS "abcdefABCDEF");
    if (is_hex || (text_starts_with(text, TEXT("0o")) && consists_of(text.data + 2, "01234567"))) {
        *number = (double)strtoull(text.data + 2, NULL, is_hex ? 16 : 8);
        return "int";
    }
    struct text magnitude = text_of(after_sign(text.data));
    *number = NAN; /* No key takes an infinity, so its sign does not matter. */
    if (spells(magnitude, ".inf", ".Inf", ".INF") || spells(text, ".nan", ".NaN", ".NAN"))
        return "float";
    if (!is_decimal(magnitude.data)) return "str";
    size_t length;
    *number = value_to_real(value_parse_number(arena, magnitude, &length)).real;
    if (text.data[0] == '-') *number = -*number;
    return consists_of(magnitude.data, DIGITS) ? "int" : "float";
}

/* As in the service, a scalar is a string if its tag is unknown or does not fit its text. */
void scalar_resolve(struct arena *arena, struct node *scalar, bool is_plain)
{
    struct text tag = scalar->tag;
    scalar->type = SCALAR_STRING;
    if (text_is(tag, CORE_TAG "binary") || text_is(tag, CORE_TAG "timestamp"))
        scalar->type = SCALAR_OTHER;
    if (tag.data ? !text_starts_with(tag, TEXT(CORE_TAG)) : !is_plain) return;

    const char *implied = implied_tag(arena, scalar->text, &scalar->number);
    if (tag.data && strcmp(tag.data + strlen(CORE_TAG), implied) != 0) return;
    if (strcmp(implied, "null") == 0)
        scalar->type = SCALAR_NULL;
    else if (strcmp(implied, "bool") == 0)
        scalar->type = SCALAR_BOOL;
    else if (strcmp(implied, "str") != 0)
        scalar->type = SCALAR_NUMBER;
}
