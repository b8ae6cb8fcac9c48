/* Whether a file is what a scenario says it is. The working folder also holds the user's own files,
 * which a scenario must neither add to nor have quoted. */
#ifndef SIM_RUN_FILE_KINDS_H
#define SIM_RUN_FILE_KINDS_H

#include "core/base/error.h"

/* False for an existing file that is not empty, unless it begins with a line of a sync stream and
 * ends with a line feed. */
bool file_takes_capture(const char *path);

/* Whether this is valid YAML with the sections of a sync config and nothing else. */
bool text_is_sync_config(struct text yaml);

/* Whether a line begins with a section of a service config. It is for text that is not valid YAML.
 */
bool text_has_service_section(struct text yaml);

/* Reads `config NAME file=PATH`. The compiler's messages quote keys, so a file that does not even
 * resemble a sync config or a service config is replaced by a stand-in, which `deploy` refuses as
 * `invalid-config`. */
enum status config_text_read(const char *path, struct arena *arena, struct text *yaml,
                             struct error *error);

#endif
