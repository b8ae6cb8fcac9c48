/* `reuse`: work that is done is not done again, as far as the transactions show it. */
#include <inttypes.h>

#include "sim/check/check.h"

/* In profile current, a MOVE is shorter than the op it replaces and a CLEAR sets a flag. So a
 * document that has the same ops and bytes as before, and the same flag, has not changed. */
static void judge_edit(struct bucket_edit *edit)
{
    if (edit->is_rejected || !edit->model->compaction || model_is_rechunk(edit->model)) return;
    const struct history *history = edit->history;
    vector_each (document, &edit->added) {
        size_t at = history_document_at(history, document->key);
        if (at == history->documents.count) continue;
        const struct past_document *old = &history->documents.items[at];
        if (old->first != document->min_op || old->last != document->key ||
            old->bytes != (int64_t)document->array.size || old->has_clear != document->has_clear_op)
            continue;
        violation_add(edit->model->violations, INVARIANT_REUSE,
                      "compaction rewrote document %" PRId64 ", which needed no change",
                      document->key);
        edit_show(edit, document->key);
    }
}

/* Why the config may not join the served config's replication stream, or null if it must. */
static const char *reason_for_full(const struct instance_model *model,
                                   const struct config_model *config)
{
    const struct config_model *served = model->served;
    if (job_argument(model->job, "full").integer) return "a full deploy was asked for";
    if (served->stage != CONFIG_ACTIVE) return "that stream has lost its position";
    if (model_knobs(model)->source != SOURCE_MONGODB) return "the source is not MongoDB";
    if (served->storage_version < 3 || config->storage_version != served->storage_version)
        return "their storage versions do not allow it";
    if (served->parsed->edition < 3 || config->parsed->edition < 3)
        return "they are not both of edition 3";
    if (config_option_difference(served->parsed, config->parsed).data)
        return "their options differ";
    return NULL;
}

static void judge_deploy(struct instance_model *model, const struct config_model *config)
{
    const struct config_model *served = model->served;
    const struct config_model *newest = model->processing ? model->processing : served;
    if (!model->job || model->job->task != TASK_DEPLOY || !config->parsed || !newest ||
        !newest->parsed)
        return;
    if (!job_argument(model->job, "full").integer && newest->stage != CONFIG_ERRORED &&
        text_equal(newest->parsed->text, config->parsed->text))
        violation_add(model->violations, INVARIANT_REUSE,
                      "config %zu was deployed, although config %zu has the same text",
                      config->number, newest->number);
    if (!served || !served->parsed || served->is_loaded) return;

    const char *reason = reason_for_full(model, config);
    if (reason && config->stream == served->stream)
        violation_add(model->violations, INVARIANT_DEPLOY,
                      "config %zu joined the replication stream of config %zu, although %s",
                      config->number, served->number, reason);
    if (!reason && config->stream != served->stream)
        violation_add(model->violations, INVARIANT_REUSE,
                      "config %zu replicates everything again, although it could join config %zu",
                      config->number, served->number);
}

/* The keys at which a source table's snapshot has saved its place. */
struct snapshot_places {
    struct map saved;
    struct text latest;
};

static struct snapshot_places *places_of(struct instance_model *model, struct table_model *table)
{
    static const struct state_type type = {.size = sizeof(struct snapshot_places)};
    struct snapshot_places *places = state_of(model, &table->states, &type);
    places->saved.arena = model->arena;
    return places;
}

/* A snapshot reads in key order, so it comes to a key twice only if it has started again. */
static void judge_place(struct instance_model *model, const struct write *write)
{
    struct table_model *table = map_get(&model_stream(model, write->collection.stream)->tables,
                                        doc_get(write->document, "_id").bytes);
    if (!table || table->done || table->deleted) return;
    struct snapshot_places *places = places_of(model, table);
    struct text key = doc_bytes(write->document, "snapshot_status.last_key", ITEM_BINARY);
    if (text_equal(key, places->latest)) return;
    if (!key.data || map_find(&places->saved, key)) {
        violation_add(model->violations, INVARIANT_REUSE,
                      "the snapshot of %s has lost its place, and copies rows again",
                      quoted_name(model->violations, table->name));
        return;
    }
    places->latest = map_add(&places->saved, key, model->arena)->key;
}

static void see_write(struct instance_model *model, const struct write *write)
{
    if (write->kind == WRITE_DELETE) return;
    if (write->collection.kind == COLLECTION_SOURCE_TABLE) judge_place(model, write);
    if (write->collection.kind == COLLECTION_SYNC_CONFIG)
        judge_deploy(model, model_config(model, doc_get(write->document, "_id").bytes));
}

const struct check reuse_check = {
    .name = "reuse",
    .promise = "Work that has been done is not done again.",
    .needs = EVIDENCE_TRANSACTIONS,
    .written = see_write,
    .bucket_editing = judge_edit,
};
