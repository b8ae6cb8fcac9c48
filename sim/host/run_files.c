#include "sim/host/run_files.h"

#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "sim/host/files.h"
#include "sim/host/paths.h"

struct file_use {
    const char *path;
    const char *writer; /* Null for an input. */
};

struct run_files run_files_new(struct arena *arena)
{
    return (struct run_files){.arena = arena, .uses.arena = arena};
}

/* Hard links share an inode. Pipes and devices have no identity, as writing replaces nothing. */
static struct text identity_of_inode(struct arena *arena, const struct stat *about)
{
    if (!S_ISREG(about->st_mode)) return (struct text){0};
    return text_format(arena, "%ju:%ju", (uintmax_t)about->st_dev, (uintmax_t)about->st_ino);
}

static struct text identity_of_descriptor(struct arena *arena, int descriptor)
{
    struct stat about;
    return fstat(descriptor, &about) == 0 ? identity_of_inode(arena, &about) : (struct text){0};
}

/* A file that does not exist yet is known by where it will be. */
static struct text identity_of_path(struct arena *arena, const char *path)
{
    struct stat about;
    if (stat(path, &about) == 0) return identity_of_inode(arena, &about);
    const char *resolved = path_resolve(arena, path);
    return resolved ? text_of(resolved) : (struct text){0};
}

static enum status note(struct run_files *files, struct text identity, struct file_use use,
                        struct error *error)
{
    if (!identity.data) return STATUS_OK;
    struct map_entry *entry = map_add(&files->uses, identity, NULL);
    const struct file_use *other = entry->value;
    if (!other) {
        use.path = text_copy(files->arena, text_of(use.path)).data;
        entry->value = arena_copy(files->arena, &use, sizeof use);
        return STATUS_OK;
    }
    if (!use.writer && !other->writer) return STATUS_OK;
    if (!use.writer || !other->writer)
        return error_set(error, STATUS_BAD_INPUT, "%s would write over %s, which this run reads",
                         use.writer ? use.writer : other->writer,
                         use.writer ? other->path : use.path);
    if (strcmp(use.writer, other->writer) == 0) return STATUS_OK;
    return error_set(error, STATUS_BAD_INPUT, "%s and %s would both write %s", other->writer,
                     use.writer, use.path);
}

static enum status note_input(struct run_files *files, const char *path, struct error *error)
{
    return note(files, identity_of_path(files->arena, path), (struct file_use){path, NULL}, error);
}

/* Scenarios and reports are often kept in a dump's folder. No file of a dump has such a name, so
 * they do not count as inputs. */
static bool may_belong_to_dump(const char *path)
{
    return !path_has_suffix(path, ".scn") && !path_has_suffix(path, ".xml") &&
           !path_has_suffix(path, ".html");
}

enum status run_files_read(struct run_files *files, const char *path, struct error *error)
{
    if (!path) return STATUS_OK;
    if (strcmp(path, "-") == 0)
        return note(files, identity_of_descriptor(files->arena, STDIN_FILENO),
                    (struct file_use){"standard input", NULL}, error);
    if (!path_is_folder(path)) return note_input(files, path, error);

    /* A folder that cannot be listed is reported by its reader. */
    struct paths inside = {.list.arena = files->arena};
    folder_list(path, "", files->arena, &inside, &(struct error){0});
    enum status status = STATUS_OK;
    vector_each (file, &inside.list)
        if (status == STATUS_OK && may_belong_to_dump(*file))
            status = note_input(files, *file, error);
    return status;
}

enum status run_files_write(struct run_files *files, const char *writer, const char *path,
                            struct error *error)
{
    if (!path) return STATUS_OK;
    struct text identity = identity_of_path(files->arena, path);
    /* Whoever names /dev/stdout means to add to it, and file_write() does so. */
    if (identity.data && !text_starts_with(text_of(path), TEXT("/dev/")) &&
        text_equal(identity, identity_of_descriptor(files->arena, STDOUT_FILENO)))
        return error_set(error, STATUS_BAD_INPUT, "%s and standard output would both write %s",
                         writer, path);
    return note(files, identity, (struct file_use){path, writer}, error);
}
