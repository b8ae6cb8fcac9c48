#include "core/rules/warnings.h"

#include "core/base/number.h"
#include "core/rules/compiled.h"
#include "core/rules/sql_lexer.h"

/* How names are written. The tree does not keep that, so these look at the tokens again. */

static struct text written(struct sql_span span)
{
    return text_slice(span.source->text, span.start, span.end);
}

static struct token token_after(struct diagnosis *diagnosis, struct sql_span span)
{
    return sql_token(diagnosis, span.source, span.end);
}

static bool is_word(struct token token, const char *word)
{
    return token.kind == TOKEN_WORD && text_is(token.text, word);
}

/* The name that follows a table or a column, with or without AS. TOKEN_END if there is none. */
static struct token alias_after(struct diagnosis *diagnosis, struct sql_span span)
{
    struct token token = token_after(diagnosis, span);
    if (is_word(token, "as")) return token_after(diagnosis, token.span);
    if (token.kind == TOKEN_MARK || is_word(token, "from") || is_word(token, "where"))
        token.kind = TOKEN_END;
    return token;
}

static void warn_of_capitals(struct diagnosis *diagnosis, struct sql_span names)
{
    for (struct token token = sql_token(diagnosis, names.source, names.start);
         token.kind != TOKEN_END && token.span.end <= names.end;
         token = token_after(diagnosis, token.span))
        if (token.kind == TOKEN_WORD && !text_equal(token.text, written(token.span)))
            warn_sql(diagnosis, token.span,
                     "a name without quotes is read in lower case, as %.*s; write \"%.*s\" to keep "
                     "its capitals",
                     TEXT_ARGS(token.text), TEXT_ARGS(written(token.span)));
}

struct visitor {
    void (*expr)(struct diagnosis *diagnosis, const struct expr *expr);
    void (*table)(struct diagnosis *diagnosis, const struct from *table); /* May be null. */
};

static void visit_select(struct diagnosis *diagnosis, const struct select *select,
                         const struct visitor *visitor);

static void visit_expr(struct diagnosis *diagnosis, const struct expr *expr,
                       const struct visitor *visitor)
{
    if (!expr) return;
    visitor->expr(diagnosis, expr);
    for (size_t i = 0; i < expr->count; i++) visit_expr(diagnosis, expr->operands[i], visitor);
    if (expr->select) visit_select(diagnosis, expr->select, visitor);
}

static void visit_select(struct diagnosis *diagnosis, const struct select *select,
                         const struct visitor *visitor)
{
    vector_each (column, &select->columns) visit_expr(diagnosis, column->expr, visitor);
    vector_each (from, &select->froms) {
        visit_expr(diagnosis, (*from)->json_each, visitor);
        if (!(*from)->json_each && visitor->table) visitor->table(diagnosis, *from);
    }
    visit_expr(diagnosis, select->where, visitor);
}

static void warn_of_capitals_in_column(struct diagnosis *diagnosis, const struct expr *expr)
{
    /* `token_parameters.k` is a name, and `request.jwt()` is a call. */
    struct text text = written(expr->span);
    if (expr->kind == EXPR_COLUMN || expr->kind == EXPR_BUCKET_KEY ||
        (expr->kind == EXPR_PARAMETERS && !memchr(text.data, '(', text.size) &&
         !text_is(token_after(diagnosis, expr->span).text, "(")))
        warn_of_capitals(diagnosis, expr->span);
}

static void warn_of_capitals_in_table(struct diagnosis *diagnosis, const struct from *table)
{
    if (!table->alias.data && !table->table.schema.data) warn_of_capitals(diagnosis, table->span);
}

/* The streams of edition 3 fold names too, but the service does not warn of it there. */
static const struct visitor capitals = {warn_of_capitals_in_column, warn_of_capitals_in_table};

static void warn_of_suffix(struct diagnosis *diagnosis, const struct expr *expr)
{
    if (expr->metadata == METADATA_TABLE_SUFFIX && !table_pattern_is_wildcard(&expr->from->table))
        warn_sql(diagnosis, expr->span,
                 "this is always empty, as the table's name has no wildcard");
}

