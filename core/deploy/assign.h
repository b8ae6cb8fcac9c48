/* The two decisions of a deploy, as pure functions: whether the new config can join the active
 * replication stream, and which ids its definitions get. */
#ifndef CORE_DEPLOY_ASSIGN_H
#define CORE_DEPLOY_ASSIGN_H

#include "core/catalog/config.h"

enum {
    STORAGE_VERSION_SERVICE_DEFAULT = 2,
    STORAGE_VERSION_FIRST_INCREMENTAL = 3,
    STORAGE_VERSION_RECOMMENDED = 4, /* The format of version 3, under its stable name. */
};

/* The config's own `storage_version`, or else the knob. */
int64_t deploy_storage_version(const struct knobs *knobs, const struct rules *rules);

/* Why `next` needs a replication stream of its own, as a static sentence with no full stop; null
 * if it can join that of `active`. Only the rules and storage version of `active` are read. */
const char *deploy_why_full(const struct knobs *knobs, const struct stored_config *active,
                            const struct rules *next);

/* Maps the definitions of `next`. A full deploy has no `active` config and no `history`. For an
 * incremental one, `history` is every config that the stream ever had, the active one included. */
void deploy_assign_ids(const struct knobs *knobs, const struct rules *next,
                       const struct stored_config *active, const struct stored_configs *history,
                       struct arena *arena, struct mapping mappings[DEFINITION_KINDS]);

#endif
