#include "core/deploy/plan_remedy.h"

#include "core/base/buffer.h"
#include "core/deploy/assign.h"

static text_list unmet_conditions(struct arena *arena, const struct knobs *knobs,
                                  const struct rules *old, const struct rules *new)
{
    text_list unmet = {.arena = arena};
    int version = (int)deploy_storage_version(knobs, old);
    if (version < STORAGE_VERSION_FIRST_INCREMENTAL)
        vector_push(&unmet, text_format(arena, "`storage_version: %d` in both configs",
                                        STORAGE_VERSION_RECOMMENDED));
    else if (version != deploy_storage_version(knobs, new))
        vector_push(&unmet, text_format(arena, "`storage_version: %d` in the new config", version));

    if (old->config->edition != 3)
        vector_push(&unmet, TEXT("`edition: 3` in both configs"));
    else if (new->config->edition != 3)
        vector_push(&unmet, TEXT("`edition: 3` in the new config"));

    struct text option = config_option_difference(old->config, new->config);
    if (option.data)
        vector_push(&unmet, text_format(arena, "the same options (%s differs)", option.data));
    if (knobs->source != SOURCE_MONGODB) vector_push(&unmet, TEXT("a MongoDB source"));
    return unmet;
}

text_list plan_remedy(struct arena *arena, const struct knobs *knobs, const struct rules *old,
                      const struct rules *new)
{
    text_list unmet = unmet_conditions(arena, knobs, old, new), sentences = {.arena = arena};
    struct buffer first = {.arena = arena};
    buffer_string(&first, "It would be incremental with ");
    for (size_t i = 0; i < unmet.count; i++) {
        if (i > 0) buffer_string(&first, i + 1 == unmet.count ? " and " : ", ");
        buffer_append(&first, unmet.items[i]);
    }
    buffer_byte(&first, '.');
    vector_push(&sentences, buffer_text(&first));

    if (deploy_storage_version(knobs, old) < STORAGE_VERSION_FIRST_INCREMENTAL ||
        old->config->edition != 3)
        vector_push(
            &sentences,
            TEXT("A deploy that changes the storage version or the edition is itself full."));
    if (knobs->storage_version < STORAGE_VERSION_FIRST_INCREMENTAL &&
        (!old->config->storage_version || !new->config->storage_version))
        vector_push(&sentences,
                    text_format(arena,
                                "If your service already defaults to version %d, say so with --set "
                                "storage_version=%d.",
                                STORAGE_VERSION_RECOMMENDED, STORAGE_VERSION_RECOMMENDED));
    return sentences;
}
