/* Walks a querier as the service does, except that a member which the request leaves out is open.
 * Where a key reads an open member, the walk tries each key of the index that agrees with the rest,
 * and gives the member that value. So a user who belongs to 3 lists of 10,000 costs 3 tries. */
#include "sim/preview/requests.h"

#include "core/base/number.h"
#include "core/rules/compiled.h"
#include "core/rules/lookup_key.h"
#include "sim/preview/choices.h"
#include "sim/results/value.h"

enum { REQUESTS_IN_ALL = 100000, LEAST_REQUESTS = 20, TRIES_PER_REQUEST = 20 };

/* What a step stands for at the moment. An array that is open stands for its only element. */
struct bound_step {
    struct text document;
    struct element element;
    bool is_open;
};

struct hunt {
    struct request_search *search;
    const struct config_index *index;
    const struct stream_definition *stream;
    const struct request *own;
    struct map *found;
    struct search_record *record;
    size_t tries_left, requests_left;
};

/* It is passed by value, so that a branch's choices end with the branch. */
struct walk {
    struct scalar_scope scope;
    struct hunt *hunt;
    const struct querier *querier;
    struct bound_step *steps;
    expr_list checks; /* All of the querier's. */
};

struct indexed_key {
    struct value *values;
    const struct map_entry *entry;
};

typedef VECTOR(struct indexed_key) key_list;

struct request_search request_search_new(struct arena *arena, size_t users)
{
    return (struct request_search){
        .keys.arena = arena,
        .most = max_size(LEAST_REQUESTS, REQUESTS_IN_ALL / max_size(users, 1))};
}

static const struct bound_step *step_of(const struct walk *walk, const struct expr *column)
{
    return &walk->steps[querier_step_index(walk->querier, column->from)];
}

static struct value read_column(struct scalar_scope *scope, const struct expr *column)
{
    const struct bound_step *step = step_of((const struct walk *)scope, column);
    const struct from *from = column->from;
    if (!from->json_each) return value_of_item(doc_field(step->document, column->name));
    if (!step->is_open) return element_column(&step->element, column);
    element_list elements =
        scalar_elements(scope, scalar_evaluate(scope, from->json_each), from->expansion);
    return elements.count ? element_column(elements.items, column) : value_null();
}

static struct value evaluate(struct walk *walk, const struct expr *expr)
{
    walk->scope.failure = NULL;
    return scalar_evaluate(&walk->scope, expr);
}

static bool passes(struct walk *walk, const struct expr *check)
{
    walk->scope.failure = NULL;
    return scalar_passes(&walk->scope, check);
}

static void gather_open(struct walk *walk, struct expr *expr, expr_list *open)
{
    if (!expr) return;
    if (reads_member(expr)) {
        if (value_is_null(evaluate(walk, expr))) vector_push(open, expr);
        return;
    }
    if (expr->kind == EXPR_COLUMN && step_of(walk, expr)->is_open)
        gather_open(walk, expr->from->json_each, open);
    for (size_t i = 0; i < expr->count; i++) gather_open(walk, expr->operands[i], open);
}

static expr_list open_members(struct walk *walk, struct expr *expr)
{
    expr_list open = {.arena = walk->scope.arena};
    gather_open(walk, expr, &open);
    return open;
}

/* Chooses an open member so that the expression has this value. False if it cannot have it. */
static bool make_equal(struct walk *walk, struct expr *expr, struct value value)
{
    if (value_compare(evaluate(walk, expr), value) == 0) return true;
    expr_list open = open_members(walk, expr);
    item_list spellings = {.arena = walk->scope.arena};
    add_spellings(&spellings, value);
    vector_each (member, &open) {
        vector_each (spelling, &spellings) {
            struct walk tried = *walk;
            choose_member(&tried.scope, *member, *spelling);
            if (value_compare(evaluate(&tried, expr), value) != 0) continue;
            *walk = tried;
            return true;
        }
    }
    return false;
}

