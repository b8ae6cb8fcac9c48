/* The keys of a sync config, and what each may hold. */
#include "core/rules/config.h"

#include "core/rules/config_reader.h"
#include "core/rules/limits.h"
#include "core/rules/sql_parser.h"
#include "core/rules/yaml_text.h"

static const struct sql_source *read_source(struct reader *reader, const struct node *node)
{
    if (node->kind == NODE_MAP)
        refuse_node(&reader->diagnosis, node,
                    "expected a query, but YAML reads a map here; quote SQL that holds ': '");
    if (node->type != SCALAR_STRING) refuse_node(&reader->diagnosis, node, "expected a query");
    struct sql_source *source = arena_new(reader->arena, struct sql_source);
    *source = (struct sql_source){node->kind == NODE_SCALAR ? node->text : TEXT(""), node->line,
                                  node->column, reader->config->text};
    return source;
}

static struct sql_options options_for(struct reader *reader, enum query_role role)
{
    struct sql_options options = {role, DIALECT_EDITION_3, reader->fixed_json, {0}};
    if (role == QUERY_DATA || role == QUERY_PARAMETERS) options.dialect = DIALECT_LEGACY;
    if (role == QUERY_STREAM && reader->config->edition < 3) options.dialect = DIALECT_EDITION_2;
    return options;
}

static select_list read_queries(struct reader *reader, struct entry entry, bool is_list,
                                struct sql_options options)
{
    select_list queries = {.arena = reader->arena};
    const struct node *list = is_list ? entry_as(reader, entry, NODE_LIST) : NULL;
    for (size_t i = 0; i < (list ? list->children.count : 1) && !reader->diagnosis.failed; i++) {
        const struct node *node = list ? list->children.items[i] : entry.value;
        vector_push(&queries, sql_parse(&reader->diagnosis, read_source(reader, node), &options));
    }
    return queries;
}

static void check_name(struct reader *reader, const struct node *key)
{
    if (key->type != SCALAR_STRING)
        refuse_node(&reader->diagnosis, key,
                    "YAML does not read the name '%s' as text; put it in quotes", key->text.data);
    if (key->text.size > DEFINITION_MAX_NAME_BYTES)
        refuse_node(&reader->diagnosis, key, "this name is longer than %d bytes",
                    DEFINITION_MAX_NAME_BYTES);
}

static struct map read_ctes(struct reader *reader, struct entry section)
{
    struct map ctes = {.arena = reader->arena};
    if (section.key && reader->config->edition < 3)
        refuse_node(&reader->diagnosis, section.key, "'with' needs edition 3");
    const struct node *map = entry_as(reader, section, NODE_MAP);
    struct sql_options options = options_for(reader, QUERY_CTE);
    struct entry entry;
    for (size_t at = 0; reader_next_entry(reader, map, &at, &entry);) {
        check_name(reader, entry.key);
        struct cte *cte = arena_new(reader->arena, struct cte);
        cte->source = read_source(reader, entry.value);
        sql_parse(&reader->diagnosis, cte->source, &options);
        map_add(&ctes, sql_fold(reader->arena, entry.key->text), NULL)->value = cte;
    }
    return ctes;
}

static void warn_of_unused(struct reader *reader, struct entry section, const struct map *ctes)
{
    struct entry entry;
    for (size_t at = 0; section.key && reader_next_entry(reader, section.value, &at, &entry);) {
        const struct cte *cte = map_get(ctes, sql_fold(reader->arena, entry.key->text));
        if (!cte->used)
            warn_node(&reader->diagnosis, reader->config->text, entry.key, "no query uses '%s'",
                      entry.key->text.data);
    }
}

static void claim_name(struct reader *reader, const struct node *key)
{
    if (map_add(&reader->names, key->text, NULL)->number++)
        refuse_node(&reader->diagnosis, key,
                    "'%s' names both a sync stream and a bucket definition", key->text.data);
}

static void drop_queries_without_columns(struct reader *reader, select_list *queries)
{
    for (size_t i = queries->count; i-- > 0;) {
        if (queries->items[i]->columns.count > 0) continue;
        warn_sql(&reader->diagnosis, queries->items[i]->span,
                 "this query has no columns, so the service leaves it out");
        vector_remove(queries, i, 1);
    }
}

