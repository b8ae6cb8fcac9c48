/* The one source of random numbers (SplitMix64). Draw once per expression: C leaves the order of
 * two draws to the compiler. */
#ifndef SIM_HOST_RANDOM_H
#define SIM_HOST_RANDOM_H

#include <stdbool.h>
#include <stdint.h>

#include "core/base/require.h"

/* Any state is a good seed: struct random random = {seed}; */
struct random {
    uint64_t state;
};

static inline uint64_t random_next(struct random *random)
{
    uint64_t bits = random->state += UINT64_C(0x9e3779b97f4a7c15);
    bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
    return bits ^ bits >> 31;
}

/* From 0 to `bound` - 1. */
static inline uint64_t random_below(struct random *random, uint64_t bound)
{
    REQUIRE(bound > 0);
    return random_next(random) % bound;
}

/* Both ends are included. */
static inline int64_t random_between(struct random *random, int64_t least, int64_t most)
{
    REQUIRE(least <= most);
    return (int64_t)((uint64_t)least + random_below(random, (uint64_t)most - (uint64_t)least + 1));
}

static inline bool random_percent(struct random *random, unsigned percent)
{
    return random_below(random, 100) < percent;
}

/* A stream of its own, whose draws do not shift those of its parent. */
static inline struct random random_fork(struct random *random)
{
    return (struct random){random_next(random)};
}

#define random_pick(random, array) ((array)[random_below(random, COUNT_OF(array))])

#endif
