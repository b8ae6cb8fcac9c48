#include "sim/preview/users.h"

#include "core/rules/functions.h"
#include "core/rules/scalar.h"
#include "sim/results/value.h"

static bool is_token(const struct expr *node)
{
    return node->kind == EXPR_PARAMETERS && node->parameters == PARAMETERS_AUTH;
}

bool is_user_id(const struct expr *node)
{
    struct text member = request_member(node);
    if (!member.data || !is_token(node->operands[0])) return false;
    bool is_legacy = strcmp(node->function->name, "token_parameters") == 0;
    return text_is(member, is_legacy ? "user_id" : "sub");
}

bool stream_reads_user_id(const query_list *queries, struct text stream)
{
    size_t tokens = 0, other_claims = 0;
    vector_each (query, queries) {
        if (!text_equal(query->stream, stream)) continue;
        vector_each (node, &query->nodes) {
            tokens += is_token(*node);
            other_claims +=
                request_member(*node).data && is_token((*node)->operands[0]) && !is_user_id(*node);
        }
    }
    return tokens > other_claims;
}

static void add_column(user_column_list *columns, const struct expr *id, const struct expr *value,
                       bool is_array)
{
    const struct expr *read = expr_uses(value).column;
    if (!read || !expr_find(id, is_user_id) || uses_count(expr_uses(value)) > 1) return;
    struct user_column column = {value, from_table(read->from), is_array ? value : NULL,
                                 is_user_id(id)};
    if (read->from->json_each) column.array = read->from->json_each;
    if (column.table) vector_push(columns, column);
}

static void add_sides(user_column_list *columns, const struct stream_query *query,
                      const struct expr *id, const struct expr *value, bool is_array)
{
    if (id->kind != EXPR_BUCKET_KEY) {
        add_column(columns, id, value, is_array);
        return;
    }
    vector_each (parameters, query->parameters) {
        const struct expr *given = parameter_column(*parameters, id->name);
        if (given) add_column(columns, given, value, is_array);
    }
}

user_column_list user_columns(struct arena *arena, const query_list *queries)
{
    user_column_list columns = {.arena = arena};
    vector_each (query, queries) {
        vector_each (each, &query->nodes) {
            const struct expr *node = *each;
            struct expr *const *sides = node->operands;
            if (node->kind == EXPR_EQUAL) add_sides(&columns, query, sides[1], sides[0], false);
            if (node->kind == EXPR_EQUAL || node->kind == EXPR_IN_JSON)
                add_sides(&columns, query, sides[0], sides[1], node->kind == EXPR_IN_JSON);
            if (node->kind == EXPR_IN_SELECT)
                add_sides(&columns, query, sides[0], node->select->columns.items[0].expr, false);
            for (size_t i = 1; node->kind == EXPR_IN_LIST && i < node->count; i++)
                add_sides(&columns, query, sides[0], sides[i], false);
        }
    }
    return columns;
}

struct row_scope {
    struct scalar_scope scope;
    struct text table, row;
};

static struct value read_column(struct scalar_scope *scope, const struct expr *column)
{
    const struct row_scope *in = (const struct row_scope *)scope;
    return row_column(scope, in->table, in->row, column);
}

/* Gives whether the value is a user's id, but not text. */
static bool add_user(struct map *users, struct value value, struct arena *scratch)
{
    if (!value_is_key(value)) return false;
    struct text id = value_to_text(scratch, value);
    if (id.size) map_add(users, id, users->arena);
    return value.type != VALUE_TEXT;
}

int64_t users_of_column(const struct user_column *column, const struct dataset *dataset,
                        struct map *users)
{
    struct arena scratch = {0};
    int64_t numbers = 0;
    vector_each (table, &dataset->tables) {
        if (!table_pattern_matches(&column->table->table, table->name)) continue;
        vector_each (row, &table->rows) {
            arena_reset(&scratch);
            struct row_scope in = {
                {.arena = &scratch, .column = read_column}, table->name, row->row};
            struct value value =
                scalar_evaluate(&in.scope, column->array ? column->array : column->value);
            if (!column->array) {
                numbers += add_user(users, value, &scratch);
                continue;
            }
            element_list elements = scalar_elements(&in.scope, value, EXPAND_ARRAY);
            vector_each (element, &elements) numbers += add_user(users, element->value, &scratch);
        }
    }
    arena_free(&scratch);
    return numbers;
}

enum status users_of_named_column(struct text name, const struct dataset *dataset,
                                  struct map *users, struct error *error)
{
    size_t dot = name.size;
    while (dot > 0 && name.data[dot - 1] != '.') dot--;
    if (dot == 0)
        return error_set(error, STATUS_BAD_INPUT, "--users takes TABLE.COLUMN, not '%.*s'",
                         TEXT_ARGS(name));
    struct text table_name = text_slice(name, 0, dot - 1),
                column = text_slice(name, dot, name.size);
    const struct data_table *table = dataset_table(dataset, table_name);
    if (!table)
        return error_set(error, STATUS_BAD_INPUT, "--users: the data has no table %.*s%s",
                         TEXT_ARGS(table_name),
                         table_suggestion(users->arena, table_name, dataset));
    if (!data_table_has_column(table, column))
        return error_set(error, STATUS_BAD_INPUT, "--users: table %s has no column %.*s%s",
                         table->name.data, TEXT_ARGS(column),
                         name_suggestion(users->arena, column, &table->columns));
    vector_each (row, &table->rows)
        add_user(users, value_of_item(doc_field(row->row, column)), users->arena);
    return STATUS_OK;
}

struct text user_token(struct arena *arena, struct text user, struct text claims)
{
    struct buffer token = {.arena = arena}, json = {.arena = arena};
    size_t start = doc_begin(&token);
    doc_put(&token, "sub", item_string(user));
    for (struct doc_cursor claim = doc_fields(claims); doc_next(&claim);)
        if (!text_is(claim.name, "sub")) doc_put_named(&token, claim.name, claim.item);
    item_write_json(&json, item_document(doc_end(&token, start)));
    return buffer_text(&json);
}
