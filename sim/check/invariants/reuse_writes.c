/* `reuse`, for writes: none repeats what is stored. And `layout`: a step has one transaction, which
 * builds on what that step has read, since any other job may run between two steps. */
#include <inttypes.h>

#include "sim/check/check.h"

#define BROKEN(model, ...) violation_add((model)->violations, INVARIANT_REUSE, __VA_ARGS__)

struct step {
    int64_t number, transactions;
    unsigned kinds_read; /* A bit for each kind of collection. */
    int64_t op_counter;  /* As the latest transaction left it. */
    bool adds_table;     /* The present transaction does. */
};

static struct step *step_of(struct instance_model *model)
{
    static const struct state_type type = {.size = sizeof(struct step)};
    struct step *step = state_of(model, &model->states, &type);
    if (step->number != model->steps) step->transactions = step->kinds_read = 0;
    step->number = model->steps;
    return step;
}

static void see_read(struct instance_model *model, const struct run_event *event)
{
    step_of(model)->kinds_read |= 1U << event->read->collection->kind;
}

/* A compaction relies on its bucket's count of replacements, and other writes on their own kind. */
static enum collection_kind basis_of(const struct write *write)
{
    switch (write->collection.kind) {
    case COLLECTION_BUCKET_DATA:
        return write->kind == WRITE_DELETE ? COLLECTION_BUCKET_REPLACEMENTS : COLLECTION_KINDS;
    case COLLECTION_BUCKET_STATE:
    case COLLECTION_SYNC_RULES:
    case COLLECTION_SOURCE_TABLE:
    case COLLECTION_OP_ID_SEQUENCE:
    case COLLECTION_WRITE_CHECKPOINTS: return write->collection.kind;
    default: return COLLECTION_KINDS;
    }
}

static void judge_table(struct instance_model *model, const struct write *write)
{
    static const struct state_type type = {.size = sizeof(uint64_t)};
    struct table_model *table = map_get(&model_stream(model, write->collection.stream)->tables,
                                        doc_get(write->document, "_id").bytes);
    if (!table) return;
    uint64_t *stored = state_of(model, &table->states, &type), hash = hash_bytes(write->document);
    if (hash == *stored)
        BROKEN(model, "a source table of %s was written with no change",
               quoted_name(model->violations, table->name));
    *stored = hash;
}

/* A transaction stores only the last version of a source record, and deletes a lookup entry once.
 */
static void judge_repeats(struct instance_model *model, const struct transaction *transaction)
{
    enum { MOST_WRITES = 64 };
    const struct write *writes = transaction->writes.items;
    for (size_t i = 1; i < transaction->writes.count && i < MOST_WRITES; i++) {
        enum collection_kind kind = writes[i].collection.kind;
        if (kind != COLLECTION_SOURCE_RECORDS &&
            (kind != COLLECTION_PARAMETER_INDEX || writes[i].kind != WRITE_DELETE))
            continue;
        struct bson_item key = doc_field(writes[i].document, TEXT("_id"));
        for (size_t k = i;
             k-- > 0 && collection_equal(&writes[k].collection, &writes[i].collection);) {
            if (item_equal(key, doc_field(writes[k].document, TEXT("_id"))))
                BROKEN(model, "one transaction writes %s of %s twice",
                       quoted_key(model->violations, key), collection_table[kind].prefix);
        }
    }
}

/* A chunk that is put among op ids already given out may lie behind a paused compaction's cursor.
 */
static void judge_hand_made(struct instance_model *model, const struct transaction *transaction,
                            int64_t counter)
{
    bool is_in_the_past = false, interrupts = false;
    vector_each (write, &transaction->writes) {
        interrupts |= write->collection.kind == COLLECTION_BUCKET_REPLACEMENTS;
        is_in_the_past |= write->collection.kind == COLLECTION_BUCKET_DATA &&
                          doc_integer(write->document, "min_op") <= counter;
    }
    if (is_in_the_past && !interrupts)
        violation_add(model->violations, INVARIANT_LAYOUT,
                      "a chunk was put among older op ids without telling compactions");
}

static void see_apply(struct instance_model *model, const struct run_event *event)
{
    struct step *step = step_of(model);
    int64_t counter = step->op_counter;
    bool adds_table = step->adds_table;
    step->op_counter = model->op_counter;
    step->adds_table = false;
    if (!model->job || model->has_loaded) return;
    if (model->actor->activity == ACTIVITY_HAND_MADE) {
        judge_hand_made(model, event->transaction, counter);
        return;
    }
    if (++step->transactions > 1)
        violation_add(model->violations, INVARIANT_LAYOUT, "one step has made two transactions");
    if (event->transaction->writes.count == 0) BROKEN(model, "a transaction is empty");
    judge_repeats(model, event->transaction);
    bool counts_ids = false;
    vector_each (write, &event->transaction->writes) {
        enum collection_kind kind = write->collection.kind, basis = basis_of(write);
        if (basis != COLLECTION_KINDS && !(step->kinds_read >> basis & 1))
            violation_add(model->violations, INVARIANT_LAYOUT,
                          "a step wrote to %s without reading %s", collection_table[kind].prefix,
                          collection_table[basis].prefix);
        if (kind == COLLECTION_SOURCE_TABLE && write->kind != WRITE_DELETE)
            judge_table(model, write);
        if (kind != COLLECTION_OP_ID_SEQUENCE) continue;
        bool is_main = text_is(doc_get(write->document, "_id").bytes, "main");
        if (is_main && counter && counter == model->op_counter)
            BROKEN(model, "the op id counter was written with no change");
        counts_ids |= !is_main;
    }
    if (adds_table && !counts_ids)
        violation_add(model->violations, INVARIANT_LAYOUT,
                      "a source table took an id that no counter holds");
}

static void see_new_table(struct instance_model *model, struct table_model *table)
{
    (void)table;
    step_of(model)->adds_table = true;
}

const struct check reuse_writes_check = {
    .name = "reuse of writes",
    .needs = EVIDENCE_TRANSACTIONS | EVIDENCE_COSTS,
    .on = {[EVENT_READ] = see_read, [EVENT_APPLY] = see_apply},
    .table_added = see_new_table,
};
