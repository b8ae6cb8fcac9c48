/* `bucketsim explore`: searches the seeds, shrinks the first failure, and reports. */
#include <unistd.h>

#include "backends/storage.h"
#include "core/base/json.h"
#include "core/base/number.h"
#include "sim/host/process.h"
#include "sim/host/run_files.h"
#include "sim/report/junit.h"
#include "sim/tools/explore/exploration.h"
#include "sim/tools/explore/team.h"

enum {
    USUAL_TIME_MS = 30000,
    USUAL_TIME_MS_ON_A_SERVICE = 120000,
    MOST_USUAL_JOBS_ON_A_SERVICE = 4 /* Each has a Node process, and all share one server. */
};

/* The faults that only --upstream switched on are known. One that --fault names is to be found. */
static void set_known_faults_apart(const struct invocation *invocation,
                                   struct seed_runner_options *seeds)
{
    uint64_t named = 0;
    for (size_t i = 0; i < invocation->flag_count; i++) {
        const struct given_flag *given = &invocation->flags[i];
        enum fault fault;
        if (strcmp(given->flag->name, "fault") == 0 &&
            fault_find(text_of(given->value), &fault, invocation->error) == STATUS_OK)
            named |= fault_bit(fault);
    }
    seeds->known_faults = seeds->run.faults & ~named;
    seeds->run.faults = named;
}

static enum status read_options(const struct invocation *invocation, struct search_options *options)
{
    int64_t jobs = max_i64(1, sysconf(_SC_NPROCESSORS_ONLN));
    *options = (struct search_options){.seeds = {.backend = flag_value(invocation, "backend"),
                                                 .service = flag_value(invocation, "service"),
                                                 .compare = flag_value(invocation, "compare"),
                                                 .digests = flag_given(invocation, "digest")},
                                       .first_seed = 1,
                                       .runs = flag_given(invocation, "print") ? 1 : INT64_MAX,
                                       .time_ms = USUAL_TIME_MS};
    enum status status = flag_run_options(invocation, &options->seeds.run);
    if (status == STATUS_OK) set_known_faults_apart(invocation, &options->seeds);
    if (status == STATUS_OK) status = flag_check_service(invocation, options->seeds.run.faults);
    if (options->seeds.service) {
        options->time_ms = USUAL_TIME_MS_ON_A_SERVICE;
        jobs = min_i64(jobs, MOST_USUAL_JOBS_ON_A_SERVICE);
    }
    if (flag_given(invocation, "runs")) options->time_ms = INT64_MAX;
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
        generate_team_scenario((uint64_t)(options->first_seed + run), &options->seeds.lacks,
                               options->seeds.team, &scenario);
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

/* The service is closed again, because no connection may be open when workers are forked. */
static enum status ask_what_service_lacks(struct seed_runner_options *seeds, struct error *error)
{
    struct runner *runner;
    enum status status = runner_open_service(seeds->service, seeds->backend, false, &runner, error);
    if (status != STATUS_OK) return status;
    seeds->lacks = *runner_lacks(runner);
    seeds->known_faults = lacks_known_faults(&seeds->lacks);
    return runner_close(runner, error);
}

static enum status explore(struct exploration *exploration, struct error *error)
{
    double start = clock_seconds();
    enum status status = STATUS_OK;
    if (exploration->options.seeds.service && exploration->shrinks)
        status = exploration_confirm_live_faults(exploration, error);
    struct search_options rest = exploration->options;
    rest.time_ms -= min_i64((int64_t)(exploration->model_seconds * 1000), rest.time_ms / 2);
    if (status == STATUS_OK && !interrupt_signal())
        status = search(&rest, &exploration->search, error);
    if (status == STATUS_OK && exploration->search.failed)
        status = exploration_shrink_failure(exploration, error);
    exploration->seconds = clock_seconds() - start;
    return status;
}

static enum status check_files(const struct invocation *invocation, const struct team *team)
{
    struct error *error = invocation->error;
    struct run_files files = run_files_new(invocation->arena);
    enum status status = STATUS_OK;
    for (size_t i = 0; i < invocation->flag_count && status == STATUS_OK; i++) {
        const struct given_flag *given = &invocation->flags[i];
        if (strcmp(given->flag->name, "config") == 0 || strcmp(given->flag->name, "data") == 0)
            status = run_files_read(&files, given->value, error);
    }
    vector_each (config, &team->configs)
        if (status == STATUS_OK) status = run_files_read(&files, config->path, error);
    if (status == STATUS_OK)
        status = run_files_write(&files, "--out", flag_value(invocation, "out"), error);
    if (status == STATUS_OK)
        status = run_files_write(&files, "--junit", flag_value(invocation, "junit"), error);
    return status;
}

/* The whole search is one test case. */
static enum status save_junit(const struct exploration *exploration, const char *path,
                              struct error *error)
{
    const struct finding *failure = exploration_failure(exploration);
    struct run_outcome outcome = {0};
    if (failure) {
        error_set(&outcome.error, STATUS_BROKEN, "%.*s", TEXT_ARGS(failure->shrunk.message));
        outcome_fail_as(&outcome, text_copy(exploration->arena, failure->shrunk.invariant).data);
    }
    struct buffer report = {.arena = exploration->arena};
    exploration_write_text(&report, exploration);
    struct junit junit = {0};
    junit_add(&junit, "explore", &outcome, buffer_text(&report), exploration->seconds);
    enum status status = junit_save(&junit, path, error);
    junit_free(&junit);
    return status;
}

static enum status run(const struct invocation *invocation)
{
    struct error *error = invocation->error;
    struct exploration exploration = {.out = flag_value(invocation, "out"),
                                      .arena = invocation->arena,
                                      .confirmed.arena = invocation->arena,
                                      .shrinks = !flag_given(invocation, "no-shrink"),
                                      .accepts_known = flag_given(invocation, "upstream")};
    struct team team;
    enum status status = read_options(invocation, &exploration.options);
    if (status == STATUS_OK) status = team_read(invocation, &team);
    if (status == STATUS_OK) status = check_files(invocation, &team);
    /* Each scenario has the settings written into it, so that a finding stands alone. */
    exploration.options.seeds.team = &team;
    exploration.options.seeds.run.setting_count = 0;
    if (status == STATUS_OK && exploration.options.seeds.service)
        status = ask_what_service_lacks(&exploration.options.seeds, error);
    if (status != STATUS_OK) return status;
    if (flag_given(invocation, "print")) {
        print_scenarios(&exploration.options, invocation->json);
        return STATUS_OK;
    }
    status = explore(&exploration, error);
    if (status != STATUS_OK) return status;

