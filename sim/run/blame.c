#include "sim/run/blame.h"

#include "core/base/faults.h"

struct inquiry {
    struct runner *runner;
    const struct scenario *scenario;
    const struct run_options *options;
    const char *invariant;
    int line;
    struct run_outcome outcome;
};

/* After an error of the environment, nothing more is replayed. */
static bool breaks_with(struct inquiry *inquiry, uint64_t suspects)
{
    if (inquiry->outcome.status == STATUS_ENVIRONMENT) return false;
    struct run_options options = *inquiry->options;
    options.faults |= suspects;
    options.no_saving = true;
    options.no_expectations = strcmp(inquiry->invariant, "expectation") != 0;
    options.sink = NULL;
    options.listener = NULL;
    options.updated = NULL;
    runner_run(inquiry->runner, inquiry->scenario, &options, &inquiry->outcome);
    return outcome_breaks(&inquiry->outcome, inquiry->invariant) &&
           inquiry->outcome.error.line == inquiry->line;
}

static uint64_t find_culprits(struct inquiry *inquiry, uint64_t suspects)
{
    if (breaks_with(inquiry, 0) || inquiry->outcome.status != STATUS_OK) return 0;
    for (enum fault fault = 0; fault < FAULT_TOTAL; fault++)
        if (suspects & fault_bit(fault) && breaks_with(inquiry, fault_bit(fault)))
            return fault_bit(fault);

    if (!breaks_with(inquiry, suspects)) return 0;
    for (enum fault fault = 0; fault < FAULT_TOTAL; fault++)
        if (suspects & fault_bit(fault) && breaks_with(inquiry, suspects & ~fault_bit(fault)))
            suspects &= ~fault_bit(fault);
    return suspects;
}

enum status faults_blame(struct runner *runner, const struct scenario *scenario,
                         const struct run_options *options, uint64_t suspects,
                         const struct error *failure, uint64_t *culprits, struct error *error)
{
    struct inquiry inquiry = {runner,        scenario,      options,
                              failure->code, failure->line, {.status = STATUS_OK}};
    *culprits = find_culprits(&inquiry, suspects);
    if (inquiry.outcome.status != STATUS_ENVIRONMENT) return STATUS_OK;
    *error = inquiry.outcome.error;
    return STATUS_ENVIRONMENT;
}
