/* A workload with the shape of real storage: its ops in their order, each with its bucket, its row
 * and its size. No name and no data goes into it. */
#include <inttypes.h>
#include <stdio.h>

#include "core/base/map.h"
#include "core/base/number.h"
#include "sim/data/dump/census.h"
#include "sim/tools/sweep/sweep.h"

enum {
    MOST_OPS = 100000,
    MOST_BYTES = 64 << 20,
    MOST_ROW_BYTES = 14 << 20,
    OPS_PER_COMMIT = 100, /* Used when each op is a document, so the dump shows no batches. */
    COMPACTIONS = 10,
    MOST_SYNCS = 200,
    OP_FIXED_BYTES = 183, /* What one of our PUTs adds to a chunk's size, beside its data and id. */
    LEAST_PUT_BYTES = 230,
};

struct shape {
    int64_t id;
    int64_t document_last; /* The last op of its document; 0 if each op has its own. */
    uint64_t row;          /* A hash of its identity. */
    int64_t bucket;        /* A hash of its stream and name. */
    int64_t bytes;         /* Of its data. Negative for a REMOVE. */
    bool is_guessed;       /* It stands for an op in an object, and `bytes` is the whole op's. */
};

/* Ops are gathered by replication stream, because the dump may say only later that a stream has
 * stopped. */
struct stream_shapes {
    int64_t stream;
    VECTOR(struct shape) shapes;
    int64_t total, emptied;
    int64_t objects, offloaded; /* Chunks in object storage, and their ops. */
    int64_t last_wanted;        /* Older ops already fill the workload. */
};

struct extraction {
    struct dump_visitor visitor;
    struct arena arena;
    struct map buckets; /* Their numbers. */
    struct map streams; /* Of struct stream_shapes. */
    struct stream_shapes live;
    struct dump_census census;
    op_list ops;
    struct buffer identity;
};

static int compare_shapes(const void *a, const void *b)
{
    const struct shape *first = a, *second = b;
    if (first->id != second->id) return compare_i64(first->id, second->id);
    if (first->bucket != second->bucket) return compare_i64(first->bucket, second->bucket);
    if (first->row != second->row) return first->row < second->row ? -1 : 1;
    return compare_i64(first->bytes, second->bytes);
}

static void keep_oldest(struct stream_shapes *stream)
{
    vector_sort(&stream->shapes, compare_shapes);
    size_t kept = 0, most = min_size(stream->shapes.count, MOST_OPS);
    for (int64_t bytes = 0; kept < most && bytes < MOST_BYTES; kept++)
        bytes += max_i64(0, stream->shapes.items[kept].bytes);
    if (kept < stream->shapes.count) stream->last_wanted = stream->shapes.items[kept].id;
    stream->shapes.count = kept;
}

static uint64_t hash_row(struct buffer *identity, int64_t bucket, const struct op *op)
{
    identity->size = 0;
    doc_put(identity, "", item_i64(bucket));
    doc_put(identity, "", item_string(op->table));
    doc_put(identity, "", item_string(op->row_id));
    doc_put(identity, "", op->source_key);
    buffer_append(identity, op->source_table);
    return hash_bytes(buffer_text(identity));
}

static struct stream_shapes *shapes_of(struct extraction *extraction, int64_t stream)
{
    struct text key = {(const char *)&stream, sizeof stream};
    struct map_entry *entry = map_add(&extraction->streams, key, &extraction->arena);
    if (!entry->value)
        entry->value = arena_copy(
            &extraction->arena, &(struct stream_shapes){.stream = stream, .last_wanted = INT64_MAX},
            sizeof(struct stream_shapes));
    return entry->value;
}

/* Only the totals of an object are in the dump. Its ops become PUTs of new rows, of equal size and
 * evenly spread over its ids. Ops too small for that were mostly MOVEs, so fewer stand for them. */
static enum status take_object(struct stream_shapes *stream, int64_t bucket, struct chunk chunk,
                               struct error *error)
{
    if (chunk.first < 1 || chunk.last < chunk.first || chunk.count < 1 ||
        chunk.count - 1 > chunk.last - chunk.first || chunk.size < chunk.count ||
        chunk.size > INT32_MAX)
        return error_set(error, STATUS_BAD_INPUT,
                         "document %" PRId64 " is in object storage, and its totals are impossible",
                         chunk.last);
    int64_t count = max_i64(1, min_i64(chunk.count, chunk.size / LEAST_PUT_BYTES));
    int64_t stride = (chunk.last - chunk.first) / max_i64(1, count - 1);
    stream->objects++;
    stream->offloaded += chunk.count;
    stream->total += count;
    for (int64_t i = 0; i < min_i64(count, MOST_OPS); i++) {
        int64_t id = i == count - 1 ? chunk.last : chunk.first + i * stride;
        if (id > stream->last_wanted) break;
        int64_t bytes = chunk.size / count + (i < chunk.size % count);
        int64_t identity[] = {bucket, id};
        uint64_t row = hash_bytes((struct text){(const char *)identity, sizeof identity});
        vector_push(&stream->shapes, (struct shape){id, chunk.last, row, bucket,
                                                    min_i64(bytes, MOST_ROW_BYTES), true});
    }
    if (stream->shapes.count > 2 * (size_t)MOST_OPS) keep_oldest(stream);
    return STATUS_OK;
}

