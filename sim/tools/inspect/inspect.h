/* Checks real storage, and says what a full compaction would and would not reclaim. */
#ifndef SIM_TOOLS_INSPECT_INSPECT_H
#define SIM_TOOLS_INSPECT_INSPECT_H

#include "sim/data/dump/census.h"

enum { INSPECT_MAX_VIOLATIONS = 1000 };

struct inspect_request {
    const char *source;
    const char *database, *bucket; /* May be null. */
    struct buffer *scenario;       /* If not null, it gets `bucket` as a scenario. */
    bool shows_data, shows_progress;
    size_t memory_bytes; /* Documents beyond this many bytes go to disk; 0 means the default. */
};

struct bucket_figures {
    int64_t chunks, ops, puts, removes, moves, clears;
    int32_t checksum;
    int64_t data_bytes;
    int64_t size, largest_size; /* The documents' `size` fields; 0 where each op is a document. */
};

/* The oldest PUT that a compaction leaves. MOVEs and REMOVEs after it cannot become a CLEAR. */
struct blocker {
    int64_t op; /* 0 if there is none. */
    struct text table, id;
    struct text data; /* Only if it was asked for. */
    int64_t ops_behind;
    /* The best trade: rewriting the oldest `rows_to_touch` rows and compacting frees `ops_freed`.
     * Both are 0 unless that frees more ops than it rewrites. */
    int64_t rows_to_touch, ops_freed;
    struct text patches; /* A `patch` line for each of those rows. */
};

struct bucket_report {
    struct text name;
    int64_t stream;
    struct bucket_figures stored;
    int64_t offloaded_chunks; /* Their ops count in `ops` and `checksum`, but cannot be seen. */

    /* There is none for a bucket that breaks `layout`, or has offloaded documents. */
    bool has_forecast;
    bool exceeds_memory; /* It has more rows than a compaction keeps track of. */
    struct bucket_figures compacted;
    int64_t live_rows, unpublished_ops;
    struct blocker blocker;
};

struct storage_violation {
    const char *invariant; /* "layout" or "sum" */
    struct text bucket;
    int64_t op;
    struct text message;
};

/* A zeroed one is ready for inspect(). It must not move. */
struct inspection {
    struct arena arena;
    int64_t storage_version;
    VECTOR(struct bucket_report *) buckets;      /* Those with the most dead ops first. */
    VECTOR(struct storage_violation) violations; /* Up to INSPECT_MAX_VIOLATIONS. */
    int64_t violation_count, offloaded_buckets;
    bool has_several_streams; /* Then a name may belong to several buckets. */
    sentence_list notes;      /* What could not be checked, or had to be chosen. */
};

/* Violations are results, not errors. Free the inspection whatever this returns. */
enum status inspect(const struct inspect_request *request, struct inspection *inspection,
                    struct error *error);
void inspection_free(struct inspection *inspection);

/* The text is safe for a terminal. */
void inspection_write_text(struct buffer *out, const struct inspection *inspection);
void inspection_write_json(struct buffer *out, const struct inspection *inspection);
/* Sentences, each ending in a line feed. */
void inspection_write_advice(struct buffer *out, const struct inspection *inspection);

#endif
