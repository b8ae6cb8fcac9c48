#include "sim/tools/subcommand.h"
#include "sim/host/files.h"
#include "sim/host/run_files.h"
#include "sim/tools/inspect/inspect.h"

static enum status check_flags(const struct inspect_request *request, const char *extract,
                               struct arena *arena, struct error *error)
{
    if (!extract) return STATUS_OK;
    if (!request->bucket)
        return error_set(error, STATUS_BAD_INPUT, "--extract needs --bucket NAME");
    if (strcmp(extract, "-") == 0)
        return error_set(error, STATUS_BAD_INPUT,
                         "--extract needs a file, as the report goes to standard output");
    struct run_files files = run_files_new(arena);
    enum status status = run_files_write(&files, "--extract", extract, error);
    return status == STATUS_OK ? run_files_read(&files, request->source, error) : status;
}

/* A bucket with no forecast gives no scenario. The report says why. */
static enum status save_scenario(const char *path, struct buffer *scenario, struct error *error)
{
    if (scenario->size) return file_write(path, buffer_text(scenario), error);
    return error_set(error, STATUS_BAD_INPUT,
                     "nothing was extracted: a scenario can hold neither a broken layout nor ops "
                     "that are in object storage");
}

static enum status run_inspect(const struct invocation *invocation)
{
    struct error *error = invocation->error;
    const char *extract = flag_value(invocation, "extract");
    struct buffer scenario = {0}, out = {0};
    struct inspect_request request = {.source = invocation->operands[0],
                                      .database = flag_value(invocation, "database"),
                                      .bucket = flag_value(invocation, "bucket"),
                                      .scenario = extract ? &scenario : NULL,
                                      .shows_data = flag_given(invocation, "show-data"),
                                      .shows_progress = true};
    struct inspection inspection = {0};
    enum status status = check_flags(&request, extract, invocation->arena, error);
    if (status == STATUS_OK) status = inspect(&request, &inspection, error);
    if (status == STATUS_OK) {
        (invocation->json ? inspection_write_json : inspection_write_text)(&out, &inspection);
        cli_print(&out);
        if (extract) status = save_scenario(extract, &scenario, error);
    }

    if (status == STATUS_OK && inspection.violation_count) status = STATUS_BROKEN;
    if (status == STATUS_OK && inspection.offloaded_buckets)
        status = error_set(error, STATUS_BAD_INPUT,
                           "some ops have been moved to object storage, which cannot be read");
    inspection_free(&inspection);
    buffer_free(&scenario);
    buffer_free(&out);
    return status;
}

const struct subcommand inspect_subcommand = {
    .name = "inspect",
    .operands = "DUMP|URI",
    .least_operands = 1,
    .most_operands = 1,
    .summary = "Check real storage, and say what compaction would reclaim",
    .description =
        "DUMP is a mongodump folder or archive, mongoexport files or one .bson file, plain\n"
        "or gzipped, or - for standard input. A mongodb:// URI is only read. The exit\n"
        "status is 1 if the storage breaks layout or sum.\n",
    .example = "bucketsim inspect dump/\n"
               "bucketsim inspect mongodb://localhost/powersync --json\n"
               "bucketsim inspect dump/ --bucket 'global.1.1[]' --extract case.scn\n",
    .flags = FLAGS({"bucket", "NAME", "Only this bucket"},
                   {"extract", "FILE.scn", "Write that bucket as a scenario, with neutral rows"},
                   {"show-data", NULL, "Print row contents, and keep them in the scenario"},
                   {"database", "NAME", "The database to read, if several hold storage"}),
    .run = run_inspect};