/* An equality settles an open member. Any other check that reads one waits for the end. */
static bool may_pass(struct walk *walk, struct expr *const *checks, size_t count)
{
    bool may = true;
    for (size_t i = 0; i < count && may; i++) {
        struct expr *check = checks[i], **sides = check->operands;
        if (open_members(walk, check).count == 0)
            may = passes(walk, check);
        else if (check->kind == EXPR_AND)
            may = may_pass(walk, sides, check->count);
        for (size_t j = 0; may && check->kind == EXPR_EQUAL && j < 2; j++)
            if (open_members(walk, sides[j]).count == 0)
                make_equal(walk, sides[1 - j], evaluate(walk, sides[j]));
    }
    return may;
}

static struct value *key_values(struct arena *arena, const struct definition *definition,
                                struct text key, size_t count)
{
    struct value *values = arena_array(arena, struct value, count);
    struct text array = definition->kind == DEFINITION_LOOKUP ? doc_get(key, "l").bytes
                                                              : request_document(arena, key);
    size_t i = 0;
    for (struct doc_cursor each = doc_fields(array); i < count && doc_next(&each);)
        values[i++] = value_of_item(each.item);
    return values;
}

/* `shape` has a `?` for each value that is open. */
static struct text closed_part(struct arena *arena, const struct value *values, struct text shape)
{
    value_list closed = {.arena = arena};
    for (size_t i = 0; i < shape.size; i++)
        if (shape.data[i] != '?')
            vector_push(&closed, value_is_key(values[i]) ? values[i] : value_null());
    return lookup_key(arena, closed.items, closed.count);
}

/* The definition's keys, grouped by their closed parts. */
static const struct map *keys_by_shape(struct walk *walk, const struct definition *definition,
                                       struct text shape)
{
    const struct config_index *index = walk->hunt->index;
    const struct map *keys = &(
        definition->kind == DEFINITION_LOOKUP ? index->lookups : index->buckets)[definition->index];
    struct map *memos = &walk->hunt->search->keys;
    struct arena *arena = memos->arena;
    struct text name = text_format(walk->scope.arena, "%p%s", (const void *)keys, shape.data);
    struct map_entry *memo = map_add(memos, name, arena);
    if (memo->value) return memo->value;

    struct map *groups = memo->value = arena_new(arena, struct map);
    groups->arena = arena;
    map_each (entry, keys) {
        struct value *values = key_values(arena, definition, entry->key, shape.size);
        struct map_entry *group = map_add(groups, closed_part(arena, values, shape), NULL);
        if (!group->value)
            group->value = arena_copy(arena, &(key_list){.arena = arena}, sizeof(key_list));
        vector_push((key_list *)group->value, (struct indexed_key){values, entry});
    }
    return groups;
}

static const key_list *keys_that_agree(struct walk *walk, const struct definition *definition,
                                       const expr_list *keys)
{
    struct arena *arena = walk->scope.arena;
    struct value *values = arena_array(arena, struct value, keys->count);
    struct buffer shape = {.arena = arena};
    for (size_t i = 0; i < keys->count; i++) {
        values[i] = evaluate(walk, keys->items[i]);
        buffer_byte(&shape, open_members(walk, keys->items[i]).count ? '?' : '=');
    }
    return map_get(keys_by_shape(walk, definition, buffer_text(&shape)),
                   closed_part(arena, values, buffer_text(&shape)));
}

static bool may_go_on(struct hunt *hunt)
{
    bool may = hunt->tries_left > 0 && hunt->requests_left > 0;
    hunt->tries_left -= may;
    hunt->record->tries += may;
    hunt->record->was_cut_short |= !may;
    return may;
}

static const struct request_subscription *subscription_to(const struct stream_definition *stream,
                                                          const struct request *request)
{
    for (size_t i = 0; i < request->subscription_count; i++)
        if (text_equal(request->subscriptions[i].stream, stream->name))
            return &request->subscriptions[i];
    return NULL;
}

