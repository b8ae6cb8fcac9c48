/* The record of what sweeps wrote in a report's folder. A sweep replaces or deletes a file only if
 * the record has its name and its present SHA-256, so nobody's file or edit is lost. */
#ifndef SIM_TOOLS_SWEEP_MANIFEST_H
#define SIM_TOOLS_SWEEP_MANIFEST_H

#include "core/base/error.h"
#include "core/base/map.h"

struct manifest {
    struct arena *arena;
    const char *folder;
    struct map digests; /* By file name, as hexadecimal C strings. */
};

/* A folder with no record, or no folder, gives an empty manifest. */
enum status manifest_load(struct manifest *manifest, const char *folder, struct arena *arena,
                          struct error *error);
enum status manifest_save(const struct manifest *manifest, struct error *error);

const char *manifest_path(const struct manifest *manifest, const char *name);

/* Bad input unless the file is absent, or is as a sweep left it. */
enum status manifest_check(const struct manifest *manifest, const char *name, struct error *error);
/* Checks that, and then writes and records the file. */
enum status manifest_write(struct manifest *manifest, const char *name, struct text contents,
                           struct error *error);
/* Deletes the file if it is as a sweep left it. */
void manifest_delete(const struct manifest *manifest, const char *name);

#endif
