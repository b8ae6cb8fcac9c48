/* The building of evaluators, definitions and queriers. */
#include "core/rules/compiler.h"

#include "core/base/number.h"
#include "core/rules/functions.h"

/* The service takes two json_each of one array for one key. */
static bool is_same_key(struct arena *arena, struct expr *a, const struct expr *b)
{
    const struct from *first = expr_json_each(a), *second = expr_json_each(b);
    if (first && second && first != second && expr_same(first->json_each, second->json_each))
        a = expr_rebind(arena, a, first, second);
    return expr_same(a, b);
}

const struct key *key_list_add(key_list *keys, struct expr *row, struct expr *source)
{
    size_t index = 0;
    while (index < keys->count && !is_same_key(keys->arena, keys->items[index].row, row)) index++;
    if (index == keys->count) vector_push(keys, (struct key){row, {.arena = keys->arena}});
    struct key *key = &keys->items[index];
    vector_push(&key->sources, source);
    return key;
}

struct evaluator *evaluator_new(struct compiler *compiler, const struct from *from,
                                const struct select *select)
{
    struct evaluator *evaluator = arena_new(compiler->arena, struct evaluator);
    *evaluator = (struct evaluator){.from = from,
                                    .select = select,
                                    .outputs.arena = compiler->arena,
                                    .keys.arena = compiler->arena,
                                    .expansions.arena = compiler->arena};
    return evaluator;
}

void evaluator_add_filter(struct compiler *compiler, struct evaluator *evaluator, struct expr *term)
{
    evaluator->filter = expr_join(compiler->arena, EXPR_AND, evaluator->filter, term);
}

void evaluator_add_unused_key(struct compiler *compiler, struct evaluator *evaluator,
                              struct expr *key)
{
    struct expr *term = expr_pair(compiler->arena, EXPR_EQUAL, key, key);
    if (key->keeps_null || expr_json_each(key)) {
        term->kind = EXPR_CALL;
        term->function = function_find(FORM_INFIX, TEXT("IS"), false);
    }
    evaluator_add_filter(compiler, evaluator, term);
}

/* How much a comparison overlooks: nothing, the order of operands, or also that of columns and
 * whether the default schema is named. */
enum leniency { STRICT, ANY_OPERAND_ORDER, ANY_ORDER };

static text_list print_columns(struct arena *arena, const struct evaluator *evaluator,
                               struct print_style style)
{
    text_list texts = {.arena = arena};
    vector_each (output, &evaluator->outputs)
        vector_push(&texts, expr_print(arena, output->expr, style));
    for (size_t i = 0; evaluator->select && i < evaluator->select->columns.count; i++) {
        const struct select_column *column = &evaluator->select->columns.items[i];
        struct text text = column->expr ? expr_print(arena, column->expr, style) : TEXT("*");
        struct text name = column->expr ? name_print(arena, column->name) : text;
        if (!text_equal(text, name))
            text = text_format(arena, "%.*s AS %.*s", TEXT_ARGS(text), TEXT_ARGS(name));
        vector_push(&texts, text);
    }
    return texts;
}

static struct text print_parts(struct arena *arena, const struct evaluator *evaluator,
                               enum definition_kind kind, enum leniency leniency,
                               struct text parts[EVALUATOR_PARTS])
{
    struct print_style style = {.labelled = &evaluator->expansions, .loose = leniency != STRICT};
    struct table_pattern table = evaluator->from->table;
    struct text alias = evaluator->from->alias;
    bool is_renamed = kind == DEFINITION_BUCKET && alias.data &&
                      (!text_equal(alias, table.name) || table_pattern_is_wildcard(&table));
    text_list columns = print_columns(arena, evaluator, style), keys = {.arena = arena};
    vector_each (key, &evaluator->keys) vector_push(&keys, expr_print(arena, *key, style));
    if (leniency == ANY_ORDER) {
        text_list_sort(&columns);
        table = table_pattern_plain(table);
    }

    parts[PART_TABLE] = table_pattern_print(arena, &table);
    parts[PART_ALIAS] = is_renamed ? name_print(arena, alias) : TEXT("");
    parts[PART_COLUMNS] = text_list_join(arena, &columns, ", ");
    parts[PART_FILTER] = expr_print(arena, evaluator->filter, style);
    parts[PART_KEYS] = text_list_join(arena, &keys, ", ");

    /* No part holds a NUL, so one after each keeps them apart. */
    struct buffer all = {.arena = arena};
    for (size_t i = 0; i < EVALUATOR_PARTS; i++) {
        buffer_append(&all, parts[i]);
        buffer_byte(&all, '\0');
    }
    return buffer_text(&all);
}

