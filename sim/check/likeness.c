#include "sim/check/likeness.h"

#include "core/base/map.h"

static bool same_select(const struct select *a, const struct select *b);

/* The service gives a CASE, or a wildcard table, a new id even when nothing has changed. */
bool likeness_same_expr(const struct expr *a, const struct expr *b)
{
    if (!a || !b) return a == b;
    if (a->kind != b->kind || a->kind == EXPR_CASE || a->count != b->count ||
        a->function != b->function || a->metadata != b->metadata || a->expansion != b->expansion ||
        a->parameters != b->parameters || !text_equal(a->name, b->name) ||
        a->value.type != b->value.type || value_compare(a->value, b->value) != 0)
        return false;
    if (a->kind == EXPR_COLUMN && a->from->index != b->from->index) return false;
    for (size_t i = 0; i < a->count; i++)
        if (!likeness_same_expr(a->operands[i], b->operands[i])) return false;
    return same_select(a->select, b->select);
}

static bool same_from(const struct from *a, const struct from *b)
{
    return a->index == b->index && text_equal(a->table.schema, b->table.schema) &&
           text_equal(a->table.name, b->table.name) && !table_pattern_is_wildcard(&a->table) &&
           text_equal(a->alias, b->alias) && likeness_same_expr(a->json_each, b->json_each);
}

static bool same_select(const struct select *a, const struct select *b)
{
    if (!a || !b) return a == b;
    if (a->columns.count != b->columns.count || a->froms.count != b->froms.count) return false;
    if (a->output && b->output && a->output->index != b->output->index) return false;
    for (size_t i = 0; i < a->columns.count; i++)
        if (!text_equal(a->columns.items[i].name, b->columns.items[i].name) ||
            !likeness_same_expr(a->columns.items[i].expr, b->columns.items[i].expr))
            return false;
    for (size_t i = 0; i < a->froms.count; i++)
        if (!same_from(a->froms.items[i], b->froms.items[i])) return false;
    return likeness_same_expr(a->where, b->where);
}

static bool same_selects(const select_list *a, const select_list *b)
{
    if (a->count != b->count) return false;
    for (size_t i = 0; i < a->count; i++)
        if (!same_select(a->items[i], b->items[i])) return false;
    return true;
}

/* A bucket definition is named STREAM|N. */
const struct config_stream *config_stream_of(const struct config *config, struct text definition)
{
    size_t end = definition.size;
    while (end > 0 && definition.data[end - 1] != '|') end--;
    vector_each (stream, &config->streams)
        if (end > 0 && text_equal(stream->name, text_slice(definition, 0, end - 1))) return stream;
    return NULL;
}

enum likeness likeness_of_buckets(const struct config *a, const struct config *b, struct text name)
{
    const struct config_stream *before = config_stream_of(a, name),
                               *after = config_stream_of(b, name);
    bool same = before && after && same_selects(&before->queries, &after->queries);
    return same ? LIKENESS_SAME : LIKENESS_UNKNOWN;
}

/* Lookups are numbered through the whole file, so any edit might move one. */
enum likeness likeness_of_lookups(const struct config *a, const struct config *b)
{
    if (a->streams.count != b->streams.count) return LIKENESS_UNKNOWN;
    for (size_t i = 0; i < a->streams.count; i++)
        if (!same_selects(&a->streams.items[i].queries, &b->streams.items[i].queries))
            return LIKENESS_UNKNOWN;
    return LIKENESS_SAME;
}

const struct config_event *config_event_named(const struct config *config, struct text name)
{
    vector_each (event, &config->events)
        if (text_equal(event->name, name)) return event;
    return NULL;
}

static uint64_t word_bit(struct text word) { return UINT64_C(1) << hash_bytes(word) % 64; }

/* A set of the columns and literals, which no reordering or regrouping changes. */
static uint64_t expr_words(const struct expr *expr)
{
    if (!expr) return 0;
    uint64_t words = expr->kind == EXPR_COLUMN ? word_bit(expr->name) : 0;
    if (expr->kind == EXPR_LITERAL && expr->value.type == VALUE_TEXT)
        words = word_bit(expr->value.bytes);
    if (expr->kind == EXPR_LITERAL && expr->value.type == VALUE_INTEGER)
        words = UINT64_C(1) << (uint64_t)expr->value.integer % 64;
    for (size_t i = 0; i < expr->count; i++) words |= expr_words(expr->operands[i]);
    return words;
}

static uint64_t event_words(const struct config_event *event)
{
    uint64_t words = 0;
    vector_each (payload, &event->payloads) {
        words |= word_bit((*payload)->output->table.name) | expr_words((*payload)->where);
        vector_each (column, &(*payload)->columns) words |= expr_words(column->expr);
    }
    return words;
}

enum likeness likeness_of_events(const struct config *a, const struct config *b, struct text name)
{
    const struct config_event *before = config_event_named(a, name);
    const struct config_event *after = config_event_named(b, name);
    if (!before || !after) return LIKENESS_UNKNOWN;
    if (same_selects(&before->payloads, &after->payloads)) return LIKENESS_SAME;
    return event_words(before) != event_words(after) ? LIKENESS_DIFFERENT : LIKENESS_UNKNOWN;
}
