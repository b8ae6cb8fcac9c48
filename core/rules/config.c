/* The keys of a sync config, and what each may hold. */
#include "core/rules/config.h"

#include "core/rules/limits.h"
#include "core/rules/sql_parser.h"

struct reader {
    struct diagnosis diagnosis;
    struct arena *arena;
    struct config *config;
    bool fixed_json;
    struct map ctes, names;
};

struct entry {
    const struct node *key, *value;
};

static const struct node nothing = {.kind = NODE_MAP};

static void warn(struct reader *reader, int line, const char *subject, const char *remark)
{
    vector_push(&reader->config->warnings,
                text_format(reader->arena, "line %d: %s %s", line, subject, remark));
}

/* These give an empty stand-in for a node that is absent, or of the wrong kind. */
static const struct node *as_kind(struct reader *reader, struct entry entry, enum node_kind kind)
{
    if (!entry.key) return &nothing;
    if (entry.value->kind == kind) return entry.value;
    if (entry.value->kind == NODE_SCALAR && strstr(entry.value->text.data, "\xc2\xa0"))
        refuse_node(&reader->diagnosis, entry.value,
                    "this holds a no-break space, which YAML does not take for a blank");
    refuse_node(&reader->diagnosis, node_is_null(entry.value) ? entry.key : entry.value,
                "'%s' must be a %s", entry.key->text.data, kind == NODE_MAP ? "map" : "list");
    return &nothing;
}

static bool next_entry(const struct reader *reader, const struct node *map, size_t *index,
                       struct entry *entry)
{
    if (reader->diagnosis.failed || *index >= map->children.count) return false;
    *entry = (struct entry){map->children.items[*index], map->children.items[*index + 1]};
    *index += 2;
    return true;
}

/* Sorts a map's entries into `found`, by the place of their key among `names`. */
static void read_keys(struct reader *reader, const struct node *map, const char *const *names,
                      size_t count, struct entry *found)
{
    memset(found, 0, count * sizeof *found);
    struct entry entry;
    for (size_t at = 0; next_entry(reader, map, &at, &entry);) {
        size_t i = 0;
        while (i < count && !text_is(entry.key->text, names[i])) i++;
        if (i < count) {
            found[i] = entry;
            continue;
        }
        struct error unknown;
        error_unknown(&unknown, "key", entry.key->text,
                      text_nearest(entry.key->text, names, count, sizeof *names));
        refuse_node(&reader->diagnosis, entry.key, "%s", unknown.message);
    }
}

static bool read_bool(struct reader *reader, struct entry entry, bool otherwise)
{
    static const char *const spellings[] = {"false", "true", "False", "True", "FALSE", "TRUE"};
    if (!entry.value) return otherwise;
    for (size_t i = 0; i < COUNT_OF(spellings); i++)
        if (entry.value->is_plain && text_is(entry.value->text, spellings[i])) return i % 2;
    refuse_node(&reader->diagnosis, entry.value, "'%s' must be true or false, without quotes",
                entry.key->text.data);
    return otherwise;
}

static int read_int(struct reader *reader, struct entry entry, int least, int most, int otherwise)
{
    if (!entry.value) return otherwise;
    size_t length;
    struct value number = value_parse_number(reader->arena, entry.value->text, &length);
    if (entry.value->is_plain && length > 0 && length == entry.value->text.size)
        for (int choice = least; choice <= most; choice++)
            if (value_compare(number, value_integer(choice)) == 0) return choice;
    refuse_node(&reader->diagnosis, entry.value,
                "'%s' must be a number from %d to %d, without quotes", entry.key->text.data, least,
                most);
    return otherwise;
}

static struct text read_precision(struct reader *reader, struct entry entry, bool iso8601)
{
    static const char *const choices[] = {"seconds", "milliseconds", "microseconds", "nanoseconds"};
    if (!iso8601)
        refuse_node(&reader->diagnosis, entry.key,
                    "'timestamp_max_precision' needs 'timestamps_iso8601'");
    for (size_t i = 0; i < COUNT_OF(choices); i++)
        if (text_is(entry.value->text, choices[i])) return entry.value->text;
    refuse_node(&reader->diagnosis, entry.value,
                "the precision must be seconds, milliseconds, microseconds or nanoseconds");
    return TEXT("");
}

