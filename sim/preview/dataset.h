/* Source tables, held in memory as they stand at one moment. */
#ifndef SIM_PREVIEW_DATASET_H
#define SIM_PREVIEW_DATASET_H

#include "core/base/map.h"
#include "core/replicate/source.h"
#include "sim/data/tables/tables.h"

typedef VECTOR(const char *) name_list;

struct data_table {
    struct text name;
    source_row_list rows;
    size_t removed; /* Zeroed places among `rows`. Only a source_view leaves any. */
    /* These three are known only for a table that was read from a file. */
    name_list columns;
    VECTOR(struct table_column) types; /* In the order of `columns`. */
    struct text note;                  /* Doubts about its columns' types. May have no value. */
};

static inline bool source_row_is_removed(const struct source_row *row)
{
    return row->key.type == ITEM_MISSING;
}

/* Set the arena of `tables`, and zero the rest. */
struct dataset {
    VECTOR(struct data_table) tables; /* By name, but for those of sample_tables(). */
};

/* Adds the tables of a file or a folder. A table that the dataset already has is bad input. */
enum status dataset_read(struct dataset *dataset, const struct tables_request *request,
                         struct error *error);
/* Finds the table, or adds it empty, which moves the others. */
struct data_table *dataset_add_table(struct dataset *dataset, struct text name);

const struct data_table *dataset_table(const struct dataset *dataset, struct text name);
bool data_table_has_column(const struct data_table *table, struct text name);

/* " (did you mean NAME?)" for the name nearest to a mistyped word, or else empty text. */
const char *name_suggestion(struct arena *arena, struct text word, const name_list *names);
const char *table_suggestion(struct arena *arena, struct text word, const struct dataset *dataset);

#endif