    /* Print the findings even if they cannot be saved. */
    status = exploration_save(&exploration, error);
    const char *junit = flag_value(invocation, "junit");
    if (junit && status == STATUS_OK) status = save_junit(&exploration, junit, error);
    struct buffer out = {.arena = invocation->arena};
    (invocation->json ? exploration_write_json : exploration_write_text)(&out, &exploration);
    cli_print(&out);
    return status == STATUS_OK && exploration_failure(&exploration) ? STATUS_BROKEN : status;
}

const struct subcommand explore_subcommand = {
    .name = "explore",
    .operands = "",
    .summary = "Run random scenarios, and shrink the first that fails to a short file",
    .description =
        "Each seed gives one scenario. With neither --runs nor --time, it stops after\n"
        "30 s, or 2 minutes with --service. That first confirms on the service what the\n"
        "`live` faults break on the model, and then looks there for anything else.\n",
    .example = "bucketsim explore --fault move-target-lost --out found.scn\n"
               "bucketsim explore --config live.yaml --config next.yaml --data tables/\n",
    .flags = FLAGS(
        {"seed", "N", "The first seed; 1 unless given"},
        {"runs", "N", "Stop after this many scenarios"},
        {"time", "DURATION", "Stop after this long, such as 30s or 5m"},
        {"jobs", "N", "Worker processes; one for each core unless given"},
        {"config", "FILE", "Explore this sync config, and deploys between several", true},
        {"data", "PATH", "Take the rows from these tables, and do not make them up", true},
        {"set", "KNOB=VALUE", "Keep a knob at this value", true},
        {"profile", "P", "current or rechunk; each seed chooses unless given"},
        {"junit", "FILE", "Write JUnit XML, with the search as one test case"},
        {"fault", "NAME", "Switch on a fault", true},
        {"upstream", NULL, "Switch on every `live` fault; count what they break, and go on"},
        {"out", "FILE", "Where the shrunk failure goes; seed-N.scn unless given"},
        {"no-shrink", NULL, "Save the failure as it was generated"},
        {"digest", NULL, "With --json, give hashes of all rows and costs, to compare builds"},
        {"backend", "B", "sqlite, or a mongodb:// URI"}, SERVICE_FLAG,
        {"compare", "B", "Run on this backend too, or on `model` beside --service, and compare"},
        ALLOW_FLAG,
        {"print", NULL, "Print the scenarios, one unless --runs is given, and run nothing"}),
    .run = run};
