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

typedef VECTOR(struct ref_row) ref_rows;

/* Gives all that the queries select for a request, which lasts until the next call. A table and id
 * may come more than once. False if the interpreter gives up. */
bool reference_rows(struct reference *reference, const struct ref_config *config,
                    const struct request *request, int64_t lsn, ref_rows *rows);

#endif
