/* Where a path really leads. */
#ifndef SIM_HOST_PATHS_H
#define SIM_HOST_PATHS_H

#include "core/base/text.h"

/* The absolute path with no link, `.` or `..` in it. Unlike realpath() it also takes a file that
 * does not exist yet, and follows a link to one. Null, with errno set, if that cannot be told. */
const char *path_resolve(struct arena *arena, const char *path);

/* Whether one resolved path is the other, or lies under it. */
bool path_is_within(const char *path, const char *folder);

/* The part up to and including the last slash, which is empty for a bare name. */
struct text path_folder(const char *path);

bool path_has_suffix(const char *path, const char *suffix); /* In either letter case. */
bool path_is_special(const char *path);                     /* A pipe, a device or a socket. */

#endif
