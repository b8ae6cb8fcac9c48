#include "core/base/explain.h"

#include <stdarg.h>
#include <stdio.h>

void explain_now(const struct context *context, const char *format, ...)
{
    char words[400];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(words, sizeof words, format, arguments);
    va_end(arguments);
    observer_notify(context, &(struct notice){NOTICE_REMARK, .remark = words});
}
