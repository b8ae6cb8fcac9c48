/* Captured sync streams, in JSON and BSON: reading, verifying and reporting. */
#include <zlib.h>

#include "core/base/utf8.h"
#include "sim/tools/verify/verify.h"
#include "tests/fuzz/target.h"

/* The verdict as JSON, or nothing if the bytes are no capture. */
static struct text verify_result_on(struct text bytes, size_t start_count, struct arena *arena)
{
    const char *path = input_file("capture", (const uint8_t *)bytes.data, bytes.size);
    const struct bucket_start start = {TEXT("global.1.1[]"), 1};
    struct verify_request request = {path, &start, start_count, NULL};
    struct buffer text = {.arena = arena}, json = {.arena = arena};
    struct verify_result result;
    struct error error;
    if (accepted(verify_capture(&request, arena, &result, &error), &error)) {
        vector_each (reported, &result.errors) verify_result_write_error(&text, path, reported);
        verify_result_write_text(&text, path, &result);
        verify_result_write_json(&json, &result);
    }
    REQUIRE(utf8_valid_prefix(buffer_text(&json)) == json.size);
    return buffer_text(&json);
}

/* As a client leaves it: flushed, and with no trailer. */
static struct text gzipped(struct text bytes, struct arena *arena)
{
    z_stream deflater = {.next_in = (Bytef *)bytes.data, .avail_in = (uInt)bytes.size};
    REQUIRE(deflateInit2(&deflater, 1, Z_DEFLATED, 16 + 9, 1, Z_DEFAULT_STRATEGY) == Z_OK);
    deflater.avail_out = (uInt)(2 * bytes.size + 64);
    char *packed = arena_alloc(arena, deflater.avail_out);
    deflater.next_out = (Bytef *)packed;
    REQUIRE(deflate(&deflater, Z_SYNC_FLUSH) == Z_OK && deflater.avail_out > 0);
    struct text result = {packed, deflater.total_out};
    deflateEnd(&deflater);
    return result;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct text bytes = {(const char *)data, size};
    struct arena arena = {0};
    struct text result = verify_result_on(bytes, size % 2, &arena);
    if (!text_starts_with(bytes, TEXT("\x1f\x8b")))
        REQUIRE(text_equal(result, verify_result_on(gzipped(bytes, &arena), size % 2, &arena)));
    arena_free(&arena);
    return 0;
}