static void read_stream(struct reader *reader, struct entry entry)
{
    enum { QUERY, QUERIES, WITH, AUTO_SUBSCRIBE, PRIORITY, DANGEROUS, KEYS };
    static const char *const names[KEYS] = {"query",    "queries",
                                            "with",     "auto_subscribe",
                                            "priority", "accept_potentially_dangerous_queries"};
    struct entry keys[KEYS];
    claim_name(reader, entry.key);
    reader_sort_keys(reader, entry_as(reader, entry, NODE_MAP), names, KEYS, keys);
    bool is_list = keys[QUERIES].key;
    if (!is_list && !keys[QUERY].key && reader->config->edition < 3) {
        warn_node(&reader->diagnosis, reader->config->text, entry.key,
                  "this sync stream has no query, so the service leaves it out");
        return;
    }
    if (is_list == (keys[QUERY].key != NULL)) {
        refuse_node(&reader->diagnosis, entry.key,
                    "a sync stream needs exactly one of 'query' and 'queries'");
        return;
    }
    if (is_list && reader->config->edition < 3)
        refuse_node(&reader->diagnosis, keys[QUERIES].key, "'queries' needs edition 3");

    struct map ctes = read_ctes(reader, keys[WITH]);
    struct sql_options options = options_for(reader, QUERY_STREAM);
    options.ctes[0] = &ctes;
    options.ctes[1] = &reader->ctes;
    struct config_stream stream = {.name = entry.key->text};
    stream.auto_subscribe = entry_bool(reader, keys[AUTO_SUBSCRIBE], false);
    stream.priority = entry_int(reader, keys[PRIORITY], 0, CONFIG_MAX_PRIORITY, PRIORITY_DEFAULT);
    /* Edition 2 checks the priority, and then does not use it. */
    if (reader->config->edition < 3) stream.priority = PRIORITY_DEFAULT;
    stream.queries = read_queries(reader, keys[is_list ? QUERIES : QUERY], is_list, options);
    drop_queries_without_columns(reader, &stream.queries);
    stream.accepts_danger = entry_bool(reader, keys[DANGEROUS], false);
    warn_of_unused(reader, keys[WITH], &ctes);
    vector_push(&reader->config->streams, stream);
}

/* A column named `_priority` is no key: it sets the priority of the query's buckets. */
static void settle_parameter_columns(struct reader *reader, struct select *query, int priority,
                                     bool has_priority)
{
    query->priority = priority;
    bool reads_json_each = query->froms.count > 0 && query->froms.items[0]->json_each;
    for (size_t i = query->columns.count; i-- > 0;) {
        const struct select_column *column = &query->columns.items[i];
        if (!column->expr) {
            refuse_sql(&reader->diagnosis, column->span, "a parameter query cannot select *");
        } else if (text_is(column->name, "_priority") && !reads_json_each) {
            if (has_priority)
                refuse_sql(&reader->diagnosis, column->span, "the priority is already set");
            has_priority = true;
            struct value value = column->expr->value;
            if (value.type != VALUE_INTEGER || value.integer < 0 ||
                value.integer > CONFIG_MAX_PRIORITY)
                refuse_sql(&reader->diagnosis, column->span,
                           "_priority must be a number from 0 to %d", CONFIG_MAX_PRIORITY);
            query->priority = (int)value.integer;
            vector_remove(&query->columns, i, 1);
        }
    }
}

static void read_bucket(struct reader *reader, struct entry entry)
{
    enum { DATA, PARAMETERS, PRIORITY, DANGEROUS, KEYS };
    static const char *const names[KEYS] = {"data", "parameters", "priority",
                                            "accept_potentially_dangerous_queries"};
    struct entry keys[KEYS];
    claim_name(reader, entry.key);
    reader_sort_keys(reader, entry_as(reader, entry, NODE_MAP), names, KEYS, keys);
    if (!keys[DATA].key)
        refuse_node(&reader->diagnosis, entry.key, "a bucket definition needs 'data'");

    struct config_bucket bucket = {.name = entry.key->text};
    bucket.priority = entry_int(reader, keys[PRIORITY], 0, CONFIG_MAX_PRIORITY, PRIORITY_DEFAULT);
    const struct node *parameters = keys[PARAMETERS].value;
    if (parameters)
        bucket.parameters = read_queries(reader, keys[PARAMETERS], parameters->kind == NODE_LIST,
                                         options_for(reader, QUERY_PARAMETERS));
    vector_each (query, &bucket.parameters)
        settle_parameter_columns(reader, *query, bucket.priority, keys[PRIORITY].key);
    bucket.data = read_queries(reader, keys[DATA], true, options_for(reader, QUERY_DATA));
    bucket.accepts_danger = entry_bool(reader, keys[DANGEROUS], false);
    if (parameters && bucket.parameters.count == 0 && bucket.data.count > 0)
        refuse_node(&reader->diagnosis, keys[PARAMETERS].key,
                    "'parameters' is an empty list; leave it out to give everyone the bucket");
    vector_push(&reader->config->buckets, bucket);
}