static void warn_of_alias(struct diagnosis *diagnosis, const struct select *query)
{
    const struct from *table = query->output;
    if (query->froms.count < 2 || !table->alias.data || text_equal(table->alias, table->table.name))
        return;
    struct token alias = alias_after(diagnosis, table->span);
    if (alias.kind == TOKEN_WORD)
        warn_sql(diagnosis, alias.span,
                 "this alias renames the table: clients get its rows in '%s', and none in '%s'; "
                 "drop the alias, or write AS \"%s\" if that is meant",
                 table->alias.data, table->table.name.data, table->alias.data);
}

static void warn_of_columns(struct diagnosis *diagnosis, const struct select *query)
{
    struct text named = {0};
    vector_each (column, &query->columns) {
        struct token first = sql_token(diagnosis, column->span.source, column->span.start);
        bool is_name = first.kind == TOKEN_WORD && first.span.end == column->span.end &&
                       column->expr && column->expr->kind != EXPR_LITERAL;
        if (!column->expr && named.data)
            warn_sql(diagnosis, column->span,
                     "this * replaces the column '%.*s' before it, if the row has one of that "
                     "name; put the * first",
                     TEXT_ARGS(named));
        else if (column->expr && alias_after(diagnosis, column->span).kind != TOKEN_END)
            named = column->name;
        else if (column->expr && !is_name && text_equal(column->name, written(column->span)))
            warn_sql(diagnosis, column->span,
                     "this column is named by its own text; give it a name with AS");
    }
}

/* Whose word a query takes for which buckets a client gets. */
struct trust {
    bool has_token;            /* The token, which is signed, has a say. */
    const struct expr *chosen; /* The first parameter that a client can choose, or null. */
};

static struct trust trust_both(struct trust a, struct trust b)
{
    return (struct trust){a.has_token || b.has_token, a.chosen ? a.chosen : b.chosen};
}

static struct trust trust_of(const struct expr *expr)
{
    struct trust trust = {0};
    if (!expr) return trust;
    if (expr->kind == EXPR_PARAMETERS && expr->parameters == PARAMETERS_AUTH)
        trust.has_token = true;
    else if (expr->kind == EXPR_PARAMETERS)
        trust.chosen = expr;
    for (size_t i = 0; i < expr->count; i++) trust = trust_both(trust, trust_of(expr->operands[i]));
    return trust;
}

static void warn_of_trust(struct diagnosis *diagnosis, struct trust trust)
{
    if (trust.chosen && !trust.has_token)
        warn_sql(diagnosis, trust.chosen->span,
                 "any client can choose this parameter, so it keeps nobody out; add a condition on "
                 "the token, or set accept_potentially_dangerous_queries");
}

/* The token guards an OR only if it guards both sides. */
static struct trust trust_of_filter(const struct expr *filter)
{
    if (!filter || (filter->kind != EXPR_AND && filter->kind != EXPR_OR)) return trust_of(filter);
    struct trust left = trust_of_filter(filter->operands[0]);
    struct trust right = trust_of_filter(filter->operands[1]), trust = trust_both(left, right);
    if (filter->kind == EXPR_OR) trust.has_token = left.has_token && right.has_token;
    return trust;
}

static void warn_of_parameter_query(struct diagnosis *diagnosis, const struct select *query,
                                    bool accepts_danger)
{
    const struct from *from = query->froms.count ? query->froms.items[0] : NULL;
    struct trust trust = trust_of_filter(query->where);
    /* With no table to check them against, the client's values become keys whoever it is. */
    if (!from || from->json_each) trust.has_token = false;
    if (from) trust = trust_both(trust, trust_of(from->json_each));
    vector_each (column, &query->columns) {
        trust = trust_both(trust, trust_of(column->expr));
        struct token alias = alias_after(diagnosis, column->span);
        if (alias.kind == TOKEN_WORD) warn_of_capitals(diagnosis, alias.span);
    }
    if (!accepts_danger) warn_of_trust(diagnosis, trust);
    visit_select(diagnosis, query, &capitals);
}

/* A constant is as good as the token, since the config's author chose it. */
static struct trust trust_of_request_value(const struct expr *value)
{
    struct trust trust = trust_of(value);
    trust.has_token |= !trust.chosen;
    return trust;
}

