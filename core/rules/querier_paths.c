/* A querier is run a step at a time, over all paths so far. Paths that differ only in steps which
 * nothing reads any more are merged, so a chain of lookups costs the sum of its results and not
 * their product. */
#include "core/rules/querier_paths.h"

#include "core/base/number.h"
#include "core/rules/limits.h"
#include "core/rules/lookup_key.h"

/* What a step is bound to: a lookup's result, or an element. Equal ones share one address. */
struct binding {
    struct text document;
    struct element element;
    bool is_duplicate;
    size_t last_read; /* The number of the last read of storage that gave it. */
};

typedef VECTOR(const struct binding *) binding_list;

/* The part of a querier that is run. */
struct route {
    bool *steps;   /* For each step, whether it is taken. Null for the whole querier. */
    size_t target; /* The step that the route leads to, which is not itself taken. */
    bool repeats;
};

static struct value read_column(struct scalar_scope *scope, const struct expr *column)
{
    const struct path_finder *finder = (struct path_finder *)scope;
    const struct binding *binding = finder->path[querier_step_index(finder->querier, column->from)];
    if (column->from->json_each) return element_column(&binding->element, column);
    if (text_equal(column->name, STEP_IS_DUPLICATE)) return value_bool(binding->is_duplicate);
    return value_of_item(doc_field(binding->document, column->name));
}

bool querier_makes_lookups(const struct querier *querier)
{
    vector_each (step, &querier->steps)
        if (step->lookup) return true;
    return false;
}

struct path_finder path_finder_new(struct arena *arena, const struct request *request)
{
    struct path_finder finder = {.scope = {.arena = arena, .column = read_column},
                                 .arena = arena,
                                 .request = request,
                                 .results.arena = arena,
                                 .bindings.arena = arena,
                                 .key.arena = arena};
    finder.scope.parameters[PARAMETERS_AUTH] = request->token;
    finder.scope.parameters[PARAMETERS_CONNECTION] = request->connection;
    return finder;
}

/* An expression may fail on the request, as ->> does on a claim that is not JSON. In a sync stream
 * that usually costs only the querier's buckets. In a bucket definition it fails the request. */
static void fail_request_if(struct path_finder *finder, bool is_fatal)
{
    if (!is_fatal || !finder->scope.failure || finder->failure) return;
    finder->failure = finder->scope.failure;
    finder->failed_stream = finder->stream->name;
}

struct value *path_keys(struct path_finder *finder, path found, const expr_list *keys,
                        bool null_is_key)
{
    struct value *values = arena_array(finder->arena, struct value, keys->count);
    /* With lookups, edition 3 works out keys as it reads storage, and catches no failure. */
    bool is_late = !finder->querier->null_is_key && querier_makes_lookups(finder->querier);
    finder->path = found;
    finder->scope.failure = NULL;
    for (size_t i = 0; i < keys->count; i++) {
        values[i] = scalar_evaluate(&finder->scope, keys->items[i]);
        fail_request_if(finder,
                        finder->stream->is_legacy || (is_late && !expr_json_each(keys->items[i])));
        if (!value_is_key(values[i]) && !(null_is_key && value_is_null(values[i]))) return NULL;
    }
    return finder->scope.failure ? NULL : values;
}

/* Maps here are keyed by some fixed bytes and then a text. */
static struct map_entry *entry_for(struct path_finder *finder, struct map *map, const void *head,
                                   size_t size, struct text tail)
{
    finder->key.size = 0;
    buffer_append(&finder->key, (struct text){head, size});
    buffer_append(&finder->key, tail);
    return map_add(map, buffer_text(&finder->key), finder->arena);
}

static struct binding *intern(struct path_finder *finder, struct binding binding)
{
    struct value element = binding.element.value;
    int64_t head[] = {element.type, element.integer, binding.is_duplicate};
    struct map_entry *entry = entry_for(finder, &finder->bindings, head, sizeof head,
                                        binding.document.data ? binding.document : element.bytes);
    if (!entry->value) entry->value = arena_copy(finder->arena, &binding, sizeof binding);
    return entry->value;
}

static binding_list results_of(struct path_finder *finder, const struct definition *lookup,
                               struct text key)
{
    struct map_entry *known =
        entry_for(finder, &finder->results, &lookup->index, sizeof lookup->index, key);
    if (known->value) return *(binding_list *)known->value;

