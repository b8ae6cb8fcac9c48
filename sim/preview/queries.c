#include "sim/preview/queries.h"

#include <ctype.h>

#include "core/rules/sql_print.h"

enum { MOST_WRITTEN_BYTES = 120 };

static void gather_select(struct stream_query *query, const struct select *select);

static void gather(struct stream_query *query, const struct expr *expr)
{
    if (!expr) return;
    vector_push(&query->nodes, expr);
    if (expr->kind == EXPR_COLUMN) vector_push(&query->compared, expr);
    for (size_t i = 0; i < expr->count; i++) gather(query, expr->operands[i]);
    if (expr->select) gather_select(query, expr->select);
}

static void gather_select(struct stream_query *query, const struct select *select)
{
    vector_each (from, &select->froms) {
        if (!(*from)->json_each) vector_push(&query->tables, *from);
        gather(query, (*from)->json_each);
    }
    size_t compared = query->compared.count;
    vector_each (column, &select->columns) gather(query, column->expr);
    if (query->gives_rows && select == query->select) query->compared.count = compared;
    gather(query, select->where);
}

static void add_queries(query_list *queries, const select_list *selects, struct stream_query query)
{
    query.nodes.arena = query.tables.arena = query.compared.arena = queries->arena;
    vector_each (select, selects) {
        query.select = *select;
        vector_push(queries, query);
        gather_select(vector_last(queries), *select);
    }
}

/* With no `only`, those of all streams. */
query_list stream_queries(struct arena *arena, const struct config *config, struct text only)
{
    query_list queries = {.arena = arena};
    vector_each (bucket, &config->buckets) {
        if (only.data && !text_equal(bucket->name, only)) continue;
        add_queries(&queries, &bucket->parameters, (struct stream_query){.stream = bucket->name});
        add_queries(&queries, &bucket->data,
                    (struct stream_query){.stream = bucket->name,
                                          .parameters = &bucket->parameters,
                                          .gives_rows = true});
    }
    vector_each (stream, &config->streams)
        if (!only.data || text_equal(stream->name, only))
            add_queries(&queries, &stream->queries,
                        (struct stream_query){.stream = stream->name, .gives_rows = true});
    return queries;
}

query_list config_queries(struct arena *arena, const struct config *config)
{
    return stream_queries(arena, config, (struct text){0});
}

bool queries_read_table(const query_list *queries, struct text source_table)
{
    vector_each (query, queries)
        vector_each (from, &query->tables)
            if (table_pattern_matches(&(*from)->table, source_table)) return true;
    return false;
}

bool expr_is_column_of(const struct expr *node, struct text source_table)
{
    return node->kind == EXPR_COLUMN && !node->metadata && !node->from->json_each &&
           table_pattern_matches(&node->from->table, source_table);
}

const struct expr *parameter_column(const struct select *parameters, struct text name)
{
    vector_each (column, &parameters->columns)
        if (text_equal(column->name, name)) return column->expr;
    return NULL;
}

struct text request_member(const struct expr *node)
{
    if (node->kind != EXPR_CALL || node->count != 2 || node->operands[0]->kind != EXPR_PARAMETERS ||
        node->operands[1]->kind != EXPR_LITERAL || node->operands[1]->value.type != VALUE_TEXT)
        return (struct text){0};
    struct text path = node->operands[1]->value.bytes;
    if (text_starts_with(path, TEXT("$."))) path = text_slice(path, 2, path.size);
    size_t end = 0;
    while (path.data && end < path.size && !strchr(".[$", path.data[end])) end++;
    return end ? text_slice(path, 0, end) : (struct text){0};
}

struct text expr_as_written(struct arena *arena, const struct expr *expr)
{
    struct sql_span span = expr->span;
    if (!span.source || span.start >= span.end)
        return expr_print(arena, expr, (struct print_style){0});
    struct buffer out = {.arena = arena};
    for (size_t at = span.start; at < span.end; at++) {
        unsigned char byte = (unsigned char)span.source->text.data[at];
        if (out.size >= MOST_WRITTEN_BYTES && (byte & 0xc0) != 0x80) {
            buffer_string(&out, "...");
            break;
        }
        if (!isspace(byte))
            buffer_byte(&out, (char)byte);
        else if (out.size && out.data[out.size - 1] != ' ')
            buffer_byte(&out, ' ');
    }
    return buffer_text(&out);
}

static bool is_subscription(const struct expr *node)
{
    return node->kind == EXPR_PARAMETERS && node->parameters == PARAMETERS_SUBSCRIPTION;
}

bool stream_reads_parameter(const query_list *queries, struct text stream, struct text name,
                            name_list *read)
{
    size_t uses = 0, named_uses = 0;
    bool is_read = false;
    vector_each (query, queries) {
        if (!text_equal(query->stream, stream)) continue;
        vector_each (node, &query->nodes) {
            uses += is_subscription(*node);
            struct text member = request_member(*node);
            if (!member.data || !is_subscription((*node)->operands[0])) continue;
            named_uses++;
            is_read |=
                text_equal(member, name) || text_equal((*node)->operands[1]->value.bytes, name);
            vector_push(read, text_copy(read->arena, member).data);
        }
    }
    return is_read || uses > named_uses;
}
