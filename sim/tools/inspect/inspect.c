/* Two passes: one over the dump, which sorts it by bucket, and one over each bucket. */
#include <inttypes.h>

#include "core/base/number.h"
#include "core/base/utf8.h"
#include "sim/data/dump/references.h"
#include "sim/tools/inspect/inspector.h"

enum { PROGRESS_EVERY_BYTES = 1 << 20, MESSAGE_MAX_BYTES = 4096 };

void add_violation(struct inspector *inspector, const char *invariant, struct text bucket,
                   int64_t op, const char *format, ...)
{
    struct inspection *result = inspector->result;
    if (result->violation_count++ >= INSPECT_MAX_VIOLATIONS) return;
    struct buffer message = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vformat(&message, format, arguments);
    va_end(arguments);

    message.size = min_size(message.size, MESSAGE_MAX_BYTES);
    message.size = utf8_valid_prefix(buffer_text(&message));
    vector_push(&result->violations,
                (struct storage_violation){invariant, bucket, op,
                                           text_copy(&result->arena, buffer_text(&message))});
    buffer_free(&message);
}

enum status inspector_advance(struct inspector *inspector, size_t bytes)
{
    inspector->examined_bytes += (int64_t)bytes;
    if (inspector->examined_bytes < inspector->next_progress) return STATUS_OK;
    inspector->next_progress = inspector->examined_bytes + PROGRESS_EVERY_BYTES;
    if (inspector->request->shows_progress)
        dump_show_progress(&inspector->progress, "checking", inspector->examined_bytes,
                           inspector->total_bytes);
    return dump_heed_interrupt(inspector->error);
}

enum status inspector_next(struct inspector *inspector, struct examined *document)
{
    struct text bson;
    enum status status = spool_next(&inspector->spool, &bson, inspector->error);
    *document = (struct examined){.bson = bson};
    inspector->ops.count = 0;
    if (status != STATUS_OK || !bson.data) return status;

    document->kind = dump_form_of_ops(bson);
    document->last = spool_place(&inspector->spool)->op;
    document->first =
        document->kind == DUMP_SINGLE_OP ? document->last : doc_integer(bson, "min_op");
    return STATUS_OK;
}

/* The map key of a stream's bucket, or with an empty name, of the stream. */
static struct text map_key_of(struct inspector *inspector, int64_t stream, struct text bucket)
{
    struct buffer *key = &inspector->scratch;
    key->size = 0;
    store_u64(buffer_extend(key, 8), (uint64_t)stream);
    buffer_append(key, bucket);
    return buffer_text(key);
}

static struct gathered *bucket_of(struct inspector *inspector, const struct dump_document *document)
{
    struct arena *arena = &inspector->result->arena;
    struct text key = map_key_of(inspector, document->stream, document->bucket);
    struct map_entry *entry = map_add(&inspector->buckets, key, arena);
    if (!entry->value) {
        struct gathered *bucket = entry->value = arena_new(arena, struct gathered);
        bucket->report.name = text_slice(entry->key, key.size - document->bucket.size, key.size);
        bucket->report.stream = document->stream;
        bucket->definition = document->definition;
    }
    return entry->value;
}

static struct state_totals state_totals_of(struct text state)
{
    /* While a compaction holds the bucket, its counters are behind by design. */
    bool is_leased = item_has_value(doc_get(state, "compact_lease"));
    return (struct state_totals){
        .exists = true,
        .last_op = doc_integer(state, "last_op"),
        .has_stats = !is_leased && doc_get(state, "bucket_stats").type == ITEM_DOCUMENT,
        .ops = doc_integer(state, "bucket_stats.count"),
        .size = doc_integer(state, "bucket_stats.bytes"),
        .chunks = doc_integer(state, "bucket_stats.chunks"),
        .has_saved_sum = item_has_value(doc_get(state, "compacted_state.checksum")),
        .saved_through = doc_integer(state, "compacted_state.op_id"),
        .saved_checksum = doc_integer(state, "compacted_state.checksum"),
    };
}

