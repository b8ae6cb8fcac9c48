/* `limit`, for clients: none is served past its limits, and none is refused within them.
 *
 * Only the compiler knows how queries share buckets. So a refusal is judged against the most that
 * the client's queries could give, from their ORs and from the rows that they could join. */
#include <inttypes.h>
#include <math.h>

#include "core/base/number.h"
#include "sim/check/check.h"
#include "sim/check/oracle/routes.h"

struct most {
    double buckets, lookup_results; /* Infinite if the syntax sets no bound. */
    /* Of the buckets, those that may not have cost a lookup result each. */
    double unpaid_buckets;
};

static double branches_of_select(const struct select *select);

static bool reads_a_column(const struct expr *expr)
{
    bool reads = expr && expr->kind == EXPR_COLUMN;
    for (size_t i = 0; expr && i < expr->count; i++)
        reads = reads || reads_a_column(expr->operands[i]);
    return reads;
}

static bool searches_an_array(const struct expr *expr)
{
    bool searches = expr && (expr->kind == EXPR_IN_JSON ||
                             (expr->select && searches_an_array(expr->select->where)));
    for (size_t i = 0; expr && i < expr->count; i++)
        searches = searches || searches_an_array(expr->operands[i]);
    return searches;
}

/* The most branches that the filter can be split into. Each element of an array may give a bucket
 * of its own, unless the array is a column in which one value of the request is sought. */
static double branches_of(const struct expr *expr, bool is_negated)
{
    if (!expr) return 1;
    bool seeks_value = expr->kind == EXPR_IN_JSON && expr->operands[1]->kind == EXPR_COLUMN &&
                       !reads_a_column(expr->operands[0]);
    if ((expr->kind == EXPR_IN_JSON && !seeks_value) || expr->kind == EXPR_IN_LIST ||
        expr->kind == EXPR_OVERLAP || expr->kind == EXPR_OVERLAP_SELECT)
        return INFINITY;
    bool splits = expr->kind == (is_negated ? EXPR_AND : EXPR_OR);
    double branches = splits ? 0 : expr->select ? branches_of_select(expr->select) : 1;
    for (size_t i = 0; i < expr->count; i++) {
        double part = branches_of(expr->operands[i], is_negated != (expr->kind == EXPR_NOT));
        branches = splits ? branches + part : branches * part;
    }
    return branches;
}

static double branches_of_select(const struct select *select)
{
    vector_each (from, &select->froms)
        if ((*from)->json_each) return INFINITY;
    return branches_of(select->where, false);
}

static double joinable_rows(struct client_model *client, struct published_checkpoint at,
                            const struct select *select, struct text subscription)
{
    struct instance_model *model = client->model;
    const struct request *request = &client->connection->request;
    struct query_run run =
        query_run_new(query_plan(model->plans, select), model->source, model->scratch);
    run.lsn = at.lsn;
    run.scope.arena = model->scratch;
    run.scope.parameters[PARAMETERS_AUTH] = request->token;
    run.scope.parameters[PARAMETERS_CONNECTION] = request->connection;
    run.scope.parameters[PARAMETERS_SUBSCRIPTION] = subscription;
    source_history_reach(model->source, run.lsn);
    return (double)routes_count_joinable(&run);
}

static void add_queries(struct client_model *client, struct published_checkpoint at,
                        const select_list *queries, struct text subscription, struct most *most)
{
    vector_each (each, queries) {
        const struct select *query = *each;
        double joins = (double)query->from_total - (query->output != NULL);
        double tuples = branches_of_select(query);
        bool pays_for_each = joins == 1 && tuples == 1;
        if (joins > 0)
            tuples *= pow(fmax(joinable_rows(client, at, query, subscription), 1), joins);
        most->buckets += tuples;
        if (!pays_for_each) most->unpaid_buckets += tuples;
        /* A row is a result once for each time that its array holds the key. */
        if (joins > 0)
            most->lookup_results += searches_an_array(query->where) ? INFINITY : joins * tuples;
    }
}

static struct most most_for(struct client_model *client, const struct config *config,
                            struct published_checkpoint at)
{
    const struct request *request = &client->connection->request;
    struct most most = {0};
    vector_each (bucket, &config->buckets) {
        most.buckets += bucket->parameters.count == 0;
        most.unpaid_buckets += bucket->parameters.count == 0;
        add_queries(client, at, &bucket->parameters, (struct text){0}, &most);
    }
    vector_each (stream, &config->streams) {
        if (stream->auto_subscribe)
            add_queries(client, at, &stream->queries, (struct text){0}, &most);
        for (size_t i = 0; i < request->subscription_count; i++)
            if (text_equal(request->subscriptions[i].stream, stream->name))
                add_queries(client, at, &stream->queries, request->subscriptions[i].parameters,
                            &most);
    }
    return most;
}

