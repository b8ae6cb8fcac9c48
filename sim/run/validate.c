#include "sim/run/validate.h"

#include <inttypes.h>

#include "core/base/memory.h"
#include "core/base/number.h"
#include "sim/run/bind.h"
#include "sim/run/command.h"
#include "sim/run/expect.h"
#include "sim/run/includes.h"
#include "sim/run/needs.h"

struct validator {
    const struct scenario *scenario;
    struct arena *arena;
    struct expansion expansion;
    struct script *script;
    int line;                      /* Of the statement in hand. */
    struct call blank;             /* What every call starts from. */
    struct counters firsts, lasts; /* The counts in the first pass of each repeat, and the last. */
    int64_t commands, value_bytes;
};

static enum status locate(const struct validator *validator, const struct statement *statement,
                          int line, int column)
{
    return error_locate(validator->blank.error, statement_file(statement, validator->blank.file),
                        line, column);
}

static enum status reject_statement(const struct validator *validator,
                                    const struct statement *statement, const char *cause)
{
    error_set(validator->blank.error, STATUS_BAD_INPUT, "`%.*s` %s", TEXT_ARGS(statement->name),
              cause);
    return locate(validator, statement, statement->line, statement->column);
}

static enum status refuse_expectations(const struct validator *validator,
                                       const struct statement *statement)
{
    if (statement->expectation_count == 0) return STATUS_OK;
    error_set(validator->blank.error, STATUS_BAD_INPUT,
              "`%.*s` is not a command, so no `>` line may follow it", TEXT_ARGS(statement->name));
    return locate(validator, statement, statement->expectations->line,
                  statement->expectations->column);
}

static enum status read_format(struct script *script, struct call *call,
                               const struct statement *statement)
{
    (void)script, (void)statement;
    if (call_integer(call, "N", 0) == 1) return STATUS_OK;
    return call_reject(call, call->arguments, "this version of bucketsim reads format 1 only");
}

static enum status read_profile(struct script *script, struct call *call,
                                const struct statement *statement)
{
    (void)statement;
    if (script->names_profile) return call_reject(call, NULL, "the profile is named twice");
    script->names_profile = true;
    return profile_find(call_text(call, "PROFILE"), &script->profile, call->error);
}

static enum status read_catches(struct script *script, struct call *call,
                                const struct statement *statement)
{
    struct catch_claim claim = {statement, (enum fault)call_integer(call, "FAULT", 0)};
    struct text name = call_text(call, "INVARIANT");
    const char *names[INVARIANT_TOTAL];
    for (enum invariant each = 0; each < INVARIANT_TOTAL; each++)
        names[each] = invariant_name(each);
    if (!invariant_find(name, &claim.invariant))
        return error_unknown(call->error, "invariant", name,
                             text_nearest(name, names, INVARIANT_TOTAL, sizeof *names));
    vector_push(&script->catches, claim);
    return STATUS_OK;
}

static enum status read_reaches(struct script *script, struct call *call,
                                const struct statement *statement)
{
    struct reach_claim claim = {statement};
    enum status status = mark_find(call_text(call, "MARK"), &claim.mark, call->error);
    vector_push(&script->reaches, claim);
    return status;
}

static const struct header_line {
    struct command form;
    enum status (*read)(struct script *, struct call *, const struct statement *);
} header_lines[] = {
    {{"format", "format 1", .parameters = PARAMETERS({"N", TYPE_COUNT, REQUIRED})}, read_format},
    {{"profile", "profile current|rechunk",
      .parameters = PARAMETERS({"PROFILE", TYPE_NAME, REQUIRED})},
     read_profile},
    {{"catches", "catches FAULT INVARIANT",
      .parameters =
          PARAMETERS({"FAULT", TYPE_FAULT, REQUIRED}, {"INVARIANT", TYPE_NAME, REQUIRED})},
     read_catches},
    {{"reaches", "reaches MARK", .parameters = PARAMETERS({"MARK", TYPE_NAME, REQUIRED})},
     read_reaches},
};

