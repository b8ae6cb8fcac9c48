/* Commands that name sync configs, and list what deploys have stored. */
#include "core/catalog/config.h"
#include "core/catalog/source_table.h"
#include "sim/run/commands/commands.h"
#include "sim/run/config_file.h"
#include "sim/run/file_kinds.h"

struct named_config {
    struct text name;
    struct config_file file;
    bool has_warned;
};

struct deployed_name {
    const struct named_config *named;
    const struct instance *instance;
    struct text config_id;
};

struct config_names {
    struct arena arena;
    VECTOR(struct named_config *) named;
    VECTOR(struct deployed_name) deployed;
    bool counted; /* Some name holds `$i`, so checking alone cannot know them all. */
};

static void config_names_close(void *state) { arena_free(&((struct config_names *)state)->arena); }

static struct config_names *config_names(struct call *call)
{
    static const struct state_kind kind = {sizeof(struct config_names),
                                           .close = config_names_close};
    struct config_names *names = call_state(call, &kind);
    names->named.arena = names->deployed.arena = &names->arena;
    return names;
}

/* A name that is given again means the later text from then on. */
static struct named_config *find_named(struct call *call, const struct argument *name)
{
    const struct config_names *names = config_names(call);
    for (size_t i = names->named.count; i-- > 0;)
        if (text_equal(names->named.items[i]->name, name->value.bytes))
            return names->named.items[i];
    return NULL;
}

enum status named_config_find(struct call *call, const struct argument *name, struct text *yaml)
{
    const struct named_config *named = find_named(call, name);
    *yaml = named && call->world ? named->file.yaml : (struct text){0};
    const struct config_names *names = config_names(call);
    if (named || (!call->world && names->counted)) return STATUS_OK;

    VECTOR(const char *) known = {.arena = call->arena};
    vector_each (other, &names->named) vector_push(&known, (*other)->name.data);
    error_unknown(call->error, "config", name->value.bytes,
                  text_nearest(name->value.bytes, known.items, known.count, sizeof *known.items));
    return error_locate(call->error, call->file, call->line, name->column);
}

void named_config_deployed(struct call *call, const struct argument *name, struct text config_id)
{
    struct deployed_name deployed = {find_named(call, name), call->world->in_use, config_id};
    struct config_names *names = config_names(call);
    if (deployed.named) vector_push(&names->deployed, deployed);
}

void named_config_apply_settings(struct call *call, const struct argument *name)
{
    const struct named_config *named = find_named(call, name);
    if (!named) return;
    vector_each (setting, &named->file.settings) call_set(call, *setting);
}

struct knobs named_config_knobs(struct call *call, const struct argument *name)
{
    struct knobs knobs = call->world->in_use->context.knobs;
    vector_each (setting, &find_named(call, name)->file.settings)
        call_set_in(call, &knobs, *setting);
    return knobs;
}

/* "config NAME, line 3, column 5", with the file too if a service config named one. */
static struct text place_in(struct call *call, const struct named_config *named, int line,
                            int column)
{
    const char *path = named->file.rules_path;
    config_file_locate(&named->file, &line, &column);
    return text_format(call->arena, "config %s, %s%sline %d, column %d", named->name.data,
                       path ? path : "", path ? ", " : "", line, column);
}

void named_config_warn(struct call *call, const struct argument *name)
{
    struct named_config *named = find_named(call, name);
    if (!named || named->has_warned) return;
    named->has_warned = true;
    struct error ignored; /* It is for the service to refuse the config. */
    struct context context = {.rules_cache = call->world->context.rules_cache, .error = &ignored};
    const struct rules *rules;
    if (rules_load(&context, named->file.yaml, &rules) != STATUS_OK) return;
    vector_each (each, &rules->warnings) {
        struct config_warning warning = *each;
        config_file_locate(&named->file, &warning.line, &warning.column);
        call_warn(call, place_in(call, named, each->line, each->column), &warning);
    }
}

enum status named_config_explain(struct call *call, const struct argument *name, enum status status)
{
    struct error *error = call->error;
    const struct named_config *named = find_named(call, name);
    if (status != STATUS_REFUSED || !named || !error->line) return status;
    return error_refuse(error, error->code, "%s: %s",
                        place_in(call, named, error->line, error->column).data, error->message);
}

