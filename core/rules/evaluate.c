#include "core/rules/evaluate.h"

#include "core/base/map.h"
#include "core/rules/compiled.h"
#include "core/rules/functions.h"
#include "core/rules/json_tree.h"
#include "core/rules/limits.h"
#include "core/rules/lookup_key.h"
#include "core/rules/row_json.h"

static const char unsupported_engine[] =
    "unstable_sqlite_expression_engine is not supported with functions, operators, casts or NOT";

/* One evaluator on one row. */
struct pass {
    struct scalar_scope scope;
    struct evaluation *evaluation;
    const struct evaluator *evaluator;
    struct text table, row;
    void (*yield)(struct pass *pass); /* Called for each combination that passes the filter. */

    struct element *elements;
    struct value *keys;
    size_t combinations;
    struct text id, data; /* Rendered once, when first needed. */
};

static struct value read_column(struct scalar_scope *scope, const struct expr *column)
{
    const struct pass *pass = (struct pass *)scope;
    if (!column->from->json_each) return row_column(scope, pass->table, pass->row, column);
    size_t index = from_list_index(&pass->evaluator->expansions, column->from);
    return element_column(&pass->elements[index], column);
}

static bool evaluate_keys(struct pass *pass)
{
    const expr_list *keys = &pass->evaluator->keys;
    bool usable = true;
    for (size_t i = 0; i < keys->count; i++) {
        pass->keys[i] = scalar_evaluate(&pass->scope, keys->items[i]);
        usable &= value_is_key(pass->keys[i]) ||
                  (keys->items[i]->keeps_null && value_is_null(pass->keys[i]));
    }
    return usable;
}

static void expand(struct pass *pass, size_t depth)
{
    const struct evaluator *evaluator = pass->evaluator;
    if (depth == evaluator->expansions.count) {
        bool passes = scalar_passes(&pass->scope, evaluator->filter);
        if ((passes || evaluator->fails_with_query) && evaluate_keys(pass) && passes)
            pass->yield(pass);
        return;
    }
    const struct from *from = evaluator->expansions.items[depth];
    struct value json = scalar_evaluate(&pass->scope, from->json_each);
    element_list elements = scalar_elements(&pass->scope, json, from->expansion);
    pass->combinations += elements.count;
    if (pass->combinations > ROW_MAX_EXPANSIONS)
        scalar_unsupported(&pass->scope,
                           "a row's arrays have more than the limit of 1000000 combinations");
    for (size_t i = 0; i < elements.count && !pass->scope.failure; i++) {
        pass->elements[depth] = elements.items[i];
        expand(pass, depth + 1);
    }
}

static struct pass begin(struct evaluation *evaluation, const struct evaluator *evaluator,
                         struct text table, struct text row)
{
    struct pass pass = {.scope = {.arena = &evaluation->arena, .column = read_column},
                        .evaluation = evaluation,
                        .evaluator = evaluator,
                        .table = table,
                        .row = row};
    if (evaluator->needs_sqlite) scalar_unsupported(&pass.scope, unsupported_engine);
    if (evaluator->expansions.count > 0)
        pass.elements =
            arena_array(&evaluation->arena, struct element, evaluator->expansions.count);
    if (evaluator->keys.count > 0)
        pass.keys = arena_array(&evaluation->arena, struct value, evaluator->keys.count);
    return pass;
}

static bool succeeded(const struct pass *pass)
{
    struct evaluation *evaluation = pass->evaluation;
    if (!pass->scope.failure) return true;
    if (!evaluation->unsupported) evaluation->failure = pass->scope.failure;
    evaluation->unsupported |= pass->scope.unsupported != NULL;
    return false;
}

static void clear_failure(struct evaluation *evaluation)
{
    evaluation->failure = NULL;
    evaluation->unsupported = false;
}

static struct text take_scratch(struct evaluation *evaluation)
{
    struct text text = text_copy(&evaluation->arena, buffer_text(&evaluation->scratch));
    evaluation->scratch.size = 0;
    return text;
}

/* Before edition 3, an element of the row's array stays JSON in a key: [true] and [{"x":1}], where
 * a client would ask for [1] and ["{\"x\":1}"]. Null for a key that is a plain value. */
static const struct member *json_of_key(const struct pass *pass, const struct expr *key)
{
    const struct from *from = key->from;
    if (!from || !from->json_each || from->expansion != EXPAND_ARRAY) return NULL;
    return pass->elements[from_list_index(&pass->evaluator->expansions, from)].json;
}

static void write_bucket_key(const struct pass *pass, struct buffer *out)
{
    const struct evaluator *evaluator = pass->evaluator;
    buffer_byte(out, '[');
    for (size_t i = 0; i < evaluator->keys.count; i++) {
        const struct expr *key = evaluator->keys.items[i];
        /* An element that is compared with a subquery is a plain value, and keeps its null. */
        bool meets_subquery = key->keeps_null && evaluator->select->dialect == DIALECT_EDITION_2;
        const struct member *json = meets_subquery ? NULL : json_of_key(pass, key);
        if (i > 0) buffer_byte(out, ',');
        if (json)
            buffer_append(out, json_tree_text(pass->scope.arena, json));
        else if (evaluator->select->dialect == DIALECT_EDITION_2)
            value_write_key_part(out, integer_if_whole(pass->scope.arena, pass->keys[i]));
        else
            value_write_key_part(out, pass->keys[i]);
    }
    buffer_byte(out, ']');
}

