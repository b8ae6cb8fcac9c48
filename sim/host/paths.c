#include "sim/host/paths.h"

#include <errno.h>
#include <limits.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/base/buffer.h"

static void drop_last_name(struct buffer *path)
{
    while (path->size && path->data[--path->size] != '/') continue;
}

const char *path_resolve(struct arena *arena, const char *path)
{
    enum { MOST_LINKS = 40 };
    char read[PATH_MAX];
    struct buffer resolved = {.arena = arena}; /* The root is empty here. */
    if (path[0] != '/') {
        if (!getcwd(read, sizeof read)) return NULL;
        if (read[1]) buffer_string(&resolved, read);
    }
    for (int links = 0; *path; path += strspn(path, "/")) {
        struct text name = {path, strcspn(path, "/")};
        path += name.size;
        if (text_is(name, "..")) drop_last_name(&resolved);
        if (name.size == 0 || text_is(name, ".") || text_is(name, "..")) continue;
        buffer_byte(&resolved, '/');
        buffer_append(&resolved, name);

        ssize_t size = readlink(buffer_text(&resolved).data, read, sizeof read);
        if (size < 0 && (errno == EINVAL || errno == ENOENT || errno == ENOTDIR)) continue;
        if (size < 0) return NULL;
        if (++links > MOST_LINKS) {
            errno = ELOOP;
            return NULL;
        }
        drop_last_name(&resolved);
        if (read[0] == '/') resolved.size = 0;
        path = text_format(arena, "%.*s%s", (int)size, read, path).data;
    }
    return resolved.size ? buffer_text(&resolved).data : "/";
}

bool path_is_within(const char *path, const char *folder)
{
    size_t size = strcmp(folder, "/") == 0 ? 0 : strlen(folder);
    return strncmp(path, folder, size) == 0 && (path[size] == '/' || path[size] == '\0');
}

struct text path_folder(const char *path)
{
    const char *slash = strrchr(path, '/');
    return (struct text){path, slash ? (size_t)(slash + 1 - path) : 0};
}

bool path_has_suffix(const char *path, const char *suffix)
{
    size_t size = strlen(path), suffix_size = strlen(suffix);
    return size >= suffix_size && strcasecmp(path + size - suffix_size, suffix) == 0;
}

bool path_is_special(const char *path)
{
    struct stat about;
    return stat(path, &about) == 0 && !S_ISREG(about.st_mode) && !S_ISDIR(about.st_mode);
}
