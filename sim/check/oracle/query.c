#include "core/rules/row_json.h"
#include "sim/check/oracle/query_plan.h"

typedef VECTOR(const struct past_version *) row_list;

/* The row that one table of the query stands for at the moment. */
struct binding {
    const struct past_version *row;
    struct element element; /* For json_each. */
    bool present;
    struct map *index; /* From a key to a row_list. Without a probe, all rows are under one key. */
};

/* One search under way. Without `tuples` it ends at the first match. */
struct descent {
    const struct search *search;
    key_tuples *tuples;
};

static struct value bucket_key(const struct query_run *run, struct text name)
{
    for (size_t i = 0; run->key_names && i < run->key_names->columns.count; i++)
        if (text_equal(run->key_names->columns.items[i].name, name) && i < run->key_count)
            return run->keys[i];
    return value_null();
}

static struct value column_value(struct scalar_scope *scope, const struct expr *column)
{
    const struct query_run *run = (const struct query_run *)scope;
    if (column->kind == EXPR_BUCKET_KEY) return bucket_key(run, column->name);
    const struct binding *binding = &run->bindings[column->from->index];
    if (!binding->present) return scalar_fail(scope, "the table has no row");
    if (column->from->json_each) return element_column(&binding->element, column);
    return row_column(binding->row->row->table->name, binding->row->bson, column);
}

struct query_run query_run_new(const struct query *query, const struct source_history *source,
                               struct arena *arena)
{
    return (struct query_run){.scope.column = column_value,
                              .query = query,
                              .source = source,
                              .bindings =
                                  arena_array(arena, struct binding, query->select->from_total)};
}

void query_run_forget(struct query_run *run)
{
    for (size_t i = 0; i < run->query->select->from_total; i++) run->bindings[i].index = NULL;
    arena_free(&run->indexes);
}

static bool has_failed(struct query_run *run)
{
    bool failed = run->scope.failure != NULL;
    run->scope.failure = NULL;
    run->doubtful |= failed;
    return failed;
}

/* An operand that fails has no values. `single` is room for one. */
static value_list values_of(struct query_run *run, const struct operand *operand,
                            struct value *single)
{
    *single = scalar_evaluate(&run->scope, operand->expr);
    value_list values = {.items = single, .count = 1};
    if (operand->expands) {
        element_list elements = scalar_elements(&run->scope, *single, operand->expansion);
        values = (value_list){.arena = run->scope.arena};
        vector_each (element, &elements) vector_push(&values, element->value);
    }
    if (has_failed(run)) values.count = 0;
    return values;
}

static bool link_holds(struct query_run *run, const struct condition *link)
{
    struct value room[2];
    value_list left = values_of(run, &link->operands[0], &room[0]);
    value_list right = values_of(run, &link->operands[1], &room[1]);
    vector_each (a, &left) {
        if (!value_is_key(*a) && !(value_is_null(*a) && link->links_null)) continue;
        vector_each (b, &right) {
            if (value_is_null(*a) ? !value_is_null(*b) : value_compare(*a, *b) != 0) continue;
            run->doubtful |= run->query->has_intersection && a->type != b->type;
            return true;
        }
    }
    return false;
}

static bool scalar_holds(struct query_run *run, const struct condition *scalar)
{
    bool truth = value_is_true(scalar_evaluate(&run->scope, scalar->operands[0].expr));
    return !has_failed(run) && truth != scalar->negated;
}

static bool search_finds(struct query_run *run, const struct descent *descent);

/* It never cuts short, as a failure in a part that decides nothing still casts doubt. */
static bool condition_holds(struct query_run *run, const struct condition *condition)
{
    size_t holding = 0;
    vector_each (part, &condition->parts) holding += condition_holds(run, *part);
    switch (condition->kind) {
    case CONDITION_ALL: return holding == condition->parts.count;
    case CONDITION_ANY: return holding > 0;
    case CONDITION_PERHAPS: run->doubtful |= holding == 0; return true;
    case CONDITION_SCALAR: return scalar_holds(run, condition);
    case CONDITION_LINK: return link_holds(run, condition);
    case CONDITION_EXISTS: {
        struct value room;
        return values_of(run, &condition->operands[0], &room).count > 0 &&
               search_finds(run, &(struct descent){condition->search, NULL});
    }
    }
    UNREACHABLE();
}

static bool filters_hold(struct query_run *run, const condition_list *filters)
{
    vector_each (filter, filters)
        if (!condition_holds(run, *filter)) return false;
    return true;
}

