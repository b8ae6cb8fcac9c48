#include "sim/check/oracle/oracle.h"

#include "core/base/utf8.h"
#include "sim/check/oracle/routes.h"

struct tuple_set {
    struct arena arena;
    key_tuples tuples;
    struct map by_spelling; /* To each tuple that differs from those before it. */
};

/* The buckets that a legacy definition's parameter queries give this client. */
struct key_source {
    VECTOR(struct query_run) runs;
    struct tuple_set sets[2], *now, *before;
};

typedef VECTOR(const struct key_tuple *) tuple_list;

/* One data query, as one subscription or one legacy definition brings it to this client. */
struct active_query {
    struct query_run run;
    int priority;
    const struct key_source *keys; /* Set only for a legacy definition with parameters. */
    bool joins_unknown;
    struct map versions; /* By the address of the source row. */
};

enum answer row_limit_allows(struct row_limit limit, struct text data)
{
    if ((int64_t)data.size <= limit.low) return ANSWER_YES;
    int64_t length = (int64_t)utf16_length(data);
    return length <= limit.low ? ANSWER_YES : length <= limit.high ? ANSWER_MAYBE : ANSWER_NO;
}

static void mark_unjudged(struct oracle *oracle, struct wanted_row *row)
{
    if (!row->unjudged) vector_push(&oracle->unjudged, row);
    row->unjudged = true;
}

struct wanted_row *oracle_touch(struct oracle *oracle, struct text table, struct text id)
{
    oracle->key.size = 0;
    store_u32(buffer_extend(&oracle->key, sizeof(uint32_t)), (uint32_t)table.size);
    buffer_append(&oracle->key, table);
    size_t table_end = oracle->key.size;
    buffer_append(&oracle->key, id);
    struct map_entry *entry = map_add(&oracle->rows, buffer_text(&oracle->key), &oracle->arena);
    if (!entry->value) {
        struct wanted_row row = {.table = text_slice(entry->key, sizeof(uint32_t), table_end),
                                 .id = text_slice(entry->key, table_end, entry->key.size)};
        entry->value = arena_copy(&oracle->arena, &row, sizeof row);
    }
    mark_unjudged(oracle, entry->value);
    return entry->value;
}

static void withdraw(struct oracle *oracle, struct expected_version *expected)
{
    if (!expected || expected->answer == ANSWER_NO) return;
    expected->answer = ANSWER_NO;
    mark_unjudged(oracle, expected->row);
}

static void abandon(struct oracle *oracle, struct expected_version *expected)
{
    if (!expected) return;
    mark_unjudged(oracle, expected->row);
    expected->answer = ANSWER_NO;
    expected->row = NULL;
}

void oracle_mark_judged(struct oracle *oracle)
{
    vector_each (row, &oracle->unjudged) {
        (*row)->unjudged = false;
        for (struct expected_version **link = &(*row)->versions; *link;) {
            if ((*link)->row)
                link = &(*link)->next;
            else
                *link = (*link)->next;
        }
    }
    oracle->unjudged.count = 0;
}

/* The version of the row that `origin` gives. If `origin` gave another row before, as when its id
 * has changed, that version is abandoned. */
static struct expected_version *expect_version(struct oracle *oracle, struct map *versions,
                                               const void *origin, struct wanted_row *row)
{
    struct text address = {(const char *)&origin, sizeof origin};
    struct map_entry *entry = map_add(versions, address, &oracle->arena);
    struct expected_version *expected = entry->value;
    if (expected && expected->row == row) return expected;
    abandon(oracle, expected);
    expected = entry->value = arena_new(&oracle->arena, struct expected_version);
    expected->row = row;
    expected->next = row->versions;
    return row->versions = expected;
}

static void drop_queries(struct oracle *oracle)
{
    vector_each (active, &oracle->active_queries) {
        map_each (entry, &(*active)->versions) abandon(oracle, entry->value);
        map_free(&(*active)->versions);
    }
    vector_each (keys, &oracle->key_sources) {
        arena_free(&(*keys)->sets[0].arena);
        arena_free(&(*keys)->sets[1].arena);
    }
    oracle->active_queries.count = oracle->key_sources.count = 0;
}

