/* From a client's request, through lookups, to its buckets. */
#ifndef CORE_RULES_REQUEST_H
#define CORE_RULES_REQUEST_H

#include "core/rules/client_request.h"
#include "core/rules/rules.h"

struct request_bucket {
    const struct definition *definition;
    struct text key;    /* A JSON array. */
    struct text stream; /* Or the name of the legacy definition. */
    int subscription;   /* An index into the request's, or NO_SUBSCRIPTION if automatic. */
    int priority;
    bool is_dynamic;     /* A lookup leads to it. */
    bool is_repeat;      /* The list has this bucket already, reached in another way. */
    size_t stream_index; /* Into the result's `streams`. */
};

struct request_stream {
    struct text name;
    bool is_default;
};

/* What one sync stream asked of one lookup, over all of its branches and subscriptions. */
struct lookup_usage {
    struct text stream;
    const struct definition *lookup;
    size_t calls, results;
    size_t most_keys; /* In one call. */
};

/* The service limits the keys of one call with the same number as the results of all. */
enum request_limit { LIMIT_NONE, LIMIT_LOOKUP_KEYS, LIMIT_LOOKUP_RESULTS, LIMIT_BUCKETS };

struct request_result {
    /* A bucket is listed once for each stream, subscription and priority that leads to it. */
    VECTOR(struct request_bucket) buckets;
    VECTOR(struct request_stream) streams; /* Those subscribed to, in the order of the config. */
    size_t distinct_buckets, lookup_results;
    VECTOR(struct lookup_usage) lookups;
    /* The limit at which the service refuses. It can serve more results than its limit. */
    enum request_limit exceeded;
    bool is_partial;         /* Counting goes on past a limit, but it stopped far past one. */
    const char *unsupported; /* Unless null, the buckets are incomplete, and this says why. */
    /* Unless null, the service fails the request, as an expression of that stream fails so. */
    const char *failure;
    struct text failed_stream;
};

/* Whether the request gets the subscription that `auto_subscribe` makes. */
bool request_takes_default(const struct request *request, const struct stream_definition *stream);

/* Fails only if `lookup` does. */
enum status request_buckets(struct arena *arena, const struct rules *rules,
                            const struct request *request, struct request_result *result);

/* Refuses with `too-many-buckets`, `too-many-lookup-results`, `request-failed` or `unsupported`, if
 * the result calls for that. The message has the limit, the count, and the largest shares of the
 * count. */
enum status request_refusal(struct arena *arena, const struct request *request,
                            const struct request_result *result, struct error *error);

#endif
