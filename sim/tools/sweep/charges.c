#include "sim/tools/sweep/charges.h"

#include <math.h>

const struct charges fitted_charges = {
    .byte_read = 0.22, .document = 1000, .read = 39000, .write = 290000};

int64_t work_bytes(const struct costs *costs, const struct charges *charges)
{
    return costs->written_bytes +
           llround(charges->byte_read * (double)costs->read_bytes +
                   charges->document * (double)costs->documents +
                   charges->read * (double)costs->reads + charges->write * (double)costs->writes);
}

struct text charges_spelling(const struct charges *charges, struct arena *arena)
{
    return text_format(arena,
                       "1 for a byte written, %g for a byte read, %.0f for a bucket document "
                       "handled, %.0f for a read call and %.0f for a transaction",
                       charges->byte_read, charges->document, charges->read, charges->write);
}
