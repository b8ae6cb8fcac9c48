/* The SQL functions and operators that read JSON. */
#include "core/base/utf8.h"
#include "core/rules/functions.h"
#include "core/rules/json_tree.h"

static bool is_json(struct scalar_scope *scope, struct text text, enum json_parser parser,
                    struct member *root)
{
    enum json_parsing parsing = json_tree_parse(scope->arena, text, parser, root);
    if (parsing == JSON_TOO_DEEP)
        scalar_unsupported(scope, "JSON in a value nests deeper than the limit of 200");
    return parsing == JSON_PARSED;
}

static bool parse(struct scalar_scope *scope, struct text text, enum json_parser parser,
                  struct member *root)
{
    if (is_json(scope, text, parser, root)) return true;
    scalar_fail(scope, "a value is not valid JSON");
    return false;
}

static bool parse_argument(const struct call *call, struct member *root)
{
    return parse(call->scope, call_text(call, 0),
                 call->reads_request ? JSON_JAVASCRIPT : JSON_EXACT, root);
}

static bool is_json_null(const struct member *json)
{
    return !json->nested && value_is_null(json->value);
}

/* The service takes a step of a path as a JavaScript property. So an array or a string also has a
 * `length`, and a string can be indexed. */
static const struct member *property(struct arena *arena, const struct member *json,
                                     struct text name)
{
    bool is_string = json->value.type == VALUE_TEXT;
    if (!is_string && !(json_tree_is(json, SHAPE_ARRAY) && text_is(name, "length")))
        return json_tree_child(json, name);
    size_t length = is_string ? utf16_length(json->value.bytes) : json->nested->count;
    int64_t index = array_index(name);
    struct member found = {.value = value_real((double)length)};
    if (index >= 0 && (size_t)index < length)
        found.value = value_text(utf16_slice(arena, json->value.bytes, index, index + 1));
    else if (!text_is(name, "length"))
        return NULL;
    return arena_copy(arena, &found, sizeof found);
}

/* A path is split at dots, and has no brackets. A first step that starts with `$` is the root. A
 * JSON null on the way is the result. Gives null if the path leads nowhere. */
static const struct member *follow(const struct call *call, const struct member *json)
{
    struct arena *arena = call->scope->arena;
    struct text path = call_text(call, 1);
    bool is_rooted = text_starts_with(path, TEXT("$"));
    if (is_json_null(json)) return NULL;
    if (!is_rooted && call->function->form == FORM_CALL) {
        scalar_fail(call->scope, "a function's JSON path must start with $");
        return NULL;
    }
    if (!is_rooted && call->function->variant & JSON_FIXED) return property(arena, json, path);
    for (size_t start = 0; json && !is_json_null(json) && start <= path.size;) {
        size_t end = start;
        while (end < path.size && path.data[end] != '.') end++;
        if (start > 0 || !is_rooted) json = property(arena, json, text_slice(path, start, end));
        start = end + 1;
    }
    return json;
}

struct value run_json_extract(const struct call *call)
{
    struct arena *arena = call->scope->arena;
    bool as_text = call->function->variant & JSON_AS_TEXT;
    struct member root;
    const struct member *found = parse_argument(call, &root) ? follow(call, &root) : NULL;
    if (!found) return value_null();
    /* Without fixed_json_extract, -> and ->> have each other's result for a JSON null. */
    if (is_json_null(found) && !(call->function->variant & JSON_FIXED)) as_text = !as_text;
    return as_text ? value_text(json_tree_text(arena, found)) : json_tree_value(arena, found);
}

/* Before edition 3, some parameters are read by their name and not by a path. */
struct value run_request_member(const struct call *call)
{
    struct member root;
    if (!parse_argument(call, &root)) return value_null();
    const struct member *holder = &root;
    struct text name = call_text(call, 1);
    if (call->function->variant == MEMBER_OF_TOKEN && text_is(name, "user_id"))
        name = TEXT("sub");
    else if (call->function->variant == MEMBER_OF_TOKEN)
        holder = json_tree_child(holder, TEXT("parameters"));
    const struct member *found = holder ? json_tree_child(holder, name) : NULL;
    if (!found) return value_null();
    struct value value = json_tree_value(call->scope->arena, found);
    if (value.type != VALUE_REAL || call->function->variant == MEMBER_AS_SENT) return value;
    struct value whole = value_to_integer(call->scope->arena, value);
    return value_compare(whole, value) == 0 ? whole : value;
}

struct value run_json_array_length(const struct call *call)
{
    struct member root;
    struct call inner = *call;
    if (!value_is_null(call->arguments[1])) inner.arguments[0] = run_json_extract(call);
    if (value_is_null(inner.arguments[0]) || !parse_argument(&inner, &root)) return value_null();
    return value_integer(json_tree_is(&root, SHAPE_ARRAY) ? (int64_t)root.nested->count : 0);
}

struct value run_json_keys(const struct call *call)
{
    struct member root;
    if (!parse_argument(call, &root)) return value_null();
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
    return value_bool(is_json(call->scope, call_text(call, 0), JSON_EXACT, &root));
}

struct value scalar_request_text(struct scalar_scope *scope, struct text json)
{
    struct member root;
    if (!parse(scope, json, JSON_JAVASCRIPT, &root)) return value_null();
    return value_text(json_tree_text(scope->arena, &root));
}

element_list scalar_elements(struct scalar_scope *scope, struct value json, enum expansion how)
{
    element_list elements = {.arena = scope->arena};
    struct member root;
    if (value_is_null(json)) return elements;
    if (json.type != VALUE_TEXT) {
        scalar_fail(scope, "a value is not JSON text");
        return elements;
    }
    if (!parse(scope, json.bytes, how == EXPAND_ARRAY ? JSON_EXACT : JSON_JAVASCRIPT, &root))
        return elements;

    bool is_array = json_tree_is(&root, SHAPE_ARRAY);
    if (!is_array && how == EXPAND_ARRAY) {
        scalar_fail(scope, "a value is not a JSON array");
    } else if (!is_array && !json_tree_is(&root, SHAPE_OBJECT)) {
        vector_push(&elements, (struct element){.key = value_null(),
                                                .value = json_tree_value(scope->arena, &root)});
    } else {
        for (size_t i = 0; i < root.nested->count; i++) {
            const struct member *child = &root.nested->children[i];
            struct value key = is_array ? value_integer((int64_t)i) : value_text(child->name);
            vector_push(&elements, (struct element){key, json_tree_value(scope->arena, child),
                                                    child->nested ? child : NULL});
        }
    }
    vector_each (element, &elements)
        if (how == EXPAND_JSON_EACH_UNFIXED && value_is_null(element->value))
            element->value = value_text(TEXT("null"));
    return elements;
}

struct value element_column(const struct element *element, const struct expr *column)
{
    if (text_equal(column->name, TEXT("value"))) return element->value;
    return text_equal(column->name, TEXT("key")) ? element->key : value_null();
}
