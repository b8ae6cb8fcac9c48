#include "sim/check/reference/interpreter.h"

#include <math.h>
#include <strings.h>

struct field *field_named(const record *fields, struct text name)
{
    vector_each (field, fields)
        if (text_equal(field->name, name)) return field;
    return NULL;
}

/* Null if no item of FROM has that name. */
static const struct ref_scope *find_scope(const struct ref_scope *scope, const char *qualifier)
{
    while (scope && qualifier && strcasecmp(scope->source->name, qualifier) != 0)
        scope = scope->outer;
    return scope;
}

static bool is_wildcard(const char *table)
{
    return table && *table && table[strlen(table) - 1] == '%';
}

static struct datum table_suffix(const struct ref_scope *scope)
{
    struct text table = scope->row->table;
    const char *pattern = scope->source->table;
    return datum_text(
        text_slice(table, is_wildcard(pattern) ? strlen(pattern) - 1 : table.size, table.size));
}

static json_t *request_json(struct interpreter *self, struct text json)
{
    return datum_parse(&self->trial, json.data ? json : TEXT("{}"), true);
}

/* Before edition 3, some parameters are found by name, and are integers if they are whole. */
static struct datum named_parameter(struct interpreter *self, json_t *object, struct text name)
{
    struct datum value = datum_of_json(&self->trial, json_object_get(object, name.data));
    if (json_is_array(object)) return trial_give_up(&self->trial);
    bool is_whole = value.type == DATUM_REAL && value.real == floor(value.real);
    return is_whole ? datum_as_integer(&self->trial, value) : value;
}

static struct datum read_column(struct interpreter *self, const struct ref_expr *column,
                                const struct ref_scope *scope)
{
    struct text qualifier = text_of(self->is_legacy && column->qualifier ? column->qualifier : "");
    if (text_is(qualifier, "user_parameters"))
        return named_parameter(self, request_json(self, self->connection), column->name);
    if (text_is(qualifier, "token_parameters")) {
        json_t *token = request_json(self, self->token);
        if (text_is(column->name, "user_id")) return named_parameter(self, token, TEXT("sub"));
        return named_parameter(self, json_object_get(token, "parameters"), column->name);
    }
    scope = find_scope(scope, column->qualifier);
    if (!scope) return trial_give_up(&self->trial);
    if (!self->trial.is_edition_3 && is_wildcard(scope->source->table)) {
        if (self->trial.is_in_filter && !self->is_legacy) return datum_null();
        if (text_is(column->name, "_table_suffix"))
            return self->trial.is_in_filter ? trial_give_up(&self->trial) : table_suffix(scope);
    }
    const struct field *field = field_named(&scope->row->fields, column->name);
    if (!field && !scope->source->table) return trial_give_up(&self->trial);
    return field ? field->value : (struct datum){.type = DATUM_ABSENT};
}

static struct datum call_method(struct interpreter *self, const struct ref_expr *expr,
                                const struct ref_scope *scope)
{
    struct trial *trial = &self->trial;
    struct text owner = text_of(expr->qualifier), name = expr->name;
    const struct ref_scope *table = find_scope(scope, expr->qualifier);
    if (table && text_is(name, "table_name")) return datum_text(table->row->table);
    if (table && text_is(name, "table_suffix")) return table_suffix(table);

    bool is_token = text_is(owner, "auth") || text_is(name, "jwt") || text_is(name, "user_id");
    bool is_subscription = text_is(owner, "subscription");
    json_t *json = request_json(self, is_token          ? self->token
                                      : is_subscription ? self->subscription
                                                        : self->connection);
    if (text_is(name, "user_id")) return datum_extract(trial, json, datum_text(TEXT("sub")), false);
    if (text_is(name, "parameters") || text_is(name, "jwt")) return datum_of_json(trial, json);
    if (!text_is(name, "parameter") || expr->operands.count != 1) return trial_give_up(trial);
    struct datum key = interpret_expr(self, expr->operands.items[0], scope);
    if (trial->is_edition_3 || is_token) return datum_extract(trial, json, key, false);
    name = datum_as_text(trial, key);
    return is_subscription ? datum_of_json(trial, json_object_get(json, name.data))
                           : named_parameter(self, json, name);
}

static struct datum call_builtin(struct interpreter *self, const struct ref_expr *expr,
                                 const struct ref_scope *scope)
{
    struct datum arguments[MOST_ARGUMENTS] = {0};
    for (size_t i = 0; i < expr->operands.count; i++)
        arguments[i] = interpret_expr(self, expr->operands.items[i], scope);
    for (size_t i = 0; i < expr->builtin->strict; i++)
        if (datum_is_null(arguments[i])) return datum_null();
    struct datum result = expr->builtin->run(&self->trial, expr->builtin->name, arguments);
    return trial_spend(&self->trial, result.type >= DATUM_TEXT ? result.bytes.size : 0)
               ? result
               : datum_null();
}

