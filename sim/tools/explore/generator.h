/* Turns a seed into a scenario. It knows what the system can do, and nothing of its faults. */
#ifndef SIM_TOOLS_EXPLORE_GENERATOR_H
#define SIM_TOOLS_EXPLORE_GENERATOR_H

#include "core/base/buffer.h"

/* Each scenario has some of these and none of the rest. Were all on in every run, the common would
 * crowd out the rare: a crash every few commands never lets a cache grow old. */
enum feature {
    FEATURE_RECHUNK,
    FEATURE_TINY_KNOBS,
    FEATURE_KNOB_CHANGES,
    FEATURE_DELETES,
    FEATURE_TRUNCATES,
    FEATURE_ODD_KEYS,
    FEATURE_TRANSACTIONS,
    FEATURE_PARTIAL_COMMITS,
    FEATURE_HAND_MADE,
    FEATURE_COMPACTION,
    FEATURE_OLD_HORIZONS,
    FEATURE_SCHEDULE,
    FEATURE_READS,
    FEATURE_PAUSES,
    FEATURE_CLIENTS,
    FEATURE_RECONNECTS,
    FEATURE_WRITE_CHECKPOINTS,
    FEATURE_CONFIGS,
    FEATURE_LEGACY_CONFIGS,
    FEATURE_PRIORITIES,
    FEATURE_LOOKUPS,
    FEATURE_SUBSCRIPTIONS,
    FEATURE_EVENTS,
    FEATURE_CUSTOM_CHECKPOINTS,
    FEATURE_DEPLOYS,
    FEATURE_INSTANCES,
    FEATURE_BOUNDED_LAG,
    FEATURE_CRASHES,
    FEATURE_FAILURES,
    FEATURE_TOTAL
};

const char *feature_name(enum feature feature);

/* Appends the scenario, and returns its features, one bit each. */
uint32_t generate_scenario(uint64_t seed, struct buffer *out);

#endif
