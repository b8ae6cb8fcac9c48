/* The reference interpreter: a second reading of a sync config, from its text. It shares no code
 * with core/rules, so a mistake in the parser, the evaluator or the JSON writer shows as a
 * difference. It tries every combination of rows, and gives up on whatever it does not know. */
#ifndef SIM_CHECK_REFERENCE_REFERENCE_H
#define SIM_CHECK_REFERENCE_REFERENCE_H

#include "core/base/map.h"
#include "core/rules/client_request.h"
#include "sim/check/oracle/source_history.h"

/* The interpreter gives up on a longer config, row or value, as some of its work is quadratic. */
enum { REFERENCE_MOST_BYTES = 16 * 1024 };

struct ref_config;

/* The service must have accepted the config. Null if it has YAML or SQL that is unknown here. */
const struct ref_config *ref_config_read(struct arena *arena, const char *yaml);

/* Zero it, and set `source` and `budget`. */
struct reference {
    const struct source_history *source;
    int64_t budget; /* How many more steps it may take. */

    struct arena arena, scratch;
    struct map documents[2]; /* Parsed JSON by its text, without and with all numbers as reals. */
};

void reference_free(struct reference *reference);

struct ref_row {
    struct text table, id, data;
    int priority;
};

struct ref_result {
    VECTOR(struct ref_row) rows; /* A table and id may come more than once. */
    VECTOR(struct text) keys;    /* Those of some of the buckets, as they end their names. */
};

/* Gives what the queries select for a request, which lasts until the next call. False if the
 * interpreter gives up. */
bool reference_run(struct reference *reference, const struct ref_config *config,
                   const struct request *request, int64_t lsn, struct ref_result *result);

#endif