static struct datum choose_case(struct interpreter *self, const struct ref_expr *expr,
                                const struct ref_scope *scope)
{
    struct ref_expr *const *parts = expr->operands.items;
    struct datum subject = parts[0] ? interpret_expr(self, parts[0], scope) : datum_null();
    size_t at = 1;
    for (; at + 1 < expr->operands.count; at += 2) {
        struct datum test = interpret_expr(self, parts[at], scope);
        if (parts[0] ? datum_matches(&self->trial, subject, test)
                     : datum_is_true(&self->trial, test))
            return interpret_expr(self, parts[at + 1], scope);
    }
    return parts[at] ? interpret_expr(self, parts[at], scope) : datum_null();
}

static struct datum search_list(struct interpreter *self, const struct ref_expr *expr,
                                const struct ref_scope *scope)
{
    struct datum wanted = interpret_expr(self, expr->operands.items[0], scope);
    struct datum otherwise = datum_is_null(wanted) ? datum_null() : datum_integer(0);
    if (!trial_spend(&self->trial, expr->operands.count)) return datum_null();
    for (size_t i = 1; i < expr->operands.count; i++) {
        struct datum listed = interpret_expr(self, expr->operands.items[i], scope);
        if (datum_matches(&self->trial, wanted, listed)) return datum_integer(1);
        if (datum_is_null(listed)) otherwise = datum_null();
    }
    return otherwise;
}

/* IN, NOT IN and &&. Edition 3 reads the arrays of IN and && as json_each does. */
static struct datum search_values(struct interpreter *self, const struct ref_expr *expr,
                                  const struct ref_scope *scope)
{
    struct trial *trial = &self->trial;
    bool as_json_each = trial->is_edition_3 && expr->kind != REF_NOT_IN;
    struct field left = {.value = interpret_expr(self, expr->operands.items[0], scope)};
    struct datum right =
        expr->select ? datum_integer(0) : interpret_expr(self, expr->operands.items[1], scope);
    bool is_null = datum_is_null(left.value) || datum_is_null(right), found = false;
    record wanted = {.items = &left, .count = 1}, offered = {.arena = trial->arena};
    if (expr->kind == REF_OVERLAP) {
        /* Edition 2 does not expand a parameter on the left. */
        if (!as_json_each && expr->operands.items[0]->kind != REF_COLUMN)
            return trial_give_up(trial);
        wanted = datum_elements(trial, left.value, as_json_each);
    }
    if (expr->select) {
        table_rows rows = interpret_subquery(self, expr->select, scope);
        vector_each (row, &rows)
            vector_each (field, &row->fields) vector_push(&offered, *field);
    } else if (!is_null) {
        offered = datum_elements(trial, right, as_json_each);
    } else if (strstr(datum_as_text(trial, right).data, "null")) {
        vector_push(&offered, (struct field){.value = datum_null()});
    }
    if (!trial_spend(trial, wanted.count * offered.count)) return datum_null();
    vector_each (a, &wanted)
        vector_each (b, &offered) found |= datum_matches(trial, a->value, b->value);
    if (expr->kind == REF_NOT_IN) return datum_integer(!found);
    return is_null ? datum_null() : datum_integer(found);
}

struct datum interpret_expr(struct interpreter *self, const struct ref_expr *expr,
                            const struct ref_scope *scope)
{
    switch (expr->kind) {
    case REF_LITERAL: return expr->value;
    case REF_COLUMN: return read_column(self, expr, scope);
    case REF_METHOD: return call_method(self, expr, scope);
    case REF_CALL: return call_builtin(self, expr, scope);
    case REF_CASE: return choose_case(self, expr, scope);
    case REF_IN_LIST: return search_list(self, expr, scope);
    default: break;
    }
    /* What the service turns into a join keeps its meaning only under AND and OR. */
    bool is_join = expr->select || (self->trial.is_edition_3 && expr->kind != REF_NOT_IN);
    return is_join || expr->kind == REF_STAR ? trial_give_up(&self->trial)
                                             : search_values(self, expr, scope);
}

static bool holds(struct interpreter *self, const struct ref_expr *expr,
                  const struct ref_scope *scope)
{
    struct text name = text_of(expr->builtin ? expr->builtin->name : "");
    if (text_is(name, "and") || text_is(name, "or")) {
        int count = holds(self, expr->operands.items[0], scope) +
                    holds(self, expr->operands.items[1], scope);
        return count > text_is(name, "and");
    }
    self->trial.has_failed = false;
    struct datum value = (expr->kind >= REF_IN ? search_values : interpret_expr)(self, expr, scope);
    if (self->trial.has_failed) return false;
    if (self->is_legacy && expr->kind == REF_COLUMN && expr->qualifier &&
        strcmp(expr->qualifier, "bucket") == 0)
        return datum_matches(&self->trial, value, datum_integer(1));
    return datum_is_true(&self->trial, value);
}

