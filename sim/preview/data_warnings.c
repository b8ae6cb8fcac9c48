#include "sim/preview/data_warnings.h"

#include <inttypes.h>

#include "core/rules/compiled.h"
#include "core/rules/diagnosis.h"
#include "sim/preview/terms.h"
#include "sim/preview/users.h"
#include "sim/results/value.h"

/* A warning that points at a place in a query. */
static void warn_at(warning_list *warnings, struct sql_span span, struct text message)
{
    struct diagnosis diagnosis = {.arena = warnings->arena};
    if (span.source) warn_sql(&diagnosis, span, "%s", message.data);
    vector_each (warning, &diagnosis.warnings) vector_push(warnings, *warning);
    if (!span.source) vector_push(warnings, (struct config_warning){.message = message});
}

static void warn_once(warning_list *warnings, struct sql_span span, struct text message)
{
    vector_each (known, warnings)
        if (text_equal(known->message, message)) return;
    warn_at(warnings, span, message);
}

/* A partial export lacks many tables, so these warnings take one line each. */
static void warn_briefly(warning_list *warnings, struct sql_span span, struct text message)
{
    size_t count = warnings->count;
    warn_once(warnings, span, message);
    if (warnings->count > count) vector_last(warnings)->excerpt = (struct text){0};
}

static void check_table(const struct dataset *dataset, const query_list *queries,
                        const struct from *from, warning_list *warnings)
{
    vector_each (table, &dataset->tables)
        if (table_pattern_matches(&from->table, table->name)) return;
    struct arena *arena = warnings->arena;
    name_list unread = {.arena = arena};
    vector_each (table, &dataset->tables)
        if (!queries_read_table(queries, table->name)) vector_push(&unread, table->name.data);
    warn_briefly(warnings, from->span,
                 text_format(arena, "the data has no table %s%s",
                             table_pattern_print(arena, &from->table).data,
                             name_suggestion(arena, from->table.name, &unread)));
}

static void check_column(const struct dataset *dataset, const struct expr *column,
                         warning_list *warnings)
{
    if (column->kind != EXPR_COLUMN || column->metadata || column->from->json_each) return;
    vector_each (table, &dataset->tables) {
        if (!table_pattern_matches(&column->from->table, table->name) || table->rows.count == 0 ||
            data_table_has_column(table, column->name))
            continue;
        warn_once(warnings, column->span,
                  text_format(warnings->arena, "table %s has no column %.*s%s", table->name.data,
                              TEXT_ARGS(column->name),
                              name_suggestion(warnings->arena, column->name, &table->columns)));
    }
}

/* "text" or "numbers" if the node is a column whose values are all of that kind, and else null. */
static const char *kind_of_values(const struct dataset *dataset, const struct expr *node)
{
    const char *kind = NULL;
    vector_each (table, &dataset->tables) {
        if (!expr_is_column_of(node, table->name)) continue;
        vector_each (row, &table->rows) {
            struct bson_item value = doc_field(row->row, node->name);
            if (value.type != ITEM_STRING && !item_is_number(value)) continue;
            const char *own = value.type == ITEM_STRING ? "text" : "numbers";
            if (kind && *kind != *own) return NULL;
            kind = own;
        }
    }
    return kind;
}

static void check_link(const struct dataset *dataset, const struct expr *link,
                       warning_list *warnings)
{
    if (link->kind != EXPR_EQUAL && link->kind != EXPR_IN_SELECT) return;
    const struct expr *a = link->operands[0];
    const struct expr *b = link->select ? link->select->columns.items[0].expr : link->operands[1];
    if (a->kind != EXPR_COLUMN || b->kind != EXPR_COLUMN) return;
    const char *of_a = kind_of_values(dataset, a), *of_b = kind_of_values(dataset, b);
    if (!of_a || !of_b || *of_a == *of_b) return;
    warn_once(warnings, link->span,
              text_format(warnings->arena,
                          "%.*s.%.*s holds %s and %.*s.%.*s holds %s, so the two are never equal: "
                          "CAST one, or correct its type with --types",
                          TEXT_ARGS(a->from->table.name), TEXT_ARGS(a->name), of_a,
                          TEXT_ARGS(b->from->table.name), TEXT_ARGS(b->name), of_b));
}

static void check_user_ids(const struct dataset *dataset, const query_list *queries,
                           warning_list *warnings)
{
    struct arena *arena = warnings->arena;
    user_column_list columns = user_columns(arena, queries);
    struct map users = {.arena = arena};
    vector_each (column, &columns)
        if (column->needs_text && users_of_column(column, dataset, &users) > 0)
            warn_once(warnings, column->value->span,
                      text_format(arena,
                                  "%s of table %.*s holds numbers, which never equal the user's "
                                  "id, as that is text: CAST it AS TEXT",
                                  expr_as_written(arena, column->value).data,
                                  TEXT_ARGS(column->table->table.name)));
}

