/* Reads the options that the command line and the library share. */
#include "core/base/faults.h"
#include "sim/run/run.h"

static const char *const profile_names[] = {
    [PROFILE_CURRENT] = "current", [PROFILE_RECHUNK] = "rechunk"};

const char *profile_name(enum profile profile) { return profile_names[profile]; }

enum status profile_find(struct text name, enum profile *profile, struct error *error)
{
    for (*profile = PROFILE_CURRENT; *profile <= PROFILE_RECHUNK; ++*profile)
        if (text_is(name, profile_names[*profile])) return STATUS_OK;
    return error_set(error, STATUS_BAD_INPUT, "a profile is current or rechunk, not '%.*s'",
                     TEXT_ARGS(name));
}

enum status run_option_parse(struct parsed_options *parsed, const char *name, const char *value,
                             struct error *error)
{
    struct run_options *run = &parsed->run;
    const char *option = name + strspn(name, "-");
    enum status status = STATUS_OK;
    parsed->settings.arena = parsed->allowances.arena = parsed->arena;
    if (strcmp(option, "profile") == 0) {
        enum profile profile;
        status = profile_find(text_of(value), &profile, error);
        if (status == STATUS_OK) run->profile = profile;
    } else if (strcmp(option, "fault") == 0) {
        enum fault fault;
        status = fault_find(text_of(value), &fault, error);
        if (status == STATUS_OK) run->faults |= fault_bit(fault);
    } else if (strcmp(option, "set") == 0) {
        struct text knob = {value, strcspn(value, "=")};
        struct setting setting;
        if (!value[knob.size])
            return error_set(error, STATUS_BAD_INPUT, "%s takes KNOB=VALUE, not '%s'", name, value);
        status = setting_parse(knob, text_of(value + knob.size + 1), &setting, error);
        if (status == STATUS_OK) vector_push(&parsed->settings, setting);
    } else if (strcmp(option, "allow") == 0) {
        status = allowance_check(value, error);
        if (status == STATUS_OK)
            vector_push(&parsed->allowances, text_copy(parsed->arena, text_of(value)).data);
    }
    if (strcmp(option, "upstream") == 0) run->faults |= faults_live();
    run->no_checks |= strcmp(option, "no-checks") == 0;
    run->show_data |= strcmp(option, "show-data") == 0;
    run->settings = parsed->settings.items;
    run->setting_count = parsed->settings.count;
    run->allowed = (struct allowances){parsed->allowances.items, parsed->allowances.count, false};
    return status;
}
