#include "core/sync/resolve.h"

#include "core/base/faults.h"
#include "core/bucket/lookups.h"

struct search {
    struct context *context;
    const struct stored_config *config;
    struct arena *arena;
    struct resolved_buckets *resolved;
};

static struct collection index_of(const struct stored_config *config, size_t lookup)
{
    return lookup_collection(config->stream, config->mappings[DEFINITION_LOOKUP].items[lookup].id);
}

static enum status look_up(void *closure, const struct definition *lookup, struct text key,
                           document_list *rows)
{
    struct search *search = closure;
    map_add(&search->resolved->lookups_made[lookup->index], key, search->arena);

    struct collection index = index_of(search->config, lookup->index);
    struct documents found;
    enum status status = lookups_find(search->context, &index, key, search->resolved->checkpoint,
                                      rows->arena, &found);
    if (status != STATUS_OK) return status;
    for (size_t i = 0; i < found.count; i++) vector_push(rows, found.items[i]);
    return STATUS_OK;
}

static struct resolved_bucket resolved_of(const struct search *search,
                                          const struct request_bucket *reached)
{
    const struct mapped_definition *definition =
        &search->config->mappings[DEFINITION_BUCKET].items[reached->definition->index];
    struct buffer name = {.arena = search->arena};
    buffer_reserve(&name, definition->bucket_prefix.size + reached->key.size);
    buffer_append(&name, definition->bucket_prefix);
    buffer_append(&name, reached->key);
    return (struct resolved_bucket){
        .bucket = {search->config->stream, definition->id, buffer_text(&name)},
        .priority = reached->priority,
        .stream = reached->stream,
        .stream_index = (int)reached->stream_index,
        .reasons.arena = search->arena,
        .is_dynamic = reached->is_dynamic,
        .hidden_priority = NO_PRIORITY};
}

/* Where default streams share a bucket, the service names the first of them in every reason. */
static struct line_reason reason_of(const struct request_bucket *reached,
                                    const struct resolved_bucket *bucket)
{
    bool is_default = reached->subscription == NO_SUBSCRIPTION;
    return (struct line_reason){is_default,
                                is_default ? bucket->stream_index : reached->subscription};
}

/* `places` leads from a bucket's name to its index in the list, plus one. */
static void add_reached(const struct search *search, struct map *places,
                        const struct request_bucket *reached)
{
    struct resolved_buckets *resolved = search->resolved;
    struct resolved_bucket given = resolved_of(search, reached);
    struct map_entry *place = map_add(places, given.bucket.name, NULL);
    if (!place->number) {
        vector_push(&resolved->list, given);
        place->number = (int64_t)resolved->list.count;
    }
    struct resolved_bucket *known = &resolved->list.items[place->number - 1];
    if (given.is_dynamic && !known->is_dynamic &&
        fault_on(search->context, FAULT_LOOKUP_PRIORITY_WINS)) {
        given.hidden_priority = known->priority;
        *known = given;
    }
    vector_push(&known->reasons, reason_of(reached, known));
    if (given.priority < known->priority) known->priority = given.priority;
}

static void merge_repeats(const struct search *search, struct request_result *result)
{
    struct resolved_buckets *resolved = search->resolved;
    struct map places = {.arena = search->arena};
    vector_each (reached, &result->buckets)
        if (!reached->is_dynamic) add_reached(search, &places, reached);
    vector_each (reached, &result->buckets)
        if (reached->is_dynamic) add_reached(search, &places, reached);
    vector_each (stream, &result->streams)
        vector_push(&resolved->streams, (struct line_stream){stream->name, stream->is_default});
}

enum status buckets_resolve(struct context *context, const struct stored_config *config,
                            const struct request *request, int64_t checkpoint, struct arena *arena,
                            struct resolved_buckets *resolved)
{
    size_t lookup_count = config->mappings[DEFINITION_LOOKUP].count;
    *resolved =
        (struct resolved_buckets){.list.arena = arena,
                                  .streams.arena = arena,
                                  .checkpoint = checkpoint,
                                  .lookups_made = arena_array(arena, struct map, lookup_count)};
    for (size_t i = 0; i < lookup_count; i++) resolved->lookups_made[i].arena = arena;

    struct search search = {context, config, arena, resolved};
    struct request bounded = *request;
    bounded.max_buckets = (size_t)context->knobs.max_buckets;
    bounded.max_lookup_results = (size_t)context->knobs.max_lookup_results;
    bounded.lookup = look_up;
    bounded.closure = &search;

    struct request_result result;
    enum status status = request_buckets(arena, config->rules, &bounded, &result);
    if (status == STATUS_OK) status = request_refusal(arena, &bounded, &result, context->error);
    if (status == STATUS_OK) merge_repeats(&search, &result);
    return status;
}

enum status buckets_renew(struct context *context, const struct stored_config *config,
                          struct resolved_buckets *resolved, int64_t checkpoint, bool *renewed)
{
    *renewed = false;
    for (size_t i = 0; i < config->mappings[DEFINITION_LOOKUP].count; i++) {
        if (resolved->lookups_made[i].count == 0) continue;
        struct collection index = index_of(config, i);
        bool changed;
        enum status status = lookups_changed(context, &index, &resolved->lookups_made[i],
                                             resolved->checkpoint, checkpoint, &changed);
        if (status != STATUS_OK || changed) return status;
    }
    resolved->checkpoint = checkpoint;
    *renewed = true;
    return STATUS_OK;
}
