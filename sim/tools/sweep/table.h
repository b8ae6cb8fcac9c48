/* A sweep's figures as rows of named columns, from which every form of output is made. */
#ifndef SIM_TOOLS_SWEEP_TABLE_H
#define SIM_TOOLS_SWEEP_TABLE_H

#include "sim/tools/sweep/sweep.h"

/* Counted figures are exact and timings are not, so they never share a table. */
enum table_kind { TABLE_COSTS, TABLE_LAG, TABLE_SERVER, TABLE_OBJECTS, TABLE_KINDS };

enum unit { UNIT_PLAIN, UNIT_BYTES, UNIT_SECONDS, UNIT_RATIO, UNIT_VERDICT };

struct column {
    const char *name;    /* In CSV and JSON. */
    const char *heading; /* For text and HTML; null leaves the column out of them. */
    enum unit unit;
};

struct table_row {
    const struct point *point;
    struct text instance; /* May have no value. */
    const struct bson_item *cells;
};

struct table {
    const char *title;
    const struct column *columns;
    size_t column_count;
    VECTOR(struct table_row) rows; /* None if the workload has no such figures. */
};

/* A row for each point and instance; of the server's figures, for each point. */
struct table table_of(const struct sweep *sweep, const struct workload *workload,
                      enum table_kind kind);

/* Whether the sweep's kind of report shows people such tables. */
bool table_is_shown(const struct sweep *sweep, enum table_kind kind);

struct bson_item table_cell(const struct table *table, const struct table_row *row,
                            const char *name);

struct text shown_bytes(struct arena *arena, int64_t bytes); /* 900, 1.5k, 12.0M. */

/* The table as people are shown it, headings first. Users' text is not escaped. */
struct grid {
    size_t width, height;
    struct text *cells;
};

struct grid table_grid(const struct sweep *sweep, const struct table *table);

#endif
