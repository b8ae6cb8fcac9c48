/* Where a user gives a sync config, a self-hosted service's config will do. This finds the sync
 * config in it, and keeps nothing else of its text. */
#ifndef SIM_RUN_CONFIG_FILE_H
#define SIM_RUN_CONFIG_FILE_H

#include "core/rules/service_config.h"

struct config_file {
    struct text yaml; /* The sync config. No value while `rules_path` is still to be read. */
    bool is_service_config;
    setting_list settings;  /* What a service config says of the knobs. */
    const char *rules_path; /* The file that a service config names, or null. */

    /* For a sync config within a service config: where it begins, and whether its lines are the
     * file's own, indented by `column` - 1. */
    int line, column;
    bool keeps_lines;
};

/* `text` is what the user gave, and ends in a NUL. A path within it starts at the folder of the
 * file `origin`. An error has a line and a column in `text`, and no file. */
enum status config_file_open(struct arena *arena, struct text text, const char *origin,
                             struct config_file *file, struct error *error);

/* Reads `rules_path`, if there is one. The caller judges first whether it may be read. */
enum status config_file_follow(struct arena *arena, struct config_file *file, struct error *error);

/* Turns a place in `yaml` into one in the file that holds it. */
void config_file_locate(const struct config_file *file, int *line, int *column);

#endif
