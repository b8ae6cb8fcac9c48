/* Compiled configs, kept by their text so that each is compiled once. */
#include "core/base/map.h"
#include "core/rules/rules.h"

/* Memory follows the length of the text, and is some tens of times as much. Keeping more would push
 * each new run of a search into memory that the processor has not cached. */
enum { MOST_CONFIGS = 16, MOST_TEXT_BYTES = 1 << 20 };

struct cached {
    struct arena arena; /* It holds this too. */
    const struct rules *rules;
};

struct rules_cache {
    struct map by_text;
    size_t text_bytes;
};

struct rules_cache *rules_cache_new(void) { return heap_new(struct rules_cache); }

static void forget_all(struct rules_cache *cache)
{
    map_each (entry, &cache->by_text) arena_free(&((struct cached *)entry->value)->arena);
    map_free(&cache->by_text);
    *cache = (struct rules_cache){0};
}

void rules_cache_trim(struct rules_cache *cache)
{
    if (cache->by_text.count > MOST_CONFIGS || cache->text_bytes > MOST_TEXT_BYTES)
        forget_all(cache);
}

void rules_cache_free(struct rules_cache *cache)
{
    if (!cache) return;
    forget_all(cache);
    free(cache);
}

enum status rules_load(struct context *context, struct text yaml, const struct rules **rules)
{
    struct rules_cache *cache = context->rules_cache;
    struct cached *cached = map_get(&cache->by_text, yaml);
    if (!cached) {
        /* The rules point at their arena, so it must be in its final place from the start. */
        struct arena first = {0};
        cached = arena_new(&first, struct cached);
        cached->arena = first;
        enum status status = rules_compile(&cached->arena, yaml, &cached->rules, context->error);
        if (status != STATUS_OK) {
            arena_free(&cached->arena);
            return status;
        }
        map_add(&cache->by_text, yaml, &cached->arena)->value = cached;
        cache->text_bytes += yaml.size;
    }
    *rules = cached->rules;
    return STATUS_OK;
}

enum status config_recall(struct context *context, struct text yaml, const struct config **config)
{
    const struct rules *rules;
    enum status status = rules_load(context, yaml, &rules);
    if (status == STATUS_OK) *config = rules->config;
    return status;
}
