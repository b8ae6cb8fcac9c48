/* `state` without a client. At each `settle`, it compares the live PUTs at every published
 * checkpoint with the source at that LSN. It cannot know which bucket a row belongs in, but it
 * finds a row that is in no bucket, is stale, or has outlived its source row. */
#include <inttypes.h>

#include "core/base/number.h"
#include "sim/check/check.h"

/* What one bucket holds of one source row. */
struct holding {
    struct holding *next;
    struct history *bucket;
    const struct bucket_row *row;
    int64_t op; /* The live PUT, or 0 if the row has been removed. */
    uint64_t data_hash;
};

struct audited_row {
    const struct past_row *source;
    const struct past_version *version;
    struct holding *holdings;
    bool unjudged;
};

struct pending_op {
    const struct past_op *op;
    struct history *bucket;
};

/* What one query makes of one source row. */
struct rendering {
    struct text table, id, data;
    uint64_t data_hash;
    enum answer answer;
};

typedef VECTOR(struct rendering) rendering_list;

typedef VECTOR(struct query_run) run_list;

struct audit {
    struct instance_model *model;
    const struct config_model *config;
    struct map queries; /* By shelf_of() their table, to a run_list. */
    struct map rows;    /* By the address of the source row. */
    VECTOR(struct audited_row *) unjudged;
    struct map unread; /* By name, the buckets that may have ops above `reached`. */
    size_t appends_seen, published;
    struct published_checkpoint reached;
    struct arena scratch;
};

static void audit_free(void *state)
{
    struct audit *audit = state;
    map_free(&audit->rows);
    map_free(&audit->unread);
    vector_free(&audit->unjudged);
    arena_free(&audit->scratch);
}

/* The bucket of each document that the writer has stored in a replication stream. */
typedef VECTOR(struct history *) append_log;

static append_log *appends_of(struct instance_model *model, struct stream_model *stream)
{
    static const struct state_type type = {.size = sizeof(append_log)};
    append_log *log = state_of(model, &stream->states, &type);
    log->arena = model->arena;
    return log;
}

static void note_append(const struct bucket_edit *edit, const struct stored_document *document,
                        const struct past_op *ops)
{
    (void)document, (void)ops;
    append_log *log = appends_of(edit->model, edit->history->stream);
    vector_push(log, edit->history);
}

#define WILDCARD_SHELF TEXT("%")

/* What follows the last dot. A table shares it with each pattern that names it outright. */
static struct text shelf_of(struct text table) { return text_after_last(table, '.'); }

static void add_queries(struct audit *audit, const select_list *selects)
{
    struct instance_model *model = audit->model;
    vector_each (select, selects) {
        struct query_run run =
            query_run_new(query_plan(model->plans, *select), model->source, model->arena);
        run.scope.arena = &audit->scratch;
        const struct table_pattern *table = &(*select)->output->table;
        struct map_entry *shelf = map_add(
            &audit->queries,
            table_pattern_is_wildcard(table) ? WILDCARD_SHELF : shelf_of(table->name), NULL);
        if (!shelf->value)
            shelf->value =
                arena_copy(model->arena, &(run_list){.arena = model->arena}, sizeof(run_list));
        vector_push((run_list *)shelf->value, run);
    }
}

static struct audit *audit_of(struct instance_model *model, struct config_model *config)
{
    static const struct state_type type = {sizeof(struct audit), audit_free};
    struct audit *audit = state_of(model, &config->states, &type);
    if (audit->model) return audit;
    audit->model = model;
    audit->config = config;
    audit->reached.lsn = BEFORE_ALL_ROWS;
    audit->queries.arena = model->arena;
    vector_each (stream, &config->parsed->streams) add_queries(audit, &stream->queries);
    vector_each (bucket, &config->parsed->buckets) add_queries(audit, &bucket->data);
    return audit;
}

