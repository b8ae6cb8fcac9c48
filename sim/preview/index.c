#include "sim/preview/index.h"

#include "core/base/utf8.h"
#include "core/rules/evaluate.h"
#include "core/rules/table_index.h"
#include "sim/host/process.h"
#include "sim/host/terminal.h"

enum { ROWS_BETWEEN_PROGRESS = 1 << 14 };

struct builder {
    struct config_index *index;
    struct arena *arena;
    struct evaluation evaluation;
    struct buffer name;
    const char *unsupported;
    struct progress *progress; /* May be null. */
    size_t done;

    const struct data_table *table;
    size_t first_problem; /* Where those of this table begin. */
    const struct source_row *row;
};

struct row_space row_space_new(struct arena *arena)
{
    return (struct row_space){.arena = arena,
                              .rows.arena = arena,
                              .unions.arena = arena,
                              .differences.arena = arena,
                              .searches.arena = arena,
                              .widenings.arena = arena};
}

bool index_drops_key(const struct config_index *index, struct bson_item key)
{
    if (!index->drops_falsy_keys) return false;
    if (key.type == ITEM_STRING) return key.bytes.size == 0;
    return (item_is_number(key) || key.type == ITEM_BOOL) && !value_is_true(value_of_item(key));
}

bool index_drops_data(const struct config_index *index, struct text data)
{
    int64_t most = index->knobs.row_max_chars;
    return (int64_t)data.size > most && (int64_t)utf16_length(data) > most;
}

static void note(struct builder *builder, struct row_problem problem)
{
    struct config_index *index = builder->index;
    size_t i = builder->first_problem;
    while (i < index->problems.count && index->problems.items[i].kind != problem.kind) i++;
    problem.table = builder->table;
    problem.first = builder->row;
    if (i == index->problems.count) vector_push(&index->problems, problem);
    struct row_problem *known = &index->problems.items[i];
    known->rows += known->latest != builder->row;
    known->latest = builder->row;
}

/* It adds up the pieces between commas. */
uint64_t hash_columns(struct text data)
{
    uint64_t sum = 0;
    for (size_t start = 1, end; start < data.size; start = end + 1) {
        const char *comma = memchr(data.data + start, ',', data.size - start);
        end = comma ? (size_t)(comma - data.data) : data.size - 1;
        sum += hash_bytes(text_slice(data, start, end));
    }
    return sum;
}

static struct text row_name(struct buffer *name, struct text table, struct text id)
{
    name->size = 0;
    buffer_append(name, table);
    buffer_byte(name, '\0');
    buffer_append(name, id);
    return buffer_text(name);
}

static struct synced_row *row_of(struct builder *builder, const struct row_put *put)
{
    struct text name = row_name(&builder->name, put->table, put->id);
    struct map_entry *entry = map_add(&builder->index->space->rows, name, builder->arena);
    if (entry->value) return entry->value;
    struct synced_row *row = entry->value = arena_new(builder->arena, struct synced_row);
    row->table = text_slice(entry->key, 0, put->table.size);
    row->id = text_slice(entry->key, put->table.size + 1, entry->key.size);
    return row;
}

static struct indexed_bucket *bucket_of(struct builder *builder,
                                        const struct definition *definition, struct text key)
{
    struct arena *arena = builder->arena;
    struct map_entry *entry = map_add(&builder->index->buckets[definition->index], key, arena);
    if (entry->value) return entry->value;
    struct indexed_bucket bucket = {.definition = definition,
                                    .rows.arena = arena,
                                    .overlap.arena = arena,
                                    .number = builder->index->space->buckets++};
    return entry->value = arena_copy(arena, &bucket, sizeof bucket);
}

bool row_is_in_bucket(const struct synced_row *row, const struct indexed_bucket *bucket)
{
    const struct placement *each = row->placements;
    while (each && each->bucket != bucket) each = each->next;
    return each != NULL;
}

/* Two queries may put a row in one bucket with different columns. Each then has a placement. */
static bool is_from_new_query(struct builder *builder, const struct synced_row *row,
                              const struct placement *fresh)
{
    const void *way[] = {row, fresh->bucket, fresh->select};
    struct text key = {(const char *)way, sizeof way};
    return map_add(&builder->index->placed, key, builder->arena)->number++ == 0;
}

