/* The password masker: on any text, and on a URI whose password is made from the input. */
#include "core/base/passwords.h"
#include "tests/fuzz/target.h"

#define SECRET "SeCrEt"

static void hide_in_any_text(struct text text, struct arena *arena)
{
    struct buffer copy = {.arena = arena}, shown = {.arena = arena};
    struct text hidden = passwords_hidden(&copy, text);
    REQUIRE(hidden.size == text.size);
    for (size_t i = 0; i < text.size; i++)
        REQUIRE(hidden.data[i] == text.data[i] || hidden.data[i] == '*');
    passwords_remove(&shown, text_copy(arena, text).data);
}

/* People paste passwords without escaping them. White space is left out here, because it ends a
 * URI within a message. So is a double quote if there is no scheme, as such text may be JSON. */
static void hide_in_uri(struct text bytes, struct arena *arena)
{
    static const char *const openings[] = {"mongodb://", "mongodb+srv://", "mongodb:/", "MongoDB:",
                                           "mongdb://",  "postgres://",    "mongodb//", ""};
    struct buffer uri = {.arena = arena}, copy = {.arena = arena}, shown = {.arena = arena};
    const char *opening = openings[(uint8_t)bytes.data[0] % COUNT_OF(openings)];
    buffer_format(&uri, "%sme:" SECRET, opening);
    for (size_t i = 1; i < bytes.size; i++)
        if ((uint8_t)bytes.data[i] > ' ' && (*opening || bytes.data[i] != '"'))
            buffer_byte(&uri, bytes.data[i]);
    buffer_string(&uri, SECRET "@host/db");

    passwords_remove(&shown, buffer_text(&uri).data);
    REQUIRE(!strstr(buffer_text(&shown).data, SECRET));
    struct text message = text_format(arena, "cannot read '%s': no such file", uri.data);
    REQUIRE(!strstr(passwords_hidden(&copy, message).data, SECRET));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!size) return 0;
    struct text bytes = {(const char *)data, size};
    struct arena arena = {0};
    hide_in_any_text(bytes, &arena);
    hide_in_uri(bytes, &arena);
    arena_free(&arena);
    return 0;
}
