#include "sim/tools/serve/simulation.h"

#include "sim/report/text_report.h"

static void note_row(struct row_sink *self, const struct statement *statement, struct row row)
{
    (void)statement;
    struct simulation *simulation = (struct simulation *)self;
    if (strcmp(row.names[0], "error") == 0)
        simulation->refusal = simulation->outcome.error;
    else
        simulation->first_value = row.values[0];
}

static void log_warning(struct row_sink *self, const struct statement *statement, struct text place,
                        const struct config_warning *warning)
{
    struct simulation *simulation = (struct simulation *)self;
    struct buffer out = {0};
    report_warning(&out, statement_file(statement, simulation->script.file), statement->line, place,
                   warning);
    log_write(&simulation->log, &out);
    buffer_free(&out);
}

bool simulation_broke_invariant(const struct simulation *simulation)
{
    return simulation->outcome.status == STATUS_BROKEN &&
           !outcome_breaks(&simulation->outcome, "expectation");
}

static void log_failure(struct simulation *simulation, const struct scenario *scenario)
{
    struct buffer out = {0};
    report_failure(&out, &simulation->outcome, scenario, (struct text){0}, false);
    log_write(&simulation->log, &out);
    buffer_free(&out);
}

static void begin_action(struct simulation *simulation)
{
    session_forget_failure(&simulation->session);
    simulation->refusal.code = NULL;
}

static enum status end_action(struct simulation *simulation, const struct scenario *scenario)
{
    const struct run_outcome *outcome = &simulation->outcome;
    record_end_of_action(&simulation->recording);
    if (outcome->status == STATUS_ENVIRONMENT) simulation->fatal = outcome->error;
    if (!simulation_broke_invariant(simulation)) return outcome->status;

    log_failure(simulation, scenario);
    if (!simulation->has_broken) log_line(&simulation->log, "The checks stop here.");
    simulation->has_broken = true;
    struct run_outcome kept = *outcome;
    session_stop_checks(&simulation->session);
    simulation->outcome = kept;
    return STATUS_BROKEN;
}

/* Commands run one at a time, so that the recording holds just those that ran. */
static enum status execute(struct simulation *simulation, const struct scenario *scenario,
                           struct statement *statement)
{
    if (simulation->fatal.status != STATUS_OK) return simulation->outcome.status;
    begin_action(simulation);
    simulation->script.file = scenario->file;
    if (session_execute(&simulation->session, (struct statements){statement, 1}) !=
        STATUS_ENVIRONMENT)
        record_command(&simulation->recording, statement, scenario->file, &simulation->outcome,
                       simulation->refusal.code);
    return end_action(simulation, scenario);
}

enum status simulation_perform(struct simulation *simulation, guarded_work *work, void *argument)
{
    if (simulation->fatal.status != STATUS_OK) return simulation->outcome.status;
    begin_action(simulation);
    session_perform(&simulation->session, work, argument);
    return end_action(simulation, NULL);
}

static enum status prepare_request(struct simulation *simulation, const char *name,
                                   struct text text, struct arena *arena, struct scenario *scenario,
                                   struct script *script)
{
    struct error *error = &simulation->outcome.error;
    enum status status = scenario_parse(name, text, arena, scenario, error);
    if (status == STATUS_OK)
        status = script_prepare_part(scenario, &simulation->options, &simulation->validation, arena,
                                     simulation->session.runner->scratch, script, error);
    if (status != STATUS_OK) return status;
    if (!script->names_profile && !script->catches.count && !script->reaches.count)
        return STATUS_OK;
    error_set(error, STATUS_BAD_INPUT,
              "`profile`, `catches` and `reaches` cannot be given to a running server");
    return error_locate(error, name, 0, 0);
}

enum status simulation_run(struct simulation *simulation, const char *name, struct text text,
                           struct row_sink *sink, struct arena *arena)
{
    if (simulation->fatal.status != STATUS_OK) return simulation->outcome.status;
    struct scenario scenario;
    struct script script;
    begin_action(simulation);
    enum status status = prepare_request(simulation, name, text, arena, &scenario, &script);
    if (status != STATUS_OK) return simulation->outcome.status = status;

    simulation->sink.next = sink;
    for (size_t i = 0; i < script.commands.count && status == STATUS_OK; i++)
        status = execute(simulation, &scenario, &script.commands.items[i]);
    simulation->sink.next = NULL;
    return status;
}

/* A fault may well change the rows that a scenario expects, and is no reason not to serve. */
static enum status run_opening(struct simulation *simulation, const struct scenario *scenario,
                               struct statements commands, struct error *error)
{
    vector_each (statement, &commands) {
        enum status status = execute(simulation, scenario, statement);
        if (status == STATUS_OK || simulation_broke_invariant(simulation)) continue;
        *error = simulation->outcome.error;
        if (status != STATUS_BROKEN) return status;
        if (simulation->refusal.code && !statement->expectation_count) {
            error_set(error, STATUS_BAD_INPUT, "%s", simulation->refusal.message);
            return error_locate(error, statement_file(statement, scenario->file), statement->line,
                                statement->column);
        }
        log_failure(simulation, scenario);
        if (!simulation->options.faults) return status;
    }
    *error = (struct error){0};
    return STATUS_OK;
}

static enum status open_session(struct simulation *simulation, struct runner *runner,
                                const struct script *last)
{
    struct script *script = &simulation->script;
    *script = (struct script){.file = last->file,
                              .names_profile = true,
                              .profile =
                                  last->names_profile ? last->profile : simulation->options.profile,
                              .to_prepare.arena = &runner->arena};
    /* A test may post any command later, so prepare them all. */
    for (size_t i = 0; command_at(i); i++)
        if (command_at(i)->prepare) vector_push(&script->to_prepare, command_at(i));

    simulation->is_open = true;
    enum status status = session_open(&simulation->session, runner, script, &simulation->options,
                                      NULL, &simulation->outcome);
    simulation->session.finishes_commands = true;
    simulation->session.engine.defers_mismatch = false;
    return status;
}

enum status simulation_open(struct simulation *simulation, struct runner *runner,
                            const struct run_options *options, const struct scenario *scenarios,
                            size_t count, const char *record, struct error *error)
{
    simulation->sink = (struct row_sink){.row = note_row, .warn = log_warning};
    simulation->options = *options;
    simulation->options.sink = &simulation->sink;

    struct script *scripts = arena_array(&runner->arena, struct script, count);
    enum status status = STATUS_OK;
    for (size_t i = 0; i < count && status == STATUS_OK; i++)
        status = script_prepare_part(&scenarios[i], options, &simulation->validation,
                                     &runner->arena, runner->scratch, &scripts[i], error);
    if (status != STATUS_OK) return status;

    status = open_session(simulation, runner, &scripts[count - 1]);
    if (status != STATUS_OK) *error = simulation->outcome.error;
    if (status == STATUS_OK && record)
        status = recording_open(&simulation->recording, record, options, simulation->script.profile,
                                error);
    for (size_t i = 0; i < count && status == STATUS_OK; i++)
        status = run_opening(simulation, &scenarios[i], scripts[i].commands, error);
    simulation->options.allowed = (struct allowances){.is_remote = true};
    return status;
}

void simulation_close(struct simulation *simulation)
{
    if (simulation->is_open) session_close(&simulation->session);
    states_close(&simulation->validation);
    recording_free(&simulation->recording);
}
