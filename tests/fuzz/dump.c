/* Dumps and exports: reading, inspecting, reporting, and extracting a bucket as a scenario. */
#include "sim/scenario/scenario.h"
#include "sim/tools/inspect/inspect.h"
#include "tests/fuzz/target.h"

static void extract(struct inspect_request request, struct text bucket, struct arena *arena)
{
    struct buffer text = {.arena = arena};
    struct inspection inspection = {0};
    struct scenario scenario;
    struct error error;
    request.bucket = text_copy(arena, bucket).data;
    request.scenario = &text;
    if (accepted(inspect(&request, &inspection, &error), &error))
        REQUIRE(scenario_parse("extracted", buffer_text(&text), arena, &scenario, &error) ==
                STATUS_OK);
    inspection_free(&inspection);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct inspect_request request = {.source = input_file("bucket_data_1_1.bson", data, size),
                                      .shows_data = size % 2};
    struct arena arena = {0};
    struct buffer report = {.arena = &arena};
    struct inspection inspection = {0};
    struct error error;
    if (accepted(inspect(&request, &inspection, &error), &error)) {
        inspection_write_text(&report, &inspection);
        inspection_write_json(&report, &inspection);
        inspection_write_advice(&report, &inspection);
        if (inspection.buckets.count) extract(request, inspection.buckets.items[0]->name, &arena);
    }
    inspection_free(&inspection);
    arena_free(&arena);
    return 0;
}
