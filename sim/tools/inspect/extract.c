/* Writes one bucket of a dump as a scenario: a `chunk` for each document, then `compact`, with the
 * forecast as `>` lines. The bucket's name is left out, since it holds parameter values such as a
 * user's id. */
#include <inttypes.h>

#include "core/base/hex.h"
#include "core/base/utf8.h"
#include "sim/results/value.h"
#include "sim/run/run.h"
#include "sim/tools/inspect/disguise.h"
#include "sim/tools/inspect/inspector.h"

struct extraction {
    struct inspector *inspector;
    struct buffer *out;
    bool keeps_data;
    struct disguise disguise;
    struct map table_of_key; /* The source table in which each kept key was first met. */
};

typedef void document_visitor(struct extraction *extraction, const struct examined *document);

static enum status walk_stored(struct extraction *extraction, const struct gathered *bucket,
                               document_visitor *visit)
{
    struct inspector *inspector = extraction->inspector;
    enum status status = spool_rewind(&inspector->spool, &bucket->shelf, inspector->error);
    while (status == STATUS_OK && extraction->out->size <= SCENARIO_MAX_BYTES) {
        struct examined document;
        status = inspector_next(inspector, &document);
        if (status != STATUS_OK || !document.bson.data) break;
        status = dump_ops(document.kind, document.bson, &inspector->ops, inspector->error);
        if (status == STATUS_OK) visit(extraction, &document);
    }
    return status;
}

static void learn_document(struct extraction *extraction, const struct examined *document)
{
    (void)document;
    vector_each (op, &extraction->inspector->ops) disguise_learn(&extraction->disguise, op);
}

/* Whether the real source key can be written. It cannot if a scenario has no spelling for its type,
 * or if another source table of the same table has used it, since a scenario has one source table
 * for each table. */
static bool can_keep_key(struct extraction *extraction, const struct op *op)
{
    struct bson_item key = op->source_key;
    bool can_spell = key.type == ITEM_STRING || item_is_integer(key) || key.type == ITEM_OID ||
                     item_is_uuid(key);
    if (!extraction->keeps_data || !can_spell) return false;

    struct buffer *name = &extraction->inspector->scratch;
    name->size = 0;
    doc_put(name, "", key);
    buffer_append(name, op->table);
    struct arena *arena = &extraction->disguise.arena;
    struct map_entry *entry = map_add(&extraction->table_of_key, buffer_text(name), arena);
    if (!entry->value) {
        struct text first = text_copy(arena, op->source_table);
        entry->value = arena_copy(arena, &first, sizeof first);
    }
    return text_equal(*(const struct text *)entry->value, op->source_table);
}

static void write_data(struct extraction *extraction, struct text data)
{
    struct buffer *out = extraction->out;
    buffer_string(out, " data=");
    if (extraction->keeps_data || !data.size) {
        value_write_quoted(out, data.size ? data : TEXT(""));
        return;
    }
    bool counts_units = extraction->inspector->forecaster.context.profile == PROFILE_RECHUNK;
    buffer_string(out, "\"x\"*");
    buffer_i64(out, (int64_t)(counts_units ? utf16_length(data) : data.size));
}

static void write_op(struct extraction *extraction, const struct op *op)
{
    struct buffer *out = extraction->out;
    struct disguise *disguise = &extraction->disguise;
    buffer_format(out, "  %" PRId64 " %s", op->id, op_kind_name(op->kind));
    if (!op_has_row(op)) {
        /* The real checksum is a hash of the row, so a reader could confirm a guess at the data. */
        int64_t checksum = extraction->keeps_data ? op->checksum : op->id % INT32_MAX;
        buffer_format(out, " checksum=%" PRId64 "\n",
                      op->kind == OP_CLEAR ? checksum : (int64_t)(uint32_t)checksum);
        return;
    }
    buffer_string(out, " table=");
    value_write(out, item_string(op->table.size ? op->table : TEXT("_")));
    buffer_string(out, " id=");
    value_write(out,
                item_string(extraction->keeps_data ? op->row_id : disguise_row_id(disguise, op)));
    buffer_string(out, " key=");
    key_write(out,
              can_keep_key(extraction, op) ? op->source_key : disguise_source_key(disguise, op));
    if (op->kind == OP_PUT) write_data(extraction, op->data);
    buffer_byte(out, '\n');
}

static void write_document(struct extraction *extraction, const struct examined *document)
{
    struct buffer *out = extraction->out;
    int64_t target = doc_integer(document->bson, "target_op");
    buffer_string(out, "chunk");
    if (target > 0) buffer_format(out, " target=%" PRId64, target);
    buffer_byte(out, '\n');
    vector_each (op, &extraction->inspector->ops) write_op(extraction, op);
    buffer_string(out, "end\n");
}

