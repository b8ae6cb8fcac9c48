/* `bucketsim explore`: searches the seeds, shrinks the first failure, and reports. */
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "backends/storage.h"
#include "core/base/json.h"
#include "core/base/number.h"
#include "sim/host/files.h"
#include "sim/host/process.h"
#include "sim/host/run_files.h"
#include "sim/host/terminal.h"
#include "sim/report/text_report.h"
#include "sim/tools/explore/search.h"
#include "sim/tools/shrink/shrink.h"
#include "sim/tools/subcommand.h"

enum { USUAL_TIME_MS = 30000 };

struct exploration {
    struct search_options options;
    bool shrinks;
    const char *
        file; /* Where to save a failure. Null at first without --out, and again if saving fails. */

    struct search_result search;
    struct shrunk shrunk; /* Only if the search failed. */
    double seconds;       /* Shrinking included. */
};

/* An existing seed-N.scn may have been edited, or found with another fault. Unless its text is the
 * same, save this failure as seed-N-2.scn (or -3, and so on), and correct the rerun line to match.
 */
static void choose_free_name(struct exploration *exploration, struct arena *arena)
{
    const struct text text = exploration->shrunk.text, first_name = text_of(exploration->file);
    const char *mention = strstr(text.data, first_name.data);
    struct stat about;
    for (int copy = 2; lstat(exploration->file, &about) == 0 &&
                       !file_holds(exploration->file, exploration->shrunk.text);
         copy++) {
        exploration->file =
            text_format(arena, "seed-%" PRId64 "-%d.scn", exploration->search.seed, copy).data;
        if (mention)
            exploration->shrunk.text =
                text_format(arena, "%.*s%s%s", (int)(mention - text.data), text.data,
                            exploration->file, mention + first_name.size);
    }
}

static enum status shrink_failure(struct exploration *exploration, struct arena *arena,
                                  struct error *error)
{
    const struct seed_runner_options *seeds = &exploration->options.seeds;
    int64_t seed = exploration->search.seed;
    bool is_named = exploration->file != NULL;
    if (!is_named) exploration->file = text_format(arena, "seed-%" PRId64 ".scn", seed).data;

    struct buffer text = {.arena = arena};
    generate_scenario((uint64_t)seed, &text);
    struct scenario scenario;
    enum status status =
        scenario_parse(exploration->file, buffer_text(&text), arena, &scenario, error);
    if (status != STATUS_OK) return status;

    struct shrunk *shrunk = &exploration->shrunk;
    struct shrink_options options = {
        .backend = seeds->backend,
        .compare = seeds->compare,
        .run = seeds->run,
        .out = exploration->file,
        .origin = text_format(arena, "Found by explore with seed %" PRId64 ".", seed).data,
        .runs_are_short = true,
        .shows_progress = true};
    if (exploration->shrinks) status = shrink(&scenario, &options, arena, shrunk, error);
    /* A crash, or a difference between two backends, may need the known faults to show. */
    if (status == STATUS_OK && exploration->shrinks && !shrunk->invariant.data &&
        seeds->known_faults) {
        options.run.faults |= seeds->known_faults;
        status = shrink(&scenario, &options, arena, shrunk, error);
    }
    if (status != STATUS_OK) return status;

    /* A failure that does not repeat in a fresh process depends on state left by an earlier run.
     * That is a bug too, so keep the scenario unshrunk. */
    if (!shrunk->invariant.data) {
        shrunk->text = buffer_text(&text);
        shrunk->invariant = text_of(exploration->search.cause.code);
        shrunk->message =
            text_format(arena, "%s%s", exploration->search.cause.message,
                        exploration->shrinks ? "; it did not happen again in a fresh process" : "");
        shrunk->commands = shrunk->commands_before =
            (int64_t)scenario_count_commands(scenario.statements);
    }
    if (!is_named) choose_free_name(exploration, arena);
    return STATUS_OK;
}

static void write_failure(struct buffer *out, const struct exploration *exploration)
{
    const struct shrunk *shrunk = &exploration->shrunk;
    buffer_format(out, "Seed %" PRId64 " breaks %.*s, after ", exploration->search.seed,
                  TEXT_ARGS(shrunk->invariant));
    report_count(out, exploration->search.tally.runs, "run");
    buffer_format(out, " and %.2f s: ", exploration->search.seconds);
    terminal_safe(out, shrunk->message);
    buffer_format(out, "\nShrunk from %" PRId64 " commands to %" PRId64, shrunk->commands_before,
                  shrunk->commands);
    if (exploration->file) {
        buffer_string(out, ", in ");
        terminal_safe(out, text_of(exploration->file));
    }
    buffer_string(out, ":\n\n");
    terminal_safe_lines(out, shrunk->text);
}

static void write_coverage(struct buffer *out, const struct tally *tally)
{
    enum { COLUMNS = 3 };
    buffer_string(out, "\nRuns with each feature:");
    for (enum feature feature = 0; feature < FEATURE_TOTAL; feature++)
        buffer_format(out, "%s  %-18s %7" PRId64, feature % COLUMNS ? "" : "\n",
                      feature_name(feature), tally->feature_runs[feature]);

    size_t missed = 0;
    for (size_t mark = 0; mark < MARK_TOTAL; mark++) {
        if (tally->marks.hits[mark]) continue;
        if (missed++ == 0) buffer_string(out, "\n\nCoverage marks never hit:");
        buffer_format(out, "\n  %-28s %s", mark_table[mark].name, mark_table[mark].summary);
    }
    if (missed == 0) buffer_format(out, "\n\nAll %d coverage marks were hit.", MARK_TOTAL);
    buffer_byte(out, '\n');
}

