/* Counting ops, and reading what a compaction has left: the live rows, and the one in the way. */
#include "core/base/map.h"
#include "core/base/number.h"
#include "sim/tools/inspect/inspector.h"

/* Ops that one pass of the count of live rows holds in memory. */
enum { CENSUS_OPS = 2 << 20 };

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
    struct bucket_report *report;
    struct arena *arena;
    bool shows_data;
    int64_t horizon;
    int64_t puts, others; /* So far. */
};

/* Touching the rows met so far would let one CLEAR stand for all the other ops met so far. */
static void weigh_touching(struct remains *remains)
{
    struct blocker *blocker = &remains->report->blocker;
    int64_t freed = remains->others - 1;
    bool is_better = freed - remains->puts > blocker->ops_freed - blocker->rows_to_touch;
    if (blocker->ops_freed > 0 && !is_better) return;
    blocker->rows_to_touch = remains->puts;
    blocker->ops_freed = freed;
}

static void read_remains(void *state, const struct chunk *chunk, const op_list *ops)
{
    struct remains *remains = state;
    struct bucket_report *report = remains->report;
    figures_add_ops(&report->compacted, ops);
    figures_add_chunk(&report->compacted, chunk->size);
    if (chunk->last > remains->horizon) report->unpublished_ops += (int64_t)ops->count;

    vector_each (op, ops) {
        if (op->kind != OP_PUT) {
            remains->others++;
            if (!remains->puts) continue;
            report->blocker.ops_behind++;
            weigh_touching(remains);
        } else if (remains->puts++ == 0) {
            report->blocker.op = op->id;
            report->blocker.table = text_copy(remains->arena, op->table);
            report->blocker.id = text_copy(remains->arena, op->row_id);
            if (remains->shows_data) report->blocker.data = text_copy(remains->arena, op->data);
        }
    }
}

struct sighted_row {
    uint64_t row;
    int64_t order; /* Rises, and is odd for a PUT. */
};

/* One pass, over the rows whose hash falls in its share. */
struct census {
    uint64_t pass, passes;
    struct buffer key;
    VECTOR(struct sighted_row) rows;
};

static void take_census(void *state, const struct chunk *chunk, const op_list *ops)
{
    (void)chunk;
    struct census *census = state;
    vector_each (op, ops) {
        if (!op_has_row(op)) continue;
        census->key.size = 0;
        buffer_append(&census->key, op->source_table);
        doc_put(&census->key, "", op->source_key);
        doc_put(&census->key, "", item_string(op->table));
        buffer_append(&census->key, op->row_id);
        uint64_t row = hash_bytes(buffer_text(&census->key));
        int64_t order = 2 * (int64_t)census->rows.count + (op->kind == OP_PUT);
        if (row % census->passes == census->pass)
            vector_push(&census->rows, (struct sighted_row){row, order});
    }
}

static int compare_appearances(const void *a, const void *b)
{
    const struct sighted_row *first = a, *second = b;
    if (first->row != second->row) return first->row < second->row ? -1 : 1;
    return compare_i64(first->order, second->order);
}

/* For when the compaction has not seen every op, so that not every PUT it left is live. */
static enum status count_live_rows(struct forecaster *forecaster, struct bucket_report *report)
{
    int64_t row_ops = report->compacted.puts + report->compacted.removes;
    struct census census = {.passes = (uint64_t)row_ops / CENSUS_OPS + 1};
    enum status status = STATUS_OK;
    for (report->live_rows = 0; status == STATUS_OK && census.pass < census.passes; census.pass++) {
        census.rows.count = 0;
        status = forecast_walk(forecaster, take_census, &census);
        vector_sort(&census.rows, compare_appearances);
        vector_each (sighted, &census.rows)
            if (sighted == vector_last(&census.rows) || sighted[1].row != sighted->row)
                report->live_rows += sighted->order % 2;
    }
    vector_free(&census.rows);
    buffer_free(&census.key);
    return status;
}

enum status forecast_report(struct forecaster *forecaster, bool shows_data, struct arena *arena,
                            struct bucket_report *report)
{
    struct remains remains = {report, arena, shows_data, forecaster->horizon, 0, 0};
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
    if (!report->exceeds_memory && !report->unpublished_ops) return STATUS_OK;
    return count_live_rows(forecaster, report);
}