static enum status read_header_line(struct validator *validator, const struct statement *statement)
{
    const struct header_line *header = header_lines;
    while (!text_is(statement->name, header->form.name)) header++;
    struct call call = validator->blank;
    call.command = &header->form;
    enum status status = bind_statement(&call, statement, &validator->firsts, false);
    if (status != STATUS_OK) return status;
    if (header->read(validator->script, &call, statement) != STATUS_OK)
        return error_locate(call.error, call.file, call.line,
                            call.arguments[call.argument_count - 1].column);
    return refuse_expectations(validator, statement);
}

/* Adds the commands and bytes of a statement that runs `passes` times, and checks the limits. */
static enum status charge(struct validator *validator, const struct statement *statement,
                          int64_t passes, int64_t value_bytes)
{
    validator->commands += passes;
    validator->value_bytes += max_i64(passes, 1) * value_bytes;
    struct error *error = validator->blank.error;
    if (validator->commands > RUN_MAX_COMMANDS)
        error_set(error, STATUS_BAD_INPUT, "this makes more than the limit of %d commands in a run",
                  RUN_MAX_COMMANDS);
    else if (validator->value_bytes > RUN_MAX_VALUE_BYTES)
        error_set(error, STATUS_BAD_INPUT,
                  "this makes more than the limit of %" PRId64 " bytes of values in a run",
                  RUN_MAX_VALUE_BYTES);
    else
        return STATUS_OK;
    return locate(validator, statement, statement->line, statement->column);
}

static enum status check_block(struct validator *validator, struct statements block,
                               const struct command *owner, int64_t passes);

static enum status check_repeat(struct validator *validator, const struct statement *statement,
                                const struct command *owner, int64_t passes)
{
    int64_t times;
    enum status status = bind_repeat(&validator->blank, statement, &validator->lasts, &times);
    if (status == STATUS_OK) status = refuse_expectations(validator, statement);
    passes *= min_i64(times, RUN_MAX_COMMANDS + 1);
    /* The body's commands normally count the iterations, but an empty `repeat` takes time too. */
    if (status == STATUS_OK && (statement->body.count == 0 || passes > RUN_MAX_COMMANDS))
        status = charge(validator, statement, passes, 0);
    if (status != STATUS_OK) return status;

    int64_t commands_before = validator->commands;
    validator->firsts.counts[validator->firsts.depth++] = 1;
    validator->lasts.counts[validator->lasts.depth++] = max_i64(times, 1);
    status = check_block(validator, statement->body, owner, passes);
    validator->firsts.depth = --validator->lasts.depth;
    if (status != STATUS_OK) return status;
    return charge(validator, statement, max_i64(0, commands_before + passes - validator->commands),
                  0);
}

static enum status find_command(const struct validator *validator,
                                const struct statement *statement, const struct command *owner,
                                const struct command **command)
{
    struct error *error = validator->blank.error;
    if (statement_is_header(statement))
        return reject_statement(validator, statement, "must come before all commands");
    if (owner && owner->body == BODY_LINES) {
        *command = owner->line;
        if (statement->is_block)
            return reject_statement(validator, statement,
                                    "cannot stand here; is an `end` missing?");
        return refuse_expectations(validator, statement);
    }
    if (command_find(statement->name, command, error) != STATUS_OK)
        return locate(validator, statement, statement->line, statement->column);
    if (owner && !(*command)->is_change)
        return reject_statement(validator, statement,
                                "cannot stand in a transaction, which holds source changes only");
    return STATUS_OK;
}

static void note_to_prepare(struct script *script, const struct command *command)
{
    vector_each (noted, &script->to_prepare)
        if (*noted == command) return;
    vector_push(&script->to_prepare, command);
}

