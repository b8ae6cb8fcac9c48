/* Captured sync streams: reading, verifying and reporting. */
#include "sim/client/verify.h"
#include "tests/fuzz/target.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *path = input_file("capture.ndjson", data, size);
    const struct starting_position start = {TEXT("global.1.1[]"), 1};
    struct arena arena = {0};
    struct buffer report = {.arena = &arena};
    struct verdict verdict;
    struct error error;
    if (accepted(verify_capture(path, &start, size % 2, &arena, &verdict, &error), &error)) {
        verdict_write_text(&report, path, &verdict);
        verdict_write_json(&report, &verdict);
    }
    arena_free(&arena);
    return 0;
}
