#include "sim/run/needs.h"

static bool expects_model_refusal(const struct statement *statement)
{
    for (size_t i = 0; i < statement->expectation_count; i++)
        vector_each (word, &statement->expectations[i].conditions)
            if (text_is(word->name, "message") ||
                (text_is(word->name, "error") && text_is(word->value, "unsupported")))
                return true;
    return false;
}

static bool expects_backend_field(const struct statement *statement, const struct command *command)
{
    for (size_t field = 0; field < command->backend_fields; field++)
        for (size_t i = 0; i < statement->expectation_count; i++)
            vector_each (word, &statement->expectations[i].conditions)
                if (text_is(word->name, command->fields[field])) return true;
    return false;
}

void script_note_needs(struct script *script, const struct statement *statement,
                       const struct call *call)
{
    struct need need = {call->command->needs | call->needs, .file = call->file, .line = call->line,
                        .column = call->column};
    if (expects_model_refusal(statement)) need.capabilities |= CAN_MODEL_REFUSALS;
    if (expects_backend_field(statement, call->command)) need.capabilities |= CAN_COUNT_COSTS;
    if (need.capabilities) vector_push(&script->needs, need);
    for (size_t i = 0; i < call->argument_count; i++) {
        const struct argument *argument = &call->arguments[i];
        if (argument->setting.knob)
            vector_push(&script->needs, (struct need){0, argument->setting, call->file, call->line,
                                                      argument->column});
    }
}

static const char *lacked_by_settings(const struct lacks *lacks, const struct setting *settings,
                                      size_t count)
{
    const char *lacked = NULL;
    for (size_t i = 0; i < count && !lacked; i++) lacked = lacks_setting(lacks, settings[i]);
    return lacked;
}

enum status script_check_needs(const struct script *script, const struct run_options *options,
                               const struct lacks *lacks, struct error *error)
{
    enum profile profile = script->names_profile ? script->profile : options->profile;
    const char *lacked = lacks_capability(lacks, profile == PROFILE_RECHUNK ? CAN_RECHUNK : 0);
    if (!lacked) lacked = lacked_by_settings(lacks, options->settings, options->setting_count);
    for (size_t i = 0; i < options->override_count && !lacked; i++)
        lacked = lacks_setting(lacks, options->overrides[i].setting);

    struct need need = {.file = script->file};
    for (size_t i = 0; i < script->needs.count && !lacked; i++) {
        need = script->needs.items[i];
        lacked = need.setting.knob ? lacks_setting(lacks, need.setting)
                                   : lacks_capability(lacks, need.capabilities);
    }
    if (!lacked) return STATUS_OK;
    error_lacks(error, lacked, NULL);
    return error_locate(error, need.file, need.line, need.column);
}