static void gather_stream(struct inspector *inspector, struct text stream)
{
    struct inspection *result = inspector->result;
    int64_t version = max_i64(doc_integer(stream, "storage_version"), 1);
    if (!text_is(doc_get(stream, "state").bytes, "TERMINATED"))
        result->storage_version = max_i64(result->storage_version, version);

    int64_t checkpoint = doc_integer(stream, "last_checkpoint");
    struct bson_item configs = doc_get(stream, "sync_configs");
    if (configs.type == ITEM_ARRAY)
        for (struct doc_cursor config = doc_fields(configs.bytes); doc_next(&config);)
            if (config.item.type == ITEM_DOCUMENT)
                checkpoint = max_i64(checkpoint, doc_integer(config.item.bytes, "last_checkpoint"));
    struct text key = map_key_of(inspector, doc_integer(stream, "_id"), TEXT(""));
    if (checkpoint > 0) map_add(&inspector->checkpoints, key, &result->arena)->number = checkpoint;
}

static void gather_table(struct inspector *inspector, struct text table)
{
    struct arena *arena = &inspector->result->arena;
    struct text id = doc_bytes(table, "_id", ITEM_OID);
    struct text name = doc_bytes(table, "table_name", ITEM_STRING);
    if (id.data && name.size)
        map_add(&inspector->table_names, id, arena)->value = (char *)text_copy(arena, name).data;
}

static enum status gather(struct dump_visitor *self, const struct dump_document *document,
                          struct error *error)
{
    struct inspector *inspector = (struct inspector *)self;
    if (document->kind == DUMP_SYNC_RULES) {
        gather_stream(inspector, document->bson);
        return STATUS_OK;
    }
    if (document->kind == DUMP_SOURCE_TABLE) {
        gather_table(inspector, document->bson);
        return STATUS_OK;
    }
    bool is_state = document->kind == DUMP_BUCKET_STATE;

    const char *only = inspector->request->bucket;
    if (only && !text_is(document->bucket, only)) return STATUS_OK;
    struct gathered *bucket = bucket_of(inspector, document);
    int64_t least_version = document->definition || document->kind == DUMP_CHUNK ? 3 : 1;
    inspector->result->storage_version = max_i64(inspector->result->storage_version, least_version);
    if (is_state) {
        bucket->state = state_totals_of(document->bson);
        return STATUS_OK;
    }

    inspector->total_bytes += (int64_t)document->bson.size;
    return spool_add(&inspector->spool, &bucket->shelf, document->last_op, document->bson, error);
}

static void add_note(struct inspection *result, const char *sentence)
{
    vector_each (known, &result->notes)
        if (*known == sentence) return;
    vector_push(&result->notes, sentence);
}

/* Checks that a bucket has both ops and a state. A collection that was left out of the dump is only
 * worth a note. One that is present but empty, or that a dump of the whole database lacks, has lost
 * its documents. */
static void check_presence(struct inspector *inspector, const struct gathered *bucket)
{
    const struct dump_census *census = &inspector->census;
    struct text name = bucket->report.name;
    int64_t stream = bucket->report.stream, definition = bucket->definition;
    if (!bucket->shelf.bytes) {
        if (!census_covers(census, collection_key_of(DUMP_CHUNK, stream, definition)))
            add_note(inspector->result,
                     "Some buckets have a state, but the dump has no collection of their ops.");
        else
            add_violation(inspector, "layout", name, bucket->state.last_op,
                          "bucket_state has last_op %" PRId64 ", but the bucket has no ops",
                          bucket->state.last_op);
    } else if (!census_covers(census, collection_key_of(DUMP_BUCKET_STATE, stream, definition))) {
        add_note(inspector->result, "The dump has no bucket_state, so that was not checked.");
    } else if (!bucket->state.exists) {
        if (definition || census_lost_states(census, stream, definition))
            add_violation(inspector, "layout", name, 0,
                          "the bucket has ops, but no document in bucket_state");
        else
            add_note(inspector->result, "Some buckets have no state, as old releases kept none.");
    }
}

/* The service stores a stream, its config and its source table before any op, and a source record
 * for each live row. So ops without them mean that documents were lost. Each kind of loss is
 * reported once. */
