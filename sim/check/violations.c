#include "sim/check/violations.h"

#include "sim/check/notation.h"

enum { LABEL_COLUMNS = 12, NAME_MAX_BYTES = 100, DATA_MAX_BYTES = 200 };

bool violations_have(const struct violations *violations, enum invariant invariant)
{
    for (size_t i = 0; i < violations->count; i++)
        if (violations->found[i].invariant == invariant) return true;
    return false;
}

static void begin(struct violations *violations, struct violation violation)
{
    violations->open = NULL;
    if (violations_have(violations, violation.invariant)) return;
    violations->open = &violations->found[violations->count++];
    *violations->open = violation;
}

void violation_add(struct violations *violations, enum invariant invariant, const char *format, ...)
{
    struct buffer message = {.arena = &violations->arena};
    va_list arguments;
    va_start(arguments, format);
    buffer_vformat(&message, format, arguments);
    va_end(arguments);
    begin(violations, (struct violation){invariant, buffer_text(&message), TEXT("")});
}

void violation_show(struct violations *violations, const char *label, const char *format, ...)
{
    if (!violations->open) return;
    struct buffer evidence = {.arena = &violations->arena};
    buffer_append(&evidence, violations->open->evidence);
    buffer_format(&evidence, "%s:%*s", label, LABEL_COLUMNS - 1 - (int)strlen(label), "");
    va_list arguments;
    va_start(arguments, format);
    buffer_vformat(&evidence, format, arguments);
    va_end(arguments);
    buffer_byte(&evidence, '\n');
    violations->open->evidence = buffer_text(&evidence);
}

void violation_repeat(struct violations *violations, enum invariant invariant)
{
    if (!violations->open) return;
    begin(violations,
          (struct violation){invariant, violations->open->message, violations->open->evidence});
}

static const char *quoted(struct violations *violations, struct text text, size_t max_bytes)
{
    struct buffer out = {.arena = &violations->arena};
    notation_text(&out, text, max_bytes);
    return buffer_text(&out).data;
}

const char *quoted_name(struct violations *violations, struct text name)
{
    return name.size ? quoted(violations, name, NAME_MAX_BYTES) : "\"\"";
}

const char *quoted_key(struct violations *violations, struct bson_item key)
{
    if (key.type == ITEM_STRING) return quoted_name(violations, key.bytes);
    struct buffer out = {.arena = &violations->arena};
    if (key.bytes.size)
        buffer_hex(&out, key.bytes);
    else
        buffer_i64(&out, item_integer(key));
    return quoted_name(violations, buffer_text(&out));
}

const char *quoted_data(struct violations *violations, struct text data)
{
    if (!violations->hides_data) return quoted(violations, data, DATA_MAX_BYTES);
    return text_format(&violations->arena, "(%zu bytes of row data, not shown after a load)",
                       data.size)
        .data;
}
