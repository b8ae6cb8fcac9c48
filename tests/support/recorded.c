#include "tests/support/recorded.h"

#include "tests/support/data.h"
#include "tests/support/fixture.h"

json_t *recorded_load(struct arena *arena, const char *name)
{
    json_t *json = json_load_file(data_path(arena, "recorded/%s", name), 0, NULL);
    cr_assert_not_null(json, "%s is not JSON", name);
    return json;
}

const char *recorded_string(const json_t *object, const char *name)
{
    return json_string_value(json_object_get(object, name));
}

struct text recorded_json(struct arena *arena, const json_t *json)
{
    if (!json) return (struct text){0};
    char *printed = json_dumps(json, JSON_COMPACT | JSON_ENCODE_ANY);
    struct text text = text_copy(arena, text_of(printed));
    free(printed);
    return text;
}

struct text recorded_bson(struct arena *arena, const json_t *object)
{
    /* Jansson escapes no apostrophe, and document_from_json() would take one for a quote. */
    struct text text = recorded_json(arena, object);
    struct buffer out = {.arena = arena};
    for (size_t i = 0; i < text.size; i++)
        buffer_append(&out, text.data[i] == '\'' ? TEXT("\\u0027") : text_slice(text, i, i + 1));
    return document_from_json(arena, "%s", buffer_text(&out).data);
}