/* The streams that use a definition, as "a and b". */
static const char *streams_of(const struct config_index *index, const struct row_problem *problem,
                              struct arena *arena)
{
    text_list names = {.arena = arena};
    vector_each (stream, &index->rules->streams) {
        bool uses = false;
        vector_each (querier, &(*stream)->queriers)
            uses |=
                (*querier)->bucket == problem->definition || (*querier)->bucket == problem->other;
        if (uses) vector_push(&names, (*stream)->name);
    }
    return text_list_join(arena, &names, " and ").data;
}

static struct text consequence(const struct config_index *index, const struct row_problem *problem,
                               struct arena *arena)
{
    const char *streams = streams_of(index, problem, arena);
    switch (problem->kind) {
    case PROBLEM_FALSY_KEY:
        return TEXT("the key is 0, empty or false, and from a MongoDB source PowerSync never "
                    "writes such a row (fault falsy-key-dropped); for another source, give "
                    "--set source=postgres");
    case PROBLEM_TOO_LARGE:
        return text_format(
            arena, "the data is longer than row_max_chars, %" PRId64 ", so the row is not synced",
            index->knobs.row_max_chars);
    case PROBLEM_FAILURE:
        return text_format(arena, "a query fails, and so gives nothing: %s", problem->failure);
    case PROBLEM_NO_ID:
        return text_format(arena, "%s gives no id, so all such rows collapse onto one", streams);
    case PROBLEM_COLLAPSE:
        return text_format(arena,
                           "another source row has the same id in %s, so the two collapse onto "
                           "one row in a client that gets both",
                           streams);
    case PROBLEM_TWO_VERSIONS:
        return text_format(arena,
                           "two queries (in %s) give the row different columns, and a client that "
                           "gets both keeps only one version",
                           streams);
    }
    UNREACHABLE();
}

static void warn_of_problem(const struct config_index *index, const struct row_problem *problem,
                            bool shows_data, warning_list *warnings)
{
    struct buffer out = {.arena = warnings->arena};
    buffer_format(&out, "%" PRId64 " row%s of table %s", problem->rows, plural(problem->rows),
                  problem->table->name.data);
    if (shows_data) {
        buffer_string(&out, ", first ");
        key_write(&out, problem->first->key);
    }
    buffer_format(&out, ": %s", consequence(index, problem, warnings->arena).data);
    struct sql_span span = {0};
    vector_each (evaluator, &problem->definition->evaluators)
        if (!span.source && table_pattern_matches(&(*evaluator)->from->table, problem->table->name))
            span = (*evaluator)->from->span;
    warn_at(warnings, span, buffer_text(&out));
}

void warn_of_missing_data(const struct dataset *dataset, const query_list *queries,
                          warning_list *warnings)
{
    vector_each (query, queries) {
        vector_each (from, &query->tables) check_table(dataset, queries, *from, warnings);
        vector_each (node, &query->nodes) check_column(dataset, *node, warnings);
    }
}

void warn_of_data(const struct config_index *index, const query_list *queries, bool shows_data,
                  warning_list *warnings)
{
    warn_of_missing_data(index->dataset, queries, warnings);
    vector_each (query, queries)
        vector_each (node, &query->nodes) check_link(index->dataset, *node, warnings);
    check_user_ids(index->dataset, queries, warnings);
    vector_each (problem, &index->problems) warn_of_problem(index, problem, shows_data, warnings);
}

/* The names in a select list, sorted. A `*` covers the names beside it. */
static struct text column_names(struct arena *arena, const struct select *select)
{
    text_list names = {.arena = arena};
    vector_each (column, &select->columns) {
        if (!column->expr) return TEXT("*");
        vector_push(&names, column->name);
    }
    text_list_sort(&names);
    return text_list_join(arena, &names, ",");
}

void warn_of_unlike_columns(const query_list *queries, warning_list *warnings)
{
    struct arena *arena = warnings->arena;
    struct map first_by_table = {.arena = arena};
    vector_each (query, queries) {
        if (!query->gives_rows) continue;
        const struct from *output = query->select->output;
        struct text table = from_output_table(output, output->table.name);
        struct map_entry *entry = map_add(&first_by_table, table, arena);
        if (!entry->value) entry->value = query;
        const struct stream_query *first = entry->value;
        if (text_equal(column_names(arena, first->select), column_names(arena, query->select)))
            continue;
        warn_once(warnings, output->span,
                  text_format(arena,
                              "two queries (in %s and %s) give table %.*s different columns, and "
                              "a client that gets a row from both keeps only one version",
                              first->stream.data, query->stream.data, TEXT_ARGS(table)));
    }
}

void warn_of_request(const query_list *queries, const struct request *request,
                     warning_list *warnings)
{
    struct arena *arena = warnings->arena;
    struct term_scope in = term_scope_new(arena);
    in.scope.parameters[PARAMETERS_AUTH] = request->token;
    in.scope.parameters[PARAMETERS_CONNECTION] = request->connection;
    vector_each (query, queries) {
        vector_each (node, &query->nodes) {
            if (!request_member(*node).data) continue;
            enum parameters source = (*node)->operands[0]->parameters;
            if (source == PARAMETERS_SUBSCRIPTION ||
                !value_is_null(scalar_evaluate(&in.scope, *node)))
                continue;
            warn_once(warnings, (*node)->span,
                      text_format(arena, "%s is null for every user: give it with --%s",
                                  expr_as_written(arena, *node).data,
                                  source == PARAMETERS_AUTH ? "auth" : "parameters"));
        }
    }
}

