#include <unistd.h>

#include "sim/host/files.h"
#include "sim/host/terminal.h"
#include "sim/report/text_report.h"
#include "sim/tools/subcommand.h"
#include "sim/tools/sweep/find_limit.h"
#include "sim/tools/sweep/output.h"

static enum status read_limit(const struct invocation *invocation, struct sweep *sweep)
{
    const char *knob = flag_value(invocation, "find-limit"), *misuse = NULL;
    if (!knob || !flag_given(invocation, "max-lag"))
        misuse =
            "--find-limit and --max-lag go together, as in --find-limit write_rate --max-lag 10s";
    else if (flag_given(invocation, "vary"))
        misuse =
            "--find-limit chooses the values, so it takes no --vary; fix other knobs with --set";
    else if (!invocation->operand_count)
        misuse = "--find-limit needs a workload that declares instances, such as lag";
    if (misuse) return error_set(invocation->error, STATUS_BAD_INPUT, "%s", misuse);
    int64_t max_lag_ms = 0;
    enum status status = flag_quantity(invocation, "max-lag", KNOB_DURATION, 1, &max_lag_ms);
    return status == STATUS_OK ? sweep_seek_limit(sweep, knob, max_lag_ms, invocation->error)
                               : status;
}

static enum status read_axes(const struct invocation *invocation, struct sweep *sweep)
{
    if (flag_given(invocation, "find-limit") || flag_given(invocation, "max-lag"))
        return read_limit(invocation, sweep);
    if (!flag_given(invocation, "vary"))
        return sweep_add_axis(sweep, "chunk_bytes", invocation->error);
    enum status status = STATUS_OK;
    for (size_t i = 0; status == STATUS_OK && flag_value_at(invocation, "vary", i); i++)
        status = sweep_add_axis(sweep, flag_value_at(invocation, "vary", i), invocation->error);
    return status;
}

static enum status read_document_cost(const struct invocation *invocation, struct charges *charges)
{
    enum { MOST_BYTES = 1 << 30 };
    const char *given = flag_value(invocation, "document-cost");
    int64_t bytes;
    if (!given) return STATUS_OK;
    if (!quantity_parse(text_of(given), KNOB_SIZE, &bytes) || bytes > MOST_BYTES)
        return error_set(invocation->error, STATUS_BAD_INPUT,
                         "--document-cost takes a size from 0 to 1G, such as 512 or 4k, not '%s'",
                         given);
    charges->document = (double)bytes;
    return STATUS_OK;
}

static enum status prepare(const struct invocation *invocation, struct sweep *sweep)
{
    struct error *error = invocation->error;
    const char *file = invocation->operand_count ? invocation->operands[0] : NULL;
    const char *dump = flag_value(invocation, "from"),
               *database = flag_value(invocation, "database");
    enum status status =
        sweep_begin(sweep, flag_value(invocation, "backend"), invocation->arena, error);
    if (status == STATUS_OK) status = read_axes(invocation, sweep);
    if (status != STATUS_OK) return status;
    if (file && dump)
        return error_set(error, STATUS_BAD_INPUT, "give a workload or --from, not both");
    if (database && !dump) return error_set(error, STATUS_BAD_INPUT, "--database goes with --from");
    sweep->checkout = flag_value(invocation, "service");
    if (sweep->checkout && sweep->limit.is_sought)
        return error_set(
            error, STATUS_BAD_INPUT,
            "the real service has no virtual time, so --find-limit takes no --service");
    if (flag_given(invocation, "repeats") && !sweep->repeats)
        return error_set(error, STATUS_BAD_INPUT,
                         "only MongoDB is timed, so --repeats needs --backend mongodb://...");

    status = flag_quantity(invocation, "repeats", KNOB_COUNT, 1, &sweep->repeats);
    if (status == STATUS_OK && sweep->repeats > SWEEP_MAX_REPEATS)
        return error_set(error, STATUS_BAD_INPUT, "--repeats takes at most %d", SWEEP_MAX_REPEATS);
    if (status == STATUS_OK) status = read_document_cost(invocation, &sweep->charges);
    if (status == STATUS_OK) status = flag_run_options(invocation, &sweep->how.options);
    if (status != STATUS_OK) return status;
    return dump ? sweep_add_dump(sweep, dump, database, error)
                : sweep_add_workload(sweep, file, error);
}

