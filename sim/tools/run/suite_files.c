#include "sim/tools/run/suite_files.h"

#include <stdio.h>
#include <sys/stat.h>

#include "backends/storage.h"
#include "sim/host/paths.h"
#include "sim/host/process.h"
#include "sim/run/named_files.h"

static bool can_read_twice(const char *path)
{
    return strcmp(path, "-") != 0 && !path_is_special(path);
}

/* A stranger's folder may hold a link to any file, whose first line an error would then quote. */
static enum status find_in_folder(const struct suite_options *options, const char *folder,
                                  struct arena *arena, struct paths *scenarios, struct error *error)
{
    size_t first = scenarios->list.count;
    enum status status = folder_list(folder, ".scn", arena, scenarios, error);
    for (size_t i = first; i < scenarios->list.count && status == STATUS_OK; i++)
        status =
            access_check_path(options->run.allowed, folder, scenarios->list.items[i], arena, error);
    if (status != STATUS_OK || scenarios->list.count > first) return status;
    error_set(error, STATUS_BAD_INPUT, "this folder holds no .scn file");
    return error_locate(error, folder, 0, 0);
}

enum status suite_find_scenarios(const struct suite_options *options, struct arena *arena,
                                 struct paths *scenarios, struct error *error)
{
    enum status status = STATUS_OK;
    for (size_t i = 0; i < options->path_count && status == STATUS_OK; i++) {
        const char *path = options->paths[i];
        if (options->update && !can_read_twice(path))
            return error_set(error, STATUS_BAD_INPUT,
                             "--update needs a file, not standard input or a pipe");
        if (strcmp(path, "-") != 0 && path_is_folder(path))
            status = find_in_folder(options, path, arena, scenarios, error);
        else
            vector_push(&scenarios->list, path);
    }
    return status;
}

/* With sqlite:FILE, further instances and replays go to FILE.2, FILE.3 and so on. */
static bool is_later_database(struct arena *arena, const char *path, const char *database)
{
    path = path_resolve(arena, path);
    database = path_resolve(arena, database);
    if (!path || !database || !text_starts_with(text_of(path), text_of(database))) return false;
    const char *ending = path + strlen(database);
    int64_t number;
    return ending[0] == '.' && text_to_i64(text_of(ending + 1), &number) && number > 1;
}

static enum status note_report(const char *flag, const char *path, const char *database,
                               struct run_files *files, struct error *error)
{
    if (!path) return STATUS_OK;
    /* `--junit *.scn` would otherwise write the report over the first scenario. */
    if (path_has_suffix(path, ".scn"))
        return error_set(error, STATUS_BAD_INPUT, "%s would write over the scenario %s", flag,
                         path);
    if (database && is_later_database(files->arena, path, database))
        return error_set(error, STATUS_BAD_INPUT, "--backend and %s would both write %s", flag,
                         path);
    return run_files_write(files, flag, path, error);
}

/* A misspelt scenario does not say which files it was meant to read, so those files are not known
 * as inputs. A report therefore replaces only a file that is empty, or is markup by name or
 * content. */
static enum status check_replaceable(const char *flag, const char *path, struct error *error)
{
    struct stat about;
    if (!path || path_has_suffix(path, ".xml") || path_has_suffix(path, ".html") ||
        text_starts_with(text_of(path), TEXT("/dev/")) || stat(path, &about) != 0 ||
        !S_ISREG(about.st_mode))
        return STATUS_OK;
    FILE *file = fopen(path, "rb");
    int first = file ? fgetc(file) : 0;
    if (file) fclose(file);
    if (first == EOF || first == '<') return STATUS_OK;
    return error_set(
        error, STATUS_BAD_INPUT,
        "%s would write over %s, which is not a report; remove it, or give another name", flag,
        path);
}

/* A scenario that cannot be read or parsed is reported when its turn comes. */
static enum status note_scenario(const struct suite_options *options, const char *path,
                                 struct run_files *files, struct error *error)
{
    enum status status = run_files_read(files, path, error);
    if (status != STATUS_OK || !can_read_twice(path)) return status;
    struct arena arena = {0};
    struct scenario scenario;
    if (scenario_load(path, &arena, &scenario, &(struct error){0}) == STATUS_OK)
        status = scenario_note_files(&scenario, &options->run, files, error);
    arena_free(&arena);
    return status;
}

enum status suite_note_files(const struct suite_options *options, const struct paths *scenarios,
                             struct run_files *files, struct error *error)
{
    const char *database =
        storage_spec_is_file(options->backend) ? options->backend + strlen("sqlite:") : NULL;
    /* Only these outputs replace a file (`save=` appends), so without them there is no need to read
     * each scenario twice. */
    if (!database && !options->junit && !options->timeline) return STATUS_OK;

    enum status status = run_files_write(files, "--backend", database, error);
    if (status == STATUS_OK)
        status = note_report("--junit", options->junit, database, files, error);
    if (status == STATUS_OK)
        status = note_report("--timeline", options->timeline, database, files, error);
    vector_each (path, &scenarios->list)
        if (status == STATUS_OK && !interrupt_signal())
            status = note_scenario(options, *path, files, error);
    if (status == STATUS_OK) status = check_replaceable("--junit", options->junit, error);
    if (status == STATUS_OK) status = check_replaceable("--timeline", options->timeline, error);
    return status;
}
