/* Whether each stream gives one source row to one request, and why. */
#ifndef SIM_PREVIEW_EXPLAIN_H
#define SIM_PREVIEW_EXPLAIN_H

#include "sim/preview/index.h"

/* A source row as a client knows it. */
struct given_row {
    struct text table, id;
    uint64_t data_hash;
};

struct explanation {
    struct text stream; /* No value if no stream syncs the table, or there is no such row. */
    bool synced;
    const char *cause;
    struct text detail;
    VECTOR(struct given_row) rows; /* If synced. Queries may rename the table and the id. */
};

typedef VECTOR(struct explanation) explanation_list;

struct question {
    const struct request *request;
    struct text table, key; /* The key as source_key_spelling() gives it. */
    bool hides_values;
};

/* The same answer as explain_row() gives, without the search for reasons. */
bool row_is_given(const struct config_index *index, const struct request *request,
                  struct text table, const struct source_row *row, struct arena *scratch);

/* At least one, in the order of the config. */
explanation_list explain_row(const struct config_index *index, const struct question *question,
                             struct arena *arena);

#endif
