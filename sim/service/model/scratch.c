#include "sim/service/model/scratch.h"

#include "core/base/number.h"
#include "core/bucket/chunk.h"

enum { SMALL_DOCUMENT_BYTES = 16 << 10, COPIED_BYTES = 2 << 20 };

/* The index of the first document whose last op is above `op`. */
static size_t first_above(const struct scratch *scratch, int64_t op)
{
    size_t low = 0, high = scratch->documents.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (scratch->documents.items[middle].last_op <= op)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct span {
    size_t start, end;
};

/* The range is one that chunk_range() has made. */
static struct span span_of(const struct scratch *scratch, const struct key_range *range)
{
    REQUIRE(range->low.count == 2 && range->high.count == 2 && range->low_open &&
            !range->high_open);
    size_t start = first_above(scratch, range->low.parts[1].integer);
    return (struct span){start,
                         max_size(start, first_above(scratch, range->high.parts[1].integer))};
}

static enum status read_document(const struct scratch *scratch, size_t index, char *bytes,
                                 struct error *error)
{
    const struct scratch_document *place = &scratch->documents.items[index];
    const struct spill *spill = place->is_rewritten ? &scratch->rewritten : scratch->spooled;
    return spill_read(spill, place->offset, bytes, place->size, error);
}

/* With no arena, the view is valid only until the next call. */
static enum status view_document(struct scratch *scratch, size_t index, struct arena *arena,
                                 struct chunk *chunk, struct error *error)
{
    size_t size = scratch->documents.items[index].size;
    scratch->read.size = 0;
    char *bytes = arena ? arena_alloc(arena, size) : buffer_extend(&scratch->read, size);
    enum status status = read_document(scratch, index, bytes, error);
    if (status == STATUS_OK) *chunk = chunk_view((struct text){bytes, size});
    return status;
}

static struct text without_ops(struct text document, struct arena *arena)
{
    struct buffer out = {.arena = arena};
    size_t start = doc_begin(&out);
    for (struct doc_cursor field = doc_fields(document); doc_next(&field);)
        if (!text_is(field.name, "ops")) doc_put_named(&out, field.name, field.item);
    return doc_end(&out, start);
}

static enum status scan_documents(struct backend *self, const struct scan *scan,
                                  struct arena *arena, struct documents *found, struct error *error)
{
    struct scratch *scratch = (struct scratch *)self;
    REQUIRE(scan->collection.kind == COLLECTION_BUCKET_DATA && scan->range_count == 1 &&
            !scan->bounds_min_op);
    struct span span = span_of(scratch, scan->ranges);
    size_t count = min_size(span.end - span.start, scan->max_count ? scan->max_count : SIZE_MAX);

    VECTOR(struct text) documents = {.arena = arena};
    size_t bytes = 0;
    bool is_cut = false;
    for (size_t i = 0; i < count; i++) {
        struct chunk chunk;
        enum status status =
            view_document(scratch, scan->descending ? span.end - 1 - i : span.start + i,
                          scan->without_ops ? NULL : arena, &chunk, error);
        if (status != STATUS_OK) return status;
        bytes += scan->measure == MEASURE_BSON ? chunk.document.size : (size_t)chunk.size;
        is_cut = i > 0 && scan->max_bytes && bytes > scan->max_bytes;
        if (is_cut) break;
        vector_push(&documents,
                    scan->without_ops ? without_ops(chunk.document, arena) : chunk.document);
    }
    *found = (struct documents){documents.items, documents.count, is_cut};
    return STATUS_OK;
}

static enum status sum_documents(struct backend *self, const struct scan *scan,
                                 struct range_sum *sums, struct error *error)
{
    struct scratch *scratch = (struct scratch *)self;
    for (size_t range = 0; range < scan->range_count; range++) {
        struct range_sum sum = {0};
        struct span span = span_of(scratch, &scan->ranges[range]);
        for (size_t i = span.start; i < span.end; i++) {
            struct chunk chunk;
            enum status status = view_document(scratch, i, NULL, &chunk, error);
            if (status != STATUS_OK) return status;
            if (sum.documents++ == 0) sum.first_op = chunk.first;
            sum.last_op = chunk.last;
            sum.checksum += chunk.checksum;
            sum.count += chunk.count;
            sum.size += chunk.size;
            sum.has_clear_op |= chunk.has_clear_op;
        }
        sums[range] = sum;
    }
    return STATUS_OK;
}

static struct buffer *sole_document(struct scratch *scratch, const struct collection *collection)
{
    if (collection->kind == COLLECTION_BUCKET_STATE) return &scratch->state;
    REQUIRE(collection->kind == COLLECTION_BUCKET_REPLACEMENTS);
    return &scratch->replacements;
}

static enum status get_document(struct backend *self, const struct collection *collection,
                                const struct key *keys, size_t count, struct arena *arena,
                                struct text *found, struct error *error)
{
    (void)keys;
    (void)error;
    REQUIRE(count == 1);
    struct buffer *document = sole_document((struct scratch *)self, collection);
    *found = document->size ? text_copy(arena, buffer_text(document)) : (struct text){0};
    return STATUS_OK;
}

/* Deletes in one pass, because closing each gap separately would be quadratic. */
static void delete_documents(struct scratch *scratch, const struct transaction *transaction)
{
    struct scratch_document *documents = scratch->documents.items;
    size_t kept = scratch->documents.count;
    vector_each (write, &transaction->writes) {
        if (write->kind != WRITE_DELETE) continue;
        int64_t op = doc_integer(write->document, "_id.o");
        size_t above = first_above(scratch, op);
        REQUIRE(above > 0 && documents[above - 1].last_op == op);
        documents[above - 1].size = 0;
        kept = min_size(kept, above - 1);
    }
    for (size_t i = kept; i < scratch->documents.count; i++)
        if (documents[i].size) documents[kept++] = documents[i];
    scratch->documents.count = kept;
}

static enum status insert_document(struct scratch *scratch, int64_t last_op, struct text document,
                                   struct error *error)
{
    struct scratch_document added = {last_op, spill_size(&scratch->rewritten),
                                     (uint32_t)document.size, true};
    size_t index = first_above(scratch, added.last_op);
    vector_push(&scratch->documents, added);
    struct scratch_document *place = &scratch->documents.items[index];
    memmove(place + 1, place, (scratch->documents.count - 1 - index) * sizeof *place);
    *place = added;
    return spill_append(&scratch->rewritten, document.data, document.size, error);
}

/* A compaction deletes its inputs before it inserts their replacements. */
static enum status apply_writes(struct backend *self, const struct transaction *transaction,
                                struct error *error)
{
    struct scratch *scratch = (struct scratch *)self;
    delete_documents(scratch, transaction);
    vector_each (write, &transaction->writes) {
        if (write->collection.kind != COLLECTION_BUCKET_DATA) {
            struct buffer *document = sole_document(scratch, &write->collection);
            document->size = 0;
            buffer_append(document, write->document);
        } else if (write->kind != WRITE_DELETE) {
            int64_t last_op = doc_integer(write->document, "_id.o");
            enum status status = insert_document(scratch, last_op, write->document, error);
            if (status != STATUS_OK) return status;
        }
    }
    return STATUS_OK;
}

void scratch_open(struct scratch *scratch, const struct spill *spooled)
{
    static const struct backend_methods methods = {
        .get = get_document, .scan = scan_documents, .sum = sum_documents, .apply = apply_writes};
    *scratch = (struct scratch){.backend = {&methods}, .spooled = spooled};
}

void scratch_close(struct scratch *scratch)
{
    spill_close(&scratch->rewritten);
    vector_free(&scratch->documents);
    buffer_free(&scratch->state);
    buffer_free(&scratch->replacements);
    buffer_free(&scratch->read);
}

void scratch_empty(struct scratch *scratch)
{
    spill_empty(&scratch->rewritten);
    scratch->documents.count = scratch->state.size = scratch->replacements.size = 0;
}

enum status scratch_adopt(struct scratch *scratch, const struct spooled *place,
                          struct text document, struct error *error)
{
    /* Fetching a small document from the file again costs far more than keeping a copy. */
    if (document.size <= SMALL_DOCUMENT_BYTES && spill_size(&scratch->rewritten) < COPIED_BYTES)
        return insert_document(scratch, place->op, document, error);
    vector_push(&scratch->documents,
                (struct scratch_document){place->op, place->offset, place->size, false});
    return STATUS_OK;
}
