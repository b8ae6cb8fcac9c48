#include "sim/host/files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "sim/host/paths.h"
#include "sim/host/process.h"

enum { FOLDER_MAX_DEPTH = 64 };

enum status file_error(struct error *error, const char *action, const char *path)
{
    int cause = errno;
    bool path_is_wrong = cause == ENOENT || cause == ENOTDIR || cause == EISDIR ||
                         cause == ENAMETOOLONG || cause == ELOOP || cause == EACCES ||
                         cause == EEXIST;
    error_set(error, path_is_wrong ? STATUS_BAD_INPUT : STATUS_ENVIRONMENT, "cannot %s: %s", action,
              strerror(cause));
    return error_locate(error, path, 0, 0);
}

static bool write_all(int descriptor, struct text contents)
{
    for (size_t done = 0; done < contents.size;) {
        ssize_t written = write(descriptor, contents.data + done, contents.size - done);
        if (written >= 0)
            done += (size_t)written;
        else if (errno != EINTR || interrupt_signal())
            return false;
    }
    return true;
}

/* Closes the file, and keeps the cause of an earlier failure. */
static bool close_after(int descriptor, bool succeeded)
{
    int cause = errno;
    bool closed = close(descriptor) == 0;
    if (!succeeded) errno = cause;
    return succeeded && closed;
}

/* Opens a new hidden file in the same folder, so that renaming it is atomic. */
static int open_neighbour(const char *path, struct buffer *name)
{
    enum { ATTEMPTS = 100 };
    int descriptor = -1;
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        name->size = 0;
        buffer_append(name, path_folder(path));
        buffer_format(name, ".bucketsim-%ld-%d", (long)getpid(), attempt);
        descriptor = open(buffer_text(name).data, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
        if (descriptor >= 0 || errno != EEXIST) break;
    }
    return descriptor;
}

bool file_holds(const char *path, struct text contents)
{
    struct arena arena = {0};
    struct text found;
    bool holds =
        !path_is_special(path) &&
        file_read_bytes(path, contents.size, &arena, &found, &(struct error){0}) == STATUS_OK &&
        text_equal(found, contents);
    arena_free(&arena);
    return holds;
}

enum replacement { REPLACED, NOT_WRITTEN, CHANGED_MEANWHILE };

/* Unless `expected` is null, the file must still hold those bytes. That is checked just before the
 * rename, because the fsync takes long enough for someone to edit the file. */
static enum replacement replace(const char *path, const struct text *expected, struct text contents)
{
    struct arena arena = {0};
    struct buffer temporary = {.arena = &arena};
    struct stat old;
    const char *target = path_resolve(&arena, path);
    bool exists = target && stat(target, &old) == 0;
    bool may_write = target && (!exists || access(target, W_OK) == 0);
    interrupt_hold();
    int descriptor = may_write ? open_neighbour(target, &temporary) : -1;

    enum replacement result = NOT_WRITTEN;
    if (descriptor >= 0) {
        bool written = (!exists || fchmod(descriptor, old.st_mode & 0777) == 0) &&
                       write_all(descriptor, contents) && fsync(descriptor) == 0;
        written = close_after(descriptor, written);
        if (written && expected && !file_holds(target, *expected))
            result = CHANGED_MEANWHILE;
        else if (written && rename(temporary.data, target) == 0)
            result = REPLACED;
    }
    int cause = errno;
    if (descriptor >= 0 && result != REPLACED) unlink(temporary.data);
    interrupt_release();
    arena_free(&arena);
    errno = cause;
    return result;
}

static bool is_open_as(FILE *stream, const struct stat *file)
{
    struct stat about;
    return fstat(fileno(stream), &about) == 0 && about.st_dev == file->st_dev &&
           about.st_ino == file->st_ino;
}

