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
};

struct request_result {
    /* A bucket is listed once for each stream, subscription and priority that leads to it. */
    VECTOR(struct request_bucket) buckets;
    size_t distinct_buckets, lookup_results;
    const char *unsupported; /* Unless null, the buckets are incomplete, and this says why. */
};

/* Fails only if `lookup` does. An expression that fails on the request gives no buckets. */
enum status request_buckets(struct arena *arena, const struct rules *rules,
                            const struct request *request, struct request_result *result);

#endif