struct text definition_essence(struct arena *arena, const struct definition *definition)
{
    text_list texts = {.arena = arena};
    struct text parts[EVALUATOR_PARTS];
    vector_each (evaluator, &definition->evaluators)
        vector_push(&texts, print_parts(arena, *evaluator, definition->kind, ANY_ORDER, parts));
    text_list_sort(&texts);
    return text_list_join(arena, &texts, "");
}

static void evaluator_finish(struct arena *arena, struct evaluator *evaluator,
                             enum definition_kind kind)
{
    vector_each (key, &evaluator->keys) expr_collect_expansions(*key, &evaluator->expansions);
    vector_each (output, &evaluator->outputs)
        expr_collect_expansions(output->expr, &evaluator->expansions);
    expr_collect_expansions(evaluator->filter, &evaluator->expansions);

    struct text *behaviour = evaluator->behaviour, loose[EVALUATOR_PARTS];
    behaviour[EVENTS_LATER] = print_parts(arena, evaluator, kind, STRICT, evaluator->parts);
    behaviour[EVENTS_DRAFT] = kind == DEFINITION_EVENT
                                  ? print_parts(arena, evaluator, kind, ANY_OPERAND_ORDER, loose)
                                  : behaviour[EVENTS_LATER];
}

static bool is_partial_case(const struct expr *expr)
{
    return expr->kind == EXPR_CASE && (!expr->operands[0] || !expr->operands[expr->count - 1]);
}

static bool evaluator_holds(const struct evaluator *evaluator, bool (*test)(const struct expr *))
{
    bool found = expr_find(evaluator->filter, test);
    vector_each (key, &evaluator->keys) found = found || expr_find(*key, test);
    vector_each (output, &evaluator->outputs) found = found || expr_find(output->expr, test);
    vector_each (expansion, &evaluator->expansions)
        found = found || expr_find((*expansion)->json_each, test);
    for (size_t i = 0; evaluator->select && i < evaluator->select->columns.count; i++)
        found = found || expr_find(evaluator->select->columns.items[i].expr, test);
    return found;
}

/* An absent part comes back from the service's storage as null, and no longer compares equal. */
static const char *lost_in_storage(const struct evaluator *evaluator, enum definition_kind kind)
{
    if (kind == DEFINITION_EVENT) return NULL;
    if (kind == DEFINITION_BUCKET && table_pattern_is_wildcard(&evaluator->from->table) &&
        !evaluator->from->alias.data)
        return "a wildcard table with no alias";
    return evaluator_holds(evaluator, is_partial_case) ? "a CASE with no operand or no ELSE" : NULL;
}

/* IS and IS NOT, which never give null, mean the same in both engines. */
static bool may_differ_in_sqlite(const struct expr *expr)
{
    if (expr->kind != EXPR_NOT && expr->kind != EXPR_CALL) return false;
    const struct expr *call = expr->kind == EXPR_NOT ? expr->operands[0] : expr;
    return call->kind != EXPR_CALL || strcmp(call->function->name, "IS") != 0;
}

struct definition *definition_new(struct compiler *compiler, enum definition_kind kind,
                                  struct text name)
{
    struct definition *definition = arena_new(compiler->arena, struct definition);
    *definition = (struct definition){.kind = kind,
                                      .name = name,
                                      .tables.arena = compiler->arena,
                                      .evaluators.arena = compiler->arena};
    return definition;
}

static struct text behaviour_of_set(struct arena *arena, const struct definition *definition,
                                    enum event_mode mode)
{
    text_list texts = {.arena = arena};
    vector_each (evaluator, &definition->evaluators)
        vector_push(&texts, (*evaluator)->behaviour[mode]);
    text_list_sort(&texts);
    return texts.count == 1 ? texts.items[0] : text_list_join(arena, &texts, "");
}

static void definition_finish(struct compiler *compiler, struct definition *definition,
                              bool drop_repeats)
{
    struct arena *arena = compiler->arena;
    struct map behaviours = {.arena = arena}, tables = {.arena = arena};
    size_t kept = 0;
    for (size_t i = 0; i < definition->evaluators.count; i++) {
        struct evaluator *evaluator = definition->evaluators.items[i];
        evaluator_finish(arena, evaluator, definition->kind);
        evaluator->needs_sqlite = compiler->rules->config->sqlite_engine &&
                                  evaluator_holds(evaluator, may_differ_in_sqlite);
        if (drop_repeats &&
            map_add(&behaviours, evaluator->behaviour[EVENTS_LATER], NULL)->number++)
            continue;
        definition->evaluators.items[kept++] = evaluator;
        if (!map_add(&tables, evaluator->parts[PART_TABLE], NULL)->number++)
            vector_push(&definition->tables, evaluator->from->table);
        if (!definition->lost_in_storage)
            definition->lost_in_storage = lost_in_storage(evaluator, definition->kind);
    }
    definition->evaluators.count = kept;
    for (int mode = 0; mode < EVENT_MODES; mode++)
        definition->behaviour[mode] = behaviour_of_set(arena, definition, (enum event_mode)mode);
}

