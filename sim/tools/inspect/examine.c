/* `layout` and `sum`, judged on one bucket of real storage. */
#include <inttypes.h>

#include "core/base/number.h"
#include "sim/check/invariants/layout.h"
#include "sim/tools/inspect/inspector.h"

struct examination {
    struct inspector *inspector;
    struct gathered *bucket;
    struct text name;
    bool is_sound; /* Well enough laid out to be compacted. */
    bool has_single_ops;
    int64_t previous_first, previous_last;
    int64_t clear_op;
    int32_t sum_to_saved; /* Of the ops that the state's saved sum covers. */
};

static void break_layout(struct examination *exam, int64_t op, const char *why)
{
    exam->is_sound = false;
    add_violation(exam->inspector, "layout", exam->name, op, "%s", why);
}

static void check_place(struct examination *exam, const struct examined *document)
{
    bool is_first = exam->bucket->report.stored.chunks == 0;
    if (!is_first && document->first <= exam->previous_last) {
        exam->is_sound = false;
        add_violation(exam->inspector, "layout", exam->name, document->last,
                      "the document of ops %" PRId64 " to %" PRId64 " overlaps that of ops %" PRId64
                      " to %" PRId64,
                      document->first, document->last, exam->previous_first, exam->previous_last);
    }
    exam->previous_first = document->first;
    exam->previous_last = document->last;
}

/* Recomputes the checksum. Returns false for a MOVE, a CLEAR, or a REMOVE with no known subkey. */
static bool checksum_of_content(struct hasher *hasher, const struct op *op, uint32_t *checksum)
{
    if (op->kind == OP_PUT) {
        *checksum = put_checksum(hasher, op->table, op->row_id, op->data);
        return true;
    }
    struct subkey room;
    struct text subkey = op->subkey;
    if (op->kind != OP_REMOVE) return false;
    if (!subkey.data && op->source_table.data && item_has_value(op->source_key))
        subkey = subkey_make(hasher, op->source_table, op->source_key, &room);
    *checksum = remove_checksum(hasher, subkey);
    return subkey.data != NULL;
}

/* A REMOVE with no stored subkey gets its checksum from the BSON of its source key. A relaxed
 * export drops BSON number types, so try the other types before reporting a wrong checksum. */
static bool fits_with_other_types(struct inspector *inspector, const struct op *op)
{
    if (op->kind != OP_REMOVE || op->subkey.data) return false;
    struct hasher *hasher = inspector->forecaster.context.hasher;
    return dump_fitting_key(&inspector->scratch, hasher, op).type != ITEM_MISSING;
}

static void check_op(struct examination *exam, const struct op *op)
{
    struct inspector *inspector = exam->inspector;
    uint32_t expected = 0;
    if (op->checksum < INT32_MIN || op->checksum > UINT32_MAX) {
        break_layout(exam, op->id, "the op's checksum does not fit 32 bits");
    } else if (checksum_of_content(inspector->forecaster.context.hasher, op, &expected) &&
               expected != (uint32_t)op->checksum && !fits_with_other_types(inspector, op)) {
        bool shows = inspector->request->shows_data && op->data.data;
        struct text data = shows ? op->data : TEXT("");
        add_violation(inspector, "sum", exam->name, op->id,
                      "%s %" PRId64 " has checksum %" PRId64 ", but its content gives %" PRIu32
                      "%s%.*s",
                      op_kind_name(op->kind), op->id, op->checksum, expected,
                      shows ? "; its data is " : "", TEXT_ARGS(data));
    }
    if (op->id <= exam->bucket->state.saved_through)
        exam->sum_to_saved = checksum_add(exam->sum_to_saved, op->checksum);
}

static void check_ops(struct examination *exam, const op_list *ops)
{
    struct bucket_figures *stored = &exam->bucket->report.stored;
    if (ops->count && ops->items[0].kind == OP_CLEAR) {
        exam->clear_op = ops->items[0].id;
        if (stored->ops) break_layout(exam, exam->clear_op, "other ops precede this CLEAR");
    }
    vector_each (op, ops) check_op(exam, op);
    figures_add_ops(stored, ops);
}

static void count_offloaded(struct examination *exam, const struct chunk *chunk)
{
    struct bucket_report *report = &exam->bucket->report;
    report->offloaded_chunks++;
    report->stored.ops += min_i64(max_i64(chunk->count, 0), INT32_MAX);
    report->stored.checksum = checksum_add(report->stored.checksum, chunk->checksum);
    if (chunk->has_clear_op) exam->clear_op = chunk->first;
    if (chunk->last <= exam->bucket->state.saved_through)
        exam->sum_to_saved = checksum_add(exam->sum_to_saved, chunk->checksum);
    exam->is_sound = false;
}

