/* In SQL, all columns that a query takes from one table come from one row of it. The service is
 * looser, and so gives some clients more buckets than SQL would. It remembers a value's row
 *
 * - always, for a json_each of the request;
 * - never, for a lookup with one output: `t.a = m.x AND t.b = m.x` pairs every x with every other;
 * - for a lookup with several outputs, only among the results of one key, and only if that key
 *   arrives once: not from two rows of the lookup before it, nor from two sources;
 * - for a key with several sources, from any one of them.
 *
 * A querier binds each step to one row. So where the service forgets the row, the querier gets
 * another step over the same lookup. Most branches read each source once, and need none. */
#include "core/rules/pairing.h"

#include "core/rules/functions.h"
#include "core/rules/limits.h"

struct source_facts {
    size_t uses;
    bool is_pinned;    /* All its uses read one row, so one step serves them. */
    bool carries_rows; /* Its values remember a row of it, or of a source before it. */
    bool is_reused;    /* It, or a source before it, has several uses. */
    bool is_doubled;   /* Each of its keys arrives twice, so each of its results does too. */
    bool has_step;
};

/* The steps whose rows must agree with each other. */
struct binding {
    size_t source;
    struct step step;
};

typedef VECTOR(struct binding) binding_list;

struct pairing {
    struct compiler *compiler;
    struct arena *arena;
    struct querier *querier;
    const source_list *sources;
    struct source_facts *facts;
    size_t bindings;
};

/* Null if the expression reads only the request. */
static struct source_facts *facts_of(const struct pairing *pairing, const struct expr *expr)
{
    const struct expr *column = expr_uses(expr).column;
    for (size_t i = 0; column && i < pairing->sources->count; i++)
        if (pairing->sources->items[i].from == column->from) return &pairing->facts[i];
    return NULL;
}

static size_t count_outputs(const struct source *source)
{
    return source->lookup->evaluators.items[0]->outputs.count;
}

static void count_uses(const struct pairing *pairing, const key_list *keys)
{
    vector_each (key, keys) {
        vector_each (value, &key->sources) {
            struct source_facts *facts = facts_of(pairing, *value);
            if (facts) facts->uses++;
        }
    }
}

/* What a key passes on from its sources. One that reads only the request pins it to that value. */
static struct source_facts facts_of_key(const struct pairing *pairing, const struct key *key)
{
    struct source_facts all = {.carries_rows = true};
    const struct source_facts *first = facts_of(pairing, key->sources.items[0]);
    vector_each (value, &key->sources) {
        const struct source_facts *facts = facts_of(pairing, *value);
        all.is_pinned |= !facts || (facts->is_pinned && key->sources.count == 1);
        all.carries_rows &= facts && facts->carries_rows;
        all.is_reused |= facts && facts->is_reused;
        all.is_doubled |= facts && facts->is_doubled;
        all.is_doubled |= key->sources.count > 1 && (!facts || facts != first);
    }
    return all;
}

static void find_facts(const struct pairing *pairing, size_t index)
{
    const struct source *source = &pairing->sources->items[index];
    struct source_facts *facts = &pairing->facts[index];
    facts->is_pinned = facts->carries_rows = !source->lookup || count_outputs(source) > 1;
    facts->is_reused = facts->uses > 1;
    vector_each (key, source->keys) {
        struct source_facts passed = facts_of_key(pairing, key);
        facts->is_pinned &= passed.is_pinned && !passed.is_doubled;
        facts->is_doubled |= passed.is_doubled;
        facts->carries_rows |= passed.carries_rows;
        facts->is_reused |= passed.is_reused;
    }
}

static struct expr *equal(const struct pairing *pairing, struct expr *a, struct expr *b)
{
    return expr_pair(pairing->arena, EXPR_EQUAL, a, b);
}

static struct expr *and_same_column(const struct pairing *pairing, struct expr *so_far,
                                    const struct step *a, const struct step *b, struct text name)
{
    struct arena *arena = pairing->arena;
    return expr_join(
        arena, EXPR_AND, so_far,
        equal(pairing, expr_column(arena, a->from, name), expr_column(arena, b->from, name)));
}

static struct expr *same_row(const struct pairing *pairing, const struct step *a,
                             const struct step *b)
{
    struct expr *same = and_same_column(pairing, NULL, a, b, STEP_IS_DUPLICATE);
    vector_each (output, &a->lookup->evaluators.items[0]->outputs)
        same = and_same_column(pairing, same, a, b, output->name);
    return same;
}

/* Whether two steps over one lookup have the same key, from the same rows of earlier lookups. */
static struct expr *same_arrival(const struct pairing *pairing, const struct step *a,
                                 const struct step *b)
{
    struct arena *arena = pairing->arena;
    const struct querier *querier = pairing->querier;
    struct expr *same = NULL;
    for (size_t i = 0; i < a->keys.count; i++) {
        struct expr *one = a->keys.items[i], *other = b->keys.items[i];
        same = expr_join(arena, EXPR_AND, same, equal(pairing, one, other));
        if (one->from == other->from || one->from->json_each) continue;
        const struct step *x = &querier->steps.items[querier_step_index(querier, one->from)];
        const struct step *y = &querier->steps.items[querier_step_index(querier, other->from)];
        same = expr_join(arena, EXPR_AND, same, same_row(pairing, x, y));
        struct expr *earlier = same_arrival(pairing, x, y);
        if (earlier) same = expr_join(arena, EXPR_AND, same, earlier);
    }
    return same;
}

/* Two steps over one lookup read the same row whenever they serve one arrival of a key. */
static void tie_steps(const struct pairing *pairing, const struct step *a, const struct step *b)
{
    struct arena *arena = pairing->arena;
    if (pairing->compiler->diagnosis.failed) return;
    vector_push(&pairing->querier->checks,
                expr_pair(arena, EXPR_OR, expr_not(arena, same_arrival(pairing, a, b)),
                          same_row(pairing, a, b)));
}