static void read_options(struct reader *reader, struct entry section)
{
    enum { EDITION, STORAGE, TYPES, FIXED_JSON, PRECISION, ISO8601, ENGINE, VERSIONED, KEYS };
    static const char *const names[KEYS] = {"edition",
                                            "storage_version",
                                            "custom_postgres_types",
                                            "fixed_json_extract",
                                            "timestamp_max_precision",
                                            "timestamps_iso8601",
                                            "unstable_sqlite_expression_engine",
                                            "versioned_bucket_ids"};
    struct config *config = reader->config;
    struct entry keys[KEYS];
    read_keys(reader, as_kind(reader, section, NODE_MAP), names, KEYS, keys);
    config->edition = read_int(reader, keys[EDITION], 1, 3, 1);
    config->storage_version = read_int(reader, keys[STORAGE], 2, 4, 0);
    if (config->storage_version == 3)
        warn(reader, keys[STORAGE].key->line, "storage version 3", "is unstable");
    reader->fixed_json = read_bool(reader, keys[FIXED_JSON], config->edition >= 2);
    bool iso8601 = read_bool(reader, keys[ISO8601], config->edition >= 2);
    config->sqlite_engine = read_bool(reader, keys[ENGINE], false);
    if (config->sqlite_engine) {
        if (config->edition < 3)
            refuse_node(&reader->diagnosis, keys[ENGINE].key, "'%s' needs edition 3",
                        names[ENGINE]);
        warn(reader, keys[ENGINE].key->line, names[ENGINE],
             "is not simulated: a row that meets a function, a cast or a NOT is refused");
    }
    for (size_t i = TYPES; i < KEYS; i++) {
        if (!keys[i].key) continue;
        struct text value = i == PRECISION
                                ? read_precision(reader, keys[i], iso8601)
                                : text_of(read_bool(reader, keys[i], false) ? "true" : "false");
        vector_push(&config->options, (struct config_option){text_of(names[i]), value});
    }
}

static const struct sql_source *read_source(struct reader *reader, const struct node *node)
{
    if (node->kind == NODE_MAP)
        refuse_node(&reader->diagnosis, node,
                    "expected a query, but YAML reads a map here; quote SQL that holds ': '");
    if (node->kind == NODE_LIST || node_is_null(node))
        refuse_node(&reader->diagnosis, node, "expected a query");
    struct sql_source *source = arena_new(reader->arena, struct sql_source);
    *source = (struct sql_source){node->kind == NODE_SCALAR ? node->text : TEXT(""), node->line,
                                  node->column, node->is_block, reader->config->text};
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
    const struct node *list = is_list ? as_kind(reader, entry, NODE_LIST) : NULL;
    for (size_t i = 0; i < (list ? list->children.count : 1) && !reader->diagnosis.failed; i++) {
        const struct node *node = list ? list->children.items[i] : entry.value;
        vector_push(&queries, sql_parse(&reader->diagnosis, read_source(reader, node), &options));
    }
    return queries;
}

static struct map read_ctes(struct reader *reader, struct entry section)
{
    struct map ctes = {.arena = reader->arena};
    if (section.key && reader->config->edition < 3)
        refuse_node(&reader->diagnosis, section.key, "'with' needs edition 3");
    const struct node *map = as_kind(reader, section, NODE_MAP);
    struct sql_options options = options_for(reader, QUERY_CTE);
    struct entry entry;
    for (size_t at = 0; next_entry(reader, map, &at, &entry);) {
        struct cte *cte = arena_new(reader->arena, struct cte);
        cte->source = read_source(reader, entry.value);
        sql_parse(&reader->diagnosis, cte->source, &options);
        map_add(&ctes, sql_fold(reader->arena, entry.key->text), NULL)->value = cte;
    }
    return ctes;
}

static void warn_of_unused(struct reader *reader, const struct map *ctes)
{
    map_each (entry, ctes) {
        const struct cte *cte = entry->value;
        if (!cte->used) warn(reader, cte->source->line, entry->key.data, "is never used");
    }
}

static unsigned sources_of_select(const struct select *select);

/* A bit for each `enum parameters` that is read. */
static unsigned sources_of(const struct expr *expr)
{
    if (!expr) return 0;
    unsigned sources = expr->kind == EXPR_PARAMETERS ? 1u << expr->parameters : 0;
    for (size_t i = 0; i < expr->count; i++) sources |= sources_of(expr->operands[i]);
    return expr->select ? sources | sources_of_select(expr->select) : sources;
}

static unsigned sources_of_select(const struct select *select)
{
    unsigned sources = sources_of(select->where);
    vector_each (column, &select->columns) sources |= sources_of(column->expr);
    vector_each (from, &select->froms) sources |= sources_of((*from)->json_each);
    return sources;
}

static void warn_of_danger(struct reader *reader, struct entry accepted, const select_list *queries)
{
    if (read_bool(reader, accepted, false) || reader->diagnosis.failed) return;
    vector_each (query, queries) {
        unsigned sources = sources_of_select(*query);
        if (sources && !(sources & 1u << PARAMETERS_AUTH))
            warn(reader, (*query)->span.source->line, "this query",
                 "depends only on parameters that any client can choose");
    }
}

static void claim_name(struct reader *reader, const struct node *key)
{
    if (map_add(&reader->names, key->text, NULL)->number++)
        refuse_node(&reader->diagnosis, key,
                    "'%s' names both a sync stream and a bucket definition", key->text.data);
}

