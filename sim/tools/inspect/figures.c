/* Counts ops, and reads what a compaction left: the live rows, and the PUT that blocks a CLEAR. */
#include "core/base/map.h"
#include "core/base/number.h"
#include "sim/tools/inspect/inspector.h"

/* Ops that one pass of the count of live rows holds in memory. */
enum { OPS_PER_PASS = 2 << 20 };

void figures_add_ops(struct bucket_figures *figures, const op_list *ops)
{
    figures->ops += (int64_t)ops->count;
    vector_each (op, ops) {
        figures->puts += op->kind == OP_PUT;
        figures->removes += op->kind == OP_REMOVE;
        figures->moves += op->kind == OP_MOVE;
        figures->clears += op->kind == OP_CLEAR;
        figures->checksum = checksum_add(figures->checksum, op->checksum);
        figures->data_bytes += (int64_t)op->data.size;
    }
}

void figures_add_chunk(struct bucket_figures *figures, int64_t size)
{
    size = min_i64(max_i64(size, 0), INT32_MAX); /* A damaged one is reported elsewhere. */
    figures->chunks++;
    figures->size += size;
    figures->largest_size = max_i64(figures->largest_size, size);
}

struct remains {
    struct inspector *inspector;
    struct bucket_report *report;
    struct arena *arena;
    bool shows_data;
    int64_t horizon;
    int64_t puts, others; /* So far. */
    int64_t best_gain, best_last_op;
};

/* If the PUTs seen so far were rewritten, one CLEAR could replace all other ops up to this one. The
 * gain is the ops that this frees, less the rows that clients must download again. */
static void weigh_touching(struct remains *remains, int64_t op)
{
    int64_t gain = remains->others - 1 - remains->puts;
    if (gain <= remains->best_gain) return;
    remains->best_gain = gain;
    remains->best_last_op = op;
}

static void read_remains(void *state, const struct chunk *chunk, const op_list *ops)
{
    struct remains *remains = state;
    struct bucket_report *report = remains->report;
    figures_add_ops(&report->compacted, ops);
    figures_add_chunk(&report->compacted, chunk->size);
    if (chunk->last > remains->horizon) report->unpublished_ops += (int64_t)ops->count;

    vector_each (op, ops) {
        if (op->kind == OP_PUT && op->source_table.data)
            map_add(&remains->inspector->put_tables, op->source_table,
                    &remains->inspector->table_arena);
        if (op->kind != OP_PUT) {
            remains->others++;
            if (!remains->puts) continue;
            report->blocker.ops_behind++;
            weigh_touching(remains, op->id);
        } else if (remains->puts++ == 0) {
            report->blocker.op = op->id;
            report->blocker.table = text_copy(remains->arena, op->table);
            report->blocker.id = text_copy(remains->arena, op->row_id);
            if (remains->shows_data) report->blocker.data = text_copy(remains->arena, op->data);
        }
    }
}

struct row_op {
    uint64_t row;
    int64_t order; /* Rises, and is odd for a PUT. */
};

/* One pass, over the rows whose hash falls in its share. */
struct row_count {
    uint64_t pass, passes;
    struct buffer key;
    VECTOR(struct row_op) rows;
};

static void collect_row_ops(void *state, const struct chunk *chunk, const op_list *ops)
{
    (void)chunk;
    struct row_count *counting = state;
    vector_each (op, ops) {
        if (!op_has_row(op)) continue;
        counting->key.size = 0;
        buffer_append(&counting->key, op->source_table);
        doc_put(&counting->key, "", op->source_key);
        doc_put(&counting->key, "", item_string(op->table));
        buffer_append(&counting->key, op->row_id);
        uint64_t row = hash_bytes(buffer_text(&counting->key));
        int64_t order = 2 * (int64_t)counting->rows.count + (op->kind == OP_PUT);
        if (row % counting->passes == counting->pass)
            vector_push(&counting->rows, (struct row_op){row, order});
    }
}

static int compare_row_ops(const void *a, const void *b)
{
    const struct row_op *first = a, *second = b;
    if (first->row != second->row) return first->row < second->row ? -1 : 1;
    return compare_i64(first->order, second->order);
}

/* Counts the rows whose last op is a PUT. This is needed when the compaction skipped ops or ran out
 * of memory, since it then leaves superseded PUTs. */
static enum status count_live_rows(struct forecaster *forecaster, struct bucket_report *report)
{
    int64_t row_ops = report->compacted.puts + report->compacted.removes;
    struct row_count counting = {.passes = (uint64_t)row_ops / OPS_PER_PASS + 1};
    enum status status = STATUS_OK;
    for (report->live_rows = 0; status == STATUS_OK && counting.pass < counting.passes;
         counting.pass++) {
        counting.rows.count = 0;
        status = forecast_walk(forecaster, collect_row_ops, &counting);
        vector_sort(&counting.rows, compare_row_ops);
        vector_each (row_op, &counting.rows)
            if (row_op == vector_last(&counting.rows) || row_op[1].row != row_op->row)
                report->live_rows += row_op->order % 2;
    }
    vector_free(&counting.rows);
    buffer_free(&counting.key);
    return status;
}

enum status forecast_report(struct inspector *inspector, struct bucket_report *report)
{
    struct forecaster *forecaster = &inspector->forecaster;
    map_free(&inspector->put_tables);
    arena_reset(&inspector->table_arena);
    inspector->put_tables = (struct map){0};
    struct remains remains = {.inspector = inspector,
                              .report = report,
                              .arena = &inspector->result->arena,
                              .shows_data = inspector->request->shows_data,
                              .horizon = forecaster->horizon};
    enum status status = forecast_walk(forecaster, read_remains, &remains);
    if (status != STATUS_OK) return status;

    if (!report->blocker.ops_behind) report->blocker = (struct blocker){0};
    if (forecaster->has_single_ops) {
        report->compacted.chunks = report->compacted.ops;
        report->compacted.size = report->compacted.largest_size = 0;
    }
    report->has_forecast = true;
    report->live_rows = report->compacted.puts;
    report->exceeds_memory = forecaster->marks.hits[MARK_COMPACT_MEMORY_FULL] > 0;
    if (remains.best_gain && !report->exceeds_memory)
        status = find_remedy(inspector, remains.best_last_op, &report->blocker);
    if (status != STATUS_OK || (!report->exceeds_memory && !report->unpublished_ops)) return status;
    return count_live_rows(forecaster, report);
}