static void write_known_failures(struct buffer *out, const struct tally *tally)
{
    if (!tally->known_failures) return;
    buffer_string(out, "The `live` faults explain the failure of ");
    report_count(out, tally->known_failures, "run");
    buffer_string(out, ":\n");
    for (enum fault fault = 0; fault < FAULT_TOTAL; fault++)
        if (tally->explained[fault])
            buffer_format(out, "  %-31s %7" PRId64 "\n", fault_table[fault].name,
                          tally->explained[fault]);
}

static void exploration_write_text(struct buffer *out, const struct exploration *exploration)
{
    const struct tally *tally = &exploration->search.tally;
    write_known_failures(out, tally);
    if (exploration->search.failed) {
        write_failure(out, exploration);
        return;
    }
    buffer_string(out, tally->known_failures ? "Nothing else broke in " : "Nothing broke in ");
    report_count(out, tally->runs, "run");
    buffer_format(out, " from seed %" PRId64 " (%.1f s).\n", exploration->options.first_seed,
                  exploration->search.seconds);
    if (tally->commands == 0) return;
    buffer_format(out, "Of %" PRId64 " commands, %.1f%% were refused or did nothing.\n",
                  tally->commands, 100 * (double)tally->wasted / (double)tally->commands);
    write_coverage(out, tally);
}

static void write_json_failure(struct buffer *out, const struct exploration *exploration)
{
    buffer_byte(out, '{');
    json_field_i64(out, "seed", exploration->search.seed);
    json_field_string(out, "invariant", exploration->shrunk.invariant);
    json_field_string(out, "file",
                      exploration->file ? text_of(exploration->file) : (struct text){0});
    json_field_i64(out, "commands", exploration->shrunk.commands);
    json_field_string(out, "message", exploration->shrunk.message);
    buffer_byte(out, '}');
}

static void exploration_write_json(struct buffer *out, const struct exploration *exploration)
{
    const struct tally *tally = &exploration->search.tally;
    buffer_byte(out, '{');
    json_field_i64(out, "runs", tally->runs);
    json_field_i64(out, "commands", tally->commands);
    json_field_i64(out, "wasted_commands", tally->wasted);
    buffer_format(out,
                  ",\"seconds\":%.3f,\"search_seconds\":%.3f,\"failure\":", exploration->seconds,
                  exploration->search.seconds);
    if (exploration->search.failed)
        write_json_failure(out, exploration);
    else
        buffer_string(out, "null");

    if (exploration->options.seeds.digests)
        buffer_format(out,
                      ",\"rows_digest\":\"%016" PRIx64 "\",\"costs_digest\":\"%016" PRIx64 "\"",
                      tally->rows_digest, tally->costs_digest);
    json_field_i64(out, "known_failures", tally->known_failures);
    buffer_string(out, ",\"known\":{");
    for (enum fault fault = 0; fault < FAULT_TOTAL; fault++)
        if (tally->explained[fault])
            json_field_i64(out, fault_table[fault].name, tally->explained[fault]);
    buffer_string(out, "},\"features\":{");
    for (enum feature feature = 0; feature < FEATURE_TOTAL; feature++)
        json_field_i64(out, feature_name(feature), tally->feature_runs[feature]);
    buffer_string(out, "},\"marks\":{");
    for (size_t mark = 0; mark < MARK_TOTAL; mark++)
        json_field_i64(out, mark_table[mark].name, (int64_t)tally->marks.hits[mark]);
    buffer_string(out, "}}\n");
}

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
                                                 .compare = flag_value(invocation, "compare"),
                                                 .digests = flag_given(invocation, "digest")},
                                       .first_seed = 1,
                                       .runs = flag_given(invocation, "print") ? 1 : INT64_MAX,
                                       .time_ms = flag_given(invocation, "runs") ? INT64_MAX
                                                                                 : USUAL_TIME_MS};
    enum status status = flag_run_options(invocation, &options->seeds.run);
    if (status == STATUS_OK) set_known_faults_apart(invocation, &options->seeds);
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
    struct exploration exploration = {.shrinks = !flag_given(invocation, "no-shrink"),
                                      .file = flag_value(invocation, "out")};
    enum status status = read_options(invocation, &exploration.options);
    if (status != STATUS_OK) return status;
    if (flag_given(invocation, "print")) {
        print_scenarios(&exploration.options, invocation->json);
        return STATUS_OK;
    }
    struct run_files files = run_files_new(invocation->arena);
    status = run_files_write(&files, "--out", exploration.file, invocation->error);
    double start = clock_seconds();
    if (status == STATUS_OK)
        status = search(&exploration.options, &exploration.search, invocation->error);
    if (status == STATUS_OK && exploration.search.failed)
        status = shrink_failure(&exploration, invocation->arena, invocation->error);
    exploration.seconds = clock_seconds() - start;
    if (status != STATUS_OK) return status;

    /* Print the failure even if it cannot be saved. */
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
              {"upstream", NULL, "Switch on every `live` fault; count what they break, and go on"},
              {"out", "FILE", "Where the shrunk failure goes; seed-N.scn unless given"},
              {"no-shrink", NULL, "Save the failure as it was generated"},
              {"digest", NULL, "With --json, give hashes of all rows and costs, to compare builds"},
              {"backend", "B", "sqlite, or a mongodb:// URI"},
              {"compare", "B", "Run on this backend too, and compare every row"}, ALLOW_FLAG,
              {"print", NULL, "Print the scenarios, one unless --runs is given, and run nothing"}),
    .run = run};