static void read_stream(struct reader *reader, struct entry entry)
{
    enum { QUERY, QUERIES, WITH, AUTO_SUBSCRIBE, PRIORITY, DANGEROUS, KEYS };
    static const char *const names[KEYS] = {"query",    "queries",
                                            "with",     "auto_subscribe",
                                            "priority", "accept_potentially_dangerous_queries"};
    struct entry keys[KEYS];
    claim_name(reader, entry.key);
    read_keys(reader, as_kind(reader, entry, NODE_MAP), names, KEYS, keys);
    bool is_list = keys[QUERIES].key;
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
    stream.auto_subscribe = read_bool(reader, keys[AUTO_SUBSCRIBE], false);
    stream.priority = read_int(reader, keys[PRIORITY], 0, CONFIG_MAX_PRIORITY, PRIORITY_DEFAULT);
    /* Edition 2 checks the priority, and then does not use it. */
    if (reader->config->edition < 3) stream.priority = PRIORITY_DEFAULT;
    stream.queries = read_queries(reader, keys[is_list ? QUERIES : QUERY], is_list, options);
    warn_of_unused(reader, &ctes);
    warn_of_danger(reader, keys[DANGEROUS], &stream.queries);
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
    read_keys(reader, as_kind(reader, entry, NODE_MAP), names, KEYS, keys);
    if (!keys[DATA].key)
        refuse_node(&reader->diagnosis, entry.key, "a bucket definition needs 'data'");

    struct config_bucket bucket = {.name = entry.key->text};
    bucket.priority = read_int(reader, keys[PRIORITY], 0, CONFIG_MAX_PRIORITY, PRIORITY_DEFAULT);
    const struct node *parameters = keys[PARAMETERS].value;
    if (parameters && !node_is_null(parameters))
        bucket.parameters = read_queries(reader, keys[PARAMETERS], parameters->kind == NODE_LIST,
                                         options_for(reader, QUERY_PARAMETERS));
    vector_each (query, &bucket.parameters)
        settle_parameter_columns(reader, *query, bucket.priority, keys[PRIORITY].key);
    bucket.data = read_queries(reader, keys[DATA], true, options_for(reader, QUERY_DATA));
    warn_of_danger(reader, keys[DANGEROUS], &bucket.parameters);
    vector_push(&reader->config->buckets, bucket);
}

static void read_event(struct reader *reader, struct entry entry)
{
    struct entry payloads;
    read_keys(reader, as_kind(reader, entry, NODE_MAP), (const char *[]){"payloads"}, 1, &payloads);
    if (!payloads.key) refuse_node(&reader->diagnosis, entry.key, "an event needs 'payloads'");
    struct config_event event = {
        entry.key->text, read_queries(reader, payloads, true, options_for(reader, QUERY_PAYLOAD))};
    vector_push(&reader->config->events, event);
}

static void read_each(struct reader *reader, struct entry section,
                      void (*read)(struct reader *, struct entry))
{
    const struct node *map = as_kind(reader, section, NODE_MAP);
    struct entry entry;
    for (size_t at = 0; next_entry(reader, map, &at, &entry);) {
        if (entry.key->text.size > DEFINITION_MAX_NAME_BYTES)
            refuse_node(&reader->diagnosis, entry.key, "this name is longer than %d bytes",
                        DEFINITION_MAX_NAME_BYTES);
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
    read_keys(reader, root, names, KEYS, keys);
    read_options(reader, keys[CONFIG]);

    int edition = reader->config->edition;
    if (edition == 3 && keys[BUCKETS].key)
        refuse_node(diagnosis, keys[BUCKETS].key, "edition 3 has no 'bucket_definitions'");
    if (edition == 3 && !keys[STREAMS].key)
        refuse_node(diagnosis, root, "edition 3 needs 'streams'; {} is enough");
    if (edition == 1 && keys[STREAMS].key)
        refuse_node(diagnosis, keys[STREAMS].key, "'streams' needs 'edition: 3' under 'config'");
    if (edition == 2 && keys[STREAMS].key)
        warn(reader, keys[STREAMS].key->line, "streams", "are best written in edition 3");
    if (!keys[STREAMS].key && !keys[BUCKETS].key && !keys[EVENTS].key)
        refuse_node(diagnosis, root, "a sync config needs 'streams' or 'bucket_definitions'");

    reader->ctes = read_ctes(reader, keys[WITH]);
    read_each(reader, keys[BUCKETS], read_bucket);
    read_each(reader, keys[STREAMS], read_stream);
    read_each(reader, keys[EVENTS], read_event);
    warn_of_unused(reader, &reader->ctes);
}

enum status config_parse(struct arena *arena, struct text yaml, const struct config **config,
                         struct error *error)
{
    struct config *result = arena_new(arena, struct config);
    result->options.arena = result->streams.arena = result->buckets.arena = arena;
    result->events.arena = result->warnings.arena = arena;
    const struct node *root;
    enum status status = yaml_decode(arena, yaml, &result->text, error);
    if (status == STATUS_OK) status = yaml_read(arena, result->text, &root, error);
    if (status != STATUS_OK) return status;

    struct reader reader = {.diagnosis = {.arena = arena, .error = error},
                            .arena = arena,
                            .config = result,
                            .names.arena = arena};
    read_root(&reader, root);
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