/* A path within a service config is held to the same bounds as one in the scenario. */
static enum status open_config(struct call *call, struct arena *arena, struct config_file *file)
{
    const char *path = call_text(call, "file").data;
    struct text text = text_copy(arena, call->heredoc);
    enum status status = path ? config_text_read(path, arena, &text, call->error) : STATUS_OK;
    if (status != STATUS_OK) return status;
    if (config_file_open(arena, text, path ? path : call->file, file, call->error) != STATUS_OK) {
        if (!path) call->error->line += call->line;
        return error_locate(call->error, path ? path : call->file, 0, 0);
    }
    if (file->rules_path)
        status = access_check_path(call->allowed, access_home_of_call(call), file->rules_path,
                                   call->arena, call->error);
    return status == STATUS_OK ? config_file_follow(arena, file, call->error) : status;
}

/* Also its check, so that a file that cannot be read is found before anything runs. */
static enum status run_config(struct call *call)
{
    const struct argument *name = call_argument(call, "NAME");
    if (!call_argument(call, "file") == !call->heredoc.data)
        return call_reject(call, NULL, "config takes its YAML from either <<TAG or file=PATH");

    struct config_names *names = config_names(call);
    struct arena *arena = call->world ? &call->world->arena : &names->arena;
    struct named_config *named = arena_new(arena, struct named_config);
    named->name = text_copy(arena, name->value.bytes);
    vector_push(&names->named, named);
    if (memchr(name->written.data, '$', name->written.size)) names->counted = true;
    return open_config(call, arena, &named->file);
}

/* A scenario that has named a config means to deploy that, so a look does not start the default. */
static enum status begin_looking(struct call *call)
{
    return world_begin_command(call->world, config_names(call)->named.count == 0);
}

/* The text is compared too, as a deploy whose write failed leaves its id to the next. */
static bool names_config(const struct call *call, const struct deployed_name *deployed,
                         const struct stored_config *config)
{
    return deployed->instance == call->world->in_use &&
           text_equal(deployed->config_id, oid_text(&config->id)) &&
           text_equal(deployed->named->file.yaml, config->yaml);
}

/* A config that no `deploy` of this instance stored is known by its text. */
static struct text name_of(struct call *call, const struct stored_config *config)
{
    const struct config_names *names = config_names(call);
    vector_each (deployed, &names->deployed)
        if (names_config(call, deployed, config)) return deployed->named->name;
    vector_each (named, &names->named)
        if (text_equal((*named)->file.yaml, config->yaml)) return (*named)->name;
    return text_is(config->yaml, DEFAULT_CONFIG_YAML) ? TEXT("default") : (struct text){0};
}

static enum status run_configs(struct call *call)
{
    struct context *context = &call->world->in_use->context;
    struct stored_configs history = {0};
    enum status status = begin_looking(call);
    if (status == STATUS_OK) status = configs_load_history(context, call->arena, &history);
    vector_each (config, &history) {
        struct replication_stream stream;
        status = stream_load(context, config->stream, call->arena, &stream);
        if (status != STATUS_OK) break;
        const struct config_entry *entry = stream_entry(&stream, &config->id);
        if (entry)
            call_yield(call, item_string(name_of(call, config)), item_i64(stream.id),
                       item_string(text_of(state_name(entry->state))));
    }
    return status;
}

/* The latest config that the name was deployed as, or else the latest with its text. */
static const struct stored_config *latest_of(struct call *call, const struct named_config *named,
                                             const struct stored_configs *history)
{
    const struct config_names *names = config_names(call);
    const struct stored_config *by_name = NULL, *by_text = NULL;
    vector_each (config, history) {
        if (text_equal(config->yaml, named->file.yaml)) by_text = config;
        vector_each (deployed, &names->deployed)
            if (deployed->named == named && names_config(call, deployed, config)) by_name = config;
    }
    return by_name ? by_name : by_text;
}

struct bson_item definition_item(struct arena *arena, int64_t id)
{
    char digits[DEFINITION_HEX_BYTES];
    return id ? item_string(text_copy(arena, definition_hex(id, digits))) : item_null();
}

static enum status check_config_name(struct call *call)
{
    struct text yaml;
    return named_config_find(call, call_argument(call, "NAME"), &yaml);
}

static enum status run_mapping(struct call *call)
{
    struct context *context = &call->world->in_use->context;
    struct stored_configs history = {0};
    enum status status = check_config_name(call);
    if (status == STATUS_OK) status = configs_load_history(context, call->arena, &history);
    if (status != STATUS_OK) return status;
    const struct named_config *named = find_named(call, call_argument(call, "NAME"));
    const struct stored_config *config = latest_of(call, named, &history);
    if (!config)
        return error_refuse(call->error, "not-deployed",
                            "config '%s' gets its ids when it is deployed", named->name.data);

