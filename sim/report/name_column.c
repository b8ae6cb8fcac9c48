#include "sim/report/name_column.h"

#include "core/base/number.h"
#include "core/base/utf8.h"
#include "sim/host/terminal.h"

enum { MOST_WIDTH = 48 };

size_t name_column_widen(size_t width, size_t indent, struct text name)
{
    return max_size(width, min_size(indent + utf16_length(name), MOST_WIDTH));
}

void name_column_write(struct buffer *out, size_t indent, struct text name, size_t width)
{
    size_t used = indent + utf16_length(name);
    buffer_format(out, "%*s", (int)indent, "");
    terminal_safe(out, name);
    buffer_format(out, "%*s", (int)(max_size(width, used) - used), "");
}
