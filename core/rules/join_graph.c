/* A walk from the selected table gives each link a direction: its nearer end is a key, and its
 * farther end is an output of a lookup, or else a value of the request. */
#include "core/rules/join_graph.h"

#include "core/base/number.h"
#include "core/rules/key_hash.h"
#include "core/rules/pairing.h"

enum visit { UNSEEN, OPEN, CLOSED };

/* A table, or a json_each of the request. */
struct table {
    struct evaluator *evaluator;
    key_list keys;
    enum visit visit;
    size_t distance, found_by; /* From the selected table; the link that led here. */
};

struct link {
    struct expr *sides[2];
    struct table *tables[2]; /* Null for the request. */
    bool followed;
};

struct graph {
    struct compiler *compiler;
    struct arena *arena;
    VECTOR(struct table *) tables; /* The selected one first. */
    VECTOR(struct link) links;
    expr_list request_filters;
    VECTOR(struct table *) filtered; /* In the order of their filters. */

    from_list steps;
    VECTOR(size_t) labels;
    struct map *step_labels;
};

static struct table *table_of(struct graph *graph, const struct from *from)
{
    if (!from) return NULL;
    vector_each (known, &graph->tables)
        if ((*known)->evaluator->from == from) return *known;
    struct table *table = arena_new(graph->arena, struct table);
    table->evaluator = evaluator_new(graph->compiler, from, NULL);
    table->keys.arena = graph->arena;
    vector_push(&graph->tables, table);
    return table;
}

/* Null for an expression that reads only the request. */
static struct table *table_read_by(struct graph *graph, const struct expr *expr)
{
    const struct from *table = expr_table(expr);
    return table_of(graph, table ? table : expr_json_each(expr));
}

static bool is_json_each(const struct table *table) { return table->evaluator->from->json_each; }

static void refuse_unconnected(struct graph *graph, struct sql_span span)
{
    refuse_sql(&graph->compiler->diagnosis, span,
               "neither side of this comparison leads to the selected table or to a parameter");
}

static void add_term(struct graph *graph, struct expr *term)
{
    bool is_link = term_is_link(term);
    struct table *first = table_read_by(graph, is_link ? term->operands[0] : term);
    struct table *second = is_link ? table_read_by(graph, term->operands[1]) : first;
    if (first != second)
        vector_push(&graph->links,
                    (struct link){{term->operands[0], term->operands[1]}, {first, second}, false});
    else if (is_link)
        refuse_sql(&graph->compiler->diagnosis, term->span,
                   "two arrays of one row cannot be compared with each other");
    else if (first)
        evaluator_add_filter(graph->compiler, first->evaluator, term);
    else
        vector_push(&graph->request_filters, term);
    if (first && !is_link) vector_push(&graph->filtered, first);
}

/* How a querier reads that output of the table's lookup. */
static struct expr *output_of(struct graph *graph, struct table *table, struct expr *expr)
{
    struct evaluator *evaluator = table->evaluator;
    size_t index = 0;
    while (index < evaluator->outputs.count &&
           !expr_same(evaluator->outputs.items[index].expr, expr))
        index++;
    struct text name = text_format(graph->arena, "%zu", index);
    if (index == evaluator->outputs.count)
        vector_push(&evaluator->outputs, (struct select_column){expr, name, expr->span});
    return expr_column(graph->arena, evaluator->from, name);
}

static void walk(struct graph *graph, struct table *table, size_t distance, size_t found_by)
{
    table->visit = OPEN;
    table->distance = distance;
    table->found_by = found_by;
    for (size_t i = 0; i < graph->links.count; i++) {
        struct link *link = &graph->links.items[i];
        size_t near = link->tables[1] == table;
        struct table *far = link->tables[!near];
        if (link->followed || link->tables[near] != table || (far && far->visit == OPEN)) continue;
        link->followed = true;
        if (far && far->visit == UNSEEN) walk(graph, far, distance + 1, i);
        struct expr *row = link->sides[near], *source = link->sides[!near];
        if (is_json_each(table))
            refuse_sql(&graph->compiler->diagnosis, row->span,
                       "an array of the request can be compared with one table only, and with no "
                       "other parameter");
        if (far && !is_json_each(far)) source = output_of(graph, far, source);
        if (expr_json_each(key_list_add(&table->keys, row, source)->row) != expr_json_each(row))
            evaluator_add_unused_key(graph->compiler, table->evaluator, row);
    }
    table->visit = CLOSED;
}

/* Tables that no link joins to the selected one are walked from one that is compared with a
 * parameter, or else from one that has a filter. */
static void walk_all(struct graph *graph)
{
    size_t order = graph->links.count;
    walk(graph, graph->tables.items[0], 0, order++);
    vector_each (link, &graph->links) {
        struct table *table = link->tables[link->tables[0] == NULL];
        if ((!link->tables[0] || !link->tables[1]) && table->visit == UNSEEN)
            walk(graph, table, 1, order++);
    }
    vector_each (table, &graph->filtered)
        if ((*table)->visit == UNSEEN) walk(graph, *table, 1, order++);
    vector_each (link, &graph->links)
        if (!link->followed) refuse_unconnected(graph, link->sides[0]->span);
}

