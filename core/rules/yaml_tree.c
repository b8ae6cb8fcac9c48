#include "core/rules/yaml_tree.h"

#include <yaml.h>

#include "core/base/map.h"
#include "core/base/memory.h"
#include "core/base/utf8.h"
#include "core/rules/limits.h"

enum status config_refuse(struct error *error, int line, int column, struct text message)
{
    error_refuse(error, "invalid-config", "%.*s", TEXT_ARGS(message));
    return error_locate(error, NULL, line, column);
}

static enum status refuse_at_offset(struct error *error, struct text text, size_t offset,
                                    struct text message)
{
    int line = 1, column = 1;
    for (size_t i = 0; i < offset && i < text.size; i++) {
        line += text.data[i] == '\n';
        column = text.data[i] == '\n' ? 1 : column + ((text.data[i] & 0xc0) != 0x80);
    }
    return config_refuse(error, line, column, message);
}

enum status yaml_decode(struct arena *arena, struct text file, struct text *text,
                        struct error *error)
{
    if (file.size > YAML_MAX_BYTES)
        return config_refuse(
            error, 1, 1, text_format(arena, "the config is larger than %d bytes", YAML_MAX_BYTES));
    *text = text_copy(arena, file.data ? file : TEXT(""));
    size_t valid = utf8_valid_prefix(*text);
    if (valid == text->size) return STATUS_OK;
    return refuse_at_offset(error, *text, valid,
                            TEXT("the config is not valid Unicode here; save it as UTF-8"));
}

struct open_node {
    struct node *node;
    struct text anchor;
    struct map keys;
};

struct builder {
    struct arena *arena;
    struct error *error;
    const struct node *root;
    struct open_node open[YAML_MAX_DEPTH];
    size_t depth, nodes, bytes;
    struct map anchors; /* A node joins once it is whole, so there can be no cycle. */
    yaml_mark_t mark;
};

static enum status refuse(const struct builder *builder, struct text message)
{
    return config_refuse(builder->error, (int)builder->mark.line + 1, (int)builder->mark.column + 1,
                         message);
}

static enum status count(struct builder *builder, size_t nodes, size_t bytes)
{
    builder->nodes += nodes;
    builder->bytes += bytes;
    if (builder->nodes <= YAML_MAX_NODES && builder->bytes <= YAML_MAX_BYTES) return STATUS_OK;
    return refuse(builder, text_format(builder->arena,
                                       "the config has more than %d YAML nodes or %d bytes once "
                                       "its aliases are expanded",
                                       YAML_MAX_NODES, YAML_MAX_BYTES));
}

static enum status check_key(struct builder *builder, struct map *keys, const struct node *key)
{
    if (key->kind != NODE_SCALAR) return refuse(builder, TEXT("a key must be plain text"));
    struct map_entry *entry = map_add(keys, key->text, NULL);
    if (entry->number)
        return refuse(builder, text_format(builder->arena, "the key '%s' is already on line %d",
                                           key->text.data, (int)entry->number));
    entry->number = key->line;
    return STATUS_OK;
}

static enum status attach(struct builder *builder, struct node *node, struct text anchor)
{
    if (anchor.data) map_add(&builder->anchors, anchor, NULL)->value = node;
    if (builder->depth == 0) {
        if (builder->root && !node_is_null(builder->root) && !node_is_null(node))
            return config_refuse(builder->error, node->line, node->column,
                                 TEXT("a config is one YAML document, and this is a second"));
        if (!builder->root || !node_is_null(node)) builder->root = node;
        return STATUS_OK;
    }
    struct open_node *open = &builder->open[builder->depth - 1];
    struct node *parent = open->node;
    REQUIRE(parent);
    bool is_key = parent->kind == NODE_MAP && parent->children.count % 2 == 0;
    vector_push(&parent->children, node);
    parent->total_nodes += node->total_nodes;
    parent->total_bytes += node->total_bytes;
    return is_key ? check_key(builder, &open->keys, node) : STATUS_OK;
}

static struct text copy_string(struct builder *builder, const yaml_char_t *string)
{
    return string ? text_copy(builder->arena, text_of((const char *)string)) : (struct text){0};
}

static enum status begin(struct builder *builder, enum node_kind kind, const yaml_char_t *tag,
                         struct node **node)
{
    *node = arena_new(builder->arena, struct node);
    **node = (struct node){.kind = kind,
                           .line = (int)builder->mark.line + 1,
                           .column = (int)builder->mark.column + 1,
                           .children.arena = builder->arena,
                           .total_nodes = 1};
    struct text name = copy_string(builder, tag);
    if (tag && !text_is(name, "!") && !text_starts_with(name, TEXT("tag:yaml.org,2002:")))
        return refuse(builder,
                      text_format(builder->arena, "the YAML tag %s is not supported", name.data));
    return count(builder, 1, 0);
}