    for (enum definition_kind kind = 0; kind <= DEFINITION_EVENT; kind++) {
        struct mapping sorted = mapping_sorted(&config->mappings[kind], call->arena);
        vector_each (mapped, &sorted)
            call_yield(call, item_string(text_of(definition_kind_name(kind))),
                       item_string(mapped->name), definition_item(call->arena, mapped->id));
    }
    return STATUS_OK;
}

static struct bson_item ids_item(struct arena *arena, const struct id_set *ids)
{
    struct buffer out = {.arena = arena};
    size_t start = doc_begin(&out);
    for (size_t i = 0; i < ids->count; i++)
        doc_put_element(&out, i, definition_item(arena, ids->items[i]));
    return item_array(doc_end(&out, start));
}

static struct bson_item oid_item(struct arena *arena, const struct oid *id)
{
    struct buffer out = {.arena = arena};
    buffer_hex(&out, oid_text(id));
    return item_string(buffer_text(&out));
}

static int compare_tables(const void *a, const void *b)
{
    const struct source_table *left = a, *right = b;
    int order = text_compare(left->name, right->name);
    return order ? order : text_compare(oid_text(&left->id), oid_text(&right->id));
}

static enum status run_tables(struct call *call)
{
    struct context *context = &call->world->in_use->context;
    struct replication_streams streams = {0};
    VECTOR(struct source_table) tables = {.arena = call->arena};
    enum status status = begin_looking(call);
    if (status == STATUS_OK) status = streams_load(context, call->arena, &streams);
    for (size_t i = 0; status == STATUS_OK && i < streams.count; i++) {
        struct source_tables more = {0};
        status = source_tables_load(context, streams.items[i].id, call->arena, &more);
        vector_each (table, &more) vector_push(&tables, *table);
    }
    if (status != STATUS_OK) return status;

    vector_sort(&tables, compare_tables);
    vector_each (table, &tables)
        call_yield(call, item_string(table->name),
                   ids_item(call->arena, &table->ids.of[DEFINITION_BUCKET]),
                   ids_item(call->arena, &table->ids.of[DEFINITION_LOOKUP]),
                   ids_item(call->arena, &table->ids.of[DEFINITION_EVENT]),
                   item_bool(table->snapshot_done), item_i64(table->stream),
                   oid_item(call->arena, &table->id));
    return STATUS_OK;
}

static enum status run_collections(struct call *call)
{
    struct context *context = &call->world->in_use->context;
    struct collections collections = {0};
    struct arena scratch = {0};
    enum status status = begin_looking(call);
    if (status == STATUS_OK) status = store_list(context, call->arena, &collections);
    vector_each (collection, &collections) {
        if (collection->kind == COLLECTION_BUCKET_REPLACEMENTS) continue; /* The model's own. */
        struct scan scan = {.collection = *collection,
                            .without_ops = collection->kind == COLLECTION_BUCKET_DATA};
        struct documents found;
        status = store_scan(context, &scan, &scratch, &found);
        if (status != STATUS_OK) break;
        char name[COLLECTION_NAME_BYTES];
        call_yield(call, item_string(collection_name(collection, name)),
                   item_i64((int64_t)found.count));
        arena_reset(&scratch);
    }
    arena_free(&scratch);
    return status;
}

const struct command catalog_commands[] = {
    {.name = "config",
     .usage = "config NAME <<YAML | config NAME file=PATH",
     .summary = "Names a sync config, which may be deployed more than once",
     .parameters = PARAMETERS({"NAME", TYPE_NAME, REQUIRED}, {"file", TYPE_PATH, OPTIONAL}),
     .body = BODY_HEREDOC,
     .check = run_config,
     .holds_config = true,
     .run = run_config},
    {.name = "configs",
     .usage = "configs",
     .summary = "The configs that cleanup has not removed, in the order of deploying",
     .fields = FIELDS("config", "stream", "state"),
     .run = run_configs},
    {.name = "mapping",
     .usage = "mapping NAME",
     .summary = "The ids that a config got when it was last deployed, by kind and id",
     .parameters = PARAMETERS({"NAME", TYPE_NAME, REQUIRED}),
     .fields = FIELDS("kind", "name", "id"),
     .check = check_config_name,
     .run = run_mapping},
    {.name = "tables",
     .usage = "tables",
     .summary = "Source tables with their memberships, by name and then age",
     .fields = FIELDS("table", "buckets", "lookups", "events", "done", "stream", "id"),
     .run = run_tables},
    {.name = "collections",
     .usage = "collections",
     .summary = "Every collection in storage, by name",
     .fields = FIELDS("name", "documents"),
     .run = run_collections},
    {0}};
