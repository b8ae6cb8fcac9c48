#include "core/bucket/name.h"

#include "core/base/number.h"

static int lowercase_digit(char c)
{
    if (c >= '0' && c <= '9') return c - '0';
    return c >= 'a' && c <= 'f' ? c - 'a' + 10 : -1;
}

bool definition_from_hex(struct text hex, int64_t *definition)
{
    /* One spelling for each id, or two names would share a key. */
    if (hex.size == 0 || hex.size >= DEFINITION_HEX_BYTES) return false;
    if (hex.size > 1 && hex.data[0] == '0') return false;
    int64_t number = 0;
    for (size_t i = 0; i < hex.size; i++) {
        int digit = lowercase_digit(hex.data[i]);
        if (digit < 0) return false;
        number = number * 16 + digit;
    }
    *definition = number;
    return true;
}

struct text definition_hex(int64_t definition, char digits[DEFINITION_HEX_BYTES])
{
    uint64_t rest = (uint64_t)definition;
    size_t start = DEFINITION_HEX_BYTES;
    do {
        digits[--start] = "0123456789abcdef"[rest % 16];
        rest /= 16;
    } while (rest);
    return (struct text){digits + start, DEFINITION_HEX_BYTES - start};
}

static bool is_escaped(struct text text, size_t at)
{
    size_t backslashes = 0;
    while (backslashes < at && text.data[at - 1 - backslashes] == '\\') backslashes++;
    return backslashes % 2 == 1;
}

/* Cuts the JSON array off the end of the text. */
static bool cut_values(struct text *text)
{
    if (!text_ends_with(*text, TEXT("]"))) return false;
    bool in_string = false;
    size_t depth = 0;
    for (size_t at = text->size; at-- > 0;) {
        char c = text->data[at];
        if (c == '"' && !is_escaped(*text, at)) in_string = !in_string;
        if (in_string) continue;
        if (c == ']') depth++;
        if (c == '[' && --depth == 0) {
            text->size = at;
            return true;
        }
    }
    return false;
}

/* Cuts a dot and a hexadecimal number off the end of the text. */
static bool cut_number(struct text *text, int64_t *number)
{
    size_t start = text->size;
    while (start > 0 && text->data[start - 1] != '.') start--;
    if (start == 0) return false;
    if (!definition_from_hex((struct text){text->data + start, text->size - start}, number))
        return false;
    text->size = start - 1;
    return true;
}

bool bucket_name_parse(struct text name, struct bucket_id *bucket)
{
    *bucket = (struct bucket_id){.name = name};
    return cut_values(&name) && cut_number(&name, &bucket->definition) &&
           cut_number(&name, &bucket->stream);
}

int bucket_id_compare(const struct bucket_id *a, const struct bucket_id *b)
{
    if (a->stream != b->stream) return compare_i64(a->stream, b->stream);
    if (a->definition != b->definition) return compare_i64(a->definition, b->definition);
    return text_compare(a->name, b->name);
}