static void report_broken(const struct sweep *sweep)
{
    struct buffer out = {.arena = sweep->arena};
    buffer_string(&out, "The workload fails with ");
    terminal_safe(&out, text_of(point_label(sweep, sweep->failed_point)));
    buffer_string(&out, ".\n");
    report_failure(&out, &sweep->failure, &sweep->failed_workload->scenario, (struct text){0},
                   terminal_has_colour(stderr));
    cli_message(&out);
}

static enum status run(const struct invocation *invocation)
{
    const char *folder = flag_value(invocation, "out");
    if (!folder) folder = "sweep-report";
    struct sweep sweep;
    enum status status = prepare(invocation, &sweep);
    if (status == STATUS_OK) status = sweep_check_folder(&sweep, folder, invocation->error);
    if (status != STATUS_OK) return status;

    bool is_new = !path_is_folder(folder);
    status = folder_make(folder, invocation->error);
    if (status == STATUS_OK) status = sweep_run(&sweep, invocation->error);
    if (status != STATUS_OK && is_new) rmdir(folder);
    if (status == STATUS_BROKEN) report_broken(&sweep);
    if (status != STATUS_OK) return status;

    struct buffer out = {.arena = invocation->arena};
    (invocation->json ? sweep_write_json : sweep_write_text)(&out, &sweep);
    cli_print(&out);
    struct text note;
    status = sweep_save(&sweep, folder, &note, invocation->error);
    if (status != STATUS_OK) return status;

    cli_flush();
    terminal_safe(&out, note);
    buffer_string(&out, note.size ? "\nWrote " : "Wrote ");
    terminal_safe(&out, text_of(folder));
    buffer_string(&out, "/report.html\n");
    cli_message(&out);
    return STATUS_OK;
}

const struct subcommand sweep_subcommand = {
    .name = "sweep",
    .operands = "[FILE]",
    .most_operands = 1,
    .summary = "Run a workload at each value of a knob, and plot what it costs",
    .description =
        "FILE is a scenario, or one of the stock workloads: bulk-load, trickle,\n"
        "hot-rows, small-buckets, large-rows, lag, w1 and w2. With none, the first five\n"
        "are run. Costs are counted; only a MongoDB backend is also timed.\n",
    .example = "bucketsim sweep\n"
               "bucketsim sweep lag --vary write_rate=100,300,1000,3000 --out lag-report\n"
               "bucketsim sweep lag --find-limit write_rate --max-lag 30s\n",
    .flags = FLAGS(
        {"vary", "KNOB=A,B,...",
         "A knob or INSTANCE.KNOB, and its values; twice for a grid. chunk_bytes from 16k to 8M "
         "unless given",
         true},
        {"find-limit", "KNOB", "Search for the highest value at which lag stays within --max-lag"},
        {"max-lag", "DURATION", "The lag that no instance may pass"},
        {"out", "DIR", "Where the report, CSV and plots go; sweep-report unless given"},
        {"from", "DUMP", "Take the workload from a dump of real storage, or a mongodb:// URI"},
        {"database", "NAME", "The database in that dump, if several hold storage"},
        {"backend", "B", "sqlite, or a mongodb:// URI, which adds timings and server sizes"},
        {"service", "DIR", "Time the real service, from this built checkout, on that MongoDB"},
        {"document-cost", "SIZE", "The charge for handling a document, in bytes written"},
        {"repeats", "N", "Timed runs of each value on MongoDB; 3 unless given"},
        {"profile", "P", "current (the default) or rechunk, for workloads that name none"},
        {"set", "KNOB=VALUE", "Give another knob its starting value", true}, ALLOW_FLAG,
        {"no-checks", NULL, "Do not judge the invariants"}),
    .run = run};
