/* The ids that a deploy gives out. */
#include <inttypes.h>

#include "core/base/number.h"
#include "sim/check/deploy.h"
#include "sim/check/likeness.h"

static void read_mapping(struct instance_model *model, struct config_model *config,
                         struct text document)
{
    static const char *const paths[ID_KINDS] = {
        "rule_mapping.definitions", "rule_mapping.parameter_indexes", "rule_mapping.events"};
    for (enum id_kind kind = 0; kind < ID_KINDS; kind++) {
        struct bson_item names = doc_get(document, paths[kind]);
        if (names.type != ITEM_DOCUMENT) continue;
        for (struct doc_cursor field = doc_fields(names.bytes); doc_next(&field);)
            vector_push(
                &config->mapping[kind],
                (struct named_id){text_copy(model->arena, field.name), stored_id(field.item)});
    }
}

static enum likeness compare(enum id_kind kind, struct text name, const struct config_model *before,
                             const struct config_model *after)
{
    if (!before->parsed || !after->parsed) return LIKENESS_UNKNOWN;
    if (kind == EVENT_IDS) return likeness_of_events(before->parsed, after->parsed, name);
    if (kind == BUCKET_IDS) return likeness_of_buckets(before->parsed, after->parsed, name);
    return likeness_of_lookups(before->parsed, after->parsed);
}

/* Null if nothing is wrong with the id. */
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
    if (named->id <= config->stream->highest_ids[kind])
        return "which is not new, nor its own in the active config";
    return likeness == LIKENESS_SAME ? "although it is unchanged and had another" : NULL;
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

void deploy_see_config(struct instance_model *model, const struct actor *actor,
                       const struct write *write)
{
    struct text document = write->document;
    struct config_model *config = model_config(model, doc_get(document, "_id").bytes);
    uint64_t hash = hash_bytes(document);
    if (config->is_stored || write->kind == WRITE_DELETE) {
        if (hash != config->document_hash)
            violation_add(model->violations, INVARIANT_DEPLOY,
                          "the text or the mapping of config %zu was changed after its deploy",
                          config->number);
        return;
    }

    config->is_stored = true;
    config->document_hash = hash;
    config->stream = model_stream(model, doc_integer(document, "replication_stream_id"));
    config->has_event_ids = doc_integer(document, "storage_version") >= 3;
    read_mapping(model, config, document);
    struct error error;
    struct context context = model->instance->context;
    context.error = &error;
    context.marks = NULL;
    if (config_recall(&context, doc_get(document, "content").bytes, &config->parsed) != STATUS_OK)
        config->parsed = NULL;

    if (actor->activity != ACTIVITY_LOAD) judge_mapping(model, config);
    for (enum id_kind kind = 0; kind < ID_KINDS; kind++)
        vector_each (named, &config->mapping[kind])
            config->stream->highest_ids[kind] =
                max_i64(config->stream->highest_ids[kind], named->id);
}
