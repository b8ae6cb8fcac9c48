#include "tests/support/fixture.h"

#include <bson/bson.h>

#include "core/base/hash.h"
#include "core/rules/rules.h"

const char *fixture_backend_spec(void)
{
    const char *spec = getenv("BUCKETSIM_TEST_BACKEND");
    return spec && *spec ? spec : "sqlite";
}

void fixture_require_ok(const struct error *error, enum status status, const char *call,
                        const char *file, int line)
{
    if (status != STATUS_OK)
        cr_assert_fail("%s:%d: %s gave status %d: %s", file, line, call, status, error->message);
}

static void begin(struct fixture *fixture, struct hasher *hasher, struct rules_cache *rules_cache)
{
    assert_ok(fixture, storage_acquire(fixture->storage, &fixture->backend, &fixture->error));
    fixture->marks = (struct marks){0};
    fixture->context = (struct context){
        .knobs = knobs_default(),
        .backend = fixture->backend,
        .hasher = hasher,
        .rules_cache = rules_cache,
        .marks = &fixture->marks,
        .error = &fixture->error,
    };
}

void fixture_open(struct fixture *fixture)
{
    *fixture = (struct fixture){0};
    assert_ok(fixture,
              storage_open(fixture_backend_spec(), false, &fixture->storage, &fixture->error));
    begin(fixture, hasher_new(), rules_cache_new());
}

void fixture_reset(struct fixture *fixture)
{
    storage_release(fixture->storage, fixture->backend);
    begin(fixture, fixture->context.hasher, fixture->context.rules_cache);
}

void fixture_close(struct fixture *fixture)
{
    storage_release(fixture->storage, fixture->backend);
    storage_close(fixture->storage);
    hasher_free(fixture->context.hasher);
    rules_cache_free(fixture->context.rules_cache);
    arena_free(&fixture->arena);
}

struct text document_from_json(struct arena *arena, const char *format, ...)
{
    struct buffer json = {.arena = arena};
    va_list arguments;
    va_start(arguments, format);
    buffer_vformat(&json, format, arguments);
    va_end(arguments);
    for (size_t i = 0; i < json.size; i++)
        if (json.data[i] == '\'') json.data[i] = '"';

    bson_error_t cause;
    bson_t *parsed = bson_new_from_json((const uint8_t *)buffer_text(&json).data, -1, &cause);
    if (!parsed) cr_assert_fail("%s in %s", cause.message, json.data);
    REQUIRE(parsed);
    struct text document =
        text_copy(arena, (struct text){(const char *)bson_get_data(parsed), parsed->len});
    bson_destroy(parsed);
    return document;
}

const char *document_to_json(struct arena *arena, struct text document)
{
    bson_t view;
    if (!document.data) return "no document";
    REQUIRE(bson_init_static(&view, (const uint8_t *)document.data, document.size));
    char *json = bson_as_canonical_extended_json(&view, NULL);
    const char *copy = json ? text_copy(arena, text_of(json)).data : "malformed BSON";
    bson_free(json);
    return copy;
}