    document_list rows = {.arena = finder->arena};
    binding_list found = {.arena = finder->arena};
    if (finder->status == STATUS_OK)
        finder->status = finder->request->lookup(finder->request->closure, lookup, key, &rows);
    vector_each (row, &rows) {
        struct binding *result = intern(finder, (struct binding){.document = *row});
        if (result->last_read == finder->results.count)
            result = intern(finder, (struct binding){.document = *row, .is_duplicate = true});
        result->last_read = finder->results.count;
        vector_push(&found, result);
    }
    known->value = arena_copy(finder->arena, &found, sizeof found);
    return found;
}

size_t lookup_result_count(struct path_finder *finder, const struct definition *lookup,
                           struct text key)
{
    return results_of(finder, lookup, key).count;
}

static binding_list look_up(struct path_finder *finder, const struct step *step)
{
    const struct value *values =
        path_keys(finder, finder->path, &step->keys, finder->querier->null_is_key);
    if (!values) return (binding_list){0};
    return results_of(finder, step->lookup, lookup_key(finder->arena, values, step->keys.count));
}

/* Before edition 3, an array or an object in the request's array is passed over. In
 * bucket_definitions a boolean is too. */
static bool is_passed_over(const struct path_finder *finder, const struct step *step,
                           const struct element *element)
{
    return element->json && step->from->expansion == EXPAND_ARRAY &&
           (element->value.type == VALUE_TEXT || finder->stream->is_legacy);
}

static binding_list elements_of(struct path_finder *finder, const struct step *step)
{
    binding_list found = {.arena = finder->arena};
    finder->scope.failure = NULL;
    struct value array = scalar_evaluate(&finder->scope, step->from->json_each);
    fail_request_if(finder, finder->stream->is_legacy);
    element_list elements = scalar_elements(&finder->scope, array, step->from->expansion);
    /* A lookup's `column IN parameter` takes anything but an array for an empty one. */
    fail_request_if(finder, finder->stream->is_legacy && !querier_makes_lookups(finder->querier));
    for (size_t i = 0; i < elements.count && !finder->scope.failure; i++) {
        if (is_passed_over(finder, step, &elements.items[i])) continue;
        struct binding binding = {.element = elements.items[i]};
        vector_push(&found, step->from->reads_key
                                ? arena_copy(finder->arena, &binding, sizeof binding)
                                : intern(finder, binding));
    }
    return found;
}

static void mark_steps_read(const struct querier *querier, const struct expr *expr, bool *steps)
{
    if (expr && expr->from) steps[querier_step_index(querier, expr->from)] = true;
    for (size_t i = 0; expr && i < expr->count; i++)
        mark_steps_read(querier, expr->operands[i], steps);
}

static bool reads_only(const struct querier *querier, const struct expr *expr, const bool *steps)
{
    bool only = !expr || !expr->from || steps[querier_step_index(querier, expr->from)];
    for (size_t i = 0; expr && i < expr->count && only; i++)
        only = reads_only(querier, expr->operands[i], steps);
    return only;
}

static bool is_key_of(const struct step *step, const struct expr *source)
{
    vector_each (key, &step->keys)
        if (*key == source) return true;
    return false;
}

/* A step reads only earlier ones, so one pass backwards finds all that lead to the target. */
static struct route route_to(struct path_finder *finder, size_t target, bool repeats)
{
    const struct querier *querier = finder->querier;
    struct route route = {arena_array(finder->arena, bool, querier->steps.count), target, repeats};
    for (size_t i = target + 1; i-- > 0;) {
        const struct step *step = &querier->steps.items[i];
        if (i != target && !route.steps[i]) continue;
        mark_steps_read(querier, step->from->json_each, route.steps);
        vector_each (key, &step->keys) mark_steps_read(querier, *key, route.steps);
        vector_each (intersection, &querier->intersections)
            if (is_key_of(step, intersection->key))
                mark_steps_read(querier, intersection->check, route.steps);
    }
    return route;
}

/* An intersection narrows only its own key, and so only the routes through that key. */
static bool lies_on(const struct querier *querier, const struct route *route,
                    const struct expr *check)
{
    if (!route->steps) return true;
    const struct intersection *intersection = querier_intersection_of(querier, check);
    if (!intersection) return reads_only(querier, check, route->steps);
    for (size_t i = 0; i < querier->steps.count; i++)
        if ((route->steps[i] || i == route->target) &&
            is_key_of(&querier->steps.items[i], intersection->key))
            return true;
    return false;
}

