#include "sim/run/access.h"

#include "backends/mongodb/connection.h"
#include "sim/host/files.h"
#include "sim/host/paths.h"
#include "sim/run/allowed_server.h"
#include "sim/run/command.h"
#include "sim/run/file_kinds.h"

enum status allowance_check(const char *allowance, struct error *error)
{
    if (allowance[0] && (!names_server(allowance) || mongodb_is_uri(allowance))) return STATUS_OK;
    return error_set(error, STATUS_BAD_INPUT, "--allow takes a file, a folder or a mongodb:// URI");
}

const char *access_home(struct arena *arena, const char *file)
{
    struct text folder = path_folder(file ? file : "");
    const char *home = path_resolve(arena, text_copy(arena, folder).data);
    /* A scenario that comes through /dev/stdin or /dev/fd/63 has no folder of its own. */
    bool is_stream = !home || strcmp(home, "/dev") == 0 || path_is_within(home, "/dev/fd") ||
                     path_is_within(home, "/proc");
    return is_stream ? "." : home;
}

const char *access_home_of_call(const struct call *call)
{
    return access_home(call->arena, call->including_file ? call->including_file : call->file);
}

static bool covers(const char *place, const char *resolved, bool is_special, struct arena *arena)
{
    place = path_resolve(arena, place);
    return place && (is_special ? strcmp(resolved, place) == 0 : path_is_within(resolved, place));
}

static enum status check_one(struct allowances allowed, const char *home, const char *path,
                             struct arena *arena, struct error *error)
{
    const char *resolved = path_resolve(arena, path);
    if (!resolved) return file_error(error, "follow this path", path);
    bool is_special = path_is_special(path);
    if (covers(home, resolved, is_special, arena) || covers(".", resolved, is_special, arena))
        return STATUS_OK;
    for (size_t i = 0; i < allowed.count; i++)
        if (!names_server(allowed.items[i]) &&
            covers(allowed.items[i], resolved, is_special, arena))
            return STATUS_OK;

    if (is_special)
        return error_set(error, STATUS_BAD_INPUT,
                         "%s is a pipe or a device; if you trust the scenario, give --allow %s",
                         path, path);
    return error_set(error, STATUS_BAD_INPUT,
                     "%s leads outside the scenario's folder and the working folder; if you trust "
                     "the scenario, give --allow %s",
                     path, resolved);
}

enum status access_check_path(struct allowances allowed, const char *home, const char *path,
                              struct arena *arena, struct error *error)
{
    if (allowed.is_remote)
        return error_set(error, STATUS_BAD_INPUT,
                         "commands sent to a running server may name no file and no server");
    enum status status = check_one(allowed, home, path, arena, error);
    if (status != STATUS_OK || !path_is_folder(path)) return status;
    struct paths inside = {.list.arena = arena};
    status = folder_list(path, "", arena, &inside, error);
    vector_each (file, &inside.list)
        if (status == STATUS_OK) status = check_one(allowed, home, *file, arena, error);
    return status;
}

static enum status check_server(const struct call *call, const struct argument *argument)
{
    if (!(argument->parameter->flags & MAY_BE_SERVER))
        return call_reject(call, argument, "%s takes a file, not a URI", argument->parameter->name);
    const char *uri = argument->value.bytes.data;
    if (!mongodb_is_uri(uri))
        return call_reject(call, argument, "only mongodb:// URIs can be read");
    for (size_t i = 0; i < call->allowed.count; i++)
        if (server_is_allowed(call->allowed.items[i], uri, call_text(call, "database")))
            return STATUS_OK;
    return call_reject(call, argument,
                       "a scenario may not reach this server; if you trust the scenario, give "
                       "--allow with the same URI");
}

static enum status check_argument(const struct call *call, const struct argument *argument)
{
    const char *path = argument->value.bytes.data;
    if (names_server(path) && !call->allowed.is_remote) return check_server(call, argument);
    if (access_check_path(call->allowed, access_home_of_call(call), path, call->arena,
                          call->error) != STATUS_OK)
        return error_locate(call->error, call->file, call->line, argument->column);
    if (argument->parameter->flags & IS_CAPTURE && call->saves_files && !file_takes_capture(path))
        return call_reject(call, argument,
                           "%s exists and is not a whole capture, so nothing is added to it", path);
    return STATUS_OK;
}

enum status access_check_call(const struct call *call)
{
    enum status status = STATUS_OK;
    for (size_t i = 0; i < call->argument_count && status == STATUS_OK; i++)
        if (argument_is_path(&call->arguments[i]))
            status = check_argument(call, &call->arguments[i]);
    return status;
}
