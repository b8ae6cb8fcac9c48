#include "sim/preview/choices.h"

#include "core/rules/functions.h"
#include "sim/results/value.h"

static bool calls(const struct expr *node, const char *name)
{
    return strcmp(node->function->name, name) == 0;
}

bool reads_member(const struct expr *node)
{
    if (node->kind != EXPR_CALL || node->count != 2 || node->operands[1]->kind != EXPR_LITERAL ||
        node->operands[1]->value.type != VALUE_TEXT)
        return false;
    if (node->operands[0]->kind == EXPR_PARAMETERS) return true;
    return (calls(node, "->") || calls(node, "->>") || calls(node, "json_extract")) &&
           reads_member(node->operands[0]);
}

typedef VECTOR(struct text) member_path;

static enum parameters find_path(member_path *path, const struct expr *node, bool splits)
{
    if (node->kind == EXPR_PARAMETERS) return node->parameters;
    enum parameters source = find_path(path, node->operands[0], splits);
    struct text names = node->operands[1]->value.bytes;
    if (calls(node, "token_parameters")) vector_push(path, TEXT("parameters"));
    size_t start = text_starts_with(names, TEXT("$.")) ? 2 : 0;
    for (size_t end = start; end <= names.size; end++) {
        if (end < names.size && !(splits && names.data[end] == '.')) continue;
        vector_push(path, text_slice(names, start, end));
        start = end + 1;
    }
    return source;
}

static struct bson_item with_member(struct arena *arena, struct bson_item object,
                                    const struct text *path, size_t depth, struct bson_item value)
{
    if (depth == 0) return value;
    struct text name = *path;
    struct text fields = object.type == ITEM_DOCUMENT ? object.bytes : (struct text){0};
    struct bson_item member =
        with_member(arena, doc_field(fields, name), path + 1, depth - 1, value);
    struct buffer out = {.arena = arena};
    size_t start = doc_begin(&out);
    for (struct doc_cursor each = doc_fields(fields); doc_next(&each);)
        if (!text_equal(each.name, name)) doc_put_named(&out, each.name, each.item);
    doc_put_named(&out, name, member);
    return item_document(doc_end(&out, start));
}

/* Whether `a.b` is one name or two depends on the edition, so both are tried. */
void choose_member(struct scalar_scope *scope, const struct expr *node, struct bson_item value)
{
    struct arena *arena = scope->arena;
    for (int splits = 1; splits >= 0; splits--) {
        member_path path = {.arena = arena};
        struct text *json = &scope->parameters[find_path(&path, node, splits)], before = *json;
        struct bson_item object = item_document(request_document(arena, before));
        *json =
            request_json(arena, with_member(arena, object, path.items, path.count, value).bytes);
        if (!value_is_null(scalar_evaluate(scope, node))) return;
        *json = before;
    }
}

void add_spellings(item_list *spellings, struct value value)
{
    struct arena *arena = spellings->arena;
    if (!value_is_key(value)) return;
    struct bson_item item = value_to_item(value);
    vector_push(spellings, item);
    if (value.type != VALUE_TEXT) vector_push(spellings, item_string(value_to_text(arena, value)));
    struct bson_item array = {.type = ITEM_ARRAY, .bytes = DOCUMENT(arena, {"0", item})};
    vector_push(spellings, array);
}

struct text request_document(struct arena *arena, struct text json)
{
    struct bson_item object;
    struct error ignored;
    bool is_read = json.data && value_parse(json, arena, &object, &ignored) == STATUS_OK;
    return is_read ? object.bytes : (struct text){0};
}

struct text request_json(struct arena *arena, struct text document)
{
    struct buffer json = {.arena = arena};
    if (!document.data) return TEXT("{}");
    item_write_json(&json, item_document(document));
    return buffer_text(&json);
}

void write_flag(struct buffer *out, const char *flag, struct text name, struct text json)
{
    struct text word = text_format(out->arena, "%.*s%.*s", TEXT_ARGS(name), TEXT_ARGS(json));
    buffer_format(out, "%s--%s '", out->size ? " " : "", flag);
    for (size_t i = 0; i < word.size; i++)
        buffer_append(out, word.data[i] == '\'' ? TEXT("'\\''") : text_slice(word, i, i + 1));
    buffer_byte(out, '\'');
}

struct text claims_of(struct arena *arena, struct text token)
{
    struct buffer claims = {.arena = arena};
    size_t start = doc_begin(&claims);
    for (struct doc_cursor each = doc_fields(request_document(arena, token)); doc_next(&each);)
        if (!text_is(each.name, "sub")) doc_put_named(&claims, each.name, each.item);
    return request_json(arena, doc_end(&claims, start));
}
