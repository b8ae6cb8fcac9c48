/* What a client asks for. It is data only, so that the invariants may see it too. */
#ifndef CORE_RULES_CLIENT_REQUEST_H
#define CORE_RULES_CLIENT_REQUEST_H

#include "core/base/error.h"
#include "core/base/vector.h"

struct definition;

enum { PRIORITY_OF_STREAM = -1, NO_SUBSCRIPTION = -1 };

struct request_subscription {
    struct text stream;     /* One that the config lacks gives no buckets. */
    struct text parameters; /* A JSON object; no value is `{}`. */
    int priority;           /* An override, or PRIORITY_OF_STREAM. */
};

typedef VECTOR(struct text) document_list;

struct request {
    struct text token, connection; /* JSON objects; no value is `{}`. The user is `sub`. */
    const struct request_subscription *subscriptions;
    size_t subscription_count;
    bool skips_defaults; /* `include_defaults: false`: only the subscriptions give buckets. */

    size_t max_buckets, max_lookup_results;

    /* Appends to `rows` each document of `bucket_parameters` in the live entries under `key`
     * (BSON {l: [values]}). They must last until request_buckets() returns; `rows->arena` does.
     * Called once for each lookup and key. */
    enum status (*lookup)(void *closure, const struct definition *lookup, struct text key,
                          document_list *rows);
    void *closure;
};

#endif
