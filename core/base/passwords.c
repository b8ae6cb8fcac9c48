#include "core/base/passwords.h"

static void hide(char *from, const char *to) { memset(from, '*', (size_t)(to - from)); }

/* A password that was not escaped may hold any character, so it reaches to the last @. */
static void hide_in_uri(char *authority, char *end)
{
    char *host = authority;
    for (char *at = authority; at < end; at++)
        if (*at == '@') host = at;
    char *colon = memchr(authority, ':', (size_t)(host - authority));
    char *options = memchr(authority, '?', (size_t)(end - authority));
    if (end > host && strchr("'\"", end[-1])) end--;
    if (options && options < end) hide(options + 1, end);
    if (colon) hide(colon + 1, host);
}

void passwords_hide(char *string)
{
    for (char *at = string; (at = strstr(at, "mongodb"));) {
        at += strlen("mongodb");
        if (strncmp(at, "+srv", 4) == 0) at += 4;
        if (strncmp(at, "://", 3) != 0) continue;
        char *end = at + strcspn(at, " \t\r\n");
        hide_in_uri(at + 3, end);
        at = end;
    }
}

struct text passwords_hidden(struct buffer *copy, struct text text)
{
    copy->size = 0;
    buffer_append(copy, text);
    struct text hidden = buffer_text(copy);
    if (copy->data) passwords_hide(copy->data);
    return hidden;
}
