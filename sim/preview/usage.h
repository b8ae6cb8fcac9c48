/* What one request gets, and how much of each limit it takes. */
#ifndef SIM_PREVIEW_USAGE_H
#define SIM_PREVIEW_USAGE_H

#include "sim/preview/index.h"

struct usage_counts {
    struct text name; /* Of the stream. */
    int64_t buckets, lookup_results, rows, bytes;
};

/* A bucket that two streams share counts towards the first; its rows and bytes towards both. */
typedef VECTOR(struct usage_counts) stream_usages;

struct usage {
    struct usage_counts total;
    stream_usages streams;
    const char *refused; /* The error code, or null. */
    struct text why;
    bool is_partial; /* Counting stopped far past a limit. */
};

/* The result lies in `arena`. */
struct usage usage_of(const struct config_index *index, const struct request *request,
                      struct arena *arena, struct arena *scratch);
stream_usages usage_by_stream(const struct config_index *index, const struct request *request,
                              struct arena *arena);

#endif
