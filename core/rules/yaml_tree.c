#include "core/rules/yaml_tree.h"

#include <libfyaml.h>

#include "core/base/buffer.h"
#include "core/base/map.h"
#include "core/base/memory.h"
#include "core/rules/limits.h"
#include "core/rules/yaml_scalar.h"
#include "core/rules/yaml_text.h"

struct open_node {
    struct node *node;
    struct text anchor;
    struct map keys;
    bool is_flow; /* Written with brackets or braces. */
    size_t offset;
};

struct builder {
    struct arena *arena;
    struct error *error;
    struct text text;
    struct yaml_document document;
    struct open_node open[YAML_MAX_DEPTH];
    size_t depth, nodes, bytes;
    struct map anchors; /* A node joins once it is whole, so there can be no cycle. */
    int line, column;   /* Of the latest event that has a place; an empty value has none. */
    size_t offset;
    bool may_be_idle_tab; /* As the cause of a syntax error. */
};

static enum status refuse(const struct builder *builder, struct text message)
{
    return config_refuse(builder->error, builder->line, builder->column, message);
}

static enum status refuse_syntax_at(const struct builder *builder, int line, int column,
                                    const char *cause)
{
    const char *advice = yaml_advice(builder->text, line);
    return config_refuse(builder->error, line, column,
                         text_format(builder->arena, "invalid YAML: %s%s%s", cause,
                                     advice ? "; " : "", advice ? advice : ""));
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
        builder->document.root = node;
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

static struct text copy_token(struct builder *builder, struct fy_token *token)
{
    if (!token) return (struct text){0};
    size_t size = 0;
    const char *data = fy_token_get_text(token, &size);
    if (!data && size > 0) memory_exhausted();
    return text_copy(builder->arena, (struct text){data ? data : "", size});
}

/* In libfyaml 0.7.12, fy_token_get_text() guesses the size of the text, and fails if it guessed
 * low. Its iterator fails too, on a `|` with only blanks after it. Then this gives no value. */
static struct text copy_scalar(struct builder *builder, struct fy_token *token)
{
    if (fy_token_scalar_style(token) == FYSS_SINGLE_QUOTED)
        return yaml_single_quoted(builder->arena, builder->text.data + builder->offset);
    struct fy_token_iter *chunks = fy_token_iter_create(token);
    if (!chunks) memory_exhausted();
    struct buffer out = {.arena = builder->arena};
    int failure = 0;
    for (const struct fy_iter_chunk *chunk = NULL;
         (chunk = fy_token_iter_chunk_next(chunks, chunk, &failure));)
        buffer_append(&out, (struct text){chunk->str, chunk->len});
    fy_token_iter_destroy(chunks);
    return failure ? (struct text){0} : buffer_text(&out);
}

static struct node *node_new(struct builder *builder, enum node_kind kind, struct fy_token *tag)
{
    struct node *node = arena_new(builder->arena, struct node);
    *node = (struct node){.kind = kind,
                          .line = builder->line,
                          .column = builder->column,
                          .tag = copy_token(builder, tag),
                          .children.arena = builder->arena,
                          .total_nodes = 1};
    return node;
}

static enum status open_collection(struct builder *builder, enum node_kind kind,
                                   struct fy_event *event)
{
    if (builder->depth == YAML_MAX_DEPTH)
        return refuse(builder, text_format(builder->arena, "the YAML is nested more than %d deep",
                                           YAML_MAX_DEPTH));
    struct open_node *open = &builder->open[builder->depth++];
    *open = (struct open_node){.anchor = copy_token(builder, fy_event_get_anchor_token(event)),
                               .keys.arena = builder->arena,
                               .is_flow = fy_event_get_node_style(event) == FYNS_FLOW,
                               .offset = builder->offset};
    open->node = node_new(builder, kind, fy_event_get_tag_token(event));
    return count(builder, 1, open->node->tag.size);
}

static enum status close_collection(struct builder *builder)
{
    REQUIRE(builder->depth > 0);
    const struct open_node *open = &builder->open[--builder->depth];
    return attach(builder, open->node, open->anchor);
}

static enum status add_scalar(struct builder *builder, const struct fy_event_scalar_data *scalar)
{
    enum fy_scalar_style style = scalar->value ? fy_token_scalar_style(scalar->value) : FYSS_PLAIN;
    struct node *node = node_new(builder, NODE_SCALAR, scalar->tag);
    node->text = scalar->value ? copy_scalar(builder, scalar->value) : TEXT("");
    if (!node->text.data) {
        const char *rest = builder->text.data + builder->offset;
        if (rest[strspn(rest, " \r\n")])
            return refuse_syntax_at(builder, node->line, node->column, "this text cannot be read");
        node->text = TEXT("");
    }
    node->total_bytes = node->text.size;
    node->is_literal = style == FYSS_LITERAL;
    enum status status = count(builder, 1, node->text.size + node->tag.size);
    if (status != STATUS_OK) return status;
    if (memchr(node->text.data, 0, node->text.size))
        return refuse(builder, TEXT("text may not hold a NUL"));
    scalar_resolve(builder->arena, node, style == FYSS_PLAIN);
    return attach(builder, node, copy_token(builder, scalar->anchor));
}

static enum status add_alias(struct builder *builder, struct fy_token *name)
{
    struct node *node = map_get(&builder->anchors, copy_token(builder, name));
    if (!node)
        return refuse(builder, TEXT("this alias names no earlier anchor; quote text that begins "
                                    "with *"));
    if (!builder->document.first_alias)
        builder->document.first_alias = node_new(builder, NODE_SCALAR, NULL);
    enum status status = count(builder, node->total_nodes, node->total_bytes);
    return status == STATUS_OK ? attach(builder, node, (struct text){0}) : status;
}

/* libfyaml's mark for these lies after the opening quote or the star. */
static bool is_quoted_or_alias(struct fy_event *event)
{
    if (event->type != FYET_SCALAR) return event->type == FYET_ALIAS;
    enum fy_scalar_style style = fy_token_scalar_style(event->scalar.value);
    return style == FYSS_SINGLE_QUOTED || style == FYSS_DOUBLE_QUOTED;
}

static bool is_block_scalar(struct fy_event *event)
{
    if (event->type != FYET_SCALAR) return false;
    enum fy_scalar_style style = fy_token_scalar_style(event->scalar.value);
    return style == FYSS_LITERAL || style == FYSS_FOLDED;
}

/* The later lines of a value must be indented further than the block around it, and with spaces.
 * The service's parser exempts the last closing bracket and libfyaml does not, so the rule is kept
 * here. */
static enum status check_indentation(struct builder *builder, struct fy_event *event)
{
    size_t depth = builder->depth;
    bool closes = event->type == FYET_SEQUENCE_END || event->type == FYET_MAPPING_END;
    if (closes ? !builder->open[--depth].is_flow : event->type != FYET_SCALAR) return STATUS_OK;
    const struct fy_mark *end = closes ? fy_event_start_mark(event) : fy_event_end_mark(event);
    if (depth == 0 || builder->open[depth - 1].is_flow || !end) return STATUS_OK;

    size_t indent = (size_t)builder->open[depth - 1].node->column;
    size_t start = closes ? builder->open[depth].offset : builder->offset;
    int line = closes ? builder->open[depth].node->line : builder->line;
    for (size_t at = start; at < end->input_pos && at < builder->text.size; at++) {
        if (builder->text.data[at] != '\n') continue;
        const char *content = builder->text.data + at + 1;
        size_t spaces = strspn(content, " ");
        bool is_last_bracket = closes && at + 1 + spaces == end->input_pos;
        line++;
        bool is_idle = closes ? strchr("\r\n#", content[strspn(content, " \t")])
                              : strchr("\r\n", content[spaces]);
        if (spaces + is_last_bracket < indent && !is_idle)
            return refuse_syntax_at(builder, line, (int)spaces + 1,
                                    "a value's later lines must be indented further than its key");
    }
    return STATUS_OK;
}

/* libfyaml takes the lines of a `|` or `>` scalar even if they are level with its key. */
static enum status check_block_indentation(struct builder *builder, struct fy_event *event)
{
    const struct fy_mark *end = fy_event_end_mark(event);
    if (builder->depth == 0 || !end) return STATUS_OK;

    int line = builder->line, column = 1;
    size_t at = builder->offset;
    for (; at < end->input_pos && strchr(" \r\n", builder->text.data[at]); at++) {
        line += builder->text.data[at] == '\n';
        column = builder->text.data[at] == '\n' ? 1 : column + 1;
    }
    if (at >= end->input_pos || column > builder->open[builder->depth - 1].node->column)
        return STATUS_OK;
    return refuse_syntax_at(
        builder, line, column,
        "the lines after | or > must be indented further than the key before them");
}

static enum status handle(struct builder *builder, struct fy_event *event)
{
    const struct fy_mark *mark = fy_event_start_mark(event);
    if (mark) {
        builder->line = mark->line + 1;
        builder->column = mark->column + 1;
        if (is_quoted_or_alias(event)) builder->column--;
        builder->offset = mark->input_pos;
    }
    enum status status = is_block_scalar(event) ? check_block_indentation(builder, event)
                                                : check_indentation(builder, event);
    if (status != STATUS_OK) return status;
    switch (event->type) {
    case FYET_DOCUMENT_START:
        if (!builder->document.root) return STATUS_OK;
        return refuse(builder, TEXT("a config is one YAML document, and a second begins here"));
    case FYET_SCALAR: return add_scalar(builder, &event->scalar);
    case FYET_ALIAS: return add_alias(builder, event->alias.anchor);
    case FYET_SEQUENCE_START: return open_collection(builder, NODE_LIST, event);
    case FYET_MAPPING_START: return open_collection(builder, NODE_MAP, event);
    case FYET_SEQUENCE_END:
    case FYET_MAPPING_END: return close_collection(builder);
    default: return STATUS_OK;
    }
}

static enum status refuse_syntax(struct builder *builder, struct fy_diag *diagnostics)
{
    void *cursor = NULL;
    const struct fy_diag_error *found = fy_diag_errors_iterate(diagnostics, &cursor);
    if (!found || found->line < 1 || found->column < 1)
        return refuse_syntax_at(builder, builder->line, builder->column,
                                found ? found->msg : "it cannot be read past here");
    /* This is libfyaml's phrase within a `|` or `>` scalar, where the service refuses a tab too. */
    builder->may_be_idle_tab = !strstr(found->msg, "as indent instead of space");
    return refuse_syntax_at(builder, found->line, found->column, found->msg);
}

/* `text` is the builder's, or a copy with spaces in place of some tabs. */
static enum status parse(struct builder *builder, struct text text)
{
    struct fy_diag_cfg silent;
    fy_diag_cfg_default(&silent);
    silent.fp = NULL;
    struct fy_diag *diagnostics = fy_diag_create(&silent);
    if (!diagnostics) memory_exhausted();
    fy_diag_set_collect_errors(diagnostics, true);
    struct fy_parser *parser = fy_parser_create(
        &(struct fy_parse_cfg){.flags = FYPCF_QUIET | FYPCF_DEFAULT_VERSION_1_2 | FYPCF_JSON_NONE |
                                        FYPCF_SLOPPY_FLOW_INDENTATION,
                               .diag = diagnostics});
    if (!parser || fy_parser_set_string(parser, text.data, text.size) != 0) memory_exhausted();

    enum status status = STATUS_OK;
    for (bool ended = false; !ended && status == STATUS_OK;) {
        struct fy_event *event = fy_parser_parse(parser);
        if (event) {
            status = handle(builder, event);
            ended = event->type == FYET_STREAM_END;
            fy_parser_event_free(parser, event);
        } else {
            status = refuse_syntax(builder, diagnostics);
        }
    }
    fy_parser_destroy(parser);
    fy_diag_destroy(diagnostics);
    return status;
}

enum status yaml_read(struct arena *arena, struct text text, struct yaml_document *document,
                      struct error *error)
{
    if (text_starts_with(text, TEXT("\xef\xbb\xbf"))) text = text_slice(text, 3, text.size);
    const struct builder blank = {.arena = arena,
                                  .error = error,
                                  .text = text,
                                  .anchors.arena = arena,
                                  .line = 1,
                                  .column = 1};
    struct builder builder = blank;
    enum status status = yaml_check_effort(arena, text, error);
    if (status == STATUS_OK) status = parse(&builder, text);
    /* YAML allows a tab on an empty line, before a comment, and between a dash and a `|` or `>`. In
     * some places, libfyaml does not. */
    if (builder.may_be_idle_tab && memchr(text.data, '\t', text.size)) {
        builder = blank;
        status = parse(&builder, yaml_without_idle_tabs(arena, text));
    }
    *document = builder.document;
    if (status != STATUS_OK || (document->root && document->root->type != SCALAR_NULL))
        return status;
    return config_refuse(error, 1, 1, TEXT("the config is empty"));
}

const struct node *node_field(const struct node *map, const char *key)
{
    for (size_t i = 0; map && map->kind == NODE_MAP && i < map->children.count; i += 2)
        if (text_is(map->children.items[i]->text, key)) return map->children.items[i + 1];
    return NULL;
}
