/* Deployed sync configs. One document of `sync_config` each, never changed or deleted:
 *
 *   _id                    ObjectId; they rise in the order of deploying
 *   replication_stream_id  int32
 *   created_at             date
 *   storage_version        int32; below 3, events have no ids outside this document
 *   content                the YAML
 *   serialized_plan        null
 *   rule_mapping           {definitions, parameter_indexes, events}, each from a name to an id in
 *                          hexadecimal; `events` is absent if there are none */
#ifndef CORE_CATALOG_CONFIG_H
#define CORE_CATALOG_CONFIG_H

#include "core/catalog/stream.h"
#include "core/rules/rules.h"

struct mapped_definition {
    struct text name;
    int64_t id;
    struct text bucket_prefix; /* Buckets only: the name before the key values, as "mine|0.1.a". */
};

/* The definitions of one kind, in the order of the compiled rules. */
struct mapping {
    struct mapped_definition *items;
    size_t count;
};

struct stored_config {
    struct oid id;
    int64_t stream, storage_version, created_ms;
    struct text yaml;
    const struct rules *rules; /* The rules cache owns them. */
    struct mapping mappings[DEFINITION_KINDS];
    struct id_set ids[DEFINITION_KINDS]; /* Those of the mappings. From config_load() only. */
};

struct stored_configs {
    struct stored_config *items;
    size_t count;
};

/* A stored config never changes, so callers may cache the result. */
enum status config_load(struct context *context, const struct oid *id, struct arena *arena,
                        struct stored_config *config);
/* The stream's live configs, oldest first: the set that a replication job serves. */
enum status configs_load_live(struct context *context, const struct replication_stream *stream,
                              struct arena *arena, struct stored_configs *configs);
/* Every config ever deployed, oldest first. Nothing is compiled, so `rules` is null, the
 * mappings are in stored order, and there are no prefixes. */
enum status configs_load_history(struct context *context, struct arena *arena,
                                 struct stored_configs *configs);
/* In the same form, the configs that the stream lists, be they live or stopped. */
enum status configs_load_listed(struct context *context, const struct replication_stream *stream,
                                struct arena *arena, struct stored_configs *configs);
/* In the same form, the newest config alone, or none. */
enum status configs_load_newest(struct context *context, struct arena *arena,
                                struct stored_configs *configs);
void config_put(const struct stored_config *config, struct arena *arena,
                struct transaction *transaction);

/* Storage before version 3 keeps all custom checkpoints together, and knows no event ids. */
static inline bool config_is_legacy(const struct stored_config *config)
{
    return config->storage_version < 3;
}

/* Null if there is none. The definition's index in the rules is its index in the mapping. */
const struct mapped_definition *mapping_by_id(const struct mapping *mapping, int64_t id);
const struct mapped_definition *mapping_by_name(const struct mapping *mapping, struct text name);
struct mapping mapping_sorted(const struct mapping *mapping, struct arena *arena); /* By id. */
struct id_set mapping_ids(const struct mapping *mapping, struct arena *arena);

/* Whether a live config has the definition that the bucket's name begins with. */
enum status bucket_is_deployed(struct context *context, const struct bucket_id *bucket,
                               struct arena *scratch, bool *deployed);

/* Creates the shared collections, and those of these configs, if they are missing. A deploy can be
 * cut short before it has made them all, so a replication job calls this when it starts. */
enum status configs_create_collections(struct context *context,
                                       const struct stored_configs *configs, struct arena *scratch);

#endif