/* `steps` has the trust of each step that the value may read. */
static struct trust trust_of_source(const struct querier *querier, const struct trust *steps,
                                    const struct expr *source)
{
    const struct expr *column = expr_uses(source).column;
    if (!column) return trust_of_request_value(source);
    size_t index = querier_step_index(querier, column->from);
    return steps[index];
}

static struct trust trust_of_keys(const struct querier *querier, const struct trust *steps,
                                  const expr_list *keys)
{
    struct trust trust = {0};
    vector_each (key, keys) {
        trust = trust_both(trust, trust_of_source(querier, steps, *key));
        vector_each (intersection, &querier->intersections)
            if (intersection->key == *key)
                trust = trust_both(trust, trust_of_source(querier, steps, intersection->other));
    }
    return trust;
}

/* Filters on the request count only if no parameter leads to the bucket's keys. */
static void warn_of_querier(struct diagnosis *diagnosis, const struct querier *querier)
{
    struct trust *steps = arena_array(diagnosis->arena, struct trust, querier->steps.count);
    for (size_t i = 0; i < querier->steps.count; i++) {
        const struct step *step = &querier->steps.items[i];
        steps[i] = step->lookup ? trust_of_keys(querier, steps, &step->keys)
                                : trust_of_source(querier, steps, step->from->json_each);
    }
    struct trust trust = trust_of_keys(querier, steps, &querier->keys);
    if (!trust.has_token && !trust.chosen)
        vector_each (check, &querier->checks)
            if (!querier_intersection_of(querier, *check))
                trust = trust_both(trust, trust_of_request_value(*check));
    warn_of_trust(diagnosis, trust);
}

static const struct expr *subscription_parameter(const struct expr *expr)
{
    if (!expr) return NULL;
    if (expr->kind == EXPR_PARAMETERS && expr->parameters == PARAMETERS_SUBSCRIPTION) return expr;
    const struct expr *found = expr->select ? subscription_parameter(expr->select->where) : NULL;
    for (size_t i = 0; i < expr->count && !found; i++)
        found = subscription_parameter(expr->operands[i]);
    return found;
}

static void warn_of_edition_2(struct diagnosis *diagnosis, const struct select *query,
                              bool auto_subscribe)
{
    const struct expr *parameter = subscription_parameter(query->where);
    if (auto_subscribe && parameter)
        warn_sql(diagnosis, parameter->span,
                 "this is null in the subscription that auto_subscribe makes, which has no "
                 "parameters");
    visit_select(diagnosis, query, &capitals);
}

static void warn_of_stream(struct diagnosis *diagnosis, const struct config_stream *config,
                           const struct stream_definition *compiled, int edition)
{
    vector_each (query, &config->queries) {
        if (edition < 3) {
            warn_of_edition_2(diagnosis, *query, config->auto_subscribe);
        } else {
            warn_of_alias(diagnosis, *query);
            warn_of_columns(diagnosis, *query);
            visit_select(diagnosis, *query, &(struct visitor){.expr = warn_of_suffix});
        }
    }
    if (edition < 3 || config->accepts_danger) return;
    vector_each (querier, &compiled->queriers) warn_of_querier(diagnosis, *querier);
}

static int compare_places(const void *a, const void *b)
{
    const struct config_warning *left = a, *right = b;
    int order = compare_i64(left->line, right->line);
    if (!order) order = compare_i64(left->column, right->column);
    return order ? order : text_compare(left->message, right->message);
}

void warn_of_queries(struct diagnosis *diagnosis, const struct rules *rules)
{
    const struct config *config = rules->config;
    vector_each (bucket, &config->buckets) {
        vector_each (query, &bucket->parameters)
            warn_of_parameter_query(diagnosis, *query, bucket->accepts_danger);
        vector_each (query, &bucket->data) visit_select(diagnosis, *query, &capitals);
    }
    for (size_t i = 0; i < config->streams.count; i++)
        warn_of_stream(diagnosis, &config->streams.items[i],
                       rules->streams.items[config->buckets.count + i], config->edition);
    vector_each (event, &config->events)
        vector_each (payload, &event->payloads) visit_select(diagnosis, *payload, &capitals);
    vector_sort(&diagnosis->warnings, compare_places);
}