/* An insertion sort, since keys with one hash keep their written order. */
static void settle_keys(struct graph *graph, struct table *table)
{
    struct key *keys = table->keys.items;
    uint32_t *hashes = arena_array(graph->arena, uint32_t, table->keys.count);
    for (size_t i = 0; table->keys.count > 1 && i < table->keys.count; i++) {
        struct key key = keys[i];
        uint32_t hash = key_hash(key.row);
        size_t at = i;
        for (; at > 0 && hashes[at - 1] > hash; at--) {
            keys[at] = keys[at - 1];
            hashes[at] = hashes[at - 1];
        }
        keys[at] = key;
        hashes[at] = hash;
    }
    vector_each (key, &table->keys) vector_push(&table->evaluator->keys, key->row);
}

static int compare_farthest_first(const void *a, const void *b)
{
    const struct table *first = *(struct table *const *)a, *second = *(struct table *const *)b;
    int order = compare_i64((int64_t)second->distance, (int64_t)first->distance);
    return order ? order : compare_i64((int64_t)first->found_by, (int64_t)second->found_by);
}

static const struct definition *share_lookup(struct compiler *compiler, struct evaluator *evaluator)
{
    size_t number = compiler->rules->definitions[DEFINITION_LOOKUP].count;
    struct definition *lookup = definition_new(compiler, DEFINITION_LOOKUP,
                                               text_format(compiler->arena, "lookup#%zu", number));
    vector_push(&lookup->evaluators, evaluator);
    return definition_share(compiler, lookup);
}

/* Steps that do the same get the same label in every branch, unless one branch has both. */
static void label_step(struct graph *graph, const struct from *from, struct text description)
{
    for (bool taken = true; taken;) {
        struct map_entry *entry = map_add(graph->step_labels, description, NULL);
        if (entry->number == 0) entry->number = (int64_t)graph->step_labels->count;
        taken = false;
        vector_each (label, &graph->labels) taken |= *label == (size_t)entry->number;
        if (taken)
            description = text_format(graph->arena, "again %lld", (long long)entry->number);
        else
            vector_push(&graph->labels, (size_t)entry->number);
    }
    vector_push(&graph->steps, from);
}

static struct text describe(struct graph *graph, const struct expr *expr)
{
    from_list expansions = {.arena = graph->arena};
    expr_collect_expansions(expr, &expansions);
    vector_each (from, &expansions)
        if (from_list_index(&graph->steps, *from) == graph->steps.count)
            label_step(graph, *from, describe(graph, (*from)->json_each));
    return expr_print(graph->arena, expr,
                      (struct print_style){&graph->steps, graph->labels.items, false});
}

static struct text describe_set(struct graph *graph, const expr_list *exprs)
{
    text_list texts = {.arena = graph->arena};
    vector_each (expr, exprs) vector_push(&texts, describe(graph, *expr));
    text_list_sort(&texts);
    return text_list_join(graph->arena, &texts, ", ");
}

static struct text describe_sources(struct graph *graph, struct text head, const key_list *keys)
{
    text_list texts = {.arena = graph->arena};
    vector_push(&texts, head);
    vector_each (key, keys) vector_push(&texts, describe_set(graph, &key->sources));
    return text_list_join(graph->arena, &texts, "; ");
}

static struct text describe_request(struct graph *graph, const key_list *keys)
{
    struct text text = describe_sources(graph, describe_set(graph, &graph->request_filters), keys);
    /* A lookup may feed no key, and only have to find something. */
    text_list texts = {.arena = graph->arena};
    vector_each (label, &graph->labels)
        vector_push(&texts, text_format(graph->arena, "%zu", *label));
    text_list_sort(&texts);
    vector_push(&texts, text);
    return text_list_join(graph->arena, &texts, ":");
}

static struct source source_of(struct graph *graph, struct table *table)
{
    struct source source = {
        .from = table->evaluator->from, .keys = &table->keys, .stage = table->distance};
    if (is_json_each(table)) {
        source.filter = table->evaluator->filter;
        if (source.filter) vector_push(&graph->request_filters, source.filter);
        return source;
    }
    settle_keys(graph, table);
    source.lookup = share_lookup(graph->compiler, table->evaluator);
    label_step(graph, source.from, describe_sources(graph, source.lookup->name, &table->keys));
    return source;
}

struct compiled_branch compile_branch(struct compiler *compiler, const struct select *select,
                                      const expr_list *terms, struct map *step_labels)
{
    struct arena *arena = compiler->arena;
    struct graph graph = {.compiler = compiler,
                          .arena = arena,
                          .tables.arena = arena,
                          .links.arena = arena,
                          .request_filters.arena = arena,
                          .filtered.arena = arena,
                          .steps.arena = arena,
                          .labels.arena = arena,
                          .step_labels = step_labels};
    struct table *selected = table_of(&graph, select->output);
    selected->evaluator->select = select;
    vector_each (term, terms) add_term(&graph, *term);
    walk_all(&graph);

    struct querier *querier = querier_new(compiler, PRIORITY_DEFAULT);
    vector_each (filter, &graph.request_filters) vector_push(&querier->checks, *filter);
    vector_sort(&graph.tables, compare_farthest_first);
    source_list sources = {.arena = arena};
    vector_each (table, &graph.tables)
        if (*table != selected) vector_push(&sources, source_of(&graph, *table));
    settle_keys(&graph, selected);
    querier_pair_sources(compiler, querier, &sources, &selected->keys);
    querier_finish(compiler, querier);
    return (struct compiled_branch){selected->evaluator, querier,
                                    describe_request(&graph, &selected->keys)};
}