static void place(struct builder *builder, const struct definition *definition,
                  const struct row_put *put)
{
    struct synced_row *row = row_of(builder, put);
    struct indexed_bucket *bucket = bucket_of(builder, definition, put->key);
    struct placement fresh = {bucket, builder->row, put->select, hash_columns(put->data),
                              row->placements};
    const struct placement *latest = row->placements;
    struct row_problem problem = {.definition = definition,
                                  .other = latest ? latest->bucket->definition : NULL};
    if (put->id.size == 0) {
        problem.kind = PROBLEM_NO_ID;
        note(builder, problem);
    } else if (latest && (latest->source != fresh.source || latest->data_hash != fresh.data_hash)) {
        problem.kind = latest->source != fresh.source ? PROBLEM_COLLAPSE : PROBLEM_TWO_VERSIONS;
        note(builder, problem);
    }

    bucket->bytes += (int64_t)put->data.size;
    struct map_entry *repeats = NULL;
    if (latest) {
        /* A map, as any number of source rows may collapse onto one id. */
        const void *pair[] = {row, latest->bucket};
        struct map *placed = &builder->index->placed;
        map_add(placed, (struct text){(const char *)pair, sizeof pair}, builder->arena);
        pair[1] = bucket;
        repeats = map_find(placed, (struct text){(const char *)pair, sizeof pair});
        map_clear(&builder->index->space->unions);
    }
    if (repeats) repeats->number++;
    if (repeats && !is_from_new_query(builder, row, &fresh)) return;
    row->placements = arena_copy(builder->arena, &fresh, sizeof fresh);
    if (repeats) return;
    vector_push(&bucket->rows, row);
    if (!latest) return;
    if (!row->is_in_overlaps) vector_push(&latest->bucket->overlap, row);
    vector_push(&bucket->overlap, row);
    row->is_in_overlaps = true;
}

static void unplace(struct builder *builder, const struct definition *definition,
                    const struct row_put *put)
{
    struct synced_row *row = row_of(builder, put);
    struct indexed_bucket *bucket = bucket_of(builder, definition, put->key);
    bucket->bytes -= (int64_t)put->data.size;
    const void *pair[] = {row, bucket};
    struct text key = {(const char *)pair, sizeof pair};
    struct map_entry *repeats = map_find(&builder->index->placed, key);
    if (repeats && repeats->number-- > 0) return;

    map_remove(&builder->index->placed, key);
    bucket->removed++;
    for (struct placement **link = &row->placements; *link;)
        if ((*link)->bucket == bucket)
            *link = (*link)->next;
        else
            link = &(*link)->next;
    if (row->is_in_overlaps) map_clear(&builder->index->space->unions);
    row->is_in_overlaps &= row->placements != NULL;
}

static void add_entry(struct builder *builder, const struct definition *lookup,
                      const struct lookup_entry *entry)
{
    struct arena *arena = builder->arena;
    struct map_entry *slot = map_add(&builder->index->lookups[lookup->index], entry->lookup, arena);
    for (struct doc_cursor each = doc_fields(entry->parameters); doc_next(&each);) {
        struct lookup_result result = {text_copy(arena, each.item.bytes), builder->row->row.data,
                                       slot->value};
        slot->value = arena_copy(arena, &result, sizeof result);
    }
}

static void add_row(struct builder *builder, const struct definition *definition)
{
    struct evaluation *evaluation = &builder->evaluation;
    evaluation_reset(evaluation);
    (definition->kind == DEFINITION_BUCKET ? evaluate_bucket : evaluate_lookup)(
        evaluation, definition, builder->table->name, builder->row->row);
    if (index_drops_key(builder->index, builder->row->key)) {
        if (evaluation->puts.count || evaluation->entries.count)
            note(builder,
                 (struct row_problem){.kind = PROBLEM_FALSY_KEY, .definition = definition});
        return;
    }
    if (evaluation->unsupported) builder->unsupported = evaluation->failure;
    if (evaluation->failure)
        note(builder, (struct row_problem){.kind = PROBLEM_FAILURE,
                                           .definition = definition,
                                           .failure = evaluation->failure});
    vector_each (entry, &evaluation->entries) add_entry(builder, definition, entry);
    vector_each (put, &evaluation->puts) {
        if (index_drops_data(builder->index, put->data))
            note(builder,
                 (struct row_problem){.kind = PROBLEM_TOO_LARGE, .definition = definition});
        else
            place(builder, definition, put);
    }
}

