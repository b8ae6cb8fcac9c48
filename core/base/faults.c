#include "core/base/faults.h"

_Static_assert(FAULT_TOTAL <= 64, "a set of faults is one 64-bit word");

const struct fault_info fault_table[FAULT_TOTAL] = {
#define FAULT(enumerator, ...) {__VA_ARGS__},
#include "core/base/faults.def"
};

enum status fault_find(struct text name, enum fault *fault, struct error *error)
{
    for (*fault = 0; *fault < FAULT_TOTAL; ++*fault)
        if (text_is(name, fault_table[*fault].name)) return STATUS_OK;
    return error_unknown(error, "fault", name,
                         text_nearest(name, &fault_table->name, FAULT_TOTAL, sizeof *fault_table));
}

uint64_t faults_live(void)
{
    uint64_t live = 0;
    for (enum fault fault = 0; fault < FAULT_TOTAL; fault++)
        if (strcmp(fault_table[fault].origin, "live") == 0) live |= fault_bit(fault);
    return live;
}
