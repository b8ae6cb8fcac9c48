#include "core/rules/lookup_key.h"

struct value integer_if_whole(struct arena *arena, struct value value)
{
    if (value.type != VALUE_REAL) return value;
    struct value whole = value_to_integer(arena, value);
    return value_compare(whole, value) == 0 ? whole : value;
}

struct text lookup_key(struct arena *arena, const struct value *values, size_t count)
{
    struct buffer out = {.arena = arena};
    size_t document = doc_begin(&out);
    size_t array = doc_begin_field(&out, "l", ITEM_ARRAY);
    for (size_t i = 0; i < count; i++) {
        struct value value = integer_if_whole(arena, value_well_formed(arena, values[i]));
        doc_put_element(&out, i, value_to_item(value));
    }
    doc_end(&out, array);
    return doc_end(&out, document);
}