enum status file_write(const char *path, struct text contents, struct error *error)
{
    struct stat old;
    bool exists = stat(path, &old) == 0, done;
    if (exists && !S_ISREG(old.st_mode)) { /* A device or a pipe is written to, not replaced. */
        int descriptor = open(path, O_WRONLY | O_CLOEXEC);
        done = descriptor >= 0 && close_after(descriptor, write_all(descriptor, contents));
    } else if (exists && (is_open_as(stdout, &old) || is_open_as(stderr, &old))) {
        /* Replacing the file behind /dev/stdout would lose all that has been printed to it. */
        FILE *stream = is_open_as(stdout, &old) ? stdout : stderr;
        done = fflush(stream) == 0 && write_all(fileno(stream), contents);
    } else {
        done = replace(path, NULL, contents) == REPLACED;
    }
    return done ? STATUS_OK : file_error(error, "write it", path);
}

enum status file_update(const char *path, struct text old, struct text new, struct error *error)
{
    enum replacement result = replace(path, &old, new);
    if (result == REPLACED) return STATUS_OK;
    if (result == NOT_WRITTEN) return file_error(error, "write it", path);
    error_set(error, STATUS_BAD_INPUT,
              "the file changed during the run, so it has not been updated: run it again");
    return error_locate(error, path, 0, 0);
}

enum status file_append(const char *path, struct text contents, struct error *error)
{
    int descriptor = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
    if (descriptor < 0) return file_error(error, "write it", path);
    off_t old_size = lseek(descriptor, 0, SEEK_END);
    interrupt_hold();
    bool written = write_all(descriptor, contents);
    int cause = errno;
    if (!written && old_size >= 0 && ftruncate(descriptor, old_size) != 0) errno = cause;
    interrupt_release();
    return close_after(descriptor, written) ? STATUS_OK : file_error(error, "write it", path);
}

bool path_is_folder(const char *path)
{
    struct stat about;
    return stat(path, &about) == 0 && S_ISDIR(about.st_mode);
}

enum status folder_make(const char *path, struct error *error)
{
    struct buffer partial = {0};
    enum status status = STATUS_OK;
    size_t size = strlen(path);
    for (size_t end = size ? 1 : 0; end <= size && status == STATUS_OK; end++) {
        if (end < size && path[end] != '/') continue;
        partial.size = 0;
        buffer_append(&partial, (struct text){path, end});
        const char *folder = buffer_text(&partial).data;
        if (!path_is_folder(folder) && mkdir(folder, 0777) != 0)
            status = file_error(error, "make this folder", folder);
    }
    buffer_free(&partial);
    return status;
}

static int compare_paths(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

/* Links to folders are not followed, as they may lead in a circle. */
static enum status walk(const char *folder, const char *suffix, int depth, struct arena *arena,
                        struct paths *paths, struct error *error)
{
    if (depth == FOLDER_MAX_DEPTH) {
        error_set(error, STATUS_BAD_INPUT, "folders nest deeper than the limit of %d", depth);
        return error_locate(error, folder, 0, 0);
    }
    DIR *listing = opendir(folder);
    if (!listing) return file_error(error, "list this folder", folder);

    const char *separator = text_ends_with(text_of(folder), TEXT("/")) ? "" : "/";
    enum status status = STATUS_OK;
    for (struct dirent *entry; status == STATUS_OK && (entry = readdir(listing));) {
        if (entry->d_name[0] == '.') continue;
        struct text path = text_format(arena, "%s%s%s", folder, separator, entry->d_name);
        struct stat about;
        if (lstat(path.data, &about) == 0 && S_ISDIR(about.st_mode))
            status = walk(path.data, suffix, depth + 1, arena, paths, error);
        else if (path_has_suffix(path.data, suffix))
            vector_push(&paths->list, path.data);
    }
    closedir(listing);
    return status;
}

enum status folder_list(const char *folder, const char *suffix, struct arena *arena,
                        struct paths *paths, struct error *error)
{
    struct paths found = {.list.arena = arena};
    enum status status = walk(folder, suffix, 0, arena, &found, error);
    vector_sort(&found.list, compare_paths);
    vector_each (path, &found.list) vector_push(&paths->list, *path);
    return status;
}
