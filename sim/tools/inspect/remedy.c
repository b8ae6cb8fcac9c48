/* The rows to touch so that a CLEAR can take a bucket's oldest ops, as `patch` lines, and what that
 * frees. A source row may have several PUTs in a bucket, and a PUT that the forecast left may be
 * superseded past the checkpoint, so PUTs and rows are counted apart. */
#include "core/base/hex.h"
#include "sim/results/value.h"
#include "sim/tools/inspect/inspector.h"

struct old_put {
    int64_t op;
    bool is_superseded;
    struct text row, line;
};

struct remedy {
    struct inspector *inspector;
    int64_t last_op; /* The CLEAR is to reach at least this far. */
    struct arena arena;
    struct buffer key;
    struct map old_puts; /* Those up to `last_op`, by source row, table and id. */
    struct map touched;  /* By source row. */
    int64_t folded_ops, new_puts;
    bool is_blocked;
};

static struct text source_row_of(struct remedy *remedy, const struct op *op)
{
    remedy->key.size = 0;
    doc_put(&remedy->key, "", item_string(op->source_table));
    doc_put(&remedy->key, "", op->source_key);
    return buffer_text(&remedy->key);
}

static struct text output_row_of(struct remedy *remedy, const struct op *op)
{
    source_row_of(remedy, op);
    doc_put(&remedy->key, "", item_string(op->table));
    buffer_append(&remedy->key, op->row_id);
    return buffer_text(&remedy->key);
}

/* An op names its table as clients see it, which may be an alias. A key that a scenario cannot
 * spell, such as a document, is named by the row's id, which `load` also knows it by. */
static struct text patch_line(struct remedy *remedy, const struct op *op)
{
    const char *source_name = map_get(&remedy->inspector->table_names, op->source_table);
    struct bson_item key = op->source_key;
    bool has_spelling = key.type == ITEM_STRING || item_is_integer(key) || key.type == ITEM_OID ||
                        item_is_uuid(key);
    struct buffer line = {.arena = &remedy->arena};
    buffer_string(&line, "patch ");
    value_write(&line, item_string(source_name ? text_of(source_name) : op->table));
    buffer_byte(&line, ' ');
    key_write(&line, has_spelling ? key : item_string(op->row_id));
    return buffer_text(&line);
}

static void collect_old_puts(void *state, const struct chunk *chunk, const op_list *ops)
{
    (void)chunk;
    struct remedy *remedy = state;
    vector_each (op, ops) {
        if (!op_has_row(op)) continue;
        struct old_put *put = map_get(&remedy->old_puts, output_row_of(remedy, op));
        if (put) put->is_superseded = true;
        if (op->kind != OP_PUT || op->id > remedy->last_op) continue;
        put = arena_new(&remedy->arena, struct old_put);
        map_add(&remedy->old_puts, output_row_of(remedy, op), &remedy->arena)->value = put;
        *put = (struct old_put){op->id, false, text_copy(&remedy->arena, source_row_of(remedy, op)),
                                patch_line(remedy, op)};
    }
}

/* Each live PUT of a touched row is written again, and the CLEAR takes all ops ahead of the first
 * PUT that stays. */
static void count_effect(void *state, const struct chunk *chunk, const op_list *ops)
{
    (void)chunk;
    struct remedy *remedy = state;
    vector_each (op, ops) {
        if (op->kind == OP_PUT) {
            const struct old_put *put = map_get(&remedy->old_puts, output_row_of(remedy, op));
            bool is_old = op->id <= remedy->last_op;
            bool is_live = !is_old || (put->op == op->id && !put->is_superseded);
            bool is_touched = map_find(&remedy->touched, source_row_of(remedy, op)) != NULL;
            remedy->new_puts += is_live && is_touched;
            remedy->is_blocked |= is_live && !is_touched;
        }
        remedy->folded_ops += !remedy->is_blocked;
    }
}

enum status find_remedy(struct inspector *inspector, int64_t last_op, struct blocker *blocker)
{
    struct remedy remedy = {inspector, last_op, .key = {0}};
    remedy.key.arena = remedy.old_puts.arena = remedy.touched.arena = &remedy.arena;
    struct buffer lines = {.arena = &remedy.arena};
    enum status status = forecast_walk(&inspector->forecaster, collect_old_puts, &remedy);
    map_each (entry, &remedy.old_puts) {
        const struct old_put *put = entry->value;
        if (put->is_superseded || map_add(&remedy.touched, put->row, NULL)->number++) continue;
        buffer_append(&lines, put->line);
        buffer_byte(&lines, '\n');
    }
    if (status == STATUS_OK) status = forecast_walk(&inspector->forecaster, count_effect, &remedy);

    /* Touching a row makes every client download it again, so it must free more than it costs. */
    int64_t freed = remedy.folded_ops - 1 - remedy.new_puts;
    if (remedy.touched.count && freed > remedy.new_puts) {
        blocker->rows_to_touch = (int64_t)remedy.touched.count;
        blocker->ops_freed = freed;
        blocker->patches = text_copy(&inspector->result->arena, buffer_text(&lines));
    }
    arena_free(&remedy.arena);
    return status;
}