static void write_shape(void *state, const struct chunk *chunk, const op_list *ops)
{
    struct buffer *out = state;
    buffer_format(out, "> first=%" PRId64 " last=%" PRId64 " count=%zu target=", chunk->first,
                  chunk->last, ops->count);
    if (chunk->target == NO_TARGET)
        buffer_string(out, "null");
    else
        buffer_i64(out, chunk->target);
    buffer_byte(out, '\n');
}

static void write_totals(struct buffer *out, const struct bucket_figures *figures)
{
    buffer_format(out,
                  "# %" PRId64 " PUT, %" PRId64 " REMOVE, %" PRId64 " MOVE, %" PRId64 " CLEAR\n"
                  "buckets\n> chunks=%" PRId64 " ops=%" PRId64 "\n",
                  figures->puts, figures->removes, figures->moves, figures->clears, figures->chunks,
                  figures->ops);
}

static void write_opening(const struct extraction *extraction)
{
    struct buffer *out = extraction->out;
    const struct forecaster *forecaster = &extraction->inspector->forecaster;
    buffer_string(out,
                  "# One bucket of real storage, as `bucketsim inspect --extract` cut it out.\n");
    buffer_string(out, extraction->keeps_data
                           ? "# It holds the real row ids and data.\n"
                           : "# Row ids, source keys and data are stand-ins of the same size.\n");
    if (forecaster->context.profile == PROFILE_RECHUNK) buffer_string(out, "profile rechunk\n");
    if (forecaster->has_single_ops)
        buffer_string(out, "# In this storage version each op is a document, and one op is enough "
                           "for a CLEAR.\nset chunk_bytes=1 clear_min_ops=1\n");
    buffer_byte(out, '\n');
}

static enum status write_compaction(struct extraction *extraction,
                                    const struct bucket_report *report)
{
    struct buffer *out = extraction->out;
    struct forecaster *forecaster = &extraction->inspector->forecaster;
    buffer_byte(out, '\n');
    write_totals(out, &report->stored);
    buffer_string(out, "\ncompact");
    if (report->unpublished_ops) buffer_format(out, " max_op=%" PRId64, forecaster->horizon);
    buffer_byte(out, '\n');
    write_totals(out, &report->compacted);
    if (forecaster->has_single_ops) return STATUS_OK;
    buffer_string(out, "chunks\n");
    return forecast_walk(forecaster, write_shape, out);
}

/* Real storage can hold what a scenario cannot: more ops, higher op ids, longer names. Some limits
 * show only in a run, so the scenario is run once here, without the checks. */
static enum status try_scenario(struct text text, struct error *error)
{
    if (text.size > SCENARIO_MAX_BYTES)
        return error_set(error, STATUS_BAD_INPUT, "a file may have at most %d MiB",
                         SCENARIO_MAX_BYTES >> 20);
    struct arena arena = {0};
    struct scenario scenario;
    struct runner *runner = NULL;
    enum status status = scenario_parse("extracted", text, &arena, &scenario, error);
    if (status == STATUS_OK) status = runner_open(NULL, false, &runner, error);
    if (status == STATUS_OK) {
        struct run_options options = {.no_checks = true, .no_expectations = true};
        struct run_outcome outcome;
        status = runner_run(runner, &scenario, &options, &outcome);
        if (status != STATUS_OK) *error = outcome.error;
    }
    struct error ignored;
    runner_close(runner, &ignored);
    arena_free(&arena);
    return status;
}

enum status extract_bucket(struct inspector *inspector, const struct gathered *bucket)
{
    if (!bucket->report.has_forecast) return STATUS_OK;
    struct extraction extraction = {.inspector = inspector,
                                    .out = inspector->request->scenario,
                                    .keeps_data = inspector->request->shows_data};
    write_opening(&extraction);
    enum status status = walk_stored(&extraction, bucket, learn_document);
    if (status == STATUS_OK) status = walk_stored(&extraction, bucket, write_document);
    if (status == STATUS_OK) status = write_compaction(&extraction, &bucket->report);
    map_free(&extraction.table_of_key);
    disguise_free(&extraction.disguise);
    if (status != STATUS_OK) return status;

    status = try_scenario(buffer_text(extraction.out), inspector->error);
    if (status != STATUS_BAD_INPUT) return status;
    return error_set(inspector->error, status,
                     "nothing was extracted, as `run` would refuse this bucket as a scenario: %s. "
                     "A scenario can `load` the dump instead",
                     inspector->error->message);
}
