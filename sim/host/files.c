#include "sim/host/files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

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
    const char *slash = strrchr(path, '/');
    int descriptor = -1;
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        name->size = 0;
        buffer_append(name, (struct text){path, slash ? (size_t)(slash + 1 - path) : 0});
        buffer_format(name, ".bucketsim-%ld-%d", (long)getpid(), attempt);
        descriptor = open(buffer_text(name).data, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
        if (descriptor >= 0 || errno != EEXIST) break;
    }
    return descriptor;
}

static bool replace(const char *path, const struct stat *old, struct text contents)
{
    struct buffer temporary = {0};
    interrupt_hold();
    int descriptor = open_neighbour(path, &temporary);
    bool done = descriptor >= 0 && (!old || fchmod(descriptor, old->st_mode & 0777) == 0) &&
                write_all(descriptor, contents) && fsync(descriptor) == 0;
    if (descriptor >= 0) done = close_after(descriptor, done) && rename(temporary.data, path) == 0;
    int cause = errno;
    if (descriptor >= 0 && !done) unlink(temporary.data);
    interrupt_release();
    buffer_free(&temporary);
    errno = cause;
    return done;
}

enum status file_write(const char *path, struct text contents, struct error *error)
{
    struct stat old;
    bool done;
    if (stat(path, &old) != 0) {
        done = replace(path, NULL, contents);
    } else if (!S_ISREG(old.st_mode)) { /* A device or a pipe must be written to, not replaced. */
        int descriptor = open(path, O_WRONLY | O_CLOEXEC);
        done = descriptor >= 0 && close_after(descriptor, write_all(descriptor, contents));
    } else {
        char *target = realpath(path, NULL);
        done = target && access(target, W_OK) == 0 && replace(target, &old, contents);
        int cause = errno;
        free(target);
        errno = cause;
    }
    return done ? STATUS_OK : file_error(error, "write it", path);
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

bool paths_are_one_file(const char *a, const char *b)
{
    struct stat first;
    struct stat second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && S_ISREG(first.st_mode) &&
           first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

bool path_is_within(const char *path, const char *folder)
{
    char *inner = realpath(path, NULL), *outer = realpath(folder, NULL);
    bool is_within = inner && outer && text_starts_with(text_of(inner), text_of(outer)) &&
                     inner[strlen(outer)] == '/';
    free(inner);
    free(outer);
    return is_within;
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
static enum status walk(const char *folder, struct text suffix, int depth, struct arena *arena,
                        struct paths *paths, struct error *error)
{
    errno = ELOOP;
    DIR *listing = depth < FOLDER_MAX_DEPTH ? opendir(folder) : NULL;
    if (!listing) return file_error(error, "list this folder", folder);

    const char *separator = text_ends_with(text_of(folder), TEXT("/")) ? "" : "/";
    enum status status = STATUS_OK;
    for (struct dirent *entry; status == STATUS_OK && (entry = readdir(listing));) {
        if (entry->d_name[0] == '.') continue;
        struct text path = text_format(arena, "%s%s%s", folder, separator, entry->d_name);
        struct stat about;
        if (lstat(path.data, &about) == 0 && S_ISDIR(about.st_mode))
            status = walk(path.data, suffix, depth + 1, arena, paths, error);
        else if (text_ends_with(path, suffix))
            vector_push(&paths->list, path.data);
    }
    closedir(listing);
    return status;
}

enum status folder_list(const char *folder, const char *suffix, struct arena *arena,
                        struct paths *paths, struct error *error)
{
    struct paths found = {.list.arena = arena};
    enum status status = walk(folder, text_of(suffix), 0, arena, &found, error);
    vector_sort(&found.list, compare_paths);
    vector_each (path, &found.list) vector_push(&paths->list, *path);
    return status;
}
