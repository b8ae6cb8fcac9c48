#include "core/base/error.h"

#include <stdarg.h>
#include <stdio.h>

#include "core/base/passwords.h"
#include "core/base/utf8.h"

static enum status replace(struct error *error, enum status status, const char *code,
                           const char *format, va_list arguments)
{
    struct error fresh = {.status = status, .code = code};
    int length = vsnprintf(fresh.message, sizeof fresh.message, format, arguments);
    /* A message that was cut short must not end in half a character. */
    if (length >= (int)sizeof fresh.message)
        fresh.message[utf8_valid_prefix(text_of(fresh.message))] = '\0';
    passwords_hide(fresh.message);
    *error = fresh;
    return status;
}

enum status error_set(struct error *error, enum status status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    replace(error, status, NULL, format, arguments);
    va_end(arguments);
    return status;
}

enum status error_refuse(struct error *error, const char *code, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    replace(error, STATUS_REFUSED, code, format, arguments);
    va_end(arguments);
    return STATUS_REFUSED;
}

enum status error_unknown(struct error *error, const char *what, struct text word,
                          const char *nearest)
{
    if (!nearest)
        return error_set(error, STATUS_BAD_INPUT, "unknown %s '%.*s'", what, TEXT_ARGS(word));
    return error_set(error, STATUS_BAD_INPUT, "unknown %s '%.*s'; did you mean '%s'?", what,
                     TEXT_ARGS(word), nearest);
}

enum status error_locate(struct error *error, const char *file, int line, int column)
{
    if (error->file[0]) return error->status;
    if (file) snprintf(error->file, sizeof error->file, "%s", file);
    passwords_hide(error->file); /* A misspelt URI may arrive here as a file name. */
    if (error->line == 0) {
        error->line = line;
        error->column = column;
    }
    return error->status;
}
