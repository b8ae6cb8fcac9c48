/* All that one instance of the service is given from outside. The core has no other state. */
#ifndef CORE_BASE_CONTEXT_H
#define CORE_BASE_CONTEXT_H

#include "core/base/knobs.h"

/* Which upstream code to follow: main at 332d64955, or pull request 617 as merged. */
enum profile { PROFILE_CURRENT, PROFILE_RECHUNK };

/* Times are milliseconds since 1970. A run starts at 2026-01-01T00:00:00Z. */
#define START_TIME_MS INT64_C(1767225600000)

struct context {
    struct knobs knobs; /* They may change between any two steps. */
    enum profile profile;
    uint64_t faults; /* Read through fault_on(). */
    bool explains;   /* Someone reads a trace or a timeline. See explain.h. */

    struct backend *backend;
    struct object_store *objects; /* May be null. */
    struct hasher *hasher;
    struct rules_cache *rules_cache; /* Compiled configs by their text: a memo, not state. */
    int64_t terminated_through;      /* Also a memo: every stream up to this id is TERMINATED. */

    struct observer *observer; /* May be null. */
    struct marks *marks;       /* May be null. */
    struct error *error;       /* Filled in by any call that does not return STATUS_OK. */
};

#endif