void warn_of_idle_streams(const struct config_index *index, const query_list *queries,
                          const struct map *given, warning_list *warnings)
{
    vector_each (each, &index->rules->streams) {
        const struct stream_definition *stream = *each;
        bool has_rows = false;
        vector_each (querier, &stream->queriers)
            has_rows |= index->buckets[(*querier)->bucket->index].count > 0;
        const struct map_entry *rows = map_find(given, stream->name);
        if (has_rows && (!rows || rows->number > 0)) continue;

        struct sql_span span = {0};
        vector_each (query, queries)
            if (!span.source && text_equal(query->stream, stream->name)) span = query->select->span;
        warn_briefly(warnings, span,
                     text_format(warnings->arena, "stream %s gives nobody anything: %s",
                                 stream->name.data,
                                 has_rows ? "it has rows, but in no bucket of the users previewed"
                                          : "no row passes its queries"));
    }
}

void warn_of_subscription(const struct rules *rules, const struct request_subscription *asked,
                          warning_list *warnings)
{
    struct arena *arena = warnings->arena;
    struct text stream = asked->stream;
    bool is_known = false;
    vector_each (each, &rules->streams) is_known = is_known || text_equal((*each)->name, stream);
    if (!is_known) {
        name_list names = {.arena = arena};
        vector_each (each, &rules->streams) vector_push(&names, (*each)->name.data);
        warn_at(warnings, (struct sql_span){0},
                text_format(arena, "the config has no stream %.*s%s", TEXT_ARGS(stream),
                            name_suggestion(arena, stream, &names)));
        return;
    }
    struct bson_item parameters;
    struct error ignored;
    if (!asked->parameters.data ||
        value_parse(asked->parameters, arena, &parameters, &ignored) != STATUS_OK ||
        doc_count(parameters.bytes) == 0)
        return;

    query_list queries = stream_queries(arena, rules->config, stream);
    for (struct doc_cursor given = doc_fields(parameters.bytes); doc_next(&given);) {
        name_list read = {.arena = arena};
        if (stream_reads_parameter(&queries, stream, given.name, &read)) continue;
        warn_at(warnings, (struct sql_span){0},
                text_format(arena, "stream %.*s reads no parameter %.*s%s", TEXT_ARGS(stream),
                            TEXT_ARGS(given.name), name_suggestion(arena, given.name, &read)));
    }
}

/* It judges by the table's first rows, as it is asked for each subscription of each client. */
static void check_parameter_type(struct term_scope *in, const struct stream_query *query,
                                 const struct expr *parameter, const struct expr *column,
                                 struct source *source, warning_list *warnings)
{
    enum { SAMPLED_ROWS = 100 };
    struct text name = request_member(parameter);
    if (!name.data || parameter->operands[0]->parameters != PARAMETERS_SUBSCRIPTION ||
        column->kind != EXPR_COLUMN || column->from->json_each)
        return;
    struct value given = scalar_evaluate(&in->scope, parameter);
    struct arena *arena = warnings->arena;
    struct table_pattern pattern = table_pattern_plain(column->from->table);
    struct data_table table = {.name = table_pattern_print(arena, &pattern), .rows.arena = arena};
    if (!value_is_key(given) ||
        source->methods->read_rows(source, table.name, (struct bson_item){0}, SAMPLED_ROWS,
                                   &table.rows, &(struct error){0}) != STATUS_OK)
        return;
    const char *kind = kind_of_values(&(struct dataset){{.items = &table, .count = 1}}, column);
    bool is_text = given.type == VALUE_TEXT;
    if (!kind || (strcmp(kind, "text") == 0) == is_text) return;
    warn_once(warnings, (struct sql_span){0},
              text_format(arena,
                          "parameter %.*s of stream %.*s is %s, but %s.%.*s holds %s, so the two "
                          "are never equal",
                          TEXT_ARGS(name), TEXT_ARGS(query->stream), is_text ? "text" : "a number",
                          table.name.data, TEXT_ARGS(column->name), kind));
}

void warn_of_parameter_types(const struct rules *rules, const struct request_subscription *asked,
                             struct source *source, warning_list *warnings)
{
    struct term_scope in = term_scope_new(warnings->arena);
    in.scope.parameters[PARAMETERS_SUBSCRIPTION] = asked->parameters;
    query_list queries = stream_queries(warnings->arena, rules->config, asked->stream);
    vector_each (query, &queries) {
        vector_each (node, &query->nodes)
            for (size_t i = 0; (*node)->kind == EXPR_EQUAL && i < 2; i++)
                check_parameter_type(&in, query, (*node)->operands[i], (*node)->operands[1 - i],
                                     source, warnings);
    }
}
