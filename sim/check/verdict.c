#include "sim/check/verdict.h"

#include "sim/check/notation.h"

enum { LABEL_COLUMNS = 12, NAME_MAX_BYTES = 100, DATA_MAX_BYTES = 200 };

bool verdict_has(const struct verdict *verdict, enum invariant invariant)
{
    for (size_t i = 0; i < verdict->count; i++)
        if (verdict->found[i].invariant == invariant) return true;
    return false;
}

static void begin(struct verdict *verdict, struct violation violation)
{
    verdict->open = NULL;
    if (verdict_has(verdict, violation.invariant)) return;
    verdict->open = &verdict->found[verdict->count++];
    *verdict->open = violation;
}

void verdict_break(struct verdict *verdict, enum invariant invariant, const char *format, ...)
{
    struct buffer message = {.arena = &verdict->arena};
    va_list arguments;
    va_start(arguments, format);
    buffer_vformat(&message, format, arguments);
    va_end(arguments);
    begin(verdict, (struct violation){invariant, buffer_text(&message), TEXT("")});
}

void verdict_show(struct verdict *verdict, const char *label, const char *format, ...)
{
    if (!verdict->open) return;
    struct buffer evidence = {.arena = &verdict->arena};
    buffer_append(&evidence, verdict->open->evidence);
    buffer_format(&evidence, "%s:%*s", label, LABEL_COLUMNS - 1 - (int)strlen(label), "");
    va_list arguments;
    va_start(arguments, format);
    buffer_vformat(&evidence, format, arguments);
    va_end(arguments);
    buffer_byte(&evidence, '\n');
    verdict->open->evidence = buffer_text(&evidence);
}

void verdict_repeat(struct verdict *verdict, enum invariant invariant)
{
    if (!verdict->open) return;
    begin(verdict, (struct violation){invariant, verdict->open->message, verdict->open->evidence});
}

static const char *quoted(struct verdict *verdict, struct text text, size_t max_bytes)
{
    struct buffer out = {.arena = &verdict->arena};
    notation_text(&out, text, max_bytes);
    return buffer_text(&out).data;
}

const char *verdict_name(struct verdict *verdict, struct text name)
{
    return name.size ? quoted(verdict, name, NAME_MAX_BYTES) : "\"\"";
}

const char *verdict_key(struct verdict *verdict, struct item key)
{
    if (key.type == ITEM_STRING) return verdict_name(verdict, key.bytes);
    struct buffer out = {.arena = &verdict->arena};
    if (key.bytes.size)
        buffer_hex(&out, key.bytes);
    else
        buffer_i64(&out, item_integer(key));
    return verdict_name(verdict, buffer_text(&out));
}

const char *verdict_data(struct verdict *verdict, struct text data)
{
    if (!verdict->hides_data) return quoted(verdict, data, DATA_MAX_BYTES);
    return text_format(&verdict->arena, "(%zu bytes of row data, not shown after a load)",
                       data.size)
        .data;
}
