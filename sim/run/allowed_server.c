#include "sim/run/allowed_server.h"

#include <strings.h>

struct uri {
    struct text scheme, hosts, database;
    const char *options;
    bool is_plain; /* If not, the driver might find other hosts in it than we do. */
};

/* Other options can name files, proxies or sources of credentials, so the user must give them. */
static const char *const harmless_options[] = {"appName",
                                               "authSource",
                                               "connectTimeoutMS",
                                               "directConnection",
                                               "readPreference",
                                               "replicaSet",
                                               "retryWrites",
                                               "serverSelectionTimeoutMS",
                                               "ssl",
                                               "tls",
                                               "w"};

static struct uri split(const char *text)
{
    const char *at = strstr(text, "://") + 3;
    struct uri uri = {.scheme = {text, (size_t)(at - text)}};
    size_t credentials = strcspn(at, "@/?");
    if (at[credentials] == '@') at += credentials + 1;
    uri.is_plain = !strchr(at, '@') && !strchr(text, '\\');

    uri.hosts = (struct text){at, strcspn(at, "/?")};
    at += uri.hosts.size + (at[uri.hosts.size] == '/');
    if (text_ends_with(uri.hosts, TEXT(":27017"))) uri.hosts.size -= strlen(":27017");
    uri.database = (struct text){at, strcspn(at, "?")};
    uri.options = at + uri.database.size + (at[uri.database.size] == '?');
    return uri;
}

static bool equal_in_any_case(struct text a, struct text b)
{
    return a.size == b.size && strncasecmp(a.data, b.data, a.size) == 0;
}

static struct text take_option(const char **options)
{
    struct text option = {*options, strcspn(*options, "&")};
    *options += option.size + (option.data[option.size] == '&');
    return option;
}

static bool option_is_allowed(struct text option, const char *allowed_options)
{
    struct text name = {option.data, strcspn(option.data, "=&")};
    for (size_t i = 0; i < COUNT_OF(harmless_options); i++)
        if (equal_in_any_case(name, text_of(harmless_options[i]))) return true;
    while (*allowed_options)
        if (text_equal(option, take_option(&allowed_options))) return true;
    return false;
}

static bool database_is_allowed(struct text allowed, struct text in_uri, struct text beside)
{
    if (allowed.size == 0) return true;
    if (beside.size && !text_equal(beside, allowed)) return false;
    return in_uri.size ? text_equal(in_uri, allowed) : beside.size > 0;
}

bool server_is_allowed(const char *allowance, const char *uri, struct text database)
{
    if (!strstr(allowance, "://")) return false;
    struct uri allowed = split(allowance), named = split(uri);
    if (!database_is_allowed(allowed.database, named.database, database)) return false;
    if (strcmp(allowance, uri) == 0) return true;
    if (!allowed.is_plain || !named.is_plain || !text_equal(allowed.scheme, named.scheme) ||
        !equal_in_any_case(allowed.hosts, named.hosts))
        return false;
    while (*named.options)
        if (!option_is_allowed(take_option(&named.options), allowed.options)) return false;
    return true;
}