bool query_may_join(struct query_run *run, const struct past_version *row)
{
    vector_each (join, &run->query->joins) {
        if (!table_pattern_matches(&join->from->table, row->row->table->name)) continue;
        run->bindings[join->from->index].row = row;
        run->bindings[join->from->index].present = true;
        if (filters_hold(run, &join->filters)) return true;
    }
    return false;
}

struct text query_index_key(struct value value, double *room)
{
    if (value.type == VALUE_TEXT) return value.bytes;
    *room = value_is_key(value) ? value_to_real(value).real + 0.0 : 0.0;
    return (struct text){(const char *)room, sizeof *room};
}

static void index_row(struct query_run *run, const struct search_step *step,
                      const struct past_version *row)
{
    struct binding *binding = &run->bindings[step->from->index];
    binding->row = row;
    binding->present = true;
    struct value single = value_null();
    value_list keys = {.items = &single, .count = 1};
    if (step->indexed) keys = values_of(run, step->indexed, &single);
    vector_each (key, &keys) {
        double room;
        struct map_entry *entry =
            map_add(binding->index, query_index_key(*key, &room), &run->indexes);
        if (!entry->value)
            entry->value =
                arena_copy(&run->indexes, &(row_list){.arena = &run->indexes}, sizeof(row_list));
        vector_push((row_list *)entry->value, row);
    }
}

static const struct map *index_of(struct query_run *run, const struct search_step *step)
{
    struct binding *binding = &run->bindings[step->from->index];
    if (binding->index) return binding->index;
    binding->index = arena_new(&run->indexes, struct map);
    binding->index->arena = &run->indexes;
    bool doubtful = run->doubtful;
    map_each (named, &run->source->tables) {
        const struct past_table *table = named->value;
        if (!table_pattern_matches(&step->from->table, table->name)) continue;
        map_each (entry, &table->rows) {
            const struct past_version *version = past_row_at(entry->value, run->lsn);
            if (version_is_row(version)) index_row(run, step, version);
        }
    }
    run->doubtful = doubtful; /* A row whose key fails links to nothing, beyond doubt. */
    return binding->index;
}

static void add_tuple(struct query_run *run, key_tuples *tuples)
{
    const struct select *select = run->query->select;
    struct value *values = arena_array(run->scope.arena, struct value, select->columns.count);
    enum answer answer = run->doubtful ? ANSWER_MAYBE : ANSWER_YES;
    for (size_t i = 0; i < select->columns.count; i++) {
        values[i] = scalar_evaluate(&run->scope, select->columns.items[i].expr);
        if (values[i].type != VALUE_BLOB && values[i].type != VALUE_MISSING) continue;
        values[i] = value_null();
        answer = ANSWER_MAYBE;
    }
    if (!has_failed(run))
        vector_push(tuples,
                    (struct key_tuple){values, select->columns.count, select->priority, answer});
}

static bool descend(struct query_run *run, const struct descent *descent, size_t depth);

static bool try_binding(struct query_run *run, const struct descent *descent, size_t depth)
{
    if (descent->tuples) run->doubtful = false;
    return filters_hold(run, &descent->search->steps.items[depth].filters) &&
           descend(run, descent, depth + 1);
}

static bool try_elements(struct query_run *run, const struct descent *descent, size_t depth)
{
    const struct from *from = descent->search->steps.items[depth].from;
    struct value json = scalar_evaluate(&run->scope, from->json_each);
    element_list elements = scalar_elements(&run->scope, json, from->expansion);
    if (has_failed(run)) return false;
    vector_each (element, &elements) {
        run->bindings[from->index] = (struct binding){.element = *element, .present = true};
        if (try_binding(run, descent, depth)) return true;
    }
    return false;
}

static bool try_rows(struct query_run *run, const struct descent *descent, size_t depth)
{
    const struct search_step *step = &descent->search->steps.items[depth];
    struct binding *binding = &run->bindings[step->from->index];
    const struct map *index = index_of(run, step);
    struct value single = value_null();
    value_list keys = {.items = &single, .count = 1};
    if (step->probe) keys = values_of(run, step->probe, &single);
    vector_each (key, &keys) {
        double room;
        const row_list *rows = map_get(index, query_index_key(*key, &room));
        for (size_t i = 0; rows && i < rows->count; i++) {
            binding->row = rows->items[i];
            binding->present = true;
            if (try_binding(run, descent, depth)) return true;
        }
    }
    return false;
}

