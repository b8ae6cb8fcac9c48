/* Neutral stand-ins for row ids and source keys. A stand-in has the size of its original, equals
 * another only if their originals are equal, and never equals any original. */
#ifndef SIM_TOOLS_INSPECT_DISGUISE_H
#define SIM_TOOLS_INSPECT_DISGUISE_H

#include "core/base/map.h"
#include "core/bucket/op.h"

/* A zeroed one is ready for use. */
struct disguise {
    struct arena arena;
    struct map originals;
    struct map stand_ins; /* By what they stand for. */
    struct map counts;    /* Of the words made, by their length. */
    int64_t numbers;
    struct buffer key;
};

/* Call this with every op before asking for the first stand-in. */
void disguise_learn(struct disguise *disguise, const struct op *op);
struct text disguise_row_id(struct disguise *disguise, const struct op *op);
/* A string, an integer, an ObjectId or a UUID: what a scenario can spell. */
struct bson_item disguise_source_key(struct disguise *disguise, const struct op *op);
void disguise_free(struct disguise *disguise);

#endif
