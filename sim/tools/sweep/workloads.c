/* Finding the workloads of a sweep: files, and the stock ones that are built into the program. */
#include <unistd.h>

#include "sim/host/embedded.h"
#include "sim/host/files.h"
#include "sim/host/paths.h"
#include "sim/tools/sweep/sweep.h"

extern const struct embedded_files stock_workloads;

/* A path without its folder and its ".scn". */
static struct text name_of(const char *path)
{
    const char *slash = strrchr(path, '/');
    struct text name = text_of(slash ? slash + 1 : path);
    if (path_has_suffix(name.data, ".scn") && name.size > 4) name.size -= 4;
    return text_is(name, "-") ? TEXT("standard input") : name;
}

enum status stock_workload(const char *name, struct arena *arena, struct scenario *scenario,
                           struct error *error)
{
    struct buffer names = {.arena = arena};
    for (size_t i = 0; i < stock_workloads.count; i++) {
        const struct embedded_file *file = &stock_workloads.items[i];
        if (text_is(name_of(file->path), name))
            return scenario_parse(file->path, file->contents, arena, scenario, error);
        buffer_format(&names, "%s%.*s", i ? ", " : "", TEXT_ARGS(name_of(file->path)));
    }
    return error_set(error, STATUS_BAD_INPUT,
                     "'%s' is neither a file nor one of the stock workloads: %s", name,
                     buffer_text(&names).data);
}

static enum status add_workload(struct sweep *sweep, const char *name, bool is_stock,
                                struct error *error)
{
    struct workload workload = {.name = name_of(name)};
    enum status status = is_stock ? stock_workload(name, sweep->arena, &workload.scenario, error)
                                  : scenario_load(name, sweep->arena, &workload.scenario, error);
    if (status == STATUS_OK)
        status = scenario_check(&workload.scenario, &sweep->how.options, error);
    if (status == STATUS_OK) vector_push(&sweep->workloads, workload);
    return status;
}

enum status sweep_add_workload(struct sweep *sweep, const char *name, struct error *error)
{
    static const char *const usual[] = {"bulk-load", "trickle", "hot-rows", "small-buckets",
                                        "large-rows"};
    if (name) {
        bool is_file = access(name, F_OK) == 0 && !path_is_folder(name);
        bool is_path = is_file || strpbrk(name, "/.") || strcmp(name, "-") == 0;
        return add_workload(sweep, name, !is_path, error);
    }
    enum status status = STATUS_OK;
    for (size_t i = 0; i < COUNT_OF(usual) && status == STATUS_OK; i++)
        status = add_workload(sweep, usual[i], true, error);
    return status;
}
