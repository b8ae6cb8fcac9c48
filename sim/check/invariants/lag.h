/* What the parts of `lag` share. */
#ifndef SIM_CHECK_INVARIANTS_LAG_H
#define SIM_CHECK_INVARIANTS_LAG_H

#include "sim/check/check.h"

static inline int64_t flush_cost_us(const struct knobs *knobs, struct flush_load load)
{
    enum { MIB = 1 << 20 };
    return load.flushes * (knobs->flush_us + knobs->extra_flush_us) +
           load.rows * knobs->flush_row_us + load.bytes / MIB * knobs->flush_mib_us +
           load.bytes % MIB * knobs->flush_mib_us / MIB;
}

#endif