static void check_catalog(struct inspector *inspector, const struct gathered *bucket)
{
    static const char *const names[DUMP_KINDS] = {[DUMP_SYNC_RULES] = "sync_rules",
                                                  [DUMP_SYNC_CONFIG] = "sync_config",
                                                  [DUMP_SOURCE_TABLE] = "source tables",
                                                  [DUMP_SOURCE_RECORD] = "source records",
                                                  [DUMP_SEQUENCE] = "op_id_sequence"};
    const struct bucket_report *report = &bucket->report;
    for (enum dump_kind kind = 0; kind < DUMP_KINDS; kind++) {
        bool is_of_rows = kind == DUMP_SOURCE_TABLE || kind == DUMP_SOURCE_RECORD;
        bool is_needed = is_of_rows
                             ? report->live_rows > 0
                             : names[kind] && (kind != DUMP_SYNC_CONFIG || bucket->definition);
        if (!is_needed || inspector->lost_kinds & DUMP_KIND_BIT(kind) ||
            !census_lost_kind(&inspector->census, kind, report->stream, bucket->definition))
            continue;
        inspector->lost_kinds |= DUMP_KIND_BIT(kind);
        add_violation(inspector, "layout", report->name, 0,
                      "the bucket has ops, but the dump has lost its %s", names[kind]);
    }
}

/* Whether the loss of this collection is yet to be reported. */
static bool is_new_loss(struct inspector *inspector, const char *name)
{
    if (inspector->lost_kinds & DUMP_KIND_BIT(DUMP_SOURCE_RECORD)) return false;
    return map_add(&inspector->lost_names, text_of(name), &inspector->result->arena)->number++ == 0;
}

/* The forecast's PUTs show which tables have live rows, provided that every one of them is live. */
static void check_records(struct inspector *inspector, const struct gathered *bucket)
{
    const struct bucket_report *report = &bucket->report;
    if (!bucket->definition || !report->has_forecast || report->live_rows != report->compacted.puts)
        return;
    char name[COLLECTION_NAME_BYTES];
    map_each (table, &inspector->put_tables)
        if (references_lack_records(&inspector->census, report->stream, table->key, name) &&
            is_new_loss(inspector, name))
            add_violation(inspector, "layout", report->name, 0,
                          "the bucket has live rows, but the dump has lost their records, %s",
                          name);
}

static void check_lookups(struct inspector *inspector)
{
    sentence_list lost = {.arena = &inspector->result->arena};
    references_find_lost(&inspector->census, lost.arena, &lost);
    vector_each (name, &lost)
        if (is_new_loss(inspector, *name))
            add_violation(inspector, "layout", (struct text){0}, 0,
                          "live rows have lookups, but the dump has lost %s", *name);
}

static enum status inspect_bucket(struct inspector *inspector, struct gathered *bucket)
{
    bool is_clearing =
        census_is_clearing(&inspector->census, bucket->report.stream, bucket->definition);
    if (is_clearing) {
        add_note(inspector->result, "Some buckets are of a stream or config that is being "
                                    "cleared, so their state was not checked.");
        bucket->state = (struct state_totals){0};
    } else {
        check_presence(inspector, bucket);
    }
    if (!bucket->shelf.bytes) return STATUS_OK;

    const struct map_entry *checkpoint =
        map_find(&inspector->checkpoints, map_key_of(inspector, bucket->report.stream, TEXT("")));
    if (!checkpoint)
        add_note(inspector->result,
                 inspector->checkpoints.count
                     ? "A stream has no checkpoint, so its forecast compacts up to the last op."
                     : "The dump gives no checkpoint, so the forecast compacts up to the last op.");
    enum status status =
        examine_bucket(inspector, bucket, checkpoint ? checkpoint->number : INT64_MAX);
    if (!is_clearing) {
        check_catalog(inspector, bucket);
        check_records(inspector, bucket);
    }
    vector_push(&inspector->result->buckets, &bucket->report);
    inspector->result->offloaded_buckets += bucket->report.offloaded_chunks > 0;
    return status;
}

static int compare_places(const struct bucket_report *first, const struct bucket_report *second)
{
    int order = text_compare(first->name, second->name);
    return order ? order : compare_i64(first->stream, second->stream);
}

static int compare_gathered(const void *a, const void *b)
{
    return compare_places(&(*(struct gathered *const *)a)->report,
                          &(*(struct gathered *const *)b)->report);
}

static int64_t waste(const struct bucket_report *report)
{
    return report->has_forecast ? report->stored.ops - report->live_rows : INT64_MAX;
}

