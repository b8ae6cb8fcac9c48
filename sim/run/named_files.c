#include "sim/run/named_files.h"

#include "sim/host/files.h"
#include "sim/host/paths.h"
#include "sim/host/process.h"
#include "sim/run/bind.h"
#include "sim/run/command.h"
#include "sim/run/config_file.h"
#include "sim/run/file_kinds.h"
#include "sim/run/includes.h"

struct finder {
    const struct run_options *options;
    struct run_files *files;
    struct error *error;
    struct call blank; /* Its error is one that nobody reads. */
    struct counters counters;
    bool unrolls;
};

/* Null unless the statement is a command that can take a path. */
static const struct command *command_with_path(const struct statement *statement)
{
    const struct command *command = statement->is_block ? NULL : command_named(statement->name);
    if (!command) return NULL;
    for (const struct parameter *each = command->parameters; each && each->name; each++)
        if (each->type == TYPE_PATH) return command;
    return NULL;
}

/* `in_block` is false for the file's own statements, which no `repeat` encloses. */
static bool may_count_paths(struct statements block, bool in_block)
{
    vector_each (statement, &block) {
        if (may_count_paths(statement->body, true)) return true;
        if (in_block && command_with_path(statement) &&
            memchr(statement->text.data, '$', statement->text.size))
            return true;
    }
    return false;
}

/* A service config may name the file that holds its sync config. */
static enum status note_rules_path(struct finder *finder, const struct call *call,
                                   const struct statement *statement)
{
    const char *path = call_text(call, "file").data;
    struct text text = text_copy(call->arena, statement->heredoc);
    struct config_file file;
    if (path && (path_is_special(path) ||
                 access_check_path(call->allowed, access_home_of_call(call), path, call->arena,
                                   call->error) != STATUS_OK ||
                 config_text_read(path, call->arena, &text, call->error) != STATUS_OK))
        return STATUS_OK;
    if (config_file_open(call->arena, text, path ? path : call->file, &file, call->error) !=
            STATUS_OK ||
        run_files_read(finder->files, file.rules_path, finder->error) == STATUS_OK)
        return STATUS_OK;
    return error_locate(finder->error, call->file, call->line, call->column);
}

static enum status note_command(struct finder *finder, const struct statement *statement)
{
    struct call call = finder->blank;
    call.command = command_with_path(statement);
    if (!call.command) return STATUS_OK;
    arena_reset(call.arena);
    bind_statement(&call, statement, &finder->counters, false);

    for (size_t i = 0; i < call.argument_count; i++) {
        const struct argument *argument = &call.arguments[i];
        const char *path = argument->value.bytes.data;
        if (!argument_is_path(argument) || names_server(path)) continue;
        /* A folder that is out of bounds is not even listed. */
        if (access_check_path(call.allowed, access_home_of_call(&call), path, call.arena,
                              call.error) != STATUS_OK &&
            path_is_folder(path))
            continue;
        enum status status = STATUS_OK;
        if (!(argument->parameter->flags & IS_CAPTURE))
            status = run_files_read(finder->files, path, finder->error);
        else if (!finder->options->no_saving)
            status = run_files_write(finder->files, "save=", path, finder->error);
        if (status != STATUS_OK)
            return error_locate(finder->error, call.file, call.line, argument->column);
    }
    return call.command->holds_config ? note_rules_path(finder, &call, statement) : STATUS_OK;
}

static enum status note_block(struct finder *finder, struct statements block);

static enum status note_repeat(struct finder *finder, const struct statement *statement)
{
    struct counters *counters = &finder->counters;
    int64_t times = 1;
    if (finder->unrolls && may_count_paths(statement->body, true))
        bind_repeat(&finder->blank, statement, counters, &times);
    enum status status = STATUS_OK;
    int64_t *count = &counters->counts[counters->depth++];
    for (*count = 1; *count <= times && status == STATUS_OK && !interrupt_signal(); ++*count)
        status = note_block(finder, statement->body);
    counters->depth--;
    return status;
}

static enum status note_block(struct finder *finder, struct statements block)
{
    enum status status = STATUS_OK;
    for (size_t i = 0; i < block.count && status == STATUS_OK; i++)
        status = text_is(block.items[i].name, "repeat") ? note_repeat(finder, &block.items[i])
                                                        : note_command(finder, &block.items[i]);
    return status;
}

enum status scenario_note_files(const struct scenario *scenario, const struct run_options *options,
                                struct run_files *files, struct error *error)
{
    struct arena scratch = {0};
    struct error ignored;
    struct finder finder = {options,
                            files,
                            error,
                            {.arena = &scratch,
                             .error = &ignored,
                             .file = scenario->file,
                             .allowed = options->allowed}};
    struct arena arena = {0};
    struct expansion expansion;
    includes_expand(scenario, options->allowed, &arena, &expansion, &ignored);
    enum status status = STATUS_OK;
    vector_each (file, &expansion.files)
        if (status == STATUS_OK && run_files_read(files, file->path, error) != STATUS_OK)
            status = error_locate(error, scenario->file, 0, 0);
    /* Only a scenario that passes its check is known to repeat within the limits. */
    finder.unrolls = may_count_paths(expansion.statements, false) &&
                     scenario_check(scenario, options, &ignored) == STATUS_OK;
    if (status == STATUS_OK) status = note_block(&finder, expansion.statements);
    arena_free(&arena);
    arena_free(&scratch);
    return status;
}