void oracle_free(struct oracle *oracle)
{
    drop_queries(oracle);
    map_free(&oracle->rows);
    map_free(&oracle->injected_versions);
    vector_free(&oracle->unjudged);
    buffer_free(&oracle->key);
    buffer_free(&oracle->data);
    arena_free(&oracle->finding);
    arena_free(&oracle->scratch);
    arena_free(&oracle->arena);
}

static struct query_run new_run(struct oracle *oracle, const struct select *select)
{
    struct query_run run =
        query_run_new(query_plan(oracle->plans, select), oracle->source, &oracle->arena);
    run.scope.arena = &oracle->scratch;
    run.scope.parameters[PARAMETERS_AUTH] = oracle->request.token;
    run.scope.parameters[PARAMETERS_CONNECTION] = oracle->request.connection;
    return run;
}

static struct active_query *activate_query(struct oracle *oracle, const struct select *select,
                                           int priority)
{
    struct active_query *active = arena_new(&oracle->arena, struct active_query);
    active->run = new_run(oracle, select);
    active->priority = priority;
    active->joins_unknown = oracle->request.joins_unknown && query_has_joins(active->run.query);
    vector_push(&oracle->active_queries, active);
    return active;
}

static void activate_stream(struct oracle *oracle, const struct config_stream *stream,
                            struct oracle_subscription subscription)
{
    int priority = subscription.priority < 0 ? stream->priority : subscription.priority;
    vector_each (select, &stream->queries) {
        struct active_query *active = activate_query(oracle, *select, priority);
        active->run.scope.parameters[PARAMETERS_SUBSCRIPTION] = subscription.parameters;
    }
}

static void activate_legacy(struct oracle *oracle, const struct config_bucket *bucket)
{
    struct key_source *keys = NULL;
    bool has_joins = false;
    if (bucket->parameters.count) {
        keys = arena_new(&oracle->arena, struct key_source);
        keys->now = &keys->sets[0];
        keys->before = &keys->sets[1];
        keys->runs.arena = &oracle->arena;
        vector_push(&oracle->key_sources, keys);
    }
    for (size_t i = 0; i < bucket->parameters.count; i++) {
        struct query_run run = new_run(oracle, bucket->parameters.items[i]);
        has_joins |= query_has_joins(run.query);
        vector_push(&keys->runs, run);
    }
    vector_each (select, &bucket->data) {
        struct active_query *active = activate_query(oracle, *select, bucket->priority);
        active->keys = keys;
        active->joins_unknown = oracle->request.joins_unknown && has_joins;
        if (keys) active->run.key_names = bucket->parameters.items[0];
    }
}

void oracle_aim(struct oracle *oracle, const struct client_request *request)
{
    drop_queries(oracle);
    oracle->active_queries.arena = oracle->key_sources.arena = &oracle->arena;
    oracle->request = *request;
    oracle->lsn = 0;
    oracle->is_fresh = true;
    vector_each (bucket, &request->config->buckets) {
        bool is_wanted = !request->skips_defaults;
        for (size_t i = 0; i < request->subscription_count; i++)
            is_wanted |= text_equal(request->subscriptions[i].stream, bucket->name);
        if (is_wanted) activate_legacy(oracle, bucket);
    }
    vector_each (stream, &request->config->streams) {
        if (stream->auto_subscribe && !request->skips_defaults)
            activate_stream(oracle, stream, (struct oracle_subscription){.priority = -1});
        for (size_t i = 0; i < request->subscription_count; i++)
            if (text_equal(request->subscriptions[i].stream, stream->name))
                activate_stream(oracle, stream, request->subscriptions[i]);
    }
}

