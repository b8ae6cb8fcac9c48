#include "sim/preview/sample.h"

#include "sim/preview/users.h"

enum { NULL_PERCENT = 8, NULL_PERCENT_IF_TESTED = 45, LITERAL_PERCENT = 70, NUMBER_PERCENT = 5 };

struct sample_column {
    VECTOR(struct value) literals; /* Values that the queries compare the column with. */
    bool is_array, is_tested_for_null;
};

struct text sample_word(size_t index)
{
    static const char *const words[SAMPLE_WORDS] = {"ann", "bob", "cy", "dee", "eve"};
    return text_of(words[index % SAMPLE_WORDS]);
}

static struct text random_word(size_t words, struct random *random)
{
    return sample_word((size_t)random_below(random, words));
}

/* `tables` maps a table's name to a map of its columns. A wildcard stands for one table. */
static struct map *columns_of(struct map *tables, const struct from *from)
{
    struct arena *arena = tables->arena;
    struct table_pattern pattern = table_pattern_plain(from->table);
    struct buffer name = {.arena = arena};
    if (pattern.schema.data) buffer_format(&name, "%.*s.", TEXT_ARGS(pattern.schema));
    buffer_append(&name, pattern.name);
    for (size_t i = 0; i < name.size; i++)
        if (name.data[i] == '%') name.data[i] = 't';
    struct map_entry *entry = map_add(tables, buffer_text(&name), NULL);
    if (!entry->value)
        entry->value = arena_copy(arena, &(struct map){.arena = arena}, sizeof(struct map));
    return entry->value;
}

/* Null unless the node is a column of a table, other than `id`. */
static struct sample_column *column_of(struct map *tables, const struct expr *node)
{
    if (!node || node->kind != EXPR_COLUMN || node->metadata || node->from->json_each ||
        text_is(node->name, "id"))
        return NULL;
    struct map_entry *entry = map_add(columns_of(tables, node->from), node->name, tables->arena);
    struct sample_column blank = {.literals.arena = tables->arena};
    if (!entry->value) entry->value = arena_copy(tables->arena, &blank, sizeof blank);
    return entry->value;
}

static void learn_from(struct map *tables, const struct expr *node)
{
    column_of(tables, node);
    struct sample_column *array = NULL;
    if (node->kind == EXPR_COLUMN) array = column_of(tables, node->from->json_each);
    if (node->kind == EXPR_IN_JSON) array = column_of(tables, node->operands[1]);
    if (node->kind == EXPR_OVERLAP_SELECT) array = column_of(tables, node->operands[0]);
    if (array) array->is_array = true;

    bool is_logic = node->kind == EXPR_AND || node->kind == EXPR_OR || node->kind == EXPR_NOT;
    for (size_t i = 0; i < node->count; i++) {
        struct sample_column *column = column_of(tables, node->operands[i]);
        if (!column) continue;
        column->is_array |= node->kind == EXPR_OVERLAP;
        if (is_logic) vector_push(&column->literals, value_of_item(item_i64(1)));
        for (size_t j = 0; j < node->count; j++) {
            const struct expr *other = node->operands[j];
            if (!other || other->kind != EXPR_LITERAL) continue;
            if (value_is_null(other->value))
                column->is_tested_for_null = true;
            else
                vector_push(&column->literals, other->value);
        }
    }
}

static struct bson_item draw_value(const struct sample_column *column, size_t words,
                                   struct random *random, struct arena *arena)
{
    if (random_percent(random, column->is_tested_for_null ? NULL_PERCENT_IF_TESTED : NULL_PERCENT))
        return item_null();
    struct text word = random_word(words, random);
    if (column->is_array)
        return item_string(
            text_format(arena, "[\"%s\",\"%s\"]", word.data, random_word(words, random).data));
    if (column->literals.count && random_percent(random, LITERAL_PERCENT))
        return value_to_item(column->literals.items[random_below(random, column->literals.count)]);
    if (random_percent(random, NUMBER_PERCENT)) return item_i64(random_between(random, 0, 1));
    return item_string(word);
}

static struct source_row draw_row(const struct map *columns, struct text id, size_t words,
                                  struct random *random, struct arena *arena)
{
    struct buffer row = {.arena = arena};
    size_t start = doc_begin(&row);
    doc_put(&row, "id", item_string(id));
    map_each (column, columns)
        doc_put_named(&row, column->key, draw_value(column->value, words, random, arena));
    return (struct source_row){item_string(id), doc_end(&row, start)};
}

void sample_tables(const query_list *queries, size_t words, struct random *random,
                   struct dataset *dataset)
{
    struct arena *arena = dataset->tables.arena;
    struct map tables = {.arena = arena};
    vector_each (query, queries) {
        vector_each (from, &query->tables) columns_of(&tables, *from);
        vector_each (node, &query->nodes) learn_from(&tables, *node);
    }
    map_each (entry, &tables) {
        struct data_table table = {.name = entry->key, .rows.arena = arena};
        for (size_t i = 0; i < words; i++)
            vector_push(&table.rows, draw_row(entry->value, sample_word(i), words, random, arena));
        vector_push(&dataset->tables, table);
    }
}

static bool is_read_as_array(const struct stream_query *query, const struct expr *member)
{
    vector_each (each, &query->nodes) {
        const struct expr *node = *each;
        if (node->kind == EXPR_COLUMN && node->from->json_each == member) return true;
        if ((node->kind == EXPR_IN_JSON || node->kind == EXPR_OVERLAP) &&
            node->operands[1] == member)
            return true;
        if (node->kind == EXPR_OVERLAP && node->operands[0] == member) return true;
    }
    return false;
}

struct bson_item sample_array_of(struct arena *arena, struct bson_item element)
{
    struct buffer array = {.arena = arena};
    size_t start = doc_begin(&array);
    doc_put(&array, "0", element);
    return item_array(doc_end(&array, start));
}

struct text sample_parameters(const query_list *queries, enum parameters source, struct text stream,
                              size_t words, struct random *random, struct arena *arena)
{
    struct map names = {.arena = arena};
    struct buffer document = {.arena = arena};
    size_t start = doc_begin(&document);
    vector_each (query, queries) {
        if (stream.data && !text_equal(query->stream, stream)) continue;
        vector_each (node, &query->nodes) {
            struct text name = request_member(*node);
            if (!name.data || (*node)->operands[0]->parameters != source || is_user_id(*node) ||
                map_add(&names, name, NULL)->number++)
                continue;
            struct bson_item word = item_string(random_word(words, random));
            doc_put_named(&document, name,
                          is_read_as_array(query, *node) ? sample_array_of(arena, word) : word);
        }
    }
    return doc_end(&document, start);
}
