#include "sim/service/powersync/launch.h"

#include <stdio.h>
#include <unistd.h>

#include "sim/host/embedded.h"
#include "sim/host/environment.h"
#include "sim/host/files.h"

extern const struct embedded_files adapter_files;

enum { PATH_BYTES = 600 };

static const char *unpacked(const struct launch *launch, const char *path, char room[PATH_BYTES])
{
    snprintf(room, PATH_BYTES, "%s%s", launch->folder, strrchr(path, '/'));
    return room;
}

static enum status unpack(struct launch *launch, struct error *error)
{
    const char *temporary = temporary_folder();
    snprintf(launch->folder, sizeof launch->folder, "%s/bucketsim-XXXXXX", temporary);
    if (!mkdtemp(launch->folder)) {
        launch->folder[0] = '\0';
        file_error(error, "make a folder for the adapter", temporary);
        return error->status = STATUS_ENVIRONMENT;
    }
    enum status status = STATUS_OK;
    char path[PATH_BYTES];
    for (size_t i = 0; i < adapter_files.count && status == STATUS_OK; i++)
        status = file_append(unpacked(launch, adapter_files.items[i].path, path),
                             adapter_files.items[i].contents, error);
    return status;
}

enum status launch_adapter(struct launch *launch, struct subprocess *child, struct error *error)
{
    const char *stand_in = variable_or("BUCKETSIM_ADAPTER", NULL);
    if (stand_in) {
        int cause = subprocess_start(child, (const char *const[]){stand_in, NULL});
        if (!cause) return STATUS_OK;
        return error_set(error, STATUS_ENVIRONMENT, "cannot run BUCKETSIM_ADAPTER, %s: %s",
                         stand_in, strerror(cause));
    }

    enum status status = unpack(launch, error);
    if (status != STATUS_OK) return status;
    char script[PATH_BYTES];
    const char *node = variable_or("BUCKETSIM_NODE", "node");
    int cause = subprocess_start(
        child, (const char *const[]){node, unpacked(launch, "/start.js", script), NULL});
    if (!cause) return STATUS_OK;
    return error_set(error, STATUS_ENVIRONMENT,
                     "cannot run %s: %s. The service needs Node 24 or later: put it on PATH, or "
                     "name it in BUCKETSIM_NODE",
                     node, strerror(cause));
}

void launch_tidy(struct launch *launch)
{
    if (!launch->folder[0]) return;
    char path[PATH_BYTES];
    for (size_t i = 0; i < adapter_files.count; i++)
        unlink(unpacked(launch, adapter_files.items[i].path, path));
    rmdir(launch->folder);
    launch->folder[0] = '\0';
}
