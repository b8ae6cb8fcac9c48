/* Files of the project that are built into the program, so that it works wherever it is put. The
 * Makefile's `embed` defines each set. */
#ifndef SIM_HOST_EMBEDDED_H
#define SIM_HOST_EMBEDDED_H

#include "core/base/text.h"

struct embedded_file {
    const char *path;     /* From the project's root. */
    struct text contents; /* Followed by a NUL. */
};

struct embedded_files {
    size_t count;
    const struct embedded_file *items; /* By path. */
};

/* No value if the set has no such file. */
static inline struct text embedded_find(const struct embedded_files *files, const char *path)
{
    for (size_t i = 0; i < files->count; i++)
        if (strcmp(files->items[i].path, path) == 0) return files->items[i].contents;
    return (struct text){0};
}

#endif
