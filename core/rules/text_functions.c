/* Text is measured in UTF-16 units, as in JavaScript; blobs in bytes. */
#include <openssl/evp.h>
#include <unicase.h>

#include "core/base/hex.h"
#include "core/base/number.h"
#include "core/base/utf8.h"
#include "core/rules/functions.h"

static const char too_long[] = "the result of an expression is over the limit of 64 MiB";

struct value run_concatenate(const struct call *call)
{
    struct text left = call_text(call, 0), right = call_text(call, 1);
    if (left.size + right.size > RESULT_MAX_BYTES) return scalar_unsupported(call->scope, too_long);
    struct buffer out = {.arena = call->scope->arena};
    buffer_reserve(&out, left.size + right.size);
    buffer_append(&out, left);
    buffer_append(&out, right);
    return value_text(buffer_text(&out));
}

static bool is_ascii(struct text text)
{
    for (size_t i = 0; i < text.size; i++)
        if ((uint8_t)text.data[i] >= 0x80) return false;
    return true;
}

static struct value change_case(const struct call *call, bool to_upper)
{
    struct arena *arena = call->scope->arena;
    struct text text = value_well_formed(arena, value_text(call_text(call, 0))).bytes;
    if (is_ascii(text)) {
        char *changed = arena_alloc(arena, text.size + 1), first = to_upper ? 'a' : 'A';
        for (size_t i = 0; i < text.size; i++) {
            char c = text.data[i];
            changed[i] = (char)(c >= first && c < first + 26 ? c ^ ('a' ^ 'A') : c);
        }
        return value_text(((struct text){changed, text.size}));
    }
    /* No character's other case takes more than three times its bytes. */
    size_t size = 3 * text.size;
    uint8_t *room = arena_alloc(arena, size);
    const uint8_t *changed = (to_upper ? u8_toupper : u8_tolower)(
        (const uint8_t *)text.data, text.size, NULL, NULL, room, &size);
    REQUIRE(changed == room);
    return value_text(((struct text){(const char *)changed, size}));
}

struct value run_upper(const struct call *call) { return change_case(call, true); }
struct value run_lower(const struct call *call) { return change_case(call, false); }

struct value run_length(const struct call *call)
{
    struct value value = call->arguments[0];
    size_t length = value.type == VALUE_BLOB ? value.bytes.size : utf16_length(call_text(call, 0));
    return value_integer((int64_t)length);
}

/* Far enough from the ends of int64 that sums of two stay inside. */
static int64_t position_argument(const struct call *call, size_t index)
{
    struct value value = value_to_integer(call->scope->arena, call->arguments[index]);
    if (value_is_null(value)) scalar_fail(call->scope, "a position is Infinity or NaN");
    if (value.type == VALUE_BIG) return value.bytes.data[0] == '-' ? INT32_MIN : INT32_MAX;
    return max_i64(INT32_MIN, min_i64(value.integer, INT32_MAX));
}

struct text utf16_slice(struct arena *arena, struct text text, int64_t start, int64_t end)
{
    struct buffer out = {.arena = arena};
    int64_t unit = 0;
    for (size_t at = 0; at < text.size && unit < end;) {
        uint8_t lead = (uint8_t)text.data[at];
        size_t width = lead < 0xc0 ? 1 : lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
        struct text character = text_slice(text, at, min_size(at + width, text.size));
        bool has_first = unit >= start, has_last = has_first;
        if (width == 4) {
            unit++;
            has_last = unit >= start && unit < end;
        }
        if (has_first && has_last) {
            buffer_append(&out, character);
        } else if (has_first || has_last) {
            size_t offset = 0;
            uint32_t bits = (uint32_t)utf8_next(character, &offset) - 0x10000;
            utf8_append(&out, has_first ? 0xd800 + (bits >> 10 & 0x3ff) : 0xdc00 + (bits & 0x3ff));
        }
        unit++;
        at += character.size;
    }
    return buffer_text(&out);
}

/* Positions count from 1, or from the end if negative. A negative length reaches backwards. */
struct value run_substring(const struct call *call)
{
    if (call->arguments[2].type == VALUE_NULL) return value_null();
    bool has_length = call->arguments[2].type != VALUE_MISSING;
    struct text text = call_text(call, 0);
    int64_t length = (int64_t)utf16_length(text), position = position_argument(call, 1);
    int64_t start = position < 0 ? max_i64(length + position, 0) : position - 1;
    int64_t end = has_length ? start + position_argument(call, 2) : max_i64(start, length);
    return value_text(
        utf16_slice(call->scope->arena, text, min_i64(start, end), max_i64(start, end)));
}

struct value run_instr(const struct call *call)
{
    bool blobs = call->arguments[0].type == VALUE_BLOB && call->arguments[1].type == VALUE_BLOB;
    struct text whole = blobs ? call_bytes(call, 0) : call_text(call, 0);
    struct text part = blobs ? call_bytes(call, 1) : call_text(call, 1);
    for (size_t at = 0; at + part.size <= whole.size; at++)
        if (text_equal(text_slice(whole, at, at + part.size), part))
            return value_integer(1 +
                                 (int64_t)(blobs ? at : utf16_length(text_slice(whole, 0, at))));
    return value_integer(0);
}

struct value run_hex(const struct call *call)
{
    struct text bytes = call_bytes(call, 0);
    if (bytes.size > RESULT_MAX_BYTES / 2) return scalar_unsupported(call->scope, too_long);
    struct buffer out = {.arena = call->scope->arena};
    buffer_hex(&out, bytes);
    for (size_t i = 0; i < out.size; i++)
        if (out.data[i] >= 'a') out.data[i] ^= 'a' ^ 'A';
    return value_text(buffer_text(&out));
}

struct value run_base64(const struct call *call)
{
    struct text bytes = call_bytes(call, 0);
    size_t size = (bytes.size + 2) / 3 * 4;
    if (size > RESULT_MAX_BYTES) return scalar_unsupported(call->scope, too_long);
    char *encoded = arena_alloc(call->scope->arena, size + 1);
    EVP_EncodeBlock((uint8_t *)encoded, (const uint8_t *)bytes.data, (int)bytes.size);
    return value_text(((struct text){encoded, size}));
}

struct value run_uuid_blob(const struct call *call)
{
    uint8_t *bytes = arena_alloc(call->scope->arena, UUID_BYTES);
    if (!uuid_parse(call_text(call, 0), bytes))
        return scalar_fail(call->scope, "uuid_blob was given something other than a UUID");
    return value_blob(((struct text){(const char *)bytes, UUID_BYTES}));
}