static void add_request(const struct walk *walk)
{
    struct hunt *hunt = walk->hunt;
    hunt->record->has_reached = true;
    struct arena *arena = hunt->found->arena;
    const struct text *chosen = walk->scope.parameters;
    struct request request = *hunt->own;
    struct buffer flags = {.arena = arena};
    const struct request_subscription *given = subscription_to(hunt->stream, &request);
    struct text parameters = chosen[PARAMETERS_SUBSCRIPTION];
    if (given ? parameters.data != given->parameters.data
              : parameters.data || !request_takes_default(&request, hunt->stream)) {
        size_t count = request.subscription_count++;
        struct request_subscription *all =
            arena_array(arena, struct request_subscription, count + 1);
        for (size_t i = 0; i < count; i++) all[i] = request.subscriptions[i];
        all[count] =
            (struct request_subscription){hunt->stream->name, parameters, PRIORITY_OF_STREAM};
        request.subscriptions = all;
        write_flag(&flags, "subscribe", hunt->stream->name,
                   parameters.data ? parameters : TEXT(""));
    }
    if (request.connection.data != chosen[PARAMETERS_CONNECTION].data) {
        request.connection = chosen[PARAMETERS_CONNECTION];
        write_flag(&flags, "parameters", TEXT(""), request.connection);
    }
    if (request.token.data != chosen[PARAMETERS_AUTH].data) {
        request.token = chosen[PARAMETERS_AUTH];
        write_flag(&flags, "auth", TEXT(""), claims_of(arena, request.token));
    }
    struct found_request found = {request, buffer_text(&flags)};
    if (!flags.size || map_find(hunt->found, found.flags)) return;
    map_add(hunt->found, found.flags, NULL)->value = arena_copy(arena, &found, sizeof found);
    hunt->requests_left -= hunt->requests_left > 0;
}

/* The values that a check mentions, their elements, and the numbers next to them. */
static void gather_guesses(struct walk *walk, struct expr *expr, item_list *guesses)
{
    if (!expr) return;
    if (open_members(walk, expr).count) {
        for (size_t i = 0; i < expr->count && !reads_member(expr); i++)
            gather_guesses(walk, expr->operands[i], guesses);
        return;
    }
    struct value value = evaluate(walk, expr);
    add_spellings(guesses, value);
    for (int step = -1; step <= 1 && value.type == VALUE_INTEGER; step += 2)
        vector_push(guesses, item_i64((int64_t)((uint64_t)value.integer + (uint64_t)step)));
    element_list elements = scalar_elements(&walk->scope, value, EXPAND_ARRAY);
    vector_each (element, &elements) add_spellings(guesses, element->value);
}

/* Takes each way of passing the checks from `next` on, as `role IN ('a', 'b')` has two. */
static void finish(struct walk walk, size_t next)
{
    if (next == walk.checks.count) {
        add_request(&walk);
        return;
    }
    struct expr *check = walk.checks.items[next];
    if (passes(&walk, check)) finish(walk, next + 1);
    expr_list open = open_members(&walk, check);
    if (open.count == 0) return;
    item_list guesses = {.arena = walk.scope.arena};
    gather_guesses(&walk, check, &guesses);
    vector_push(&guesses, item_bool(true));
    vector_each (member, &open) {
        for (size_t i = 0; i < guesses.count && may_go_on(walk.hunt); i++) {
            struct walk tried = walk;
            choose_member(&tried.scope, *member, guesses.items[i]);
            if (passes(&tried, check))
                finish(tried, next + 1);
            else
                walk.hunt->record->was_stumped = true;
        }
    }
}

static void take_step(struct walk walk, size_t at);

static void bind_step(struct walk walk, size_t at, struct bound_step bound)
{
    walk.steps[at] = bound;
    const expr_list *checks = &walk.querier->steps.items[at].checks;
    if (may_pass(&walk, checks->items, checks->count)) take_step(walk, at + 1);
}

