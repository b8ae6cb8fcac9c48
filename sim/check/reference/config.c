/* The keys of a sync config that bear on a client's rows. */
#include "sim/check/reference/syntax.h"

enum { LOWEST_PRIORITY = 3 };

struct reader {
    struct arena *arena;
    struct ref_config *config;
    const struct outline *root;
    bool has_given_up;
};

static bool flag(const struct outline *map, const char *key, bool otherwise)
{
    const char *text = outline_field(map, key)->text;
    return text ? text[0] == 't' || text[0] == 'T' : otherwise;
}

static int number(const struct outline *map, const char *key, int otherwise)
{
    const char *text = outline_field(map, key)->text;
    return text ? (int)strtod(strncmp(text, "0o", 2) == 0 ? text + 2 : text, NULL) : otherwise;
}

/* The value is one query, or a list of them. */
static void add_queries(struct reader *reader, const struct outline *stream,
                        const struct outline *value, ref_selects *queries)
{
    queries->arena = reader->arena;
    vector_each (item, &value->children) add_queries(reader, stream, *item, queries);
    if (!value->text) return;
    const struct outline *ctes[] = {outline_field(stream, "with"),
                                    outline_field(reader->root, "with")};
    vector_push(queries,
                ref_select_parse(reader->arena, value->text, reader->config->is_edition_3, ctes));
    reader->has_given_up |= !*vector_last(queries);
}

/* The names of a legacy parameter query's keys, in order. */
static struct text key_names(struct arena *arena, const struct ref_select *query)
{
    struct buffer names = {.arena = arena};
    vector_each (column, &query->columns)
        if (!text_is(column->name, "_priority"))
            buffer_format(&names, "%.*s,", TEXT_ARGS(column->name));
    return buffer_text(&names);
}

static void add_stream(struct reader *reader, const struct outline *entry, bool is_legacy)
{
    struct ref_stream stream = {entry->key, LOWEST_PRIORITY, is_legacy,
                                .is_default = flag(entry, "auto_subscribe", is_legacy)};
    if (is_legacy || reader->config->is_edition_3)
        stream.priority = number(entry, "priority", LOWEST_PRIORITY);
    add_queries(reader, entry, outline_field(entry, is_legacy ? "data" : "query"), &stream.queries);
    add_queries(reader, entry, outline_field(entry, "queries"), &stream.queries);
    add_queries(reader, entry, outline_field(entry, "parameters"), &stream.parameters);
    /* The service pairs the keys of several queries by place, and the interpreter by name. */
    for (size_t i = 1; i < stream.parameters.count && !reader->has_given_up; i++)
        reader->has_given_up = !text_equal(key_names(reader->arena, stream.parameters.items[0]),
                                           key_names(reader->arena, stream.parameters.items[i]));
    vector_push(&reader->config->streams, stream);
}

const struct ref_config *ref_config_read(struct arena *arena, const char *yaml)
{
    const struct outline *root =
        strlen(yaml) <= REFERENCE_MOST_BYTES ? outline_read(arena, yaml) : NULL;
    if (!root || root->text) return NULL;
    const struct outline *options = outline_field(root, "config");
    int edition = number(options, "edition", 1);
    struct reader reader = {arena, arena_new(arena, struct ref_config), root,
                            flag(options, "unstable_sqlite_expression_engine", false)};
    *reader.config = (struct ref_config){
        edition == 3, flag(options, "fixed_json_extract", edition > 1), .streams.arena = arena};
    vector_each (entry, &outline_field(root, "bucket_definitions")->children)
        add_stream(&reader, *entry, true);
    vector_each (entry, &outline_field(root, "streams")->children)
        add_stream(&reader, *entry, false);
    return reader.has_given_up ? NULL : reader.config;
}