static expr_list checks_on(struct path_finder *finder, const struct route *route,
                           const expr_list *checks)
{
    expr_list kept = {.arena = finder->arena};
    vector_each (check, checks)
        if (lies_on(finder->querier, route, *check)) vector_push(&kept, *check);
    return kept;
}

static bool all_pass(struct path_finder *finder, const expr_list *checks)
{
    finder->scope.failure = NULL;
    bool passes = true;
    for (size_t i = 0; i < checks->count && passes; i++)
        passes = scalar_passes(&finder->scope, checks->items[i]);
    fail_request_if(finder, finder->stream->is_legacy);
    return passes;
}

/* Each join on two columns may double the steps of a querier, so that a few rows give paths which
 * are both many and long. The service's work explodes there too. */
static void limit_paths(struct path_finder *finder, size_t paths)
{
    size_t most = max_size(REQUEST_MAX_PATHS, finder->request->max_buckets);
    if (paths > most)
        finder->scope.unsupported =
            "a request has more than the limit of 1000000 combinations of lookup results";
    else if (finder->held_steps / REQUEST_STEPS_PER_PATH > most)
        finder->scope.unsupported = "a request's combinations hold more than the limit of 32000000 "
                                    "lookup results: chain fewer joins on two columns";
}

static path_list take_step(struct path_finder *finder, const struct route *route, path_list paths,
                           size_t index)
{
    const struct step *steps = finder->querier->steps.items, *step = &steps[index];
    size_t count = finder->querier->steps.count, size = count * sizeof(struct binding *);
    expr_list checks = checks_on(finder, route, &step->checks);
    path kept = arena_zeroed(finder->arena, 1, size);
    path_list next = {.arena = finder->arena};
    struct map seen = {.arena = finder->arena};
    for (size_t i = 0; i < paths.count && !path_finder_has_failed(finder); i++) {
        finder->path = paths.items[i];
        binding_list found = step->lookup ? look_up(finder, step) : elements_of(finder, step);
        vector_each (binding, &found) {
            finder->path[index] = *binding;
            if (!all_pass(finder, &checks)) continue;
            for (size_t j = 0; j <= index; j++)
                kept[j] = steps[j].last_use > index ? finder->path[j] : NULL;
            if (!route->repeats &&
                map_add(&seen, (struct text){(char *)kept, size}, finder->arena)->number++)
                continue;
            vector_push(&next, arena_copy(finder->arena, kept, size));
            finder->held_steps += count;
        }
        limit_paths(finder, next.count);
    }
    return next;
}

static path_list follow(struct path_finder *finder, const struct route *route)
{
    const struct querier *querier = finder->querier;
    path_list paths = {.arena = finder->arena};
    expr_list checks = checks_on(finder, route, &querier->checks);
    if (!all_pass(finder, &checks)) return paths;
    vector_push(&paths, arena_array(finder->arena, const struct binding *, querier->steps.count));
    for (size_t i = 0; i < querier->steps.count; i++)
        if (!route->steps || route->steps[i]) paths = take_step(finder, route, paths, i);
    return paths;
}

path_list paths_to_buckets(struct path_finder *finder, const struct querier *querier)
{
    finder->querier = querier;
    return follow(finder, &(struct route){0});
}

path_list paths_to_lookup(struct path_finder *finder, const struct querier *querier, size_t index,
                          bool repeats)
{
    finder->querier = querier;
    struct route route = route_to(finder, index, repeats);
    return follow(finder, &route);
}

bool paths_cross_array(struct path_finder *finder, const struct querier *querier, size_t index)
{
    finder->querier = querier;
    struct route route = route_to(finder, index, false);
    route.steps[index] = true;
    path_list paths = follow(finder, &route);
    vector_each (each, &paths) {
        const struct binding *bound = (*each)[index]; /* Null if no key reads it. */
        if (!bound || querier->null_is_key || value_is_key(bound->element.value)) return true;
    }
    return false;
}

bool paths_may_start(struct path_finder *finder, const struct querier *querier)
{
    finder->querier = querier;
    struct route nowhere = {arena_array(finder->arena, bool, querier->steps.count + 1), SIZE_MAX,
                            false};
    return follow(finder, &nowhere).count > 0;
}
