/* From a client's request, through lookups, to its buckets. */
#ifndef CORE_RULES_REQUEST_H
#define CORE_RULES_REQUEST_H

#include "core/rules/rules.h"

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

    /* Work stops once either count is past its limit; the caller then refuses the request. */
    size_t max_buckets, max_lookup_results;

    /* Appends to `rows` each document of `bucket_parameters` in the live entries under `key`
     * (BSON {l: [values]}). They must last until request_buckets() returns; `rows->arena` does.
     * Called once for each lookup and key. */
    enum status (*lookup)(void *closure, const struct definition *lookup, struct text key,
                          document_list *rows);
    void *closure;
};

struct request_bucket {
    const struct definition *definition;
    struct text key;    /* A JSON array. */
    struct text stream; /* Or the name of the legacy definition. */
    int subscription;   /* An index into the request's, or NO_SUBSCRIPTION if automatic. */
    int priority;
};

struct request_result {
    /* A bucket is listed once for each stream, subscription and priority that leads to it. */
    VECTOR(struct request_bucket) buckets;
    size_t distinct_buckets, lookup_results;
};

/* Fails only if `lookup` does. An expression that fails on the request gives no buckets. */
enum status request_buckets(struct arena *arena, const struct rules *rules,
                            const struct request *request, struct request_result *result);

#endif
