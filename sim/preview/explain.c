#include "sim/preview/explain.h"

#include "core/rules/compiled.h"
#include "core/rules/evaluate.h"
#include "sim/preview/reason.h"
#include "sim/preview/row_search.h"

struct inquiry {
    const struct config_index *index;
    const struct question *question;
    struct arena *arena;
    query_list queries;
    const struct source_row *row;
    struct request_result result;
    struct error refusal;
};

static bool syncs_table(const struct inquiry *inquiry, const struct stream_query *query)
{
    return query->gives_rows &&
           table_pattern_matches(&query->select->output->table, inquiry->question->table);
}

static bool stream_syncs_table(const struct inquiry *inquiry, struct text stream)
{
    vector_each (query, &inquiry->queries)
        if (text_equal(query->stream, stream) && syncs_table(inquiry, query)) return true;
    return false;
}

static struct reason subscription_reason(const struct inquiry *inquiry, struct text stream,
                                         struct text parameters)
{
    const struct question *question = inquiry->question;
    struct term_scope in = term_scope_new(inquiry->arena);
    in.scope.parameters[PARAMETERS_AUTH] = question->request->token;
    in.scope.parameters[PARAMETERS_CONNECTION] = question->request->connection;
    in.scope.parameters[PARAMETERS_SUBSCRIPTION] = parameters;
    in.hides_values = question->hides_values;
    struct reason reason = {0};
    vector_each (query, &inquiry->queries) {
        if (reason.holds || !text_equal(query->stream, stream) || !syncs_table(inquiry, query))
            continue;
        struct chosen_row row = {
            .from = query->select->output, .table = question->table, .row = inquiry->row};
        in.chosen = &row;
        reason = reason_either(inquiry->arena, reason, query_reason(inquiry->index, query, in));
    }
    return reason;
}

static struct reason stream_reason(const struct inquiry *inquiry,
                                   const struct stream_definition *stream)
{
    const struct request *request = inquiry->question->request;
    struct reason reason = {0};
    if (request_takes_default(request, stream))
        reason = subscription_reason(inquiry, stream->name, (struct text){0});
    const char *misspelt = "";
    for (size_t i = 0; i < request->subscription_count && !reason.holds; i++) {
        const struct request_subscription *asked = &request->subscriptions[i];
        if (text_equal(asked->stream, stream->name))
            reason = reason_either(inquiry->arena, reason,
                                   subscription_reason(inquiry, stream->name, asked->parameters));
        else if (text_nearest(asked->stream, &stream->name.data, 1, sizeof(char *)))
            misspelt = text_format(inquiry->arena, ", but to %.*s", TEXT_ARGS(asked->stream)).data;
    }
    if (reason.detail.data) return reason;
    return (struct reason){
        .cause = "not-subscribed",
        .detail = text_format(inquiry->arena, "%s, and the client has not subscribed to it%s",
                              stream->auto_subscribe ? "the client takes no default streams"
                                                     : "the stream has no auto_subscribe",
                              misspelt)};
}

/* Asks the compiled rules whether one of the stream's buckets for this request takes the row. */
static void find_put(const struct inquiry *inquiry, struct explanation *explanation,
                     const char **failure)
{
    struct evaluation evaluation = {0};
    const struct definition *evaluated = NULL;
    struct arena *arena = explanation->rows.arena = inquiry->arena;
    vector_each (bucket, &inquiry->result.buckets) {
        if (!text_equal(bucket->stream, explanation->stream)) continue;
        if (bucket->definition != evaluated)
            evaluate_bucket(&evaluation, bucket->definition, inquiry->question->table,
                            inquiry->row->row);
        evaluated = bucket->definition;
        if (evaluation.failure) *failure = evaluation.failure;
        vector_each (put, &evaluation.puts) {
            if (!text_equal(put->key, bucket->key)) continue;
            if (!index_drops_data(inquiry->index, put->data))
                vector_push(&explanation->rows,
                            (struct given_row){text_copy(arena, put->table),
                                               text_copy(arena, put->id), hash_columns(put->data)});
            explanation->synced = explanation->rows.count > 0;
            explanation->cause = explanation->synced ? "match" : "too-large";
        }
    }
    evaluation_free(&evaluation);
}

static struct explanation denied(struct explanation explanation, const char *cause,
                                 struct text detail)
{
    return (struct explanation){.stream = explanation.stream, .cause = cause, .detail = detail};
}

static const char *intersection_remark(const struct stream_definition *stream)
{
    vector_each (querier, &stream->queriers)
        if ((*querier)->intersections.count)
            return ". Where a column must equal two things it tells 7 from 7.0, and a request's "
                   "numbers are reals: CAST such a parameter AS INTEGER";
    return "";
}

static struct explanation stream_explanation(const struct inquiry *inquiry,
                                             const struct stream_definition *stream)
{
    struct explanation explanation = {.stream = stream->name};
    const char *failure = NULL;
    find_put(inquiry, &explanation, &failure);
    struct reason reason = stream_reason(inquiry, stream);
    if (!explanation.cause && !reason.holds)
        return denied(explanation, reason.cause, reason.detail);
    if (inquiry->refusal.status != STATUS_OK)
        return denied(explanation, "refused",
                      text_copy(inquiry->arena, text_of(inquiry->refusal.message)));
    if (!explanation.cause && failure)
        return denied(explanation, "error",
                      text_format(inquiry->arena, "the query fails on the row: %s", failure));
    if (!explanation.cause)
        return denied(explanation, "lookup",
                      text_format(inquiry->arena,
                                  "as plain SQL the query gives the row (%s), but the service puts "
                                  "it in none of the client's buckets%s",
                                  reason.detail.data, intersection_remark(stream)));
    if (index_drops_key(inquiry->index, inquiry->row->key))
        return denied(
            explanation, "falsy-key",
            TEXT("the row's key is 0, empty or false, and PowerSync never writes such a row"));
    if (!explanation.synced)
        return denied(explanation, explanation.cause,
                      TEXT("the row's data is longer than row_max_chars"));
    explanation.detail = !reason.holds        ? TEXT("the row is in one of the client's buckets")
                         : reason.detail.size ? reason.detail
                                              : TEXT("the query has no condition");
    return explanation;
}

