/* Replays a scenario, and compares the result with what the real compiler made of the same one. */
#ifndef TESTS_SUPPORT_AGREEMENT_H
#define TESTS_SUPPORT_AGREEMENT_H

#include "sim/run/run.h"

enum agreement {
    AGREEMENT_SAME,
    AGREEMENT_UNSUPPORTED, /* bucketsim refused the config or a row as `unsupported`. */
    AGREEMENT_DIFFERENT,
    AGREEMENT_INVARIANT, /* The results are the same, but an invariant objects to them. */
    AGREEMENT_KINDS
};

/* `line` is a JSON object with `scenario` and `accepted`, and for an accepted config `mapping`
 * [name, id], `ops` [bucket, table, id, data] and `client_buckets` [name, priority], in any order.
 * The scenario's client is named `c`. Unless all is the same, `report` gets the differences. */
enum agreement agreement_check(struct runner *runner, struct text line, struct buffer *report);

#endif