static struct audited_row *touch(struct audit *audit, const struct past_row *source)
{
    struct text address = {(const char *)&source, sizeof source};
    struct audited_row *row = map_get(&audit->rows, address);
    if (!row) {
        row = arena_new(audit->model->arena, struct audited_row);
        row->source = source;
        address.data = (const char *)&row->source;
        map_add(&audit->rows, address, NULL)->value = row;
    }
    if (!row->unjudged) vector_push(&audit->unjudged, row);
    row->unjudged = true;
    return row;
}

static void take_op(struct audit *audit, const struct pending_op *pending)
{
    struct instance_model *model = audit->model;
    const struct bucket_row *named = pending->op->row;
    const struct table_model *table = map_get(&audit->config->stream->tables,
                                              doc_field(bucket_row_source(named), TEXT("t")).bytes);
    struct audited_row *row =
        touch(audit, source_history_row(model->source, table ? table->name : TEXT(""),
                                        doc_field(bucket_row_source(named), TEXT("k"))));

    /* Reuse the holding of a removed row, so that the list does not grow with every op. */
    struct holding *holding = NULL;
    for (struct holding *each = row->holdings; each; each = each->next)
        if (each->op ? each->row == named : !holding) holding = each;
    if (!holding) {
        holding = arena_new(model->arena, struct holding);
        holding->next = row->holdings;
        row->holdings = holding;
    }
    holding->bucket = pending->bucket;
    holding->row = named;
    holding->op = pending->op->written == 'P' ? pending->op->id : 0;
    holding->data_hash = pending->op->data_hash;
}

static void take_changes(struct audit *audit, int64_t lsn)
{
    source_history_reach(audit->model->source, lsn);
    version_list changes = changes_between(&audit->model->source->changes, audit->reached.lsn, lsn);
    vector_each (change, &changes) touch(audit, (*change)->row)->version = *change;
}

static void render(struct audit *audit, const struct audited_row *row, struct text shelf,
                   rendering_list *renderings)
{
    const run_list *runs = map_get(&audit->queries, shelf);
    if (!runs || !version_is_row(row->version)) return;
    struct text table = row->source->table->name;
    vector_each (run, runs) {
        const struct from *output = query_select(run->query)->output;
        if (!table_pattern_matches(&output->table, table)) continue;
        struct rendering rendering = {.table = from_output_table(output, table),
                                      .answer = query_stores(run, row->version)};
        struct buffer data = {.arena = &audit->scratch};
        if (rendering.answer == ANSWER_NO || !query_render(run, row->version, &rendering.id, &data))
            continue;
        rendering.data = buffer_text(&data);
        rendering.data_hash = hash_bytes(rendering.data);
        enum answer fits = row_limit_allows(audit->model->row_limit, rendering.data);
        if (fits < rendering.answer) rendering.answer = fits;
        if (rendering.answer != ANSWER_NO) vector_push(renderings, rendering);
    }
}

static bool is_same_row(const struct holding *holding, const struct rendering *rendering)
{
    return holding->op && text_equal(bucket_row_id(holding->row), rendering->id) &&
           text_equal(bucket_row_table(holding->row), rendering->table);
}

static bool is_held_as(const struct holding *holding, const struct rendering *rendering)
{
    return holding->data_hash == rendering->data_hash && is_same_row(holding, rendering);
}

/* `expected` is null for an extra row, and `actual` for a missing one. */
static bool broken(const struct audit *audit, const struct rendering *expected,
                   const struct holding *actual)
{
    struct violations *violations = audit->model->violations;
    violation_add(violations, INVARIANT_STATE,
                  "checkpoint %" PRId64 " was published at position %" PRId64
                  ", but row %s of %s is %s",
                  audit->reached.op, audit->reached.lsn,
                  quoted_name(violations, actual ? bucket_row_id(actual->row) : expected->id),
                  quoted_name(violations, actual ? bucket_row_table(actual->row) : expected->table),
                  !actual    ? "missing"
                  : expected ? "stale"
                             : "extra");
    violation_show(violations, "expected", "%s",
                   expected ? quoted_data(violations, expected->data) : "no such row");
    if (!actual) {
        violation_show(violations, "actual", "no bucket has it");
        return false;
    }
    violation_show(violations, "actual", "the PUT with op id %" PRId64 " is live", actual->op);
    violation_show(violations, "bucket", "%s", quoted_name(violations, actual->bucket->name));
    history_show(actual->bucket, violations, "stored", actual->op);
    return false;
}

