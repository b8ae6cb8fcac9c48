/* A querier is run a step at a time, over all paths so far. Paths that differ only in steps which
 * nothing reads any more are merged, so a chain of lookups costs the sum of its results and not
 * their product. */
#include "core/rules/request.h"

#include "core/base/map.h"
#include "core/rules/compiled.h"
#include "core/rules/limits.h"
#include "core/rules/lookup_key.h"
#include "core/rules/scalar.h"

/* What a step is bound to: a lookup's result, or an element. Equal ones share one address. */
struct binding {
    struct text document;
    struct element element;
};

typedef VECTOR(const struct binding *) binding_list;
typedef VECTOR(const struct binding **) path_list; /* A path has a binding for each step. */

struct search {
    struct scalar_scope scope;
    struct arena *arena;
    const struct request *request;
    struct request_result *result;
    struct map results, bindings, buckets, listed;
    struct buffer key;
    enum status status;

    const struct querier *querier;
    const struct binding **path;
};

static bool must_stop(const struct search *search)
{
    return search->status != STATUS_OK || search->scope.unsupported ||
           search->result->distinct_buckets > search->request->max_buckets ||
           search->result->lookup_results > search->request->max_lookup_results;
}

static struct value read_column(struct scalar_scope *scope, const struct expr *column)
{
    const struct search *search = (struct search *)scope;
    size_t index = 0;
    while (search->querier->steps.items[index].from != column->from) index++;
    const struct binding *binding = search->path[index];
    if (column->from->json_each) return element_column(&binding->element, column);
    return value_of_item(doc_field(binding->document, column->name));
}

static bool all_pass(struct search *search, const expr_list *checks)
{
    search->scope.failure = NULL;
    vector_each (check, checks)
        if (!scalar_passes(&search->scope, *check)) return false;
    return true;
}

/* Null unless each is fit for a key. */
static struct value *evaluate_keys(struct search *search, const expr_list *keys, bool null_is_key)
{
    struct value *values = arena_array(search->arena, struct value, keys->count);
    search->scope.failure = NULL;
    for (size_t i = 0; i < keys->count; i++) {
        values[i] = scalar_evaluate(&search->scope, keys->items[i]);
        if (!value_is_key(values[i]) && !(null_is_key && value_is_null(values[i]))) return NULL;
    }
    return search->scope.failure ? NULL : values;
}

/* Maps here are keyed by some fixed bytes and then a text. */
static struct map_entry *entry_for(struct search *search, struct map *map, const void *head,
                                   size_t size, struct text tail)
{
    search->key.size = 0;
    buffer_append(&search->key, (struct text){head, size});
    buffer_append(&search->key, tail);
    return map_add(map, buffer_text(&search->key), search->arena);
}

static const struct binding *intern(struct search *search, struct binding binding)
{
    struct value element = binding.element.value;
    int64_t head[] = {element.type, element.integer};
    struct map_entry *entry = entry_for(search, &search->bindings, head, sizeof head,
                                        binding.document.data ? binding.document : element.bytes);
    if (!entry->value) entry->value = arena_copy(search->arena, &binding, sizeof binding);
    return entry->value;
}

static binding_list look_up(struct search *search, const struct step *step)
{
    binding_list found = {.arena = search->arena};
    const struct value *values = evaluate_keys(search, &step->keys, search->querier->null_is_key);
    if (!values) return found;
    struct text key = lookup_key(search->arena, values, step->keys.count);
    struct map_entry *known =
        entry_for(search, &search->results, &step->lookup->index, sizeof(size_t), key);
    if (known->value) return *(binding_list *)known->value;

    document_list rows = {.arena = search->arena};
    search->status = search->request->lookup(search->request->closure, step->lookup, key, &rows);
    search->result->lookup_results += rows.count;
    vector_each (row, &rows)
        vector_push(&found, intern(search, (struct binding){.document = *row}));
    known->value = arena_copy(search->arena, &found, sizeof found);
    return found;
}

static binding_list elements_of(struct search *search, const struct step *step)
{
    binding_list found = {.arena = search->arena};
    search->scope.failure = NULL;
    struct value array = scalar_evaluate(&search->scope, step->from->json_each);
    element_list elements = scalar_elements(&search->scope, array, step->from->expansion);
    for (size_t i = 0; i < elements.count && !search->scope.failure; i++) {
        struct binding binding = {.element = elements.items[i]};
        vector_push(&found, step->from->reads_key
                                ? arena_copy(search->arena, &binding, sizeof binding)
                                : intern(search, binding));
    }
    return found;
}

