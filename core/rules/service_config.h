/* The config file of a self-hosted service, which holds its sync config or names a file that does.
 * It also holds passwords and keys. Only the fields below are read, `!env` is never resolved, and
 * no message quotes a value. */
#ifndef CORE_RULES_SERVICE_CONFIG_H
#define CORE_RULES_SERVICE_CONFIG_H

#include "core/base/knobs.h"
#include "core/rules/yaml_tree.h"

typedef VECTOR(struct setting) setting_list;

struct service_config {
    const struct node *path, *content; /* Strings. Exactly one is not null. */
    /* The source's type, the default storage version and the limits, where written out. */
    setting_list settings;
};

/* Whether a document has the sections of a service config, and not those of a sync config. */
bool is_service_config(const struct node *root);

/* What is wrong is bad input, with a line and a column. */
enum status service_config_read(struct arena *arena, const struct node *root,
                                struct service_config *config, struct error *error);

#endif
