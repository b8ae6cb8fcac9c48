/* Counted costs as one figure, the work. Its unit is the time that a byte written takes. */
#ifndef SIM_TOOLS_SWEEP_CHARGES_H
#define SIM_TOOLS_SWEEP_CHARGES_H

#include "backends/wrappers/counting.h"
#include "core/base/buffer.h"

struct charges {
    double byte_read;
    double document; /* A bucket document that is written, deleted, read or summed. */
    double read;     /* A call that reads or sums. */
    double write;    /* A transaction. */
};

/* What `make calibrate` gave, rounded. */
extern const struct charges fitted_charges;

int64_t work_bytes(const struct costs *costs, const struct charges *charges);
/* "1 for a byte written, 0.14 for a byte read, ...". */
struct text charges_spelling(const struct charges *charges, struct arena *arena);

#endif
