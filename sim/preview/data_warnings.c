#include "sim/preview/data_warnings.h"

#include <inttypes.h>

#include "core/rules/compiled.h"
#include "core/rules/diagnosis.h"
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

static void check_table(const struct dataset *dataset, const struct from *from,
                        warning_list *warnings)
{
    vector_each (table, &dataset->tables)
        if (table_pattern_matches(&from->table, table->name)) return;
    struct arena *arena = warnings->arena;
    warn_once(warnings, from->span,
              text_format(arena, "the data has no table %s%s",
                          table_pattern_print(arena, &from->table).data,
                          table_suggestion(arena, from->table.name, dataset)));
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
        vector_each (from, &query->tables) check_table(dataset, *from, warnings);
        vector_each (node, &query->nodes) check_column(dataset, *node, warnings);
    }
}

void warn_of_data(const struct config_index *index, const query_list *queries, bool shows_data,
                  warning_list *warnings)
{
    warn_of_missing_data(index->dataset, queries, warnings);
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

void warn_of_request(const query_list *queries, const struct request *request, struct text claims,
                     warning_list *warnings)
{
    struct arena *arena = warnings->arena;
    struct bson_item connection = {0};
    struct error ignored;
    if (value_parse(request->connection, arena, &connection, &ignored) != STATUS_OK) return;
    vector_each (query, queries) {
        vector_each (node, &query->nodes) {
            struct text name = request_member(*node);
            if (!name.data || is_user_id(*node)) continue;
            enum parameters source = (*node)->operands[0]->parameters;
            bool is_claim = source == PARAMETERS_AUTH;
            if (source == PARAMETERS_SUBSCRIPTION ||
                doc_field(is_claim ? claims : connection.bytes, name).type != ITEM_MISSING)
                continue;
            warn_once(warnings, (*node)->span,
                      text_format(arena, "the users have no %s %.*s: give it with --%s",
                                  is_claim ? "claim" : "connection parameter", TEXT_ARGS(name),
                                  is_claim ? "auth" : "parameters"));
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
        warn_at(warnings, span,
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
    name_list names = {.arena = arena};
    bool is_known = false;
    vector_each (each, &rules->streams) {
        is_known |= text_equal((*each)->name, stream);
        vector_push(&names, (*each)->name.data);
    }
    if (!is_known)
        warn_at(warnings, (struct sql_span){0},
                text_format(arena, "the config has no stream %.*s%s", TEXT_ARGS(stream),
                            name_suggestion(arena, stream, &names)));
    struct bson_item parameters;
    struct error ignored;
    if (!is_known || !asked->parameters.data ||
        value_parse(asked->parameters, arena, &parameters, &ignored) != STATUS_OK)
        return;

    query_list queries = config_queries(arena, rules->config);
    for (struct doc_cursor given = doc_fields(parameters.bytes); doc_next(&given);) {
        name_list read = {.arena = arena};
        if (stream_reads_parameter(&queries, stream, given.name, &read)) continue;
        warn_at(warnings, (struct sql_span){0},
                text_format(arena, "stream %.*s reads no parameter %.*s%s", TEXT_ARGS(stream),
                            TEXT_ARGS(given.name), name_suggestion(arena, given.name, &read)));
    }
}