static enum status open_collection(struct builder *builder, enum node_kind kind,
                                   const yaml_char_t *anchor, const yaml_char_t *tag)
{
    if (builder->depth == YAML_MAX_DEPTH)
        return refuse(builder, text_format(builder->arena, "the YAML is nested more than %d deep",
                                           YAML_MAX_DEPTH));
    struct open_node *open = &builder->open[builder->depth++];
    *open =
        (struct open_node){.anchor = copy_string(builder, anchor), .keys.arena = builder->arena};
    return begin(builder, kind, tag, &open->node);
}

static enum status add_scalar(struct builder *builder, const yaml_event_t *event)
{
    struct node *node;
    struct text text = {(const char *)event->data.scalar.value, event->data.scalar.length};
    enum status status = begin(builder, NODE_SCALAR, event->data.scalar.tag, &node);
    if (status == STATUS_OK) status = count(builder, 0, text.size);
    if (status != STATUS_OK) return status;
    if (memchr(text.data, 0, text.size)) return refuse(builder, TEXT("text may not hold a NUL"));

    yaml_scalar_style_t style = event->data.scalar.style;
    node->text = text_copy(builder->arena, text);
    node->total_bytes = text.size;
    node->is_plain = style == YAML_PLAIN_SCALAR_STYLE;
    node->is_block = style == YAML_LITERAL_SCALAR_STYLE || style == YAML_FOLDED_SCALAR_STYLE;
    return attach(builder, node, copy_string(builder, event->data.scalar.anchor));
}

static enum status add_alias(struct builder *builder, const char *name)
{
    struct node *node = map_get(&builder->anchors, text_of(name));
    if (!node)
        return refuse(builder,
                      text_format(builder->arena, "the alias *%s names no earlier anchor", name));
    enum status status = count(builder, node->total_nodes, node->total_bytes);
    return status == STATUS_OK ? attach(builder, node, (struct text){0}) : status;
}

static enum status handle(struct builder *builder, const yaml_event_t *event)
{
    builder->mark = event->start_mark;
    switch (event->type) {
    case YAML_SCALAR_EVENT: return add_scalar(builder, event);
    case YAML_ALIAS_EVENT: return add_alias(builder, (const char *)event->data.alias.anchor);
    case YAML_SEQUENCE_START_EVENT:
        return open_collection(builder, NODE_LIST, event->data.sequence_start.anchor,
                               event->data.sequence_start.tag);
    case YAML_MAPPING_START_EVENT:
        return open_collection(builder, NODE_MAP, event->data.mapping_start.anchor,
                               event->data.mapping_start.tag);
    case YAML_SEQUENCE_END_EVENT:
    case YAML_MAPPING_END_EVENT:
        builder->depth--;
        return attach(builder, builder->open[builder->depth].node,
                      builder->open[builder->depth].anchor);
    default: return STATUS_OK;
    }
}

/* libyaml has one phrase for all characters that it cannot start on. */
static const char *likely_cause(struct text text, yaml_mark_t mark)
{
    const char *line = text.data;
    for (size_t i = 0; line && i < mark.line; i++) {
        line = strchr(line, '\n');
        if (line) line++;
    }
    if (!line) return "";
    if (line[strspn(line, " ")] == '\t') return "; indent with spaces, not tabs";
    if (strncmp(line, "```", 3) == 0) return "; remove the Markdown fence";
    return "";
}

static enum status refuse_syntax(struct builder *builder, const yaml_parser_t *parser,
                                 struct text text)
{
    /* libyaml sets no error at all when it cannot copy a string. */
    if (parser->error == YAML_MEMORY_ERROR || parser->error == YAML_NO_ERROR) memory_exhausted();
    struct text message = text_format(
        builder->arena, "invalid YAML: %s%s%s%s", parser->problem, parser->context ? " " : "",
        parser->context ? parser->context : "", likely_cause(text, parser->problem_mark));
    if (parser->error == YAML_READER_ERROR)
        return refuse_at_offset(builder->error, text, parser->problem_offset, message);
    builder->mark = parser->problem_mark;
    return refuse(builder, message);
}

enum status yaml_read(struct arena *arena, struct text text, const struct node **root,
                      struct error *error)
{
    struct builder builder = {.arena = arena, .error = error, .anchors.arena = arena};
    yaml_parser_t parser;
    if (!yaml_parser_initialize(&parser)) memory_exhausted();
    yaml_parser_set_input_string(&parser, (const unsigned char *)text.data, text.size);

    enum status status = STATUS_OK;
    for (bool ended = false; !ended && status == STATUS_OK;) {
        yaml_event_t event;
        if (yaml_parser_parse(&parser, &event)) {
            status = handle(&builder, &event);
            ended = event.type == YAML_STREAM_END_EVENT;
            yaml_event_delete(&event);
        } else {
            status = refuse_syntax(&builder, &parser, text);
        }
    }
    yaml_parser_delete(&parser);
    *root = builder.root;
    if (status != STATUS_OK || (*root && !node_is_null(*root))) return status;
    return config_refuse(error, 1, 1, TEXT("the config is empty"));
}

bool node_is_null(const struct node *node)
{
    return node->is_plain &&
           (node->text.size == 0 || text_is(node->text, "~") || text_is(node->text, "null") ||
            text_is(node->text, "Null") || text_is(node->text, "NULL"));
}