static enum status take(struct dump_visitor *self, const struct dump_document *document,
                        struct error *error)
{
    struct extraction *extraction = (struct extraction *)self;
    struct stream_shapes *stream = shapes_of(extraction, document->stream);
    int64_t bucket = (int64_t)(hash_bytes(document->bucket) >> 1) ^ document->stream;
    if (document->kind == DUMP_CHUNK && dump_chunk_is_offloaded(document->bson))
        return take_object(stream, bucket, chunk_view(document->bson), error);
    extraction->ops.count = 0;
    enum status status = dump_ops(document->kind, document->bson, &extraction->ops, error);
    if (status != STATUS_OK || extraction->ops.count == 0) return status;

    int64_t last = document->kind == DUMP_CHUNK ? vector_last(&extraction->ops)->id : 0;
    vector_each (op, &extraction->ops) {
        stream->emptied += !op_has_row(op);
        if (!op_has_row(op)) continue;
        stream->total++;
        int64_t bytes = op->kind == OP_PUT ? min_i64((int64_t)op->data.size, MOST_ROW_BYTES) : -1;
        vector_push(&stream->shapes,
                    (struct shape){op->id, last, hash_row(&extraction->identity, bucket, op),
                                   bucket, bytes, false});
    }
    if (stream->shapes.count > 2 * (size_t)MOST_OPS) keep_oldest(stream);
    return STATUS_OK;
}

static void join_live_streams(struct extraction *extraction)
{
    struct stream_shapes *live = &extraction->live;
    map_each (entry, &extraction->streams) {
        struct stream_shapes *stream = entry->value;
        if (!census_has_stopped(&extraction->census, stream->stream)) {
            vector_each (shape, &stream->shapes) vector_push(&live->shapes, *shape);
            live->total += stream->total;
            live->emptied += stream->emptied;
            live->objects += stream->objects;
            live->offloaded += stream->offloaded;
        }
        vector_free(&stream->shapes);
    }
    keep_oldest(live);
}

/* Numbers things from 1 in the order in which they are met. `key` must outlive the map. */
static int64_t number_of(struct map *numbers, const void *key, size_t size, bool *is_new)
{
    struct map_entry *entry = map_add(numbers, (struct text){key, size}, NULL);
    *is_new = entry->number == 0;
    if (*is_new) entry->number = (int64_t)numbers->count;
    return entry->number;
}

static void write_change(struct buffer *out, struct extraction *extraction, struct map *rows,
                         const struct shape *shape)
{
    bool is_new;
    int64_t owner = number_of(&extraction->buckets, &shape->bucket, sizeof shape->bucket, &is_new);
    if (is_new) buffer_format(out, "put owners u%" PRId64 "\n", owner);
    int64_t row = number_of(rows, &shape->row, sizeof shape->row, &is_new);
    if (shape->bytes < 0) {
        buffer_format(out, "delete items r%" PRId64 "\n", row);
        return;
    }
    size_t start = out->size;
    buffer_format(out, "put items r%" PRId64 " owner=u%" PRId64, row, owner);
    size_t names = out->size - start - strlen("put items  owner=");
    int64_t filler = shape->bytes - (int64_t)(strlen("{'id':'','owner':'','body':''}") + names);
    /* An op holds its row's id twice more, as its key and as its `row_id`. */
    if (shape->is_guessed)
        filler -= OP_FIXED_BYTES + 2 * (int64_t)snprintf(NULL, 0, "r%" PRId64, row);
    if (filler > 0) buffer_format(out, " body=\"x\"*%" PRId64, filler);
    buffer_byte(out, '\n');
}

static const char PREAMBLE[] =
    "# The shape of a dump: each op's bucket, row and size, with none of its data. A commit comes\n"
    "# wherever no stored document is open. The clients and the compactions are assumed: one "
    "client\n"
    "# keeps up, one returns after each compaction, and one starts from scratch at the end.\n"
    "set max_buckets=1000000 max_lookup_results=1000000\n"
    "config everything <<YAML\n"
    "bucket_definitions:\n"
    "  own:\n"
    "    parameters: SELECT id AS owner FROM owners\n"
    "    data:\n"
    "      - SELECT * FROM items WHERE owner = bucket.owner\n"
    "YAML\n"
    "deploy everything\n"
    "client live\nclient away\nclient fresh\n\n";