static bool judge_row(struct audit *audit, const struct audited_row *row)
{
    arena_reset(&audit->scratch);
    rendering_list renderings = {.arena = &audit->scratch};
    render(audit, row, shelf_of(row->source->table->name), &renderings);
    render(audit, row, WILDCARD_SHELF, &renderings);
    for (const struct holding *holding = row->holdings; holding; holding = holding->next) {
        bool is_right = !holding->op;
        for (size_t i = 0; i < renderings.count && !is_right; i++)
            is_right = is_held_as(holding, &renderings.items[i]);
        if (is_right) continue;
        const struct rendering *nearest = NULL;
        vector_each (rendering, &renderings)
            if (is_same_row(holding, rendering)) nearest = rendering;
        return broken(audit, nearest, holding);
    }

    /* Two queries that put one row in one bucket overwrite each other, so any version will do. */
    vector_each (rendering, &renderings) {
        const struct holding *holding = row->holdings;
        while (holding && !is_same_row(holding, rendering)) holding = holding->next;
        if (!holding && rendering->answer == ANSWER_YES) return broken(audit, rendering, NULL);
    }
    return true;
}

static int compare_ops(const void *a, const void *b)
{
    return compare_i64(((const struct pending_op *)a)->op->id,
                       ((const struct pending_op *)b)->op->id);
}

static void audit_config(struct audit *audit)
{
    const struct config_model *config = audit->config;
    VECTOR(struct pending_op) pending = {.arena = audit->model->scratch};
    const append_log *log = appends_of(audit->model, config->stream);
    while (audit->appends_seen < log->count) {
        struct history *bucket = log->items[audit->appends_seen++];
        if (config_find_id(config, BUCKET_IDS, bucket->definition))
            map_add(&audit->unread, bucket->name, NULL)->value = bucket;
    }
    map_each (entry, &audit->unread) {
        struct history *bucket = entry->value;
        size_t end = history_after(bucket, config_checkpoint(config).op);
        if (end == bucket->ops.count) map_remove(&audit->unread, bucket->name);
        for (size_t i = history_after(bucket, audit->reached.op); i < end; i++)
            vector_push(&pending, (struct pending_op){&bucket->ops.items[i], bucket});
    }
    if (audit->unread.count == 0) map_free(&audit->unread);
    vector_sort(&pending, compare_ops);

    size_t next = 0;
    while (audit->published < config->published.count) {
        struct published_checkpoint checkpoint = config->published.items[audit->published++];
        take_changes(audit, checkpoint.lsn);
        for (; next < pending.count && pending.items[next].op->id <= checkpoint.op; next++)
            take_op(audit, &pending.items[next]);
        audit->reached = checkpoint;
        vector_each (row, &audit->unjudged) {
            if (!judge_row(audit, *row)) return;
            (*row)->unjudged = false;
        }
        audit->unjudged.count = 0;
    }
}

static void see_rest(struct instance_model *model, const struct run_event *event)
{
    (void)event;
    vector_each (each, &model->configs) {
        struct config_model *config = *each;
        if (config->published.count == 0 || !config->parsed) continue;
        const struct stream_model *stream = config->stream;
        if (stream->has_injected_ops || stream->loaded || stream->was_cleared) continue;
        struct audit *audit = audit_of(model, config);
        if (audit->published < config->published.count) audit_config(audit);
    }
}

const struct check audit_check = {
    .name = "state without a client",
    .needs = EVIDENCE_LINES | EVIDENCE_TRANSACTIONS,
    .on = {[EVENT_REST] = see_rest},
    .ops_appending = note_append,
};