static expr_list bind_keys(struct pairing *pairing, binding_list *bound, const key_list *keys);

/* Gives the `from` of the step that serves one more use of the source. */
static const struct from *bind_source(struct pairing *pairing, binding_list *bound, size_t index)
{
    const struct source *source = &pairing->sources->items[index];
    struct source_facts *facts = &pairing->facts[index];
    vector_each (known, bound)
        if (known->source == index && facts->is_pinned) return known->step.from;
    if (++pairing->bindings > QUERIER_MAX_STEPS)
        refuse_unsupported_sql(&pairing->compiler->diagnosis, source->from->span,
                               "too many of the query's tables are joined to each other twice");
    if (pairing->compiler->diagnosis.failed) return source->from;

    struct step step = {.from = source->from,
                        .lookup = source->lookup,
                        .is_repeat = facts->has_step,
                        .stage = source->stage};
    if (step.is_repeat) step.from = arena_copy(pairing->arena, source->from, sizeof *source->from);
    facts->has_step = true;
    step.keys = bind_keys(pairing, bound, source->keys);
    vector_push(&pairing->querier->steps, step);
    if (source->filter)
        vector_push(&pairing->querier->checks,
                    expr_rebind(pairing->arena, source->filter, source->from, step.from));
    vector_each (known, bound)
        if (known->source == index && count_outputs(source) > 1 && !facts->is_doubled)
            tie_steps(pairing, &known->step, &step);
    vector_push(bound, (struct binding){index, step});
    return step.from;
}

static struct expr *bind_value(struct pairing *pairing, binding_list *bound, struct expr *value)
{
    const struct source_facts *facts = facts_of(pairing, value);
    if (!facts) return value;
    size_t index = (size_t)(facts - pairing->facts);
    return expr_rebind(pairing->arena, value, pairing->sources->items[index].from,
                       bind_source(pairing, bound, index));
}

/* Among the sources of one key the service tells 2 from 2.0, and a request's numbers are reals. */
static struct expr *identical(const struct pairing *pairing, struct expr *a, struct expr *b)
{
    struct expr *types[2];
    for (size_t i = 0; i < 2; i++) {
        types[i] = expr_new(pairing->arena, EXPR_CALL, a->span, i ? &b : &a, 1);
        types[i]->function = function_find(FORM_CALL, TEXT("typeof"), false);
    }
    return expr_pair(pairing->arena, EXPR_AND, equal(pairing, a, b),
                     equal(pairing, types[0], types[1]));
}

static void add_intersection(const struct pairing *pairing, const struct expr *key,
                             const struct expr *other, struct expr *check)
{
    vector_push(&pairing->querier->checks, check);
    vector_push(&pairing->querier->intersections, (struct intersection){key, other, check});
}

/* The first source gives the key's value, and each other one must have that value too. */
static struct expr *bind_key(struct pairing *pairing, binding_list *bound, const struct key *key)
{
    struct source_facts facts = facts_of_key(pairing, key);
    bool is_apart = key->sources.count > 1 && facts.is_reused;
    /* To be compared, two values need come from one row only if they come from one source. */
    binding_list *apart = arena_array(pairing->arena, binding_list, pairing->sources->count);
    struct expr *first = NULL;
    vector_each (value, &key->sources) {
        const struct source_facts *own = facts_of(pairing, *value);
        binding_list *steps = is_apart && own ? &apart[own - pairing->facts] : bound;
        steps->arena = pairing->arena;
        /* Columns of the first source are compared within a row, however often its key arrives. */
        bool shares_row = first && own && own == facts_of(pairing, key->sources.items[0]);
        struct expr *bound_value =
            shares_row ? expr_rebind(pairing->arena, *value, expr_uses(*value).column->from,
                                     expr_uses(first).column->from)
                       : bind_value(pairing, steps, *value);
        /* Intersections know their key by its address, so the first value is copied. */
        if (first)
            add_intersection(pairing, first, bound_value, identical(pairing, first, bound_value));
        else
            first = arena_copy(pairing->arena, bound_value, sizeof *bound_value);
    }
    if (!is_apart || !facts.carries_rows) return first;

    struct expr *from_any = NULL;
    vector_each (value, &key->sources)
        from_any = expr_join(pairing->arena, EXPR_OR, from_any,
                             equal(pairing, first, bind_value(pairing, bound, *value)));
    add_intersection(pairing, first, first, from_any);
    return first;
}

static expr_list bind_keys(struct pairing *pairing, binding_list *bound, const key_list *keys)
{
    expr_list values = {.arena = pairing->arena};
    vector_each (key, keys) {
        struct expr *value = bind_key(pairing, bound, key);
        vector_push(&values, value);
    }
    return values;
}

void querier_pair_sources(struct compiler *compiler, struct querier *querier,
                          const source_list *sources, const key_list *bucket_keys)
{
    struct pairing pairing = {compiler,
                              compiler->arena,
                              querier,
                              sources,
                              arena_array(compiler->arena, struct source_facts, sources->count),
                              0};
    count_uses(&pairing, bucket_keys);
    vector_each (source, sources) count_uses(&pairing, source->keys);
    for (size_t i = 0; i < sources->count; i++) find_facts(&pairing, i);

    binding_list bound = {.arena = compiler->arena};
    querier->keys = bind_keys(&pairing, &bound, bucket_keys);
    /* A source that feeds no key must still find something. */
    for (size_t i = 0; i < sources->count; i++)
        if (pairing.facts[i].uses == 0) bind_source(&pairing, &bound, i);
}