static void add_rows(struct builder *builder, const struct data_table *table, size_t first)
{
    const struct rules *rules = builder->index->rules;
    definition_list readers[] = {
        rules_reading(rules, DEFINITION_BUCKET, table->name, builder->arena),
        rules_reading(rules, DEFINITION_LOOKUP, table->name, builder->arena)};
    builder->table = table;
    builder->first_problem = builder->index->problems.count;
    for (size_t i = first; i < table->rows.count && !builder->unsupported && !interrupt_signal();
         i++) {
        builder->row = &table->rows.items[i];
        if (source_row_is_removed(builder->row)) continue;
        for (size_t kind = 0; kind < COUNT_OF(readers); kind++)
            vector_each (reader, &readers[kind]) add_row(builder, *reader);
        if (builder->progress && ++builder->done % ROWS_BETWEEN_PROGRESS == 0)
            progress_show(builder->progress, "Evaluating: %zu rows", builder->done);
    }
}

static struct map *maps_for(struct arena *arena, const definition_list *definitions)
{
    struct map *maps = arena_array(arena, struct map, definitions->count);
    for (size_t i = 0; i < definitions->count; i++) maps[i].arena = arena;
    return maps;
}

void index_begin(struct config_index *index)
{
    struct arena *arena = index->space->arena;
    index->problems.arena = index->placed.arena = index->removed.arena = arena;
    index->buckets = maps_for(arena, &index->rules->definitions[DEFINITION_BUCKET]);
    index->lookups = maps_for(arena, &index->rules->definitions[DEFINITION_LOOKUP]);
}

static struct builder builder_new(struct config_index *index)
{
    struct arena *arena = index->space->arena;
    return (struct builder){.index = index, .arena = arena, .name.arena = arena};
}

static enum status builder_end(struct builder *builder, struct error *error)
{
    enum status status = STATUS_OK;
    if (interrupt_signal())
        status = error_set(error, STATUS_ENVIRONMENT, "interrupted");
    else if (builder->unsupported)
        status = error_refuse(error, "unsupported", "%s", builder->unsupported);
    evaluation_free(&builder->evaluation);
    return status;
}

enum status index_build(struct config_index *index, bool shows_progress, struct error *error)
{
    index_begin(index);
    struct progress progress = {0};
    struct builder builder = builder_new(index);
    if (shows_progress) builder.progress = &progress;
    vector_each (table, &index->dataset->tables) add_rows(&builder, table, 0);
    progress_clear(&progress);
    return builder_end(&builder, error);
}

enum status index_add_rows(struct config_index *index, const struct data_table *table, size_t first,
                           struct error *error)
{
    struct builder builder = builder_new(index);
    add_rows(&builder, table, first);
    return builder_end(&builder, error);
}

static struct text address_key(const char *const *address)
{
    return (struct text){(const char *)address, sizeof *address};
}

/* Evaluation gives the same PUTs as when the row was added. */
void index_remove_row(struct config_index *index, const struct data_table *table,
                      const struct source_row *row)
{
    if (index_drops_key(index, row->key)) return;
    struct builder builder = builder_new(index);
    map_add(&index->removed, address_key(&row->row.data), builder.arena);
    definition_list readers =
        rules_reading(index->rules, DEFINITION_BUCKET, table->name, builder.arena);
    vector_each (reader, &readers) {
        evaluation_reset(&builder.evaluation);
        evaluate_bucket(&builder.evaluation, *reader, table->name, row->row);
        vector_each (put, &builder.evaluation.puts)
            if (!index_drops_data(index, put->data)) unplace(&builder, *reader, put);
    }
    evaluation_free(&builder.evaluation);
}

struct indexed_bucket *index_bucket(const struct config_index *index,
                                    const struct request_bucket *bucket)
{
    return map_get(&index->buckets[bucket->definition->index], bucket->key);
}

static enum status look_up(void *closure, const struct definition *lookup, struct text key,
                           document_list *rows)
{
    const struct config_index *index = closure;
    struct map_entry *slot = map_find(&index->lookups[lookup->index], key);
    struct lookup_result *kept = NULL;
    for (struct lookup_result *result = slot ? slot->value : NULL; result; result = result->next) {
        if (!map_find(&index->removed, address_key(&result->source))) {
            vector_push(rows, result->document);
            kept = result;
        } else if (kept) {
            kept->next = result->next;
        } else {
            slot->value = result->next;
        }
    }
    return STATUS_OK;
}

struct request_result index_resolve(const struct config_index *index, const struct request *request,
                                    struct arena *arena, struct error *refusal)
{
    struct request bounded = *request;
    bounded.max_buckets = (size_t)index->knobs.max_buckets;
    bounded.max_lookup_results = (size_t)index->knobs.max_lookup_results;
    bounded.lookup = look_up;
    bounded.closure = (void *)index;
    struct request_result result;
    request_buckets(arena, index->rules, &bounded, &result);
    refusal->status = request_refusal(arena, &bounded, &result, refusal);
    return result;
}