static void advance_keys(struct key_source *keys, int64_t lsn)
{
    struct tuple_set *set = keys->before;
    keys->before = keys->now;
    keys->now = set;
    arena_reset(&set->arena);
    set->tuples = (key_tuples){.arena = &set->arena};
    set->by_spelling = (struct map){.arena = &set->arena};
    vector_each (run, &keys->runs) {
        run->lsn = lsn;
        run->scope.arena = &set->arena;
        query_key_tuples(run, &set->tuples);
    }
    vector_each (tuple, &set->tuples) {
        struct buffer spelling = {.arena = &set->arena};
        buffer_byte(&spelling, (char)tuple->priority);
        buffer_byte(&spelling, (char)tuple->answer);
        value_write_key(&spelling, tuple->values, tuple->count);
        struct map_entry *entry = map_add(&set->by_spelling, buffer_text(&spelling), NULL);
        if (!entry->value) entry->value = tuple;
    }
}

static void use_tuple(struct active_query *active, const struct key_tuple *tuple)
{
    active->run.keys = tuple->values;
    active->run.key_count = tuple->count;
}

/* Maps each key that a row may have to the tuples that could select such a row. */
static struct map index_tuples(struct oracle *oracle, struct active_query *active)
{
    struct arena *arena = &oracle->finding;
    struct map by_key = {.arena = arena};
    map_each (tuple, &active->keys->now->by_spelling) {
        arena_reset(&oracle->scratch);
        use_tuple(active, tuple->value);
        key_list keys = routes_keys(&active->run, NULL);
        vector_each (key, &keys) {
            struct map_entry *entry = map_add(&by_key, *key, arena);
            if (!entry->value)
                entry->value = arena_copy(arena, &(tuple_list){.arena = arena}, sizeof(tuple_list));
            vector_push((tuple_list *)entry->value, tuple->value);
        }
    }
    return by_key;
}

static enum answer tuples_select(struct active_query *active, const struct map *tuples_by_key,
                                 const struct past_version *row, int *priority)
{
    enum answer best = ANSWER_NO;
    key_list keys = routes_keys(&active->run, row);
    vector_each (key, &keys) {
        const tuple_list *tuples = map_get(tuples_by_key, *key);
        for (size_t i = 0; tuples && i < tuples->count; i++) {
            const struct key_tuple *tuple = tuples->items[i];
            if (best == ANSWER_YES && tuple->priority >= *priority) continue;
            use_tuple(active, tuple);
            enum answer answer = query_selects(&active->run, row);
            if (tuple->answer < answer) answer = tuple->answer;
            if (answer == ANSWER_YES) *priority = tuple->priority;
            if (answer > best) best = answer;
        }
    }
    return best;
}

static void review_row(struct oracle *oracle, struct active_query *active,
                       const struct map *tuples_by_key, const struct past_version *version)
{
    arena_reset(&oracle->scratch);
    int priority = active->priority;
    struct text id = {0};
    enum answer answer = ANSWER_NO;
    if (version_is_row(version)) {
        answer = active->keys ? tuples_select(active, tuples_by_key, version, &priority)
                              : query_selects(&active->run, version);
        if (answer == ANSWER_NO && active->joins_unknown) answer = ANSWER_MAYBE;
        if (version->lsn == 0 && oracle->request.is_loaded_config) answer = ANSWER_NO;
    }
    if (answer != ANSWER_NO && !query_render(&active->run, version, &id, &oracle->data))
        answer = ANSWER_NO;
    if (answer == ANSWER_NO) {
        const void *origin = version->row;
        withdraw(oracle,
                 map_get(&active->versions, (struct text){(const char *)&origin, sizeof origin}));
        return;
    }

    struct text data = buffer_text(&oracle->data);
    enum answer fits = row_limit_allows(oracle->limit, data);
    struct text table =
        from_output_table(query_select(active->run.query)->output, version->row->table->name);
    struct expected_version *expected =
        expect_version(oracle, &active->versions, version->row, oracle_touch(oracle, table, id));
    expected->answer = fits < answer ? fits : answer;
    expected->priority = priority;
    expected->data_hash = hash_bytes(data);
    expected->version = version;
    expected->run = &active->run;
}