static void judge_refusal(struct client_model *client, const char *code)
{
    const struct config_model *served = client->model->served;
    bool is_of_buckets = strcmp(code, "too-many-buckets") == 0;
    if (!is_of_buckets && strcmp(code, "too-many-lookup-results") != 0) return;
    if (!served || !served->parsed || served->stream->loaded) return;

    const struct knobs *knobs = model_knobs(client->model);
    struct most most = most_for(client, served->parsed, config_checkpoint(served));
    double count = is_of_buckets ? most.buckets : most.lookup_results;
    int64_t limit = is_of_buckets ? knobs->max_buckets : knobs->max_lookup_results;
    if (count <= (double)limit)
        violation_add(client->model->violations, INVARIANT_LIMIT,
                      "client %s was refused with %s, but its queries give at most %.0f, and the "
                      "limit is %" PRId64,
                      client_name(client), code, count, limit);
}

/* A connection keeps the buckets that it has resolved, so a lower limit may not apply to it. */
struct highest_limits {
    int64_t buckets, lookup_results;
    const struct port_job *stream; /* The connection's, and its key in clients_by_stream(). */
};

static struct highest_limits *limits_since_connecting(struct client_model *client)
{
    static const struct state_type type = {.size = sizeof(struct highest_limits)};
    return state_of(client->model, &client->states, &type);
}

static void judge_served(struct client_model *client, const struct sync_line *line)
{
    const struct highest_limits *limits = limits_since_connecting(client);
    int64_t held = (int64_t)client->connection->client->buckets.count;
    if (line->bucket_count == 0) return;
    if (held > limits->buckets)
        violation_add(client->model->violations, INVARIANT_LIMIT,
                      "client %s was given %" PRId64 " buckets, but max_buckets is %" PRId64,
                      client_name(client), held, limits->buckets);

    const struct config_model *config = client->config;
    if (held <= limits->lookup_results || !config->parsed || config->stream->loaded) return;
    double results =
        (double)held - most_for(client, config->parsed, client->announced).unpaid_buckets;
    if (results > (double)limits->lookup_results)
        violation_add(client->model->violations, INVARIANT_LIMIT,
                      "client %s was given buckets that take %.0f lookup results, but "
                      "max_lookup_results is %" PRId64,
                      client_name(client), results, limits->lookup_results);
}

static void raise_limits(struct client_model *client)
{
    struct highest_limits *limits = limits_since_connecting(client);
    const struct knobs *knobs = model_knobs(client->model);
    limits->buckets = max_i64(limits->buckets, knobs->max_buckets);
    limits->lookup_results = max_i64(limits->lookup_results, knobs->max_lookup_results);
}

static struct map *clients_by_stream(struct instance_model *model)
{
    static const struct state_type type = {.size = sizeof(struct map)};
    struct map *clients = state_of(model, &model->states, &type);
    clients->arena = model->arena;
    return clients;
}

static struct text stream_key(const struct port_job *const *stream)
{
    return (struct text){(const char *)stream, sizeof *stream};
}

static void see_connection(struct instance_model *model, const struct run_event *event)
{
    struct client_model *client = model_client(model, event->connection);
    struct highest_limits *limits = limits_since_connecting(client);
    struct map *clients = clients_by_stream(client->model);
    map_remove(clients, stream_key(&limits->stream));
    *limits = (struct highest_limits){.stream = client->connection->stream};
    raise_limits(client);
    if (limits->stream) map_add(clients, stream_key(&limits->stream), NULL)->value = client;
}

static void see_knobs(struct instance_model *model, const struct run_event *event)
{
    (void)event;
    map_each (entry, clients_by_stream(model)) raise_limits(entry->value);
}

static void see_job_end(struct instance_model *model, const struct run_event *event)
{
    if (event->job.status != STATUS_REFUSED) return;
    const struct port_job *stream = event->job.handle;
    struct client_model *client = map_get(clients_by_stream(model), stream_key(&stream));
    const char *code = model->instance->context.error->code;
    if (client && code) judge_refusal(client, code);
}

const struct check limit_clients_check = {
    .name = "limit of clients",
    .needs = EVIDENCE_LINES,
    .on = {[EVENT_CONNECT] = see_connection,
           [EVENT_DISCONNECT] = see_connection,
           [EVENT_KNOBS] = see_knobs,
           [EVENT_JOB_ENDED] = see_job_end},
    .checkpoint_announced = judge_served,
};