static bool descend(struct query_run *run, const struct descent *descent, size_t depth)
{
    if (depth == descent->search->steps.count) {
        if (descent->tuples) add_tuple(run, descent->tuples);
        return !descent->tuples;
    }
    const struct search_step *step = &descent->search->steps.items[depth];
    if (step->from->json_each ? try_elements(run, descent, depth) : try_rows(run, descent, depth))
        return true;
    if (step->probe || descent->tuples) return false;

    /* SQL wants a row of every table in a FROM, a subquery's too. The service does without, in a
     * branch that does not mention the table. */
    bool doubtful = run->doubtful;
    run->bindings[step->from->index].present = false;
    bool holds = try_binding(run, descent, depth);
    run->doubtful = holds || doubtful;
    return holds;
}

static bool search_finds(struct query_run *run, const struct descent *descent)
{
    return filters_hold(run, &descent->search->filters) && descend(run, descent, 0);
}

static void bind_output(struct query_run *run, const struct past_version *row)
{
    run->doubtful = false;
    run->bindings[run->query->select->output->index] =
        (struct binding){.row = row, .present = true};
}

enum answer query_selects(struct query_run *run, const struct past_version *row)
{
    bind_output(run, row);
    if (!search_finds(run, &(struct descent){run->query->search, NULL}))
        return run->query->may_give_more ? ANSWER_MAYBE : ANSWER_NO;
    return run->doubtful || run->query->may_give_less ? ANSWER_MAYBE : ANSWER_YES;
}

value_list query_row_keys(struct query_run *run, const struct past_version *row)
{
    bind_output(run, row);
    return values_of(run, run->query->row_key, arena_new(run->scope.arena, struct value));
}

value_list query_request_keys(struct query_run *run)
{
    return values_of(run, run->query->request_key, arena_new(run->scope.arena, struct value));
}

void query_key_tuples(struct query_run *run, key_tuples *tuples)
{
    run->doubtful = false;
    search_finds(run, &(struct descent){run->query->search, tuples});
}

bool query_render(struct query_run *run, const struct past_version *row, struct text *id,
                  struct buffer *data)
{
    bind_output(run, row);
    data->size = 0;
    *id = row_json(&run->scope, run->query->select, row->bson, data);
    return !has_failed(run);
}

static enum answer link_could_hold(struct query_run *run, const struct condition *link)
{
    const struct from *output = run->query->select->output;
    const struct operand *own = &link->operands[link->operands[1].owner.table == output];
    const struct operand *other = &link->operands[own == link->operands];
    bool is_plain = other->owner.kind == OWNER_REQUEST ||
                    (other->owner.kind == OWNER_TABLE && other->owner.table != output);
    if (!is_plain || own->owner.kind == OWNER_SEVERAL || own->owner.kind == OWNER_NONE)
        return ANSWER_MAYBE;
    if (own->owner.table != output) return ANSWER_YES;

    struct value room;
    value_list values = values_of(run, own, &room);
    vector_each (value, &values)
        if (value_is_key(*value)) return ANSWER_YES;
    return values.count && link->links_null ? ANSWER_MAYBE : ANSWER_NO;
}

static enum answer could_hold(struct query_run *run, const struct condition *condition);

static enum answer list_could_hold(struct query_run *run, const condition_list *list,
                                   bool needs_all)
{
    enum answer answer = needs_all ? ANSWER_YES : ANSWER_NO;
    vector_each (part, list) {
        enum answer each = could_hold(run, *part);
        if (needs_all ? each < answer : each > answer) answer = each;
    }
    return answer;
}

/* Whatever does not depend on the output row is taken to hold for some request. */
static enum answer could_hold(struct query_run *run, const struct condition *condition)
{
    struct owner owner = condition->operands[0].owner;
    switch (condition->kind) {
    case CONDITION_ALL: return list_could_hold(run, &condition->parts, true);
    case CONDITION_ANY: return list_could_hold(run, &condition->parts, false);
    case CONDITION_EXISTS: return list_could_hold(run, &condition->search->conditions, true);
    case CONDITION_PERHAPS: return ANSWER_MAYBE;
    case CONDITION_LINK: return link_could_hold(run, condition);
    case CONDITION_SCALAR:
        if (owner.kind == OWNER_NONE || owner.kind == OWNER_SEVERAL) return ANSWER_MAYBE;
        if (owner.table != run->query->select->output) return ANSWER_YES;
        return scalar_holds(run, condition) ? ANSWER_YES : ANSWER_NO;
    }
    UNREACHABLE();
}

enum answer query_stores(struct query_run *run, const struct past_version *row)
{
    bind_output(run, row);
    enum answer answer = list_could_hold(run, &run->query->search->conditions, true);
    bool is_unsure = run->doubtful || run->query->has_json_each;
    return answer == ANSWER_YES && is_unsure ? ANSWER_MAYBE : answer;
}