static void yield_put(struct pass *pass)
{
    struct evaluation *evaluation = pass->evaluation;
    const struct evaluator *evaluator = pass->evaluator;
    if (!pass->data.data) {
        pass->id = row_json(&pass->scope, evaluator->select, pass->row, &evaluation->scratch);
        pass->data = take_scratch(evaluation);
    }
    write_bucket_key(pass, &evaluation->scratch);
    struct row_put put = {take_scratch(evaluation), from_output_table(evaluator->from, pass->table),
                          pass->id, pass->data, evaluator->select};
    vector_push(&evaluation->puts, put);
}

void evaluate_bucket(struct evaluation *evaluation, const struct definition *bucket,
                     struct text table, struct text row)
{
    clear_failure(evaluation);
    evaluation->puts.count = 0;
    const struct select *query = NULL, *failed = NULL;
    size_t before = 0;
    vector_each (each, &bucket->evaluators) {
        const struct evaluator *evaluator = *each;
        if (evaluator->select == failed || !table_pattern_matches(&evaluator->from->table, table))
            continue;
        if (evaluator->select != query || !evaluator->fails_with_query)
            before = evaluation->puts.count;
        query = evaluator->select;
        struct pass pass = begin(evaluation, evaluator, table, row);
        pass.yield = yield_put;
        expand(&pass, 0);
        if (succeeded(&pass)) continue;
        evaluation->puts.count = before;
        if (evaluator->fails_with_query) failed = query;
    }
}

/* For now the entry holds one document, not an array of them. */
static void yield_entry(struct pass *pass)
{
    struct arena *arena = pass->scope.arena;
    const struct evaluator *evaluator = pass->evaluator;
    struct buffer out = {.arena = arena};
    size_t document = doc_begin(&out);
    vector_each (output, &evaluator->outputs) {
        struct value value = scalar_evaluate(&pass->scope, output->expr);
        if (!value_is_key(value) && !evaluator->keeps_null_outputs) return;
        doc_put_named(&out, output->name,
                      value_is_key(value) ? value_to_item(value_well_formed(arena, value))
                                          : item_null());
    }
    /* No request can ask for a blob, so one stands in for a key that stays JSON. */
    for (size_t i = 0; i < evaluator->keys.count; i++) {
        const struct member *json = json_of_key(pass, evaluator->keys.items[i]);
        if (json) pass->keys[i] = value_blob(json_tree_text(arena, json));
    }
    struct lookup_entry entry = {lookup_key(arena, pass->keys, evaluator->keys.count),
                                 doc_end(&out, document)};
    vector_push(&pass->evaluation->entries, entry);
}

/* Storage reads only a row's newest entry under each key, so each must list all its outputs. */
static void group_entries(struct evaluation *evaluation)
{
    struct group {
        struct buffer array;
        size_t count;
    };
    struct arena *arena = &evaluation->arena;
    struct map groups = {.arena = arena};
    vector_each (entry, &evaluation->entries) {
        struct map_entry *slot = map_add(&groups, entry->lookup, NULL);
        struct group *group = slot->value;
        if (!group) {
            group = slot->value = arena_new(arena, struct group);
            group->array.arena = arena;
            doc_begin(&group->array);
        }
        doc_put_element(&group->array, group->count++, item_document(entry->parameters));
    }
    evaluation->entries.count = 0;
    map_each (slot, &groups) {
        struct lookup_entry entry = {slot->key, doc_end(&((struct group *)slot->value)->array, 0)};
        vector_push(&evaluation->entries, entry);
    }
}

void evaluate_lookup(struct evaluation *evaluation, const struct definition *lookup,
                     struct text table, struct text row)
{
    clear_failure(evaluation);
    evaluation->entries.count = 0;
    vector_each (evaluator, &lookup->evaluators) {
        if (!table_pattern_matches(&(*evaluator)->from->table, table)) continue;
        struct pass pass = begin(evaluation, *evaluator, table, row);
        pass.yield = yield_entry;
        expand(&pass, 0);
        if (succeeded(&pass)) continue;
        evaluation->entries.count = 0;
        return;
    }
    group_entries(evaluation);
}

void evaluate_event(struct evaluation *evaluation, const struct definition *event,
                    enum event_mode mode, struct text table, struct text row)
{
    clear_failure(evaluation);
    evaluation->payloads.count = 0;
    bool filtered = mode == EVENTS_DRAFT || !event->filters_are_optional;
    vector_each (evaluator, &event->evaluators) {
        if (!table_pattern_matches(&(*evaluator)->from->table, table)) continue;
        struct pass pass = begin(evaluation, *evaluator, table, row);
        struct text payload = {0};
        if (!filtered || scalar_passes(&pass.scope, (*evaluator)->filter))
            payload = row_document(&pass.scope, (*evaluator)->select, row);
        if (succeeded(&pass) && payload.data) vector_push(&evaluation->payloads, payload);
        if (mode == EVENTS_DRAFT) return;
    }
}

void evaluation_reset(struct evaluation *evaluation)
{
    evaluation->puts.count = evaluation->entries.count = evaluation->payloads.count = 0;
    arena_reset(&evaluation->arena);
}

void evaluation_free(struct evaluation *evaluation)
{
    vector_free(&evaluation->puts);
    vector_free(&evaluation->entries);
    vector_free(&evaluation->payloads);
    arena_free(&evaluation->arena);
    buffer_free(&evaluation->scratch);
}
