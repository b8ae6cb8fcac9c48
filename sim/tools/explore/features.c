/* Which features a scenario has. */
#include "sim/tools/explore/generator_state.h"

#define BIT(feature) (UINT32_C(1) << FEATURE_##feature)

static const struct {
    const char *name;
    unsigned percent; /* Of the scenarios that have all it needs. */
    uint32_t needs, excludes;
} features[FEATURE_TOTAL] = {
    [FEATURE_RECHUNK] = {"rechunk", 40, 0, 0},
    [FEATURE_TINY_KNOBS] = {"tiny-knobs", 85, 0, 0},
    [FEATURE_KNOB_CHANGES] = {"knob-changes", 50, BIT(TINY_KNOBS), 0},
    [FEATURE_DELETES] = {"deletes", 75, 0, 0},
    [FEATURE_TRUNCATES] = {"truncates", 30, 0, 0},
    [FEATURE_ODD_KEYS] = {"odd-keys", 20, 0, 0},
    [FEATURE_TRANSACTIONS] = {"transactions", 40, 0, 0},
    [FEATURE_PARTIAL_COMMITS] = {"partial-commits", 45, 0, 0},
    [FEATURE_HAND_MADE] = {"hand-made", 8, 0, 0},
    [FEATURE_COMPACTION] = {"compaction", 80, 0, 0},
    [FEATURE_OLD_HORIZONS] = {"old-horizons", 40, BIT(COMPACTION), 0},
    [FEATURE_SCHEDULE] = {"schedule", 25, BIT(COMPACTION), 0},
    [FEATURE_READS] = {"reads", 60, 0, 0},
    [FEATURE_PAUSES] = {"pauses", 75, 0, 0},
    [FEATURE_CLIENTS] = {"clients", 90, 0, 0},
    [FEATURE_RECONNECTS] = {"reconnects", 50, BIT(CLIENTS), 0},
    [FEATURE_WRITE_CHECKPOINTS] = {"write-checkpoints", 30, BIT(CLIENTS), 0},
    [FEATURE_CONFIGS] = {"configs", 75, 0, BIT(HAND_MADE)},
    [FEATURE_LEGACY_CONFIGS] = {"legacy-configs", 20, BIT(CONFIGS), 0},
    [FEATURE_PRIORITIES] = {"priorities", 50, BIT(CONFIGS), 0},
    [FEATURE_LOOKUPS] = {"lookups", 40, BIT(CONFIGS), 0},
    [FEATURE_SUBSCRIPTIONS] = {"subscriptions", 20, BIT(CONFIGS) | BIT(CLIENTS),
                               BIT(LEGACY_CONFIGS)},
    [FEATURE_EVENTS] = {"events", 35, BIT(CONFIGS), 0},
    [FEATURE_CUSTOM_CHECKPOINTS] = {"custom-checkpoints", 70, BIT(EVENTS), BIT(WRITE_CHECKPOINTS)},
    [FEATURE_DEPLOYS] = {"deploys", 45, BIT(CONFIGS), 0},
    [FEATURE_INSTANCES] = {"instances", 15, 0, BIT(HAND_MADE)},
    [FEATURE_BOUNDED_LAG] = {"bounded-lag", 0, 0, 0}, /* Chosen apart. */
    [FEATURE_CRASHES] = {"crashes", 40, 0, 0},
    [FEATURE_FAILURES] = {"failures", 30, 0, 0},
};

const char *feature_name(enum feature feature) { return features[feature].name; }

/* Lag has a bound only for single rows and requests, with nothing else in the instances' way. */
static void keep_lag_bounded(struct generator *gen)
{
    gen->features &= BIT(RECHUNK) | BIT(DELETES) | BIT(ODD_KEYS);
    gen->features |= BIT(INSTANCES) | BIT(BOUNDED_LAG) | BIT(CLIENTS);
    if (chance(gen, 50)) gen->features |= BIT(WRITE_CHECKPOINTS);
}

void choose_features(struct generator *gen)
{
    for (int feature = 0; feature < FEATURE_TOTAL; feature++) {
        bool drawn = chance(gen, features[feature].percent);
        if (drawn && !(features[feature].needs & ~gen->features) &&
            !(features[feature].excludes & gen->features))
            gen->features |= UINT32_C(1) << feature;
    }
    if (chance(gen, 4)) keep_lag_bounded(gen);
}
