#include "core/rules/row_json.h"
#include "sim/check/oracle/query_plan.h"

/* The row that one table of the query stands for at the moment. */
struct binding {
    const struct past_version *row;
    struct element element; /* For json_each. */
    bool present;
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
    return row_column(scope, binding->row->row->table->name, binding->row->bson, column);
}

struct query_run query_run_new(const struct query *query, struct source_history *source,
                               struct arena *arena)
{
    return (struct query_run){
        .scope.column = column_value,
        .query = query,
        .source = source,
        .of_request = arena_copy(arena, &(struct map){.arena = arena}, sizeof(struct map)),
        .bindings = arena_array(arena, struct binding, query->select->from_total)};
}

void query_bind_row(struct query_run *run, const struct from *from, const struct past_version *row)
{
    run->bindings[from->index] = (struct binding){.row = row, .present = true};
}

void query_bind_element(struct query_run *run, const struct from *from, struct element element)
{
    run->bindings[from->index] = (struct binding){.element = element, .present = true};
}

static bool has_failed(struct query_run *run)
{
    bool failed = run->scope.failure != NULL;
    run->scope.failure = NULL;
    run->doubtful |= failed;
    return failed;
}

static value_list evaluate_operand(struct query_run *run, const struct operand *operand,
                                   struct value *single)
{
    *single = scalar_evaluate(&run->scope, operand->expr);
    value_list values = {.items = single, .count = 1};
    if (operand->expands) {
        element_list elements = scalar_elements(&run->scope, *single, operand->expansion);
        values = (value_list){.arena = run->scope.arena};
        vector_each (element, &elements) {
            vector_push(&values, element->value);
            /* Before edition 3, `true` in a row's array names a bucket that no client can ask for.
             */
            run->doubtful |= element->json && operand->expansion == EXPAND_ARRAY;
        }
    }
    if (has_failed(run)) values.count = 0;
    return values;
}

struct kept_values {
    value_list values;
    bool casts_doubt;
};

static struct kept_values *keep_values(const struct query_run *run, const struct operand *operand)
{
    struct query_run apart = *run;
    apart.doubtful = false;
    struct value single;
    value_list values = evaluate_operand(&apart, operand, &single);
    struct arena *arena = run->of_request->arena;
    values.items = arena_copy(arena, values.items, values.count * sizeof single);
    values.capacity = values.count;
    vector_each (value, &values) value->bytes = text_copy(arena, value->bytes);
    return arena_copy(arena, &(struct kept_values){values, apart.doubtful},
                      sizeof(struct kept_values));
}

/* A token may list a thousand ids, and is too costly to parse again for each row. */
value_list operand_values(struct query_run *run, const struct operand *operand,
                          struct value *single)
{
    if (operand->owner.kind != OWNER_REQUEST || run->key_names || run->scope.failure)
        return evaluate_operand(run, operand, single);
    struct text address = {(const char *)&operand, sizeof(void *)};
    struct map_entry *entry = map_add(run->of_request, address, run->of_request->arena);
    if (!entry->value) entry->value = keep_values(run, operand);
    const struct kept_values *kept = entry->value;
    run->doubtful |= kept->casts_doubt;
    return kept->values;
}

/* An infinity shares the bucket [null] with a null, and with the other infinity. */
static bool may_share_null_bucket(const value_list *left, const value_list *right)
{
    vector_each (a, left) {
        if (!value_is_named_null(*a)) continue;
        vector_each (b, right)
            if (value_is_named_null(*b) && !(value_is_null(*a) && value_is_null(*b))) return true;
    }
    return false;
}

/* Before edition 3 such a real may have one spelling for the row, and another for the client. */
static bool has_two_spellings(const struct query_run *run, struct value value)
{
    return run->query->select->dialect != DIALECT_EDITION_3 && value.type == VALUE_REAL &&
           fabs(value.real) > 0x1p53;
}

static bool link_holds(struct query_run *run, const struct condition *link)
{
    struct value room[2];
    value_list left = operand_values(run, &link->operands[0], &room[0]);
    value_list right = operand_values(run, &link->operands[1], &room[1]);
    vector_each (a, &left) {
        if (!value_is_key(*a) && !(value_is_null(*a) && link->links_null)) continue;
        vector_each (b, &right) {
            if (value_is_null(*a) ? !value_is_null(*b) : value_compare(*a, *b) != 0) continue;
            run->doubtful |= run->query->has_intersection && a->type != b->type;
            run->doubtful |= has_two_spellings(run, *a) || has_two_spellings(run, *b);
            return true;
        }
    }
    bool may_hold = may_share_null_bucket(&left, &right);
    run->doubtful |= may_hold;
    return may_hold;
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
        return operand_values(run, &condition->operands[0], &room).count > 0 &&
               search_finds(run, &(struct descent){condition->search, NULL});
    }
    }
    UNREACHABLE();
}

bool conditions_hold(struct query_run *run, const condition_list *conditions)
{
    vector_each (condition, conditions)
        if (!condition_holds(run, *condition)) return false;
    return true;
}

element_list query_elements(struct query_run *run, const struct from *json_each)
{
    struct value json = scalar_evaluate(&run->scope, json_each->json_each);
    element_list elements = scalar_elements(&run->scope, json, json_each->expansion);
    if (has_failed(run)) elements.count = 0;
    return elements;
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
    return conditions_hold(run, &descent->search->steps.items[depth].filters) &&
           descend(run, descent, depth + 1);
}

static bool try_elements(struct query_run *run, const struct descent *descent, size_t depth)
{
    const struct from *from = descent->search->steps.items[depth].from;
    element_list elements = query_elements(run, from);
    vector_each (element, &elements) {
        query_bind_element(run, from, *element);
        if (try_binding(run, descent, depth)) return true;
    }
    return false;
}

static bool try_rows(struct query_run *run, const struct descent *descent, size_t depth)
{
    const struct search_step *step = &descent->search->steps.items[depth];
    key_list keys = probe_sought_keys(step->probe, run);
    vector_each (key, &keys) {
        struct row_cursor cursor = probe_open(step->probe, run, *key, run->lsn);
        for (const struct past_version *row; (row = row_cursor_next(&cursor));) {
            query_bind_row(run, step->from, row);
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
    if ((step->probe && step->probe->parts.count) || descent->tuples) return false;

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
    return conditions_hold(run, &descent->search->filters) && descend(run, descent, 0);
}

static void bind_output(struct query_run *run, const struct past_version *row)
{
    run->doubtful = false;
    query_bind_row(run, run->query->select->output, row);
}

enum answer query_selects(struct query_run *run, const struct past_version *row)
{
    bind_output(run, row);
    if (!search_finds(run, &(struct descent){run->query->search, NULL}))
        return run->query->may_give_more ? ANSWER_MAYBE : ANSWER_NO;
    return run->doubtful || run->query->may_give_less ? ANSWER_MAYBE : ANSWER_YES;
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
    value_list values = operand_values(run, own, &room);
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
