/* What a scenario may name. People run scenarios from strangers' bug reports, so one may name files
 * under its own folder and the working folder, and no server, unless --allow says more. */
#ifndef SIM_RUN_ACCESS_H
#define SIM_RUN_ACCESS_H

#include "core/base/error.h"

/* The values of --allow: files, folders and URIs. */
struct allowances {
    const char *const *items;
    size_t count;
    bool is_remote; /* The commands came over the network, and may name nothing at all. */
};

static inline bool names_server(const char *path) { return strstr(path, "://") != NULL; }

/* Refuses a value of --allow that could allow nothing. */
enum status allowance_check(const char *allowance, struct error *error);

/* Refuses a file that lies outside `home`, the working folder and the allowances, and a folder that
 * holds a link to one. A pipe or a device must be allowed by its own name. */
enum status access_check_path(struct allowances allowed, const char *home, const char *path,
                              struct arena *arena, struct error *error);

/* The folder that a scenario of this name may call its own. `file` may be null. */
const char *access_home(struct arena *arena, const char *file);

struct call;
/* An included file may name only what the scenario that is being run may name. */
const char *access_home_of_call(const struct call *call);

/* Judges each path argument of a call that has just been bound. */
enum status access_check_call(const struct call *call);

#endif
