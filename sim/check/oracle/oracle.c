#include "sim/check/oracle/oracle.h"

#include "core/base/utf8.h"
#include "sim/check/oracle/row_index.h"

/* The buckets that a legacy definition's parameter queries give this client. */
struct key_source {
    const struct config_bucket *bucket;
    VECTOR(struct query_run) runs;
    key_tuples tuples;
    struct arena arena;
    struct text spelling; /* Of all the tuples, to see whether they have changed. */
    bool changed;
};

/* One data query, as one subscription or one legacy definition brings it to this client. */
struct grant {
    struct query_run run;
    int priority;
    const struct key_source *keys; /* Null but for a legacy definition with parameters. */
    bool joins_unknown;
    struct map claims; /* By the address of the source row. */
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

static void withdraw(struct oracle *oracle, struct claim *claim)
{
    if (!claim || claim->answer == ANSWER_NO) return;
    claim->answer = ANSWER_NO;
    mark_unjudged(oracle, claim->row);
}

static void abandon(struct oracle *oracle, struct claim *claim)
{
    if (!claim) return;
    mark_unjudged(oracle, claim->row);
    claim->answer = ANSWER_NO;
    claim->row = NULL;
}

void oracle_mark_judged(struct oracle *oracle)
{
    vector_each (row, &oracle->unjudged) {
        (*row)->unjudged = false;
        for (struct claim **link = &(*row)->claims; *link;) {
            if ((*link)->row)
                link = &(*link)->next;
            else
                *link = (*link)->next;
        }
    }
    oracle->unjudged.count = 0;
}

/* The claim that `origin` has on the row. Any that it had on another is abandoned. */
static struct claim *claim_on(struct oracle *oracle, struct map *claims, const void *origin,
                              struct wanted_row *row)
{
    struct text address = {(const char *)&origin, sizeof origin};
    struct map_entry *entry = map_add(claims, address, &oracle->arena);
    struct claim *claim = entry->value;
    if (claim && claim->row == row) return claim;
    abandon(oracle, claim);
    claim = entry->value = arena_new(&oracle->arena, struct claim);
    claim->row = row;
    claim->next = row->claims;
    return row->claims = claim;
}

static void drop_grants(struct oracle *oracle)
{
    vector_each (grant, &oracle->grants) {
        map_each (entry, &(*grant)->claims) abandon(oracle, entry->value);
        map_free(&(*grant)->claims);
        query_run_forget(&(*grant)->run);
    }
    vector_each (keys, &oracle->key_sources) {
        vector_each (run, &(*keys)->runs) query_run_forget(run);
        arena_free(&(*keys)->arena);
    }
    oracle->grants.count = oracle->key_sources.count = 0;
}

void oracle_free(struct oracle *oracle)
{
    drop_grants(oracle);
    map_free(&oracle->rows);
    map_free(&oracle->foreign_claims);
    vector_free(&oracle->unjudged);
    buffer_free(&oracle->key);
    buffer_free(&oracle->data);
    arena_free(&oracle->scratch);
    arena_free(&oracle->arena);
}

static struct query_run new_run(struct oracle *oracle, const struct select *select)
{
    struct query_run run =
        query_run_new(query_plan(oracle->plans, select), oracle->source, &oracle->arena);
    run.scope.arena = &oracle->scratch;
    run.scope.parameters[PARAMETERS_AUTH] = oracle->audience.token;
    run.scope.parameters[PARAMETERS_CONNECTION] = oracle->audience.connection;
    return run;
}

static struct grant *add_grant(struct oracle *oracle, const struct select *select, int priority)
{
    struct grant *grant = arena_new(&oracle->arena, struct grant);
    grant->run = new_run(oracle, select);
    grant->priority = priority;
    grant->joins_unknown = oracle->audience.joins_unknown && query_has_joins(grant->run.query);
    vector_push(&oracle->grants, grant);
    return grant;
}

static void grant_stream(struct oracle *oracle, const struct config_stream *stream,
                         struct oracle_subscription subscription)
{
    int priority = subscription.priority < 0 ? stream->priority : subscription.priority;
    vector_each (select, &stream->queries) {
        struct grant *grant = add_grant(oracle, *select, priority);
        grant->run.scope.parameters[PARAMETERS_SUBSCRIPTION] = subscription.parameters;
    }
}

static void grant_legacy(struct oracle *oracle, const struct config_bucket *bucket)
{
    struct key_source *keys = NULL;
    bool has_joins = false;
    if (bucket->parameters.count) {
        keys = arena_new(&oracle->arena, struct key_source);
        keys->bucket = bucket;
        keys->runs.arena = &oracle->arena;
        vector_push(&oracle->key_sources, keys);
    }
    for (size_t i = 0; i < bucket->parameters.count; i++) {
        struct query_run run = new_run(oracle, bucket->parameters.items[i]);
        run.scope.arena = &keys->arena;
        has_joins |= query_has_joins(run.query);
        vector_push(&keys->runs, run);
    }
    vector_each (select, &bucket->data) {
        struct grant *grant = add_grant(oracle, *select, bucket->priority);
        grant->keys = keys;
        grant->joins_unknown = oracle->audience.joins_unknown && has_joins;
        if (keys) grant->run.key_names = bucket->parameters.items[0];
    }
}

void oracle_aim(struct oracle *oracle, const struct audience *audience)
{
    drop_grants(oracle);
    oracle->grants.arena = oracle->key_sources.arena = &oracle->arena;
    oracle->audience = *audience;
    oracle->position = 0;
    oracle->is_fresh = true;
    vector_each (bucket, &audience->config->buckets) grant_legacy(oracle, bucket);
    vector_each (stream, &audience->config->streams) {
        if (stream->auto_subscribe)
            grant_stream(oracle, stream, (struct oracle_subscription){.priority = -1});
        for (size_t i = 0; i < audience->subscription_count; i++)
            if (text_equal(audience->subscriptions[i].stream, stream->name))
                grant_stream(oracle, stream, audience->subscriptions[i]);
    }
}

static bool may_join(struct query_run *run, const struct past_version *version)
{
    return version_is_row(version) && query_may_join(run, version->row->table->name, version->bson);
}

/* Moves the run to the position. True if a row that it may join has changed on the way. */
static bool move_run(const struct oracle *oracle, struct query_run *run, int64_t position)
{
    run->position = position;
    if (!query_has_joins(run->query) || oracle->is_fresh) return false;
    map_each (entry, &oracle->source->tables) {
        const struct past_table *table = entry->value;
        for (size_t i = past_table_changes_after(table, oracle->position); i < table->changes.count;
             i++) {
            const struct past_version *version = table->changes.items[i];
            if (version->position > position) break;
            if (!may_join(run, version) && !may_join(run, version->older)) continue;
            query_run_forget(run);
            return true;
        }
    }
    return false;
}

static void advance_keys(struct oracle *oracle, struct key_source *keys, int64_t position)
{
    keys->changed = oracle->is_fresh;
    vector_each (run, &keys->runs) keys->changed |= move_run(oracle, run, position);
    if (!keys->changed) return;

    struct text before = text_copy(&oracle->scratch, keys->spelling);
    arena_reset(&keys->arena);
    keys->tuples = (key_tuples){.arena = &keys->arena};
    vector_each (run, &keys->runs) query_key_tuples(run, &keys->tuples);
    struct buffer spelling = {.arena = &keys->arena};
    vector_each (tuple, &keys->tuples) {
        buffer_byte(&spelling, (char)tuple->priority);
        buffer_byte(&spelling, (char)tuple->answer);
        value_write_key(&spelling, tuple->values, tuple->count);
    }
    keys->spelling = buffer_text(&spelling);
    keys->changed = !text_equal(before, keys->spelling);
}

static enum answer grant_selects(struct grant *grant, struct text row, int *priority)
{
    *priority = grant->priority;
    if (!grant->keys) return query_selects(&grant->run, row);
    enum answer best = ANSWER_NO;
    vector_each (tuple, &grant->keys->tuples) {
        if (best == ANSWER_YES && tuple->priority >= *priority) continue;
        grant->run.keys = tuple->values;
        grant->run.key_count = tuple->count;
        enum answer answer = query_selects(&grant->run, row);
        if (tuple->answer < answer) answer = tuple->answer;
        if (answer == ANSWER_YES) *priority = tuple->priority;
        if (answer > best) best = answer;
    }
    return best;
}

static void review_row(struct oracle *oracle, struct grant *grant,
                       const struct past_version *version)
{
    arena_reset(&oracle->scratch);
    int priority = 0;
    struct text id = {0};
    enum answer answer = ANSWER_NO;
    if (version_is_row(version)) {
        answer = grant_selects(grant, version->bson, &priority);
        if (answer == ANSWER_NO && grant->joins_unknown) answer = ANSWER_MAYBE;
    }
    if (answer != ANSWER_NO && !query_render(&grant->run, version->bson, &id, &oracle->data))
        answer = ANSWER_NO;
    if (answer == ANSWER_NO) {
        const void *origin = version->row;
        withdraw(oracle,
                 map_get(&grant->claims, (struct text){(const char *)&origin, sizeof origin}));
        return;
    }

    struct text data = buffer_text(&oracle->data);
    enum answer fits = row_limit_allows(oracle->limit, data);
    struct text table =
        from_output_table(query_select(grant->run.query)->output, version->row->table->name);
    struct claim *claim =
        claim_on(oracle, &grant->claims, version->row, oracle_touch(oracle, table, id));
    claim->answer = fits < answer ? fits : answer;
    claim->priority = priority;
    claim->data_hash = hash_bytes(data);
    claim->version = version;
    claim->run = &grant->run;
}

static void review_by_keys(struct oracle *oracle, struct grant *grant,
                           const struct past_table *table, int64_t after)
{
    version_list found = {0};
    if (!grant->keys) row_index_find(oracle->plans, &grant->run, table, after, &found);
    for (size_t i = 0; grant->keys && i < grant->keys->tuples.count; i++) {
        grant->run.keys = grant->keys->tuples.items[i].values;
        grant->run.key_count = grant->keys->tuples.items[i].count;
        row_index_find(oracle->plans, &grant->run, table, after, &found);
    }
    vector_each (version, &found) review_row(oracle, grant, *version);
    vector_free(&found);
}

static void review_table(struct oracle *oracle, struct grant *grant, const struct past_table *table,
                         bool wholly)
{
    if (query_is_tied(grant->run.query) && !grant->joins_unknown) {
        review_by_keys(oracle, grant, table, wholly ? 0 : oracle->position);
        return;
    }
    int64_t position = grant->run.position;
    if (wholly) {
        map_each (entry, &table->rows) {
            const struct past_version *version = past_row_at(entry->value, position);
            if (version) review_row(oracle, grant, version);
        }
        return;
    }
    for (size_t i = past_table_changes_after(table, oracle->position); i < table->changes.count;
         i++) {
        const struct past_version *version = table->changes.items[i];
        if (version->position > position) break;
        if (!version->newer || version->newer->position > position)
            review_row(oracle, grant, version);
    }
}

void oracle_advance(struct oracle *oracle, int64_t position, struct row_limit limit)
{
    REQUIRE(position >= oracle->position);
    if (position == oracle->position && !oracle->is_fresh) return;
    source_history_reach(oracle->source, position);
    oracle->limit = limit;
    vector_each (keys, &oracle->key_sources) advance_keys(oracle, *keys, position);
    vector_each (each, &oracle->grants) {
        struct grant *grant = *each;
        bool wholly = move_run(oracle, &grant->run, position) || oracle->is_fresh ||
                      (grant->keys && grant->keys->changed);
        if (wholly)
            map_each (entry, &grant->claims) withdraw(oracle, entry->value);
        const struct table_pattern *pattern = &query_select(grant->run.query)->output->table;
        map_each (entry, &oracle->source->tables)
            if (table_pattern_matches(pattern, entry->key))
                review_table(oracle, grant, entry->value, wholly);
    }
    oracle->position = position;
    oracle->is_fresh = false;
}

void oracle_drop_foreign(struct oracle *oracle)
{
    map_each (entry, &oracle->foreign_claims) {
        struct claim *claim = entry->value;
        if (claim->excuses) mark_unjudged(oracle, claim->row);
        claim->excuses = false;
        withdraw(oracle, claim);
    }
}

struct claim *oracle_claim_foreign(struct oracle *oracle, const void *origin, struct text table,
                                   struct text id)
{
    struct claim *claim =
        claim_on(oracle, &oracle->foreign_claims, origin, oracle_touch(oracle, table, id));
    claim->foreign = true;
    claim->answer = ANSWER_NO;
    claim->excuses = false;
    return claim;
}

const struct claim *wanted_row_duty(const struct wanted_row *row, int priority)
{
    const struct claim *duty = NULL;
    bool excused = false;
    for (const struct claim *claim = row->claims; claim; claim = claim->next) {
        excused |= claim->excuses;
        if (claim->answer != ANSWER_YES || claim->priority > priority) continue;
        if (claim->foreign) return claim;
        duty = claim;
    }
    return excused ? NULL : duty;
}

bool wanted_row_allows(const struct wanted_row *row, struct text data)
{
    uint64_t hash = hash_bytes(data);
    for (const struct claim *claim = row->claims; claim; claim = claim->next)
        if (claim->answer != ANSWER_NO && claim->data_hash == hash) return true;
    return false;
}

struct text oracle_claim_data(struct oracle *oracle, const struct claim *claim)
{
    struct text id;
    query_render(claim->run, claim->version->bson, &id, &oracle->data);
    return buffer_text(&oracle->data);
}