static enum status check_command(struct validator *validator, const struct statement *statement,
                                 const struct command *owner, int64_t passes)
{
    struct call call = validator->blank;
    enum status status = find_command(validator, statement, owner, &call.command);
    if (status != STATUS_OK) return status;
    bool is_line = owner && owner->body == BODY_LINES;
    status = bind_statement(&call, statement, &validator->firsts, is_line);
    if (status == STATUS_OK && call.command->check && call.command->check(&call) != STATUS_OK)
        status = error_locate(call.error, call.file, call.line, call.column);

    int64_t value_bytes = 0;
    if (status == STATUS_OK)
        status = expectations_check(&call, statement, &validator->firsts, &value_bytes);
    if (status != STATUS_OK) return status;
    for (size_t i = 0; i < call.argument_count; i++)
        value_bytes += (int64_t)call.arguments[i].value.bytes.size;
    status = charge(validator, statement, passes, value_bytes);
    if (status != STATUS_OK) return status;

    script_note_needs(validator->script, statement, &call);
    if (call.command->prepare) note_to_prepare(validator->script, call.command);
    int64_t commands_before = validator->commands;
    status = check_block(validator, statement->body, call.command, passes);
    if (status != STATUS_OK || call.command->body != BODY_LINES ||
        validator->commands - commands_before <= passes * BLOCK_MAX_LINES)
        return status;
    return call_reject(&call, NULL, "this block has more than the limit of %d lines",
                       BLOCK_MAX_LINES);
}

static enum status check_block(struct validator *validator, struct statements block,
                               const struct command *owner, int64_t passes)
{
    enum status status = STATUS_OK;
    for (size_t i = 0; i < block.count && status == STATUS_OK; i++) {
        const struct statement *statement = &block.items[i];
        arena_reset(validator->blank.arena);
        if (!statement->included_from) validator->line = statement->line;
        status = text_is(statement->name, "repeat")
                     ? check_repeat(validator, statement, owner, passes)
                     : check_command(validator, statement, owner, passes);
    }
    return status;
}

static enum status check_script(void *argument)
{
    struct validator *validator = argument;
    enum status status =
        includes_expand(validator->scenario, validator->blank.allowed, validator->arena,
                        &validator->expansion, validator->blank.error);
    struct statements *rest = &validator->script->commands;
    *rest = validator->expansion.statements;
    for (; status == STATUS_OK && rest->count && statement_is_header(rest->items); rest->count--)
        status = read_header_line(validator, rest->items++);
    if (status != STATUS_OK) return status;
    if (rest->count) return check_block(validator, *rest, NULL, 1);
    error_set(validator->blank.error, STATUS_BAD_INPUT,
              "the scenario is empty: it has no command to run");
    return error_locate(validator->blank.error, validator->blank.file, 0, 0);
}

enum status script_prepare_part(const struct scenario *scenario, const struct run_options *options,
                                struct states *states, struct arena *arena, struct arena *scratch,
                                struct script *script, struct error *error)
{
    struct validator validator = {.scenario = scenario,
                                  .arena = arena,
                                  .script = script,
                                  .blank = {.arena = scratch,
                                            .error = error,
                                            .file = scenario->file,
                                            .allowed = options->allowed,
                                            .saves_files = !options->no_saving,
                                            .states = states}};
    *script = (struct script){.file = scenario->file,
                              .catches.arena = arena,
                              .reaches.arena = arena,
                              .needs.arena = arena,
                              .to_prepare.arena = arena};

    enum status status = memory_guard(check_script, &validator, error);
    if (status == STATUS_ENVIRONMENT) error_locate(error, scenario->file, validator.line, 0);
    if (status != STATUS_OK) includes_hide_quotes(&validator.expansion, error);
    if (status != STATUS_OK && status != STATUS_ENVIRONMENT)
        status = error->status = STATUS_BAD_INPUT;
    return status;
}

enum status script_prepare(const struct scenario *scenario, const struct run_options *options,
                           struct arena *arena, struct arena *scratch, struct script *script,
                           struct error *error)
{
    struct states states = {0};
    enum status status =
        script_prepare_part(scenario, options, &states, arena, scratch, script, error);
    states_close(&states);
    return status;
}

enum status scenario_check(const struct scenario *scenario, const struct run_options *options,
                           struct error *error)
{
    struct arena arena = {0};
    struct arena scratch = {0};
    struct script script;
    enum status status = script_prepare(scenario, options, &arena, &scratch, &script, error);
    arena_free(&arena);
    arena_free(&scratch);
    return status;
}
