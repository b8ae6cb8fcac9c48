/* The process's environment variables. */
#ifndef SIM_HOST_ENVIRONMENT_H
#define SIM_HOST_ENVIRONMENT_H

#include <stdlib.h>

/* A variable that is empty counts as unset. */
static inline const char *variable_or(const char *name, const char *otherwise)
{
    const char *value = getenv(name);
    return value && *value ? value : otherwise;
}

static inline const char *temporary_folder(void) { return variable_or("TMPDIR", "/tmp"); }

#endif
