#include "sim/check/invariants.h"

const struct invariant_entry invariant_table[INVARIANT_TOTAL] = {
    [INVARIANT_LAYOUT] = {"layout", "Each document's fields match its ops, and a bucket's "
                                    "documents never overlap."},
    [INVARIANT_KEEP] = {"keep", "Compaction changes neither the rows nor the sum that any client "
                                "ends with."},
    [INVARIANT_READ] = {"read", "A read returns exactly the stored ops in its range, each once "
                                "and in order."},
    [INVARIANT_DEPLOY] = {"deploy", "A deploy is invisible until it is consistent, keeps what is "
                                    "unchanged, and leaves nothing behind."},
    [INVARIANT_STATE] = {"state", "A checkpoint gives each client exactly the rows that the "
                                  "source had for it at that position."},
    [INVARIANT_SUM] = {"sum", "Every sum that is announced or saved is that of the ops as first "
                              "written."},
    [INVARIANT_ONCE] = {"once", "Each streamed change fires each event that reads its table "
                                "exactly once."},
    [INVARIANT_PROGRESS] = {"progress", "Once writes and failures stop, all work ends and every "
                                        "connected client has the latest data."},
    [INVARIANT_LAG] = {"lag", "The time from a write to the commit that publishes it stays within "
                              "the policy's bound."},
};

bool invariant_find(struct text name, enum invariant *invariant)
{
    for (enum invariant each = 0; each < INVARIANT_TOTAL; each++) {
        if (!text_is(name, invariant_table[each].name)) continue;
        *invariant = each;
        return true;
    }
    return false;
}
