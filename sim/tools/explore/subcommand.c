#include <unistd.h>

#include "backends/storage.h"
#include "core/base/json.h"
#include "core/base/number.h"
#include "sim/host/files.h"
#include "sim/host/process.h"
#include "sim/host/run_files.h"
#include "sim/tools/explore/explore.h"
#include "sim/tools/subcommand.h"

enum { USUAL_TIME_MS = 30000 };

static enum status read_options(const struct invocation *invocation, struct search_options *options)
{
    int64_t jobs = max_i64(1, sysconf(_SC_NPROCESSORS_ONLN));
    *options = (struct search_options){.seeds = {.backend = flag_value(invocation, "backend"),
                                                 .compare = flag_value(invocation, "compare")},
                                       .first_seed = 1,
                                       .runs = flag_given(invocation, "print") ? 1 : INT64_MAX,
                                       .time_ms = flag_given(invocation, "runs") ? INT64_MAX
                                                                                 : USUAL_TIME_MS};
    enum status status = flag_faults(invocation, &options->seeds.faults);
    if (status == STATUS_OK) status = flag_allowances(invocation, &options->seeds.allowed);
    if (status == STATUS_OK)
        status = flag_quantity(invocation, "seed", KNOB_COUNT, 0, &options->first_seed);
    if (status == STATUS_OK)
        status = flag_quantity(invocation, "runs", KNOB_COUNT, 1, &options->runs);
    if (status == STATUS_OK)
        status = flag_quantity(invocation, "time", KNOB_DURATION, 1, &options->time_ms);
    if (status == STATUS_OK) status = flag_quantity(invocation, "jobs", KNOB_COUNT, 1, &jobs);
    if (status != STATUS_OK) return status;

    if (storage_spec_is_file(options->seeds.backend) ||
        storage_spec_is_file(options->seeds.compare))
        return error_set(invocation->error, STATUS_BAD_INPUT,
                         "explore keeps no storage, so it takes no sqlite:FILE; give that to "
                         "`bucketsim run` with the scenario that explore finds");
    options->runs = min_i64(options->runs, max_i64(1, INT64_MAX - options->first_seed));
    options->jobs = (int)min_i64(min_i64(jobs, SEARCH_MAX_JOBS), options->runs);
    return STATUS_OK;
}

static void print_scenarios(const struct search_options *options, bool as_json)
{
    struct buffer out = {0}, scenario = {0};
    for (int64_t run = 0; run < options->runs && !interrupt_signal(); run++) {
        scenario.size = 0;
        generate_scenario((uint64_t)(options->first_seed + run), &scenario);
        if (as_json) {
            buffer_byte(&out, '{');
            json_field_i64(&out, "seed", options->first_seed + run);
            json_field_string(&out, "scenario", buffer_text(&scenario));
            buffer_string(&out, "}\n");
        } else {
            if (run > 0) buffer_byte(&out, '\n');
            buffer_append(&out, buffer_text(&scenario));
        }
        cli_print(&out);
    }
    buffer_free(&out);
    buffer_free(&scenario);
}

static enum status run(const struct invocation *invocation)
{
    struct exploration exploration = {.file = flag_value(invocation, "out")};
    enum status status = read_options(invocation, &exploration.options);
    if (status != STATUS_OK) return status;
    if (flag_given(invocation, "print")) {
        print_scenarios(&exploration.options, invocation->json);
        return STATUS_OK;
    }
    struct run_files files = run_files_new(invocation->arena);
    status = run_files_write(&files, "--out", exploration.file, invocation->error);
    if (status == STATUS_OK) status = explore(&exploration, invocation->arena, invocation->error);
    if (status != STATUS_OK) return status;

    /* A file that cannot be written must not lose the finding. */
    if (exploration.search.failed)
        status = file_write(exploration.file, exploration.shrunk.text, invocation->error);
    if (status != STATUS_OK) exploration.file = NULL;

    struct buffer out = {.arena = invocation->arena};
    (invocation->json ? exploration_write_json : exploration_write_text)(&out, &exploration);
    cli_print(&out);
    return status == STATUS_OK && exploration.search.failed ? STATUS_BROKEN : status;
}

const struct subcommand explore_subcommand = {
    .name = "explore",
    .operands = "",
    .summary = "Run random scenarios, and shrink the first that fails to a short file",
    .description = "Each seed gives one scenario. With neither --runs nor --time, it stops after\n"
                   "30 s.\n",
    .example = "bucketsim explore --fault move-target-lost --out found.scn\n",
    .flags =
        FLAGS({"seed", "N", "The first seed; 1 unless given"},
              {"runs", "N", "Stop after this many scenarios"},
              {"time", "DURATION", "Stop after this long, such as 30s or 5m"},
              {"jobs", "N", "Worker processes; one for each core unless given"},
              {"fault", "NAME", "Switch on a fault", true},
              {"out", "FILE", "Where the shrunk failure goes; seed-N.scn unless given"},
              {"backend", "B", "sqlite, or a mongodb:// URI"},
              {"compare", "B", "Run on this backend too, and compare every row"}, ALLOW_FLAG,
              {"print", NULL, "Print the scenarios, one unless --runs is given, and run nothing"}),
    .run = run};
