/* Turns a seed into a scenario. The generator knows the commands, but never which faults are on. */
#ifndef SIM_TOOLS_EXPLORE_GENERATOR_H
#define SIM_TOOLS_EXPLORE_GENERATOR_H

#include "core/base/buffer.h"
#include "sim/service/capability.h"

/* Each scenario has a random subset of the features (swarm testing). With all of them on, common
 * events would hide rare ones: a crash every few commands never lets a cache entry expire. */
enum feature {
#define FEATURE(enumerator, ...) FEATURE_##enumerator,
#include "sim/tools/explore/features.def"
    FEATURE_TOTAL
};

typedef uint64_t feature_set; /* One bit for each. */
_Static_assert(FEATURE_TOTAL <= 64, "a feature_set has too few bits");

const char *feature_name(enum feature feature);

/* Appends the scenario, and returns its features. The scenario needs nothing that
 * `lacks` lists. Null stands for the model, which lacks nothing. */
feature_set generate_scenario(uint64_t seed, const struct lacks *lacks, struct buffer *out);

/* The same within what the command line has fixed, unless `team` is null. */
struct team;
feature_set generate_team_scenario(uint64_t seed, const struct lacks *lacks,
                                   const struct team *team, struct buffer *out);

#endif
