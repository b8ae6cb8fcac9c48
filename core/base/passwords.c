#include "core/base/passwords.h"

#include <ctype.h>
#include <strings.h>

#include "core/base/number.h"

#define BLANKS " \t\r\n"

/* Offsets into the text after a URI's scheme. The tail (usually the options) runs from its leading
 * delimiter to the end of that text. */
struct secrets {
    size_t password, password_end; /* Equal if there is no password. */
    size_t tail;
};

static size_t find_first(struct text text, char wanted)
{
    const char *found = memchr(text.data, wanted, text.size);
    return found ? (size_t)(found - text.data) : text.size;
}

static size_t find_last(struct text text, char wanted)
{
    for (size_t at = text.size; at-- > 0;)
        if (text.data[at] == wanted) return at;
    return text.size;
}

static bool holds_in_any_case(struct text text, const char *word)
{
    for (size_t at = 0, size = strlen(word); at + size <= text.size; at++)
        if (strncasecmp(text.data + at, word, size) == 0) return true;
    return false;
}

/* Among the hosts, a colon with no port after it starts a password whose @ is missing. */
static size_t find_colon_without_port(struct text rest)
{
    for (size_t at = 0; at < rest.size && !strchr("/?", rest.data[at]); at++) {
        if (rest.data[at] == '[') at += find_first(text_slice(rest, at, rest.size), ']');
        if (at == rest.size || rest.data[at] != ':') continue;
        size_t end = at + 1;
        while (end < rest.size && isdigit((unsigned char)rest.data[end])) end++;
        bool ends_well = end == rest.size || strchr(",/?:;)'\"`", rest.data[end]);
        if (!ends_well || end - at > sizeof "65535") return at;
    }
    return rest.size;
}

/* A password that was not escaped may hold any character, so it reaches to the last @. If no colon
 * comes before that @, the user's name cannot be told from the password, and both are secret. */
static struct secrets find_secrets(struct text rest)
{
    size_t at_sign = find_last(rest, '@');
    size_t colon = at_sign < rest.size ? find_first(rest, ':') : find_colon_without_port(rest);
    struct secrets secrets = {.tail = find_first(rest, '?')};
    if (at_sign < rest.size) /* The credentials may have been put after the host. */
        secrets.tail = min_size(
            secrets.tail, at_sign + find_colon_without_port(text_slice(rest, at_sign, rest.size)));
    if (colon < at_sign) secrets.password = colon + 1;
    if (colon < at_sign || at_sign < rest.size) secrets.password_end = at_sign;
    return secrets;
}

/* The length of the rest of the URI, without a closing quote. A password may contain spaces, so
 * after a colon the next few words count too, up to the last of them that has an @. */
static size_t measure_uri(const char *rest)
{
    enum { MOST_FURTHER_WORDS = 6 };
    size_t size = strcspn(rest, BLANKS), end = size;
    bool has_colon = memchr(rest, ':', size) != NULL;
    for (int words = 0; has_colon && words < MOST_FURTHER_WORDS; words++) {
        end += strspn(rest + end, " \t");
        struct text word = {rest + end, strcspn(rest + end, BLANKS)};
        if (holds_in_any_case(word, "://")) break;
        end += word.size;
        if (find_last(word, '@') < word.size) size = end;
    }
    return size - (size && strchr("'\"", rest[size - 1]));
}

static char *hide_uri(char *rest)
{
    size_t size = measure_uri(rest);
    if (text_starts_with((struct text){rest, size}, TEXT("[USER:PASSWORD@]"))) return rest + size;
    struct secrets secrets = find_secrets((struct text){rest, size});
    memset(rest + secrets.password, '*', secrets.password_end - secrets.password);
    if (secrets.tail < size) memset(rest + secrets.tail + 1, '*', size - secrets.tail - 1);
    return rest + size;
}

/* Whether the name before a colon is a database's scheme, however that is spelt. Rows often hold
 * web addresses, which are left readable unless they have USER:PASSWORD@. */
static bool is_scheme(struct text name, const char *colon)
{
    if (strncmp(colon, "://", 3) == 0) return !holds_in_any_case(name, "http");
    return holds_in_any_case(name, "mongo") && !strchr(BLANKS, colon[1]);
}

/* USER:PASSWORD@HOST, with no scheme. */
static bool begins_password(struct text name, const char *colon, const char *last_at_sign)
{
    return last_at_sign > colon && strncmp(colon, "://", 3) != 0 && !text_is(name, "sqlite") &&
           !text_is(name, "mailto");
}

/* A stretch is a run of text without spaces or JSON quotes. Ending at a quote leaves
 * {"to":"ana@example.com"} alone. */
static size_t measure_stretch(const char *start)
{
    size_t size = strcspn(start, BLANKS "\"");
    while (start[size] == '"' && !strchr("{[,:=", start[size - 1]) &&
           !strchr("}],:" BLANKS, start[size + 1]))
        size += 1 + strcspn(start + size + 1, BLANKS "\"");
    return size;
}

/* Returns where the search continues. */
static char *hide_in_stretch(char *start)
{
    struct text stretch = {start, measure_stretch(start)};
    size_t at_sign = find_last(stretch, '@');
    const char *last_at_sign = at_sign < stretch.size ? start + at_sign : start;
    char *name = start, *end = start + stretch.size;
    for (char *at = start; at < end; at++) {
        struct text before = {name, (size_t)(at - name)};
        if (*at == ':' && is_scheme(before, at)) return hide_uri(at + strspn(at, ":/"));
        if (*at == '/' && at[1] == '/' && holds_in_any_case(before, "mongo"))
            return hide_uri(at + 2);
        if (*at == ':' && at > start && begins_password(before, at, last_at_sign))
            return hide_uri(name);
        if (!isalnum((unsigned char)*at) && *at != '+') name = at + 1;
    }
    size_t options = find_first(stretch, '?');
    if (holds_in_any_case(text_slice(stretch, options, stretch.size), "password="))
        memset(start + options + 1, '*', stretch.size - options - 1);
    return end;
}

void passwords_hide(char *string)
{
    for (char *at = string; *(at += strspn(at, BLANKS "\""));) at = hide_in_stretch(at);
}

struct text passwords_hidden(struct buffer *copy, struct text text)
{
    copy->size = 0;
    buffer_append(copy, text);
    struct text hidden = buffer_text(copy);
    if (copy->data) passwords_hide(copy->data);
    return hidden;
}

bool passwords_in_uri(struct text text)
{
    return holds_in_any_case(text, "://") &&
           (holds_in_any_case(text, "@") || holds_in_any_case(text, "password=") ||
            holds_in_any_case(text, "authMechanismProperties="));
}

void passwords_remove(struct buffer *out, const char *uri)
{
    size_t scheme = strcspn(uri, ":@");
    scheme = strncmp(uri + scheme, "://", 3) == 0 ? scheme + 3 : 0;
    struct text rest = text_of(uri + scheme);
    struct secrets secrets = find_secrets(rest);
    buffer_append(out, (struct text){uri, scheme});
    if (secrets.password_end) buffer_string(out, "***");
    /* An @ in the options may belong to an option's value, so hide what follows it. */
    if (secrets.password_end < secrets.tail)
        buffer_append(out, text_slice(rest, secrets.password_end, secrets.tail));
}