static enum status examine_chunk(struct examination *exam, struct text document)
{
    struct inspector *inspector = exam->inspector;
    struct chunk chunk = chunk_view(document);
    figures_add_chunk(&exam->bucket->report.stored, chunk.size);
    if (dump_chunk_is_offloaded(document)) {
        count_offloaded(exam, &chunk);
        return STATUS_OK;
    }

    bool decodes = chunk_ops(&chunk, &inspector->ops, inspector->error) == STATUS_OK;
    enum profile profile = dump_profile_of(&chunk, &inspector->ops);
    struct buffer *why = &inspector->scratch;
    why->size = 0;
    buffer_format(why, "document %" PRId64 " is wrong: ", chunk.last);
    if (!layout_holds(document, profile, why))
        break_layout(exam, chunk.last, buffer_text(why).data);
    else if (!decodes)
        break_layout(exam, chunk.last, "an op lacks a field that its kind needs");
    check_ops(exam, &inspector->ops);

    if (profile == PROFILE_RECHUNK) inspector->forecaster.context.profile = profile;
    if (!exam->is_sound) return STATUS_OK;
    return forecast_add_chunk(&inspector->forecaster, spool_place(&inspector->spool), document);
}

static enum status examine_single_op(struct examination *exam, const struct examined *document)
{
    struct inspector *inspector = exam->inspector;
    exam->has_single_ops = true;
    figures_add_chunk(&exam->bucket->report.stored, 0);
    if (dump_ops(DUMP_SINGLE_OP, document->bson, &inspector->ops, inspector->error) != STATUS_OK)
        break_layout(exam, document->last, inspector->error->message);
    else if (document->last < 1)
        break_layout(exam, document->last, "the op's id is below 1");
    check_ops(exam, &inspector->ops);
    if (!exam->is_sound) return STATUS_OK;
    return forecast_add_single_op(&inspector->forecaster, inspector->ops.items[0]);
}

static void check_total(struct examination *exam, const char *field, int64_t claimed, int64_t found)
{
    if (claimed == found) return;
    add_violation(exam->inspector, "layout", exam->name, exam->previous_last,
                  "bucket_state has %s %" PRId64 ", but the documents give %" PRId64, field,
                  claimed, found);
}

static void check_state(struct examination *exam)
{
    const struct state_totals *state = &exam->bucket->state;
    const struct bucket_figures *stored = &exam->bucket->report.stored;
    check_total(exam, "last_op", state->last_op, exam->previous_last);

    /* One wrong document would otherwise be reported again through each total. */
    if (!exam->is_sound && !exam->bucket->report.offloaded_chunks) return;
    if (state->has_stats && !exam->has_single_ops) {
        check_total(exam, "bucket_stats.count", state->ops, stored->ops);
        check_total(exam, "bucket_stats.bytes", state->size, stored->size);
        check_total(exam, "bucket_stats.chunks", state->chunks, stored->chunks);
    }
    /* A CLEAR above the saved checksum's op id has merged ops from both sides of that id, so the
     * saved checksum can no longer be checked. */
    if (!state->has_saved_sum || state->saved_through < exam->clear_op) return;
    if (checksum_wrap(state->saved_checksum) != exam->sum_to_saved)
        add_violation(exam->inspector, "sum", exam->name, state->saved_through,
                      "bucket_state has compacted_state.checksum %" PRId64 " up to op %" PRId64
                      ", but those ops add up to %" PRId32,
                      state->saved_checksum, state->saved_through, exam->sum_to_saved);
}

enum status examine_bucket(struct inspector *inspector, struct gathered *bucket, int64_t horizon)
{
    struct examination exam = {
        .inspector = inspector, .bucket = bucket, .name = bucket->report.name, .is_sound = true};
    struct forecaster *forecaster = &inspector->forecaster;
    forecast_begin(forecaster, exam.name, horizon);
    enum status status = spool_rewind(&inspector->spool, &bucket->shelf, inspector->error);

    while (status == STATUS_OK) {
        struct examined document;
        status = inspector_next(inspector, &document);
        if (status != STATUS_OK || !document.bson.data) break;
        check_place(&exam, &document);
        status = document.kind == DUMP_CHUNK ? examine_chunk(&exam, document.bson)
                                             : examine_single_op(&exam, &document);
        if (status == STATUS_OK) status = inspector_advance(inspector, document.bson.size);
    }
    if (status != STATUS_OK) return status;

    if (bucket->state.exists) check_state(&exam);
    if (!exam.is_sound) return STATUS_OK;
    status = forecast_compact(forecaster);
    if (status != STATUS_OK) return status;
    return forecast_report(inspector, &bucket->report);
}
