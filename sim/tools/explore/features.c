/* Chooses the features of a scenario. */
#include "sim/tools/explore/generator_state.h"

#define BIT(feature) (UINT64_C(1) << FEATURE_##feature)

static const struct {
    const char *name;
    unsigned percent;
    feature_set needs, excludes;
    unsigned capabilities;
} features[FEATURE_TOTAL] = {
#define FEATURE(enumerator, title, ...) {.name = title, __VA_ARGS__},
#include "sim/tools/explore/features.def"
};

const char *feature_name(enum feature feature) { return features[feature].name; }

/* The `lag` invariant has a bound only for single rows and write checkpoint requests, so drop every
 * feature that could delay an instance. */
static void keep_lag_bounded(struct generator *gen)
{
    gen->features &= BIT(RECHUNK) | BIT(DELETES) | BIT(ODD_KEYS);
    gen->features |= BIT(INSTANCES) | BIT(BOUNDED_LAG) | BIT(CLIENTS);
    if (chance(gen, 50)) gen->features |= BIT(WRITE_CHECKPOINTS);
}

void choose_features(struct generator *gen)
{
    for (int feature = 0; feature < FEATURE_TOTAL; feature++) {
        bool drawn =
            chance(gen, features[feature].percent) && can(gen, features[feature].capabilities);
        if (drawn && !(features[feature].needs & ~gen->features) &&
            !(features[feature].excludes & gen->features))
            gen->features |= UINT64_C(1) << feature;
    }
    /* The older editions have much of the SQL that is rare. */
    if (has(gen, FEATURE_RARE_SQL) && !has(gen, FEATURE_SUBSCRIPTIONS) && chance(gen, 30))
        gen->features |= BIT(LEGACY_CONFIGS);
    if (chance(gen, 4) && can(gen, features[FEATURE_BOUNDED_LAG].capabilities))
        keep_lag_bounded(gen);
}
