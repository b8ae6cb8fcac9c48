/* What some scenarios need and some services lack. The model has all of it. */
#ifndef SIM_SERVICE_CAPABILITY_H
#define SIM_SERVICE_CAPABILITY_H

#include "core/base/knobs.h"

enum capability {
    CAN_VIRTUAL_TIME = 1 << 0,   /* Instances that run by themselves, and the schedule. */
    CAN_FAIL_WRITES = 1 << 1,    /* `fail` */
    CAN_COUNT_COSTS = 1 << 2,    /* The fields of `costs`, but for those of objects. */
    CAN_LOAD = 1 << 3,           /* `load` */
    CAN_EVENTS = 1 << 4,         /* Events with ids, and custom write checkpoints. */
    CAN_RECHUNK = 1 << 5,        /* The profile of that name. */
    CAN_LEGACY_STORAGE = 1 << 6, /* Storage versions 1 and 2. */
    CAN_SCHEMAS = 1 << 7,        /* Configs that name a schema or a connection. */
    CAN_ANY_TABLE_NAME = 1 << 8,
    CAN_LARGE_ROWS = 1 << 9, /* Rows of more than 16 MiB. */
    CAN_STORAGE_VERSION_4 = 1 << 10,
    CAN_MODEL_REFUSALS = 1 << 11, /* The model's own messages, and its code `unsupported`. */
    CAN_EVERYTHING = (1 << 12) - 1,
};

/* What a service cannot do. Zeroed, it can do everything. */
struct lacks {
    unsigned capabilities;
    bool knobs[KNOB_TOTAL]; /* As in knob_table. Such a knob can only have its default. */
    uint64_t fixes; /* The faults, as fault_bit()s, that upstream fixed after this checkout. */
};

/* The faults with which the model gives this service's rows: the `live` ones, and `fixes`. */
uint64_t lacks_known_faults(const struct lacks *lacks);

/* Of the lowest bit that is set. */
const char *capability_name(unsigned capabilities);
unsigned capability_named(struct text name); /* Or 0. */

/* Each gives null if the service will do, and otherwise the name of a capability or of a knob. */
const char *lacks_capability(const struct lacks *lacks, unsigned needed);
const char *lacks_setting(const struct lacks *lacks, struct setting setting);

/* STATUS_BAD_INPUT, with the name as its code. A run that ends so is skipped, and has not failed.
 */
enum status error_lacks(struct error *error, const char *name, const char *reason);

#endif