static struct explanation no_stream(const struct inquiry *inquiry)
{
    struct text name = inquiry->question->table;
    name_list synced = {.arena = inquiry->arena};
    const char *reader = NULL;
    vector_each (query, &inquiry->queries) {
        vector_each (from, &query->tables)
            if (table_pattern_matches(&(*from)->table, name)) reader = query->stream.data;
        if (query->gives_rows)
            vector_push(&synced, text_copy(inquiry->arena, query->select->output->table.name).data);
    }
    const char *remark =
        reader ? text_format(inquiry->arena, "; %s reads it only to find other rows", reader).data
               : name_suggestion(inquiry->arena, name, &synced);
    return (struct explanation){
        .cause = "no-stream",
        .detail =
            text_format(inquiry->arena, "no stream syncs table %.*s%s", TEXT_ARGS(name), remark)};
}

/* A row that was put under a misspelt table name is likely to be the one that is meant. */
static const char *namesake_remark(const struct inquiry *inquiry)
{
    const struct question *question = inquiry->question;
    vector_each (table, &inquiry->index->dataset->tables) {
        name_list name = {.items = &(const char *){table->name.data}, .count = 1};
        if (*name_suggestion(inquiry->arena, question->table, &name) &&
            search_by_key(inquiry->index->space, table, question->key, inquiry->arena))
            return text_format(inquiry->arena, ", but table %s has", table->name.data).data;
    }
    return "";
}

static struct explanation no_row(const struct inquiry *inquiry, bool has_table)
{
    const struct question *question = inquiry->question;
    struct text detail =
        has_table
            ? text_format(inquiry->arena, "table %.*s has no row with the key %.*s%s",
                          TEXT_ARGS(question->table), TEXT_ARGS(question->key),
                          namesake_remark(inquiry))
            : text_format(
                  inquiry->arena, "the source has no table %.*s%s", TEXT_ARGS(question->table),
                  table_suggestion(inquiry->arena, question->table, inquiry->index->dataset));
    return (struct explanation){.cause = "no-row", .detail = detail};
}

bool row_is_given(const struct config_index *index, const struct request *request,
                  struct text table, const struct source_row *row, struct arena *scratch)
{
    struct inquiry inquiry = {.index = index,
                              .question = &(struct question){.table = table},
                              .arena = scratch,
                              .row = row};
    inquiry.result = index_resolve(index, request, scratch, &inquiry.refusal);
    if (inquiry.refusal.status != STATUS_OK || index_drops_key(index, row->key)) return false;
    vector_each (stream, &inquiry.result.streams) {
        struct explanation explanation = {.stream = stream->name};
        const char *failure;
        find_put(&inquiry, &explanation, &failure);
        if (explanation.synced) return true;
    }
    return false;
}

static bool gives_another_version(const struct explanation *one, const struct explanation *other)
{
    vector_each (a, &one->rows)
        vector_each (b, &other->rows)
            if (text_equal(a->table, b->table) && text_equal(a->id, b->id) &&
                a->data_hash != b->data_hash)
                return true;
    return false;
}

static void add_remarks(const explanation_list *explanations, const struct question *question,
                        struct arena *arena)
{
    vector_each (one, explanations) {
        const struct given_row *row = one->rows.items;
        if (row && !question->hides_values &&
            !(text_equal(row->table, question->table) && text_equal(row->id, question->key)))
            one->detail = text_format(arena, "%s; the client knows it as row \"%s\" of %s",
                                      one->detail.data, row->id.data, row->table.data);
        const struct explanation *rival = NULL;
        vector_each (other, explanations)
            if (gives_another_version(one, other)) rival = other;
        if (rival)
            one->detail =
                text_format(arena,
                            "%s; but stream %s also gives the row with different columns, and the "
                            "client keeps only one version",
                            one->detail.data, rival->stream.data);
    }
}

explanation_list explain_row(const struct config_index *index, const struct question *question,
                             struct arena *arena)
{
    const struct data_table *table = dataset_table(index->dataset, question->table);
    struct inquiry inquiry = {
        .index = index,
        .question = question,
        .arena = arena,
        .queries = config_queries(arena, index->rules->config),
        .row = table ? search_by_key(index->space, table, question->key, arena) : NULL};
    explanation_list explanations = {.arena = arena};
    if (!inquiry.row) {
        vector_push(&explanations, no_row(&inquiry, table != NULL));
        return explanations;
    }
    inquiry.result = index_resolve(index, question->request, arena, &inquiry.refusal);
    vector_each (stream, &index->rules->streams)
        if (stream_syncs_table(&inquiry, (*stream)->name))
            vector_push(&explanations, stream_explanation(&inquiry, *stream));
    if (explanations.count == 0) vector_push(&explanations, no_stream(&inquiry));
    add_remarks(&explanations, question, arena);
    return explanations;
}
