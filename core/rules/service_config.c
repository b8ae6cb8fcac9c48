#include "core/rules/service_config.h"

bool is_service_config(const struct node *root)
{
    if (node_field(root, "streams") || node_field(root, "bucket_definitions")) return false;
    return node_field(root, "sync_config") || node_field(root, "sync_rules") ||
           (node_field(node_field(root, "replication"), "connections") &&
            node_field(root, "storage"));
}

static enum status reject(struct error *error, const struct node *node, const char *message)
{
    error_set(error, STATUS_BAD_INPUT, "%s", message);
    return error_locate(error, NULL, node->line, node->column);
}

static bool is_from_environment(const struct node *node) { return text_is(node->tag, "!env"); }

/* Like the service, it takes an empty value for none. */
static const struct node *nonempty_field(const struct node *map, const char *key)
{
    const struct node *node = node_field(map, key);
    return node && node->type == SCALAR_STRING && node->text.size == 0 ? NULL : node;
}

static enum status find_rules(const struct node *root, struct service_config *config,
                              struct error *error)
{
    const struct node *section = node_field(root, "sync_config");
    const struct node *older = node_field(root, "sync_rules");
    if (section && older)
        return reject(error, older,
                      "a service config may have 'sync_config' or 'sync_rules', but not both");
    if (!section) section = older;

    config->path = nonempty_field(section, "path");
    if (!config->path) config->content = nonempty_field(section, "content");
    const struct node *rules = config->path ? config->path : config->content;
    if (!rules)
        return reject(error, section ? section : root,
                      "this service config has no 'path' or 'content' under 'sync_config'; give "
                      "the sync config's own file");
    if (is_from_environment(rules))
        return reject(error, rules,
                      "the sync config comes from an environment variable, which bucketsim does "
                      "not read; give the sync config's own file");
    if (rules->type == SCALAR_STRING) return STATUS_OK;
    return reject(error, rules,
                  config->path ? "'path' must be text"
                               : "'content' must be text; begin it with 'content: |'");
}

/* `complaint` stands in for the knob's own message, which would quote the value. */
static enum status read_setting(struct service_config *config, const struct node *node,
                                const char *knob, const char *complaint, struct error *error)
{
    if (!node || is_from_environment(node)) return STATUS_OK;
    struct text value = node->text;
    if (node->type == SCALAR_NUMBER)
        value = text_format(config->settings.arena, "%.17g", node->number);
    else if (text_is(value, "postgresql"))
        value = TEXT("postgres");
    struct setting setting;
    if (node->kind != NODE_SCALAR ||
        setting_parse(text_of(knob), value, &setting, error) != STATUS_OK)
        return reject(error, node, complaint);
    vector_push(&config->settings, setting);
    return STATUS_OK;
}

static enum status read_source(struct service_config *config, const struct node *root,
                               struct error *error)
{
    const struct node *connections = node_field(node_field(root, "replication"), "connections");
    if (!connections || connections->kind != NODE_LIST || connections->children.count == 0)
        return STATUS_OK;
    if (connections->children.count > 1)
        return reject(error, connections->children.items[1],
                      "the service replicates from one connection only");
    return read_setting(config, node_field(connections->children.items[0], "type"), "source",
                        "a source other than mongodb, postgresql, mysql or mssql is not supported",
                        error);
}

enum status service_config_read(struct arena *arena, const struct node *root,
                                struct service_config *config, struct error *error)
{
    const struct node *limits = node_field(node_field(root, "api"), "parameters");
    const struct {
        const struct node *node;
        const char *knob, *complaint;
    } numbers[] = {{node_field(node_field(root, "storage"), "default_storage_version"),
                    "storage_version", "'default_storage_version' must be a number from 1 to 4"},
                   {node_field(limits, "max_buckets_per_connection"), "max_buckets",
                    "'max_buckets_per_connection' must be a number from 1 to 10^9"},
                   {node_field(limits, "max_parameter_query_results"), "max_lookup_results",
                    "'max_parameter_query_results' must be a number from 1 to 10^9"}};

    *config = (struct service_config){.settings.arena = arena};
    enum status status = find_rules(root, config, error);
    if (status == STATUS_OK) status = read_source(config, root, error);
    for (size_t i = 0; i < COUNT_OF(numbers) && status == STATUS_OK; i++)
        status =
            read_setting(config, numbers[i].node, numbers[i].knob, numbers[i].complaint, error);
    return status;
}
