/* The state of one call of inspect(), shared by the files of this folder. */
#ifndef SIM_TOOLS_INSPECT_INSPECTOR_H
#define SIM_TOOLS_INSPECT_INSPECTOR_H

#include "core/base/map.h"
#include "sim/data/dump/spool.h"
#include "sim/service/model/forecast.h"
#include "sim/tools/inspect/inspect.h"

/* The totals in a bucket's bucket_state document, to be checked against its chunks. */
struct state_totals {
    bool exists, has_stats, has_saved_sum;
    int64_t last_op, ops, size, chunks;
    int64_t saved_through, saved_checksum;
};

/* A bucket, as the first pass over the dump leaves it. */
struct gathered {
    struct bucket_report report;
    int64_t definition;
    struct shelf shelf;
    struct state_totals state;
};

struct inspector {
    struct dump_visitor visitor;
    const struct inspect_request *request;
    struct inspection *result;
    struct error *error;

    struct map buckets;     /* Of struct gathered. */
    struct map checkpoints; /* By stream. */
    struct map table_names; /* C strings, by the id of the source table. */
    struct dump_census census;
    unsigned lost_kinds;   /* DUMP_KIND_BIT()s of the missing collections already reported. */
    struct map lost_names; /* The same for collections of one source table or parameter index. */
    struct spool spool;
    struct forecaster forecaster;

    struct map put_tables; /* The source tables of the PUTs in the latest bucket's forecast. */
    struct arena table_arena;
    struct buffer scratch;
    op_list ops;
    struct progress progress;
    int64_t total_bytes, examined_bytes, next_progress;
};

/* One of a bucket's documents, read back from the spool. It lasts until the next is read. */
struct examined {
    enum dump_kind kind;
    struct text bson;
    int64_t first, last;
};

/* Reads the next document, without decoding its ops. After the last, `bson` has no value. */
enum status inspector_next(struct inspector *inspector, struct examined *document);
/* Moves the progress bar, and fails if the user has interrupted. */
enum status inspector_advance(struct inspector *inspector, size_t bytes);

void add_violation(struct inspector *inspector, const char *invariant, struct text bucket,
                   int64_t op, const char *format, ...) PRINTF_LIKE(5);

/* Checks a bucket's documents and state, counts them, and makes its forecast. */
enum status examine_bucket(struct inspector *inspector, struct gathered *bucket, int64_t horizon);

/* Writes the bucket that has just been examined as a scenario, unless it has no forecast. */
enum status extract_bucket(struct inspector *inspector, const struct gathered *bucket);

/* Fills in `put_tables` and the report's forecast from what the compaction left. */
enum status forecast_report(struct inspector *inspector, struct bucket_report *report);
/* Fills in the blocker's trade, for a CLEAR that reaches `last_op`, if it is worth making. */
enum status find_remedy(struct inspector *inspector, int64_t last_op, struct blocker *blocker);
void figures_add_ops(struct bucket_figures *figures, const op_list *ops);
void figures_add_chunk(struct bucket_figures *figures, int64_t size);

#endif
