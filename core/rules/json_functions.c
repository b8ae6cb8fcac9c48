/* The SQL functions and operators that read JSON. */
#include "core/rules/functions.h"
#include "core/rules/json_tree.h"

static bool is_json(struct scalar_scope *scope, struct text text, struct member *root)
{
    enum json_parsing parsing = json_tree_parse(scope->arena, text, root);
    if (parsing == JSON_TOO_DEEP)
        scalar_unsupported(scope, "JSON in a value nests deeper than the limit of 200");
    return parsing == JSON_PARSED;
}

static bool parse(struct scalar_scope *scope, struct text text, struct member *root)
{
    if (is_json(scope, text, root)) return true;
    scalar_fail(scope, "a value is not valid JSON");
    return false;
}

/* A path is split at dots, and knows no brackets. */
static const struct member *follow(const struct member *json, struct text path, bool fixed)
{
    bool rooted = text_is(path, "$") || text_starts_with(path, TEXT("$."));
    if (fixed && !text_starts_with(path, TEXT("$"))) return json_tree_child(json, path);
    for (size_t start = rooted ? 2 : 0; json && start <= path.size;) {
        size_t end = start;
        while (end < path.size && path.data[end] != '.') end++;
        json = json_tree_child(json, text_slice(path, start, end));
        start = end + 1;
    }
    return json;
}

struct value run_json_extract(const struct call *call)
{
    struct arena *arena = call->scope->arena;
    bool fixed = call->function->variant & JSON_FIXED;
    struct member root;
    if (!parse(call->scope, call_text(call, 0), &root)) return value_null();
    const struct member *found = follow(&root, call_text(call, 1), fixed);
    if (!found) return value_null();
    if (!(call->function->variant & JSON_AS_TEXT)) return json_tree_value(arena, found);
    if (!fixed && !found->nested && value_is_null(found->value)) return value_null();
    return value_text(json_tree_text(arena, found));
}

struct value run_json_array_length(const struct call *call)
{
    struct member root;
    if (!parse(call->scope, call_text(call, 0), &root)) return value_null();
    return value_integer(json_tree_is(&root, SHAPE_ARRAY) ? (int64_t)root.nested->count : 0);
}

struct value run_json_keys(const struct call *call)
{
    struct member root;
    if (!parse(call->scope, call_text(call, 0), &root)) return value_null();
    if (!json_tree_is(&root, SHAPE_OBJECT))
        return scalar_fail(call->scope, "json_keys was given something other than an object");
    struct value *names = arena_array(call->scope->arena, struct value, root.nested->count);
    for (size_t i = 0; i < root.nested->count; i++)
        names[i] = value_text(root.nested->children[i].name);
    struct buffer out = {.arena = call->scope->arena};
    value_write_key(&out, names, root.nested->count);
    return value_text(buffer_text(&out));
}

struct value run_json_valid(const struct call *call)
{
    struct member root;
    return value_bool(is_json(call->scope, call_text(call, 0), &root));
}

value_list scalar_elements(struct scalar_scope *scope, struct value json)
{
    value_list elements = {.arena = scope->arena};
    struct member root;
    if (value_is_null(json) || !parse(scope, value_to_text(scope->arena, json), &root))
        return elements;
    if (!json_tree_is(&root, SHAPE_ARRAY)) {
        scalar_fail(scope, "a value is not a JSON array");
        return elements;
    }
    for (size_t i = 0; i < root.nested->count; i++)
        vector_push(&elements, json_tree_value(scope->arena, &root.nested->children[i]));
    return elements;
}
