#include "sim/tools/config_operand.h"

#include "core/deploy/assign.h"
#include "core/rules/limits.h"
#include "sim/host/files.h"

enum status config_operand_open(const struct invocation *invocation, const char *path,
                                struct config_operand *config)
{
    struct arena *arena = invocation->arena;
    struct error *error = invocation->error;
    struct text text;
    *config = (struct config_operand){0};
    enum status status = file_read_text(path, YAML_MAX_BYTES, arena, &text, error);
    if (status == STATUS_OK) status = config_file_open(arena, text, path, &config->file, error);
    if (status == STATUS_OK) status = config_file_follow(arena, &config->file, error);
    config->path = config->file.rules_path ? config->file.rules_path : path;
    return status == STATUS_OK ? status : error_locate(error, path, 0, 0);
}

static enum status choose_knobs(const struct invocation *invocation,
                                const struct config_file *service, struct knobs *knobs)
{
    struct run_options options;
    enum status status = flag_run_options(invocation, &options);
    if (status != STATUS_OK) return status;
    *knobs = knobs_default();
    /* Scenarios default to storage version 3, but a real service has a default of its own. */
    knobs->storage_version = STORAGE_VERSION_SERVICE_DEFAULT;
    vector_each (setting, &service->settings) knobs_set(knobs, *setting);
    for (size_t i = 0; i < options.setting_count; i++) knobs_set(knobs, options.settings[i]);
    return STATUS_OK;
}

enum status config_operand_compile(const struct invocation *invocation,
                                   const struct config_operand *other,
                                   struct config_operand *config)
{
    struct error *error = invocation->error;
    enum status status = choose_knobs(
        invocation, config->file.is_service_config ? &config->file : &other->file, &config->knobs);
    if (status != STATUS_OK) return status;
    enum event_mode mode = (enum event_mode)config->knobs.event_equality;
    if (rules_compile(invocation->arena, config->file.yaml, &config->rules, error) == STATUS_OK &&
        rules_check_events(config->rules, mode, error) == STATUS_OK)
        return STATUS_OK;
    error->status = STATUS_BAD_INPUT;
    config_file_locate(&config->file, &error->line, &error->column);
    return error_locate(error, config->path, 0, 0);
}
