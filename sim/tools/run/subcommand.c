#include "sim/tools/subcommand.h"
#include "sim/tools/run/suite.h"

static enum status run(const struct invocation *invocation)
{
    struct suite_options options = {.paths = invocation->operands,
                                    .path_count = invocation->operand_count,
                                    .backend = flag_value(invocation, "backend"),
                                    .service = flag_value(invocation, "service"),
                                    .junit = flag_value(invocation, "junit"),
                                    .timeline = flag_value(invocation, "timeline"),
                                    .keep = flag_given(invocation, "keep"),
                                    .update = flag_given(invocation, "update"),
                                    .trace = flag_given(invocation, "trace"),
                                    .json = invocation->json};
    options.compares_with_model = flag_given(invocation, "compare");
    enum status status = flag_run_options(invocation, &options.run);
    if (status == STATUS_OK) status = flag_check_service(invocation, options.run.faults);
    if (status == STATUS_OK && options.compares_with_model && !options.service)
        return error_set(invocation->error, STATUS_BAD_INPUT,
                         "run takes only --compare model, with --service DIR");
    return status == STATUS_OK ? suite_run(&options, invocation->error) : status;
}

const struct subcommand run_subcommand = {
    .name = "run",
    .operands = "PATH...",
    .least_operands = 1,
    .most_operands = SIZE_MAX,
    .summary = "Replay scenario files, and check every step",
    .description = "A PATH is a file, a folder (every .scn under it), or - for standard input.\n"
                   "Given one file, it prints the rows of the commands that have no `>` lines.\n",
    .example = "bucketsim run scenarios/\n"
               "bucketsim run --fault rechunk-cursor-reread --trace case.scn\n",
    .flags = FLAGS(
        {"backend", "B", "sqlite (in memory, the default), sqlite:FILE, or a mongodb:// URI"},
        SERVICE_FLAG,
        {"compare", "model", "With --service, fail if clients see anything else on the model"},
        {"keep", NULL, "Leave MongoDB's scratch databases on the server"},
        {"fault", "NAME", "Switch on a fault; see `bucketsim faults`", true}, UPSTREAM_FLAG,
        {"profile", "P", "current (the default) or rechunk, for files that name none"},
        {"set", "KNOB=VALUE", "Give a knob its starting value", true}, ALLOW_FLAG,
        {"update", NULL, "Fill in lone `>` lines, correct `=` values and quote reserved words"},
        {"trace", NULL, "Print every command, all that it does, and its rows"},
        {"no-checks", NULL, "Judge `>` lines only, not the invariants"},
        {"show-data", NULL, "Print row data even after a `load`"},
        {"junit", "FILE", "Also write the results as JUnit XML"},
        {"timeline", "FILE", "Draw one scenario's run as an HTML page"}),
    .run = run};
