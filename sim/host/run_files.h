/* The files that one run of the program reads and writes. Each is noted before anything is written,
 * so that no output replaces an input or another output, under whatever names the two are given. */
#ifndef SIM_HOST_RUN_FILES_H
#define SIM_HOST_RUN_FILES_H

#include "core/base/error.h"
#include "core/base/map.h"

struct run_files {
    struct arena *arena;
    struct map uses; /* By the file's identity. */
};

struct run_files run_files_new(struct arena *arena);

/* These give STATUS_BAD_INPUT if the file has another use, and do nothing for a null path. */

/* A file, "-" for standard input, or the folder of a dump. */
enum status run_files_read(struct run_files *files, const char *path, struct error *error);
/* `writer` is static, such as "--junit". One writer may name a file many times. */
enum status run_files_write(struct run_files *files, const char *writer, const char *path,
                            struct error *error);

#endif