static path_list take_step(struct search *search, path_list paths, size_t index)
{
    const struct step *steps = search->querier->steps.items, *step = &steps[index];
    size_t count = search->querier->steps.count, size = count * sizeof(struct binding *);
    const struct binding **kept = arena_zeroed(search->arena, 1, size);
    path_list next = {.arena = search->arena};
    struct map seen = {.arena = search->arena};
    for (size_t i = 0; i < paths.count && !must_stop(search); i++) {
        search->path = paths.items[i];
        binding_list found = step->lookup ? look_up(search, step) : elements_of(search, step);
        vector_each (binding, &found) {
            search->path[index] = *binding;
            if (!all_pass(search, &step->checks)) continue;
            for (size_t j = 0; j <= index; j++)
                kept[j] = steps[j].last_use > index ? search->path[j] : NULL;
            if (!map_add(&seen, (struct text){(char *)kept, size}, search->arena)->number++)
                vector_push(&next, arena_copy(search->arena, kept, size));
        }
        if (next.count > REQUEST_MAX_PATHS && next.count > search->request->max_buckets)
            search->scope.unsupported =
                "a request has more than the limit of 1000000 combinations of lookup results";
    }
    return next;
}

static void add_bucket(struct search *search, struct request_bucket bucket, size_t stream_index)
{
    const struct querier *querier = search->querier;
    const struct value *values = evaluate_keys(search, &querier->keys, querier->null_is_key);
    if (!values) return;
    struct buffer key = {.arena = search->arena};
    value_write_key(&key, values, querier->keys.count);
    bucket.key = buffer_text(&key);

    int64_t head[] = {(int64_t)bucket.definition->index, (int64_t)stream_index, bucket.subscription,
                      bucket.priority};
    if (entry_for(search, &search->listed, head, sizeof head, bucket.key)->number++) return;
    vector_push(&search->result->buckets, bucket);
    if (!entry_for(search, &search->buckets, head, sizeof head[0], bucket.key)->number++)
        search->result->distinct_buckets++;
}

static path_list find_paths(struct search *search, const struct querier *querier)
{
    path_list paths = {.arena = search->arena};
    search->querier = querier;
    if (!all_pass(search, &querier->checks)) return paths;
    vector_push(&paths, arena_array(search->arena, const struct binding *, querier->steps.count));
    for (size_t i = 0; i < querier->steps.count; i++) paths = take_step(search, paths, i);
    return paths;
}

static void run_stream(struct search *search, const struct rules *rules, size_t stream_index,
                       int subscription)
{
    const struct stream_definition *stream = rules->streams.items[stream_index];
    struct request_subscription asked = {.priority = PRIORITY_OF_STREAM};
    if (subscription != NO_SUBSCRIPTION) asked = search->request->subscriptions[subscription];
    search->scope.parameters[PARAMETERS_SUBSCRIPTION] = asked.parameters;
    vector_each (querier, &stream->queriers) {
        int priority = asked.priority == PRIORITY_OF_STREAM ? (*querier)->priority : asked.priority;
        struct request_bucket bucket = {
            (*querier)->bucket, {0}, stream->name, subscription, priority};
        path_list paths = find_paths(search, *querier);
        for (size_t i = 0; i < paths.count && !must_stop(search); i++) {
            search->path = paths.items[i];
            add_bucket(search, bucket, stream_index);
        }
    }
}

enum status request_buckets(struct arena *arena, const struct rules *rules,
                            const struct request *request, struct request_result *result)
{
    *result = (struct request_result){.buckets.arena = arena};
    struct search search = {.scope = {.arena = arena, .column = read_column},
                            .arena = arena,
                            .request = request,
                            .result = result,
                            .results.arena = arena,
                            .bindings.arena = arena,
                            .buckets.arena = arena,
                            .listed.arena = arena,
                            .key.arena = arena};
    search.scope.parameters[PARAMETERS_AUTH] = request->token;
    search.scope.parameters[PARAMETERS_CONNECTION] = request->connection;
    for (size_t i = 0; i < rules->streams.count && !must_stop(&search); i++) {
        const struct stream_definition *stream = rules->streams.items[i];
        if (stream->auto_subscribe) run_stream(&search, rules, i, NO_SUBSCRIPTION);
        for (size_t j = 0; j < request->subscription_count && !stream->is_legacy; j++)
            if (text_equal(request->subscriptions[j].stream, stream->name))
                run_stream(&search, rules, i, (int)j);
    }
    result->unsupported = search.scope.unsupported;
    return search.status;
}
