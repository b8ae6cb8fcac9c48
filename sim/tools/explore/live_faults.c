/* The model runs some hundred scenarios in the time that the service takes for one. So the search
 * for the known faults, and the shrinking, take place on the model, and the service sees only
 * results. */
#include "core/base/number.h"
#include "sim/check/invariants.h"
#include "sim/host/paths.h"
#include "sim/host/process.h"
#include "sim/run/blame.h"
#include "sim/tools/explore/exploration.h"
#include "sim/tools/shrink/child_runner.h"

enum {
    MODEL_RUNS_PER_SERVICE_RUN = 200,
    MOST_MODEL_RUNS = 10000,
    /* A finding may hang on a detail in which the service differs, so one miss proves little. */
    ATTEMPTS_PER_FAULT = 3,
    SERVICE_TIMEOUT_SECONDS = 900
};

struct confirmation {
    struct exploration *exploration;
    struct child_runner service;
    uint64_t wanted; /* The faults that are neither confirmed nor given up. */
    int attempts[FAULT_TOTAL];
};

static enum status blame(const struct confirmation *self, const struct scenario *scenario,
                         const struct error *failure, uint64_t *culprits, struct error *error)
{
    const struct seed_runner_options *seeds = &self->exploration->options.seeds;
    struct run_options options = seeds->run;
    options.withheld_evidence = evidence_lacked(&seeds->lacks);
    struct runner *model;
    enum status status = runner_open(NULL, false, &model, error);
    if (status == STATUS_OK)
        status =
            faults_blame(model, scenario, &options, seeds->known_faults, failure, culprits, error);
    runner_close(model, &(struct error){0});
    return status;
}

/* NAME.scn, in the folder of --out. */
static const char *file_for(const struct exploration *exploration, uint64_t faults)
{
    enum fault first = 0;
    while (!(faults & fault_bit(first))) first++;
    struct text folder = path_folder(exploration->out ? exploration->out : "");
    return text_format(exploration->arena, "%.*s%s.scn", TEXT_ARGS(folder), fault_table[first].name)
        .data;
}

static enum status try_on_service(struct confirmation *self, const struct search_result *found,
                                  struct error *error)
{
    struct exploration *exploration = self->exploration;
    /* A crash or a hang of the model says nothing of the service. */
    if (!invariant_find(text_of(found->cause.code), &(enum invariant){0})) return STATUS_OK;
    struct scenario scenario;
    uint64_t culprits = 0;
    enum status status = exploration_scenario(exploration, found->seed, &scenario, error);
    if (status == STATUS_OK) status = blame(self, &scenario, &found->cause, &culprits, error);
    if (status != STATUS_OK || !(culprits & self->wanted)) return status;

    struct finding finding = {found->seed, .file = file_for(exploration, culprits & self->wanted)};
    struct shrink_options options = {
        .confirmer = &self->service,
        .run = {.faults = culprits, .allowed = exploration->options.seeds.run.allowed}};
    status = finding_shrink(&finding, &scenario, options, exploration->arena, error);
    if (status != STATUS_OK || interrupt_signal()) return status;
    if (finding.shrunk.invariant.data) {
        vector_push(&exploration->confirmed, finding);
        exploration->unconfirmed &= ~culprits;
        self->wanted &= ~culprits;
        return STATUS_OK;
    }
    exploration->unconfirmed |= culprits & self->wanted;
    for (enum fault fault = 0; fault < FAULT_TOTAL; fault++)
        if (culprits & fault_bit(fault) && ++self->attempts[fault] == ATTEMPTS_PER_FAULT)
            self->wanted &= ~fault_bit(fault);
    return STATUS_OK;
}

static enum status search_and_confirm(struct confirmation *self, struct error *error)
{
    struct exploration *exploration = self->exploration;
    const struct search_options *asked = &exploration->options;
    struct search_options options = {.seeds = {.lacks = asked->seeds.lacks,
                                               .team = asked->seeds.team,
                                               .run.allowed = asked->seeds.run.allowed},
                                     .first_seed = asked->first_seed,
                                     .jobs = asked->jobs};
    int64_t runs = min_i64(min_i64(asked->runs, MOST_MODEL_RUNS) * MODEL_RUNS_PER_SERVICE_RUN,
                           min_i64(MOST_MODEL_RUNS, INT64_MAX - asked->first_seed));
    for (;;) {
        options.runs = runs - (options.first_seed - asked->first_seed);
        options.time_ms = asked->time_ms / 2 - (int64_t)(exploration->model_seconds * 1000);
        if (!self->wanted || options.runs <= 0 || options.time_ms <= 0 || interrupt_signal())
            return STATUS_OK;
        options.seeds.run.faults = self->wanted;
        options.seeds.known_faults = asked->seeds.known_faults & ~self->wanted;
        struct search_result found;
        enum status status = search(&options, &found, error);
        exploration->model_runs += found.tally.runs;
        exploration->model_seconds += found.seconds;
        if (status != STATUS_OK || !found.failed) return status;
        status = try_on_service(self, &found, error);
        if (status != STATUS_OK) return status;
        options.first_seed = found.seed + 1;
    }
}

enum status exploration_confirm_live_faults(struct exploration *exploration, struct error *error)
{
    const struct seed_runner_options *seeds = &exploration->options.seeds;
    struct shrink_options service = {
        .backend = seeds->backend, .service = seeds->service, .run.allowed = seeds->run.allowed};
    struct confirmation self = {
        exploration,
        {.options = &service, .file = "generated", .timeout_seconds = SERVICE_TIMEOUT_SECONDS},
        .wanted = seeds->known_faults};
    enum status status = search_and_confirm(&self, error);
    enum status closing =
        child_runner_close(&self.service, status == STATUS_OK ? error : &(struct error){0});
    return status != STATUS_OK ? status : closing;
}