static void enlist(struct compiler *compiler, struct definition *definition)
{
    definition_list *list = &compiler->rules->definitions[definition->kind];
    definition->index = list->count;
    vector_push(list, definition);
    map_add(&compiler->rules->by_name[definition->kind], definition->name, NULL)->value =
        definition;
}

void definition_publish(struct compiler *compiler, struct definition *definition)
{
    definition_finish(compiler, definition, false);
    enlist(compiler, definition);
}

const struct definition *definition_share(struct compiler *compiler, struct definition *definition)
{
    definition_finish(compiler, definition, true);
    struct map_entry *entry =
        map_add(&compiler->shared[definition->kind], definition->behaviour[EVENTS_LATER], NULL);
    if (!entry->value) {
        entry->value = definition;
        enlist(compiler, definition);
    }
    return entry->value;
}

struct stream_definition *stream_definition_new(struct compiler *compiler, struct text name,
                                                bool auto_subscribe)
{
    struct stream_definition *stream = arena_new(compiler->arena, struct stream_definition);
    *stream = (struct stream_definition){
        .name = name, .auto_subscribe = auto_subscribe, .queriers.arena = compiler->arena};
    vector_push(&compiler->rules->streams, stream);
    return stream;
}

struct querier *querier_new(struct compiler *compiler, int priority)
{
    struct querier *querier = arena_new(compiler->arena, struct querier);
    *querier = (struct querier){.priority = priority,
                                .checks.arena = compiler->arena,
                                .steps.arena = compiler->arena,
                                .keys.arena = compiler->arena,
                                .intersections.arena = compiler->arena};
    return querier;
}

size_t querier_step_index(const struct querier *querier, const struct from *from)
{
    size_t index = 0;
    while (index < querier->steps.count && querier->steps.items[index].from != from) index++;
    REQUIRE(index < querier->steps.count);
    return index;
}

const struct intersection *querier_intersection_of(const struct querier *querier,
                                                   const struct expr *check)
{
    vector_each (intersection, &querier->intersections)
        if (intersection->check == check) return intersection;
    return NULL;
}

static void collect_expansions(const expr_list *exprs, from_list *expansions)
{
    vector_each (expr, exprs) expr_collect_expansions(*expr, expansions);
}

static void prepend_expansions(struct compiler *compiler, struct querier *querier)
{
    from_list expansions = {.arena = compiler->arena};
    vector_each (step, &querier->steps)
        if (!step->lookup) vector_push(&expansions, step->from);
    collect_expansions(&querier->checks, &expansions);
    vector_each (step, &querier->steps) collect_expansions(&step->keys, &expansions);
    collect_expansions(&querier->keys, &expansions);

    struct querier lookups = *querier;
    querier->steps.items = NULL;
    querier->steps.count = querier->steps.capacity = 0;
    vector_each (from, &expansions) vector_push(&querier->steps, (struct step){.from = *from});
    vector_each (step, &lookups.steps)
        if (step->lookup) vector_push(&querier->steps, *step);
}

/* Notes that the steps which `expr` reads are still needed at `user`. Gives how many steps must be
 * bound before it can be evaluated. */
static size_t note_use(struct querier *querier, const struct expr *expr, size_t user)
{
    size_t needed = 0;
    for (size_t i = 0; expr && expr->from && i < querier->steps.count; i++) {
        struct step *step = &querier->steps.items[i];
        if (step->from != expr->from) continue;
        step->last_use = max_size(step->last_use, user);
        needed = i + 1;
    }
    for (size_t i = 0; expr && i < expr->count; i++)
        needed = max_size(needed, note_use(querier, expr->operands[i], user));
    return needed;
}

void querier_finish(struct compiler *compiler, struct querier *querier)
{
    prepend_expansions(compiler, querier);
    for (size_t i = 0; i < querier->steps.count; i++) {
        struct step *step = &querier->steps.items[i];
        step->checks = (expr_list){.arena = compiler->arena};
        note_use(querier, step->from->json_each, i);
        vector_each (key, &step->keys) note_use(querier, *key, i);
    }
    vector_each (key, &querier->keys) note_use(querier, *key, querier->steps.count);

    expr_list checks = querier->checks;
    querier->checks = (expr_list){.arena = compiler->arena};
    vector_each (check, &checks) {
        size_t needed = note_use(querier, *check, 0);
        if (needed > 0) note_use(querier, *check, needed - 1);
        vector_push(needed ? &querier->steps.items[needed - 1].checks : &querier->checks, *check);
    }
}
