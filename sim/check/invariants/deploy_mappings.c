/* `deploy`: the ids that a deploy gives to definitions, and that a stored config never changes. */
#include <inttypes.h>

#include "core/base/number.h"
#include "sim/check/check.h"
#include "sim/check/likeness.h"

struct given_ids {
    int64_t highest[ID_KINDS];
};

struct first_write {
    bool is_seen;
    uint64_t hash;
};

static struct given_ids *given_ids_of(const struct instance_model *model,
                                      struct stream_model *stream)
{
    static const struct state_type type = {.size = sizeof(struct given_ids)};
    return state_of(model, &stream->states, &type);
}

static struct first_write *first_write_of(struct instance_model *model, struct config_model *config)
{
    static const struct state_type type = {.size = sizeof(struct first_write)};
    return state_of(model, &config->states, &type);
}

static enum likeness compare(enum id_kind kind, struct text name, const struct config_model *before,
                             const struct config_model *after)
{
    if (!before->parsed || !after->parsed) return LIKENESS_UNKNOWN;
    if (kind == EVENT_IDS) return likeness_of_events(before->parsed, after->parsed, name);
    if (kind == BUCKET_IDS) return likeness_of_buckets(before->parsed, after->parsed, name);
    return likeness_of_lookups(before->parsed, after->parsed);
}

/* Before edition 3, ids follow the order of names in UTF-16. That is the order of their UTF-8
 * bytes, as long as no character lies above U+DFFF. */
static bool is_in_name_order(const struct config_model *config, enum id_kind kind,
                             const struct named_id *named)
{
    int64_t place = 1;
    vector_each (other, &config->mapping[kind]) {
        for (size_t i = 0; i < other->name.size; i++)
            if ((uint8_t)other->name.data[i] >= 0xee) return true;
        place += text_compare(other->name, named->name) < 0;
    }
    return named->id == place;
}

/* What is wrong with the id, as the end of a sentence, or null. */
static const char *objection(const struct instance_model *model, const struct config_model *config,
                             enum id_kind kind, const struct named_id *named)
{
    if (named->id < 1) return "which is no id";
    if (config_find_id(config, kind, named->id) != named) return "which another definition has too";

    const struct config_model *active = model->served;
    const struct named_id *old = active && active->stream == config->stream
                                     ? config_find_name(active, kind, named->name)
                                     : NULL;
    enum likeness likeness = old ? compare(kind, named->name, active, config) : LIKENESS_UNKNOWN;
    if (old && old->id == named->id)
        return likeness == LIKENESS_DIFFERENT ? "which it had before it was changed" : NULL;
    int64_t highest = given_ids_of(model, config->stream)->highest[kind];
    if (named->id <= highest) return "which is not new, nor its own in the active config";
    if (likeness == LIKENESS_SAME) return "although it is unchanged and had another";
    if (named->id > highest + 1 && !config_find_id(config, kind, named->id - 1))
        return "although the one before it is free";
    bool goes_by_name = config->parsed && config->parsed->edition < 3;
    return goes_by_name && !is_in_name_order(config, kind, named) ? "which is not its place by name"
                                                                  : NULL;
}

static void judge_mapping(struct instance_model *model, const struct config_model *config)
{
    for (enum id_kind kind = 0; kind < ID_KINDS; kind++) {
        vector_each (named, &config->mapping[kind]) {
            const char *wrong = objection(model, config, kind, named);
            if (!wrong) continue;
            violation_add(model->violations, INVARIANT_DEPLOY, "%s %s was given id %" PRIx64 ", %s",
                          id_kind_name(kind), quoted_name(model->violations, named->name),
                          (uint64_t)named->id, wrong);
        }
    }
}

static void see_write(struct instance_model *model, const struct write *write)
{
    if (write->collection.kind != COLLECTION_SYNC_CONFIG) return;
    struct config_model *config = model_config(model, doc_get(write->document, "_id").bytes);
    struct first_write *first = first_write_of(model, config);
    uint64_t hash = hash_bytes(write->document);
    if (first->is_seen || write->kind == WRITE_DELETE) {
        if (hash != first->hash)
            violation_add(model->violations, INVARIANT_DEPLOY,
                          "the text or the mapping of config %zu was changed after its deploy",
                          config->number);
        return;
    }

    *first = (struct first_write){true, hash};
    if (model->actor->activity != ACTIVITY_LOAD) judge_mapping(model, config);
    int64_t *highest = given_ids_of(model, config->stream)->highest;
    for (enum id_kind kind = 0; kind < ID_KINDS; kind++)
        vector_each (named, &config->mapping[kind])
            highest[kind] = max_i64(highest[kind], named->id);
}

const struct check deploy_mappings_check = {
    .name = "deploy of ids",
    .needs = EVIDENCE_TRANSACTIONS,
    .written = see_write,
};