static int compare_worst_first(const void *a, const void *b)
{
    const struct bucket_report *first = *(struct bucket_report *const *)a;
    const struct bucket_report *second = *(struct bucket_report *const *)b;
    int order = compare_i64(waste(second), waste(first));
    if (!order) order = compare_i64(second->stored.chunks, first->stored.chunks);
    return order ? order : compare_places(first, second);
}

/* Goes through the buckets in name order, so that every form of a dump gives the same report. If
 * several streams have a bucket of one name, the newest stream's comes last and is the one
 * extracted. */
static enum status inspect_buckets(struct inspector *inspector)
{
    VECTOR(struct gathered *) buckets = {.arena = &inspector->result->arena};
    vector_reserve(&buckets, inspector->buckets.count);
    map_each (entry, &inspector->buckets) vector_push(&buckets, entry->value);
    vector_sort(&buckets, compare_gathered);

    const struct gathered *latest = NULL;
    vector_each (bucket, &buckets) {
        enum status status = inspect_bucket(inspector, *bucket);
        if (status != STATUS_OK) return status;
        if (!(*bucket)->shelf.bytes) continue;
        if (latest && latest->report.stream != (*bucket)->report.stream)
            inspector->result->has_several_streams = true;
        latest = *bucket;
    }
    vector_sort(&inspector->result->buckets, compare_worst_first);

    const struct inspect_request *request = inspector->request;
    if (!request->bucket) check_lookups(inspector);
    if (!latest && inspector->result->violation_count) return STATUS_OK;
    if (request->bucket && !latest)
        return error_set(inspector->error, STATUS_BAD_INPUT,
                         "the dump has no ops of a bucket '%s'; without --bucket, it lists them",
                         request->bucket);
    if (!latest && buckets.count &&
        !census_is_clearing(&inspector->census, buckets.items[0]->report.stream,
                            buckets.items[0]->definition))
        return error_set(inspector->error, STATUS_BAD_INPUT,
                         "the dump has bucket_state, but no bucket_data to inspect");
    if (request->scenario && inspector->result->has_several_streams)
        add_note(inspector->result, "Several streams have this bucket; the newest is extracted.");
    return request->scenario && latest ? extract_bucket(inspector, latest) : STATUS_OK;
}

enum status inspect(const struct inspect_request *request, struct inspection *inspection,
                    struct error *error)
{
    inspection->buckets.arena = inspection->violations.arena = &inspection->arena;
    inspection->notes.arena = &inspection->arena;
    struct inspector inspector = {
        .visitor = {gather}, .request = request, .result = inspection, .error = error};
    forecaster_open(&inspector.forecaster, &inspector.spool.file, error);
    inspector.spool.staging_bytes = inspector.spool.file.memory_bytes = request->memory_bytes;
    inspector.forecaster.scratch.rewritten.memory_bytes = request->memory_bytes;

    struct dump_request reading = {.source = request->source,
                                   .database = request->database,
                                   .kinds = DUMP_OP_KINDS | DUMP_KIND_BIT(DUMP_BUCKET_STATE) |
                                            DUMP_KIND_BIT(DUMP_SYNC_RULES) |
                                            DUMP_KIND_BIT(DUMP_SOURCE_TABLE),
                                   .shows_progress = request->shows_progress,
                                   .census = &inspector.census};
    enum status status = dump_read(&reading, &inspector.visitor, error);
    census_add_notes(&inspector.census, true, &inspection->arena, &inspection->notes);
    if (status == STATUS_OK) status = inspect_buckets(&inspector);
    if (status == STATUS_OK && !inspection->storage_version)
        status = error_set(error, STATUS_BAD_INPUT, "the dump has no bucket_data to inspect");

    progress_clear(&inspector.progress);
    forecaster_close(&inspector.forecaster);
    spool_close(&inspector.spool);
    map_free(&inspector.buckets);
    map_free(&inspector.checkpoints);
    map_free(&inspector.table_names);
    map_free(&inspector.lost_names);
    map_free(&inspector.put_tables);
    arena_free(&inspector.table_arena);
    census_free(&inspector.census);
    buffer_free(&inspector.scratch);
    vector_free(&inspector.ops);
    return status;
}

void inspection_free(struct inspection *inspection) { arena_free(&inspection->arena); }