static void cross_array(struct walk walk, size_t at)
{
    const struct from *from = walk.querier->steps.items[at].from;
    if (open_members(&walk, from->json_each).count) {
        bind_step(walk, at, (struct bound_step){.is_open = true});
        return;
    }
    element_list elements =
        scalar_elements(&walk.scope, evaluate(&walk, from->json_each), from->expansion);
    for (size_t i = 0; i < elements.count && may_go_on(walk.hunt); i++)
        bind_step(walk, at, (struct bound_step){.element = elements.items[i]});
}

/* After the last step come the keys of the bucket. */
static void take_step(struct walk walk, size_t at)
{
    const struct querier *querier = walk.querier;
    const struct step *step = at < querier->steps.count ? &querier->steps.items[at] : NULL;
    if (step && !step->lookup) {
        cross_array(walk, at);
        return;
    }
    const expr_list *keys = step ? &step->keys : &querier->keys;
    const key_list *known = keys_that_agree(&walk, step ? step->lookup : querier->bucket, keys);
    const struct request_search *search = walk.hunt->search;
    for (size_t i = 0; known && i < known->count && may_go_on(walk.hunt); i++) {
        size_t skipped = known->count > search->most ? search->turn * search->most : 0;
        const struct indexed_key *key = &known->items[(skipped + i) % known->count];
        struct walk tried = walk;
        size_t equal = 0;
        while (equal < keys->count && make_equal(&tried, keys->items[equal], key->values[equal]))
            equal++;
        if (equal < keys->count) {
            walk.hunt->record->was_stumped |= open_members(&tried, keys->items[equal]).count > 0;
            continue;
        }
        if (!step) finish(tried, 0);
        for (const struct lookup_result *result = step ? key->entry->value : NULL;
             result && may_go_on(walk.hunt); result = result->next)
            bind_step(tried, at, (struct bound_step){.document = result->document});
    }
}

static struct walk walk_new(struct arena *arena, const struct stream_definition *stream,
                            const struct querier *querier, const struct request *own)
{
    struct walk walk = {.scope = {.arena = arena, .column = read_column},
                        .querier = querier,
                        .steps = arena_array(arena, struct bound_step, querier->steps.count),
                        .checks.arena = arena};
    const struct request_subscription *given = subscription_to(stream, own);
    walk.scope.parameters[PARAMETERS_AUTH] = own->token;
    walk.scope.parameters[PARAMETERS_CONNECTION] = own->connection;
    if (given) walk.scope.parameters[PARAMETERS_SUBSCRIPTION] = given->parameters;
    vector_each (check, &querier->checks) vector_push(&walk.checks, *check);
    vector_each (step, &querier->steps)
        vector_each (check, &step->checks) vector_push(&walk.checks, *check);
    return walk;
}

void requests_find(struct request_search *search, const struct config_index *index,
                   const struct stream_definition *stream, const struct request *own,
                   struct map *found, struct search_record *record)
{
    vector_each (querier, &stream->queriers) {
        struct hunt hunt = {
            search,      index, stream, own, found, record, search->most * TRIES_PER_REQUEST,
            search->most};
        struct walk walk = walk_new(found->arena, stream, *querier, own);
        walk.hunt = &hunt;
        if (may_pass(&walk, (*querier)->checks.items, (*querier)->checks.count)) take_step(walk, 0);
    }
}

bool stream_is_open(const struct stream_definition *stream, const struct request *own,
                    struct arena *scratch)
{
    expr_list open = {.arena = scratch};
    vector_each (querier, &stream->queriers) {
        struct walk walk = walk_new(scratch, stream, *querier, own);
        vector_each (check, &walk.checks) gather_open(&walk, *check, &open);
        vector_each (key, &(*querier)->keys) gather_open(&walk, *key, &open);
        vector_each (step, &(*querier)->steps) {
            gather_open(&walk, step->from->json_each, &open);
            vector_each (key, &step->keys) gather_open(&walk, *key, &open);
        }
    }
    return open.count > 0 || !(request_takes_default(own, stream) || subscription_to(stream, own));
}