static void read_event(struct reader *reader, struct entry entry)
{
    struct entry payloads;
    reader_sort_keys(reader, entry_as(reader, entry, NODE_MAP), (const char *[]){"payloads"}, 1,
                     &payloads);
    if (!payloads.key) refuse_node(&reader->diagnosis, entry.key, "an event needs 'payloads'");
    struct config_event event = {
        entry.key->text, read_queries(reader, payloads, true, options_for(reader, QUERY_PAYLOAD))};
    vector_push(&reader->config->events, event);
}

static void read_each(struct reader *reader, struct entry section,
                      void (*read)(struct reader *, struct entry))
{
    const struct node *map = entry_as(reader, section, NODE_MAP);
    struct entry entry;
    for (size_t at = 0; reader_next_entry(reader, map, &at, &entry);) {
        check_name(reader, entry.key);
        read(reader, entry);
    }
}

static void read_root(struct reader *reader, const struct node *root)
{
    enum { CONFIG, WITH, STREAMS, BUCKETS, EVENTS, KEYS };
    static const char *const names[KEYS] = {"config", "with", "streams", "bucket_definitions",
                                            "event_definitions"};
    struct diagnosis *diagnosis = &reader->diagnosis;
    if (root->kind != NODE_MAP)
        refuse_node(diagnosis, root,
                    "a sync config is a map with 'streams' or 'bucket_definitions'");
    struct entry keys[KEYS];
    reader_sort_keys(reader, root, names, KEYS, keys);
    config_read_options(reader, keys[CONFIG]);

    int edition = reader->config->edition;
    if (edition == 3 && keys[BUCKETS].key)
        refuse_node(diagnosis, keys[BUCKETS].key, "edition 3 has no 'bucket_definitions'");
    if (edition == 3 && !keys[STREAMS].key)
        refuse_node(diagnosis, root, "edition 3 needs 'streams'; {} is enough");
    if (edition == 1 && entry_as(reader, keys[STREAMS], NODE_MAP)->children.count > 0)
        refuse_node(diagnosis, keys[STREAMS].key, "'streams' needs 'edition: 3' under 'config'");
    if (edition < 3 && keys[STREAMS].key)
        warn_node(diagnosis, reader->config->text, keys[STREAMS].key,
                  "sync streams before edition 3 are an early form that lacks features; use "
                  "'edition: 3'");
    if (!keys[STREAMS].key && !keys[BUCKETS].key)
        refuse_node(diagnosis, root, "a sync config needs 'streams' or 'bucket_definitions'");

    reader->ctes = read_ctes(reader, keys[WITH]);
    read_each(reader, keys[BUCKETS], read_bucket);
    read_each(reader, keys[STREAMS], read_stream);
    read_each(reader, keys[EVENTS], read_event);
    warn_of_unused(reader, keys[WITH], &reader->ctes);
}

enum status config_parse(struct arena *arena, struct text yaml, const struct config **config,
                         struct error *error)
{
    struct config *result = arena_new(arena, struct config);
    result->options.arena = result->streams.arena = result->buckets.arena = arena;
    result->events.arena = arena;
    struct yaml_document document;
    enum status status = yaml_decode(arena, yaml, &result->text, error);
    if (status == STATUS_OK) status = yaml_read(arena, result->text, &document, error);
    if (status != STATUS_OK) return status;

    struct reader reader = {.diagnosis = {.arena = arena, .error = error},
                            .arena = arena,
                            .config = result,
                            .names.arena = arena};
    if (document.first_alias)
        refuse_node(&reader.diagnosis, document.first_alias,
                    "the service takes no YAML alias in a sync config; write the value out");
    read_root(&reader, document.root);
    result->warnings = reader.diagnosis.warnings;
    *config = result;
    return diagnosis_status(&reader.diagnosis);
}

static struct text first_option_not_in(const struct config *a, const struct config *b)
{
    vector_each (option, &a->options) {
        bool found = false;
        vector_each (other, &b->options)
            found |=
                text_equal(option->name, other->name) && text_equal(option->value, other->value);
        if (!found) return option->name;
    }
    return (struct text){0};
}

struct text config_option_difference(const struct config *a, const struct config *b)
{
    struct text name = first_option_not_in(a, b);
    return name.data ? name : first_option_not_in(b, a);
}