static void set_field(record *fields, struct field field, bool replaces_any)
{
    struct field *earlier = field_named(fields, field.name);
    if (!earlier)
        vector_push(fields, field);
    else if (replaces_any || datum_is_null(earlier->value))
        *earlier = field;
}

static void add_result(struct interpreter *self, const struct ref_select *select,
                       const struct ref_scope *scope, table_rows *results)
{
    struct trial *trial = &self->trial;
    struct table_row result = {.fields.arena = trial->arena};
    /* In a join, the first column says whose rows these are. */
    const struct ref_scope *output = select->sources.count == 1 ? scope : NULL;
    if (select->sources.count > 1 && select->columns.count &&
        select->columns.items[0].expr->qualifier)
        output = find_scope(scope, select->columns.items[0].expr->qualifier);
    if (output && output->source->table && output->source->alias)
        result.table = text_of(output->source->alias);
    else if (output && (!trial->is_in_filter || select->sources.count == 1))
        result.table = output->row->table;
    if (!result.table.data && !trial->is_in_filter) trial_give_up(trial);
    if (!trial_spend(trial, output ? output->row->fields.count * sizeof(struct field) : 0)) return;
    trial->has_failed = false;
    vector_each (column, &select->columns) {
        if (column->expr->kind != REF_STAR || !output || trial->is_in_filter) {
            if (!column->name.data && !trial->is_in_filter) trial_give_up(trial);
            set_field(&result.fields,
                      (struct field){column->name, interpret_expr(self, column->expr, scope)},
                      true);
            continue;
        }
        vector_each (field, &output->row->fields)
            if (trial->is_edition_3 || !text_starts_with(field->name, TEXT("_")))
                set_field(&result.fields, *field, trial->is_edition_3);
    }
    /* The service works out only those columns of a subquery that are used. */
    if (trial->has_failed && trial->is_in_filter) trial_give_up(trial);
    if (!trial->has_failed) vector_push(results, result);
}

static table_rows rows_of_json_each(struct interpreter *self, const struct ref_expr *argument,
                                    const struct ref_scope *scope)
{
    struct trial *trial = &self->trial;
    trial->has_failed = false;
    record elements = datum_elements(trial, interpret_expr(self, argument, scope), true);
    if (trial->has_failed) elements.count = 0;
    table_rows rows = {.arena = trial->arena};
    vector_each (element, &elements) {
        element->name = TEXT("value");
        vector_push(&rows, (struct table_row){.fields = {.items = element, .count = 1}});
    }
    return rows;
}

static table_rows rows_of(struct interpreter *self, const struct ref_source *source,
                          const struct ref_scope *scope)
{
    if (source->select) return interpret_subquery(self, source->select, scope);
    if (source->json_each) return rows_of_json_each(self, source->json_each, scope);
    struct text name = text_of(source->table);
    bool is_prefix = is_wildcard(source->table);
    table_rows rows = {.arena = self->trial.arena};
    vector_each (table, &self->tables) {
        if (!is_prefix && text_equal(table->items[0].table, name)) return *table;
        if (is_prefix &&
            text_starts_with(table->items[0].table, text_slice(name, 0, name.size - 1)))
            vector_each (row, table) vector_push(&rows, *row);
    }
    return rows;
}

/* Tries each row of the item of FROM at `index`, with those before it bound in `scope`. */
static void join(struct interpreter *self, const struct ref_select *select, size_t index,
                 const struct ref_scope *scope, table_rows *results)
{
    struct trial *trial = &self->trial;
    if (!trial_spend(trial, 0)) return;
    bool was_in_filter = trial->is_in_filter, passes = index == select->sources.count;
    trial->is_in_filter = true;
    table_rows rows =
        passes ? (table_rows){0} : rows_of(self, &select->sources.items[index], scope);
    vector_each (condition, &select->conditions) passes = passes && holds(self, *condition, scope);
    trial->is_in_filter = was_in_filter;

    if (passes) add_result(self, select, scope, results);
    vector_each (row, &rows)
        join(self, select, index + 1,
             &(struct ref_scope){&select->sources.items[index], row, scope}, results);
}

table_rows interpret_query(struct interpreter *self, const struct ref_select *select,
                           const struct ref_scope *outer)
{
    table_rows results = {.arena = self->trial.arena};
    join(self, select, 0, outer, &results);
    return results;
}

table_rows interpret_subquery(struct interpreter *self, const struct ref_select *select,
                              const struct ref_scope *outer)
{
    struct trial before = self->trial;
    self->trial.is_in_filter = true;
    table_rows results = interpret_query(self, select, outer);
    self->trial.is_in_filter = before.is_in_filter;
    self->trial.has_failed = before.has_failed;
    return results;
}