static bool starts_with_knob(const struct run_options *options, const char *name)
{
    for (size_t i = 0; i < options->setting_count; i++)
        if (strcmp(options->settings[i].knob->name, name) == 0) return true;
    return false;
}

static struct text write_workload(struct extraction *extraction, const struct sweep *sweep)
{
    struct arena *arena = sweep->arena;
    struct buffer out = {.arena = arena};
    struct map rows = {.arena = &extraction->arena};
    buffer_string(&out, PREAMBLE);
    if (extraction->live.objects && !starts_with_knob(&sweep->how.options, "object_storage"))
        buffer_string(&out, "set object_storage=on\n");
    size_t count = extraction->live.shapes.count, syncs = 0, compactions = 0;
    int64_t open_until = 0;
    for (size_t done = 1; done <= count; done++) {
        const struct shape *shape = &extraction->live.shapes.items[done - 1];
        write_change(&out, extraction, &rows, shape);
        open_until = max_i64(open_until, shape->document_last);
        bool commits = shape->document_last ? shape->id >= open_until : done % OPS_PER_COMMIT == 0;
        bool compacts = done * COMPACTIONS / count > compactions;
        if (!commits && !compacts) continue;
        buffer_string(&out, "commit\n");
        if (done * MOST_SYNCS / count > syncs) buffer_string(&out, "sync live\n");
        syncs = done * MOST_SYNCS / count;
        if (!compacts) continue;
        compactions = done * COMPACTIONS / count;
        buffer_format(&out, "compact mode=%s\nsync away\ndisconnect away\n",
                      compactions % (COMPACTIONS / 2) ? "chunks" : "full");
    }
    buffer_string(&out, "sync fresh\n");
    return buffer_text(&out);
}

static struct text write_note(const struct extraction *extraction, struct arena *arena)
{
    struct buffer note = {.arena = arena};
    buffer_format(&note,
                  "It replays %zu of the dump's %" PRId64 " PUT and REMOVE ops, in %zu "
                  "buckets, with filler of the same size for their data.",
                  extraction->live.shapes.count, extraction->live.total, extraction->buckets.count);
    if (extraction->live.emptied)
        buffer_format(&note,
                      " It leaves out %" PRId64 " MOVE and CLEAR ops, whose rows are not known.",
                      extraction->live.emptied);
    if (extraction->live.objects)
        buffer_format(&note,
                      " The %" PRId64 " ops of %" PRId64 " document%s are in object storage. They "
                      "are taken by their totals, as PUTs of new rows, so compaction frees less "
                      "than it may for you.",
                      extraction->live.offloaded, extraction->live.objects,
                      plural(extraction->live.objects));
    buffer_string(&note,
                  " Its clients and compactions are assumed: to sweep others, edit a copy of "
                  "the workload.scn that is saved with the report.");
    sentence_list sentences = {.arena = arena};
    census_add_notes(&extraction->census, false, arena, &sentences);
    vector_each (sentence, &sentences) buffer_format(&note, " %s", *sentence);
    return buffer_text(&note);
}

enum status sweep_add_dump(struct sweep *sweep, const char *source, const char *database,
                           struct error *error)
{
    struct extraction extraction = {.visitor = {take}};
    extraction.buckets.arena = extraction.streams.arena = &extraction.arena;
    struct dump_request request = {source, database, DUMP_OP_KINDS, .shows_progress = true,
                                   .census = &extraction.census};
    enum status status = dump_read(&request, &extraction.visitor, error);
    join_live_streams(&extraction);
    if (status == STATUS_OK) status = census_check_ops(&extraction.census, error);
    if (status == STATUS_OK && extraction.live.total == 0)
        status = error_set(error, STATUS_BAD_INPUT, "the dump holds no PUT or REMOVE to replay");
    if (status == STATUS_OK) {
        struct workload workload = {.name = TEXT("dump"), .is_extracted = true};
        status = scenario_parse("workload.scn", write_workload(&extraction, sweep), sweep->arena,
                                &workload.scenario, error);
        workload.note = write_note(&extraction, sweep->arena);
        vector_push(&sweep->workloads, workload);
    }
    vector_free(&extraction.live.shapes);
    vector_free(&extraction.ops);
    buffer_free(&extraction.identity);
    census_free(&extraction.census);
    arena_free(&extraction.arena);
    return status;
}
