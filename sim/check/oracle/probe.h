/* Finds the rows of one table of a query by key, as they were at any LSN. The index behind a probe
 * is built once, from the source's changes, and serves every client. */
#ifndef SIM_CHECK_ORACLE_PROBE_H
#define SIM_CHECK_ORACLE_PROBE_H

#include <math.h>

#include "sim/check/oracle/condition.h"

/* One side of a link. If `elements` is set, the operand reads that json_each, and gives a value for
 * each of its elements. */
struct key_side {
    const struct operand *operand;
    const struct from *elements;
};

enum { SIDE_ROW, SIDE_SOUGHT };

struct key_part {
    struct key_side sides[2];
    bool links_null;
};

struct probe {
    const struct from *from;
    VECTOR(struct key_part) parts; /* With none, all rows have the same key. */
    condition_list filters;        /* They read only this table, and other rows are left out. */
    struct row_index *index;
};

struct probe *probe_new(struct query_plans *plans, const struct from *from);
/* Leaves out a second part that expands on one side, since the keys would multiply. */
void probe_add_part(struct probe *probe, struct key_part part);
/* Takes the filters from among the conditions. Call it last. */
void probe_finish(struct probe *probe, struct query_plans *plans, const condition_list *conditions);

typedef VECTOR(struct text) key_list;

/* Equal values have equal keys. So may others, so try the links on whatever is found. Both lists
 * lie in the arena of the run's scope. */
key_list probe_row_keys(const struct probe *probe, struct query_run *run,
                        const struct past_version *row);
key_list probe_sought_keys(const struct probe *probe, struct query_run *run);

/* The versions under one key that were in force at `since` or at `until`. */
struct row_cursor {
    const struct postings *postings;
    size_t current, ended; /* How many of each are left to look at. */
    int64_t since, until;
    bool skips_unchanged; /* Set it to pass over the versions that were in force at both. */
};

/* `until` is the run's LSN. */
struct row_cursor probe_open(const struct probe *probe, const struct query_run *run,
                             struct text key, int64_t since);
const struct past_version *row_cursor_next(struct row_cursor *cursor); /* Null at the end. */

/* JSON has no infinity, so the name of a bucket has null for it. */
static inline bool value_is_named_null(struct value value)
{
    return value_is_null(value) || (value.type == VALUE_REAL && !isfinite(value.real));
}

#endif
