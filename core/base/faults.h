/* Switches that put back a fault that PowerSync had or has. The table is faults.def. */
#ifndef CORE_BASE_FAULTS_H
#define CORE_BASE_FAULTS_H

#include "core/base/context.h"

enum fault {
#define FAULT(enumerator, ...) FAULT_##enumerator,
#include "core/base/faults.def"
    FAULT_TOTAL
};

struct fault_info {
    const char *name, *area, *origin, *invariant, *url, *summary;
};

extern const struct fault_info fault_table[FAULT_TOTAL];

enum status fault_find(struct text name, enum fault *fault, struct error *error);

/* The faults of origin `live`, as fault_bit()s. With them on, the model gives the service's rows.
 */
uint64_t faults_live(void);

static inline uint64_t fault_bit(enum fault fault) { return UINT64_C(1) << fault; }

static inline bool fault_on(const struct context *context, enum fault fault)
{
    return context->faults & fault_bit(fault);
}

#endif