/* A bucket that has come or gone bears on all of its rows, and any other on those that changed. */
static void find_by_tuples(struct finder *finder, struct active_query *active)
{
    const struct map *now = &active->keys->now->by_spelling;
    const struct map *before = &active->keys->before->by_spelling;
    map_each (tuple, now) {
        use_tuple(active, tuple->value);
        routes_find(finder, &active->run, !map_find(before, tuple->key));
    }
    map_each (tuple, before) {
        use_tuple(active, tuple->value);
        if (!map_find(now, tuple->key)) routes_find(finder, &active->run, true);
    }
}

static void advance_query(struct oracle *oracle, struct active_query *active, int64_t lsn)
{
    arena_reset(&oracle->finding);
    struct finder finder =
        finder_new(oracle->source, &oracle->finding, oracle->is_fresh ? lsn : oracle->lsn);
    active->run.lsn = lsn;
    if (active->keys)
        find_by_tuples(&finder, active);
    else
        routes_find(&finder, &active->run, oracle->is_fresh);
    if (active->joins_unknown) routes_find_any(&finder, &active->run, oracle->is_fresh);
    if (finder.rows.count == 0) return;

    struct map tuples_by_key = active->keys ? index_tuples(oracle, active) : (struct map){0};
    /* An index gives the newest row first, and a report should name the oldest that is wrong. */
    for (size_t i = finder.rows.count; i-- > 0;)
        review_row(oracle, active, &tuples_by_key, past_row_at(finder.rows.items[i], lsn));
}

void oracle_advance(struct oracle *oracle, int64_t lsn, struct row_limit limit)
{
    REQUIRE(lsn >= oracle->lsn);
    if (lsn == oracle->lsn && !oracle->is_fresh) return;
    source_history_reach(oracle->source, lsn);
    oracle->limit = limit;
    vector_each (keys, &oracle->key_sources) advance_keys(*keys, lsn);
    vector_each (active, &oracle->active_queries) advance_query(oracle, *active, lsn);
    arena_free(&oracle->finding);
    oracle->lsn = lsn;
    oracle->is_fresh = false;
}

void oracle_drop_injected(struct oracle *oracle)
{
    map_each (entry, &oracle->injected_versions) {
        struct expected_version *expected = entry->value;
        if (expected->excuses) mark_unjudged(oracle, expected->row);
        expected->excuses = false;
        withdraw(oracle, expected);
    }
}

struct expected_version *oracle_expect_injected(struct oracle *oracle, const void *origin,
                                                struct text table, struct text id)
{
    struct expected_version *expected =
        expect_version(oracle, &oracle->injected_versions, origin, oracle_touch(oracle, table, id));
    expected->injected = true;
    expected->answer = ANSWER_NO;
    expected->excuses = false;
    return expected;
}

const struct expected_version *wanted_row_duty(const struct wanted_row *row, int priority)
{
    const struct expected_version *duty = NULL;
    bool excused = false;
    for (const struct expected_version *expected = row->versions; expected;
         expected = expected->next) {
        excused |= expected->excuses;
        if (expected->answer != ANSWER_YES || expected->priority > priority) continue;
        if (expected->injected) return expected;
        duty = expected;
    }
    return excused ? NULL : duty;
}

bool wanted_row_allows(const struct wanted_row *row, struct text data)
{
    uint64_t hash = hash_bytes(data);
    for (const struct expected_version *expected = row->versions; expected;
         expected = expected->next)
        if (expected->answer != ANSWER_NO && expected->data_hash == hash) return true;
    return false;
}

struct text oracle_expected_data(struct oracle *oracle, const struct expected_version *expected)
{
    struct text id;
    query_render(expected->run, expected->version, &id, &oracle->data);
    return buffer_text(&oracle->data);
}
