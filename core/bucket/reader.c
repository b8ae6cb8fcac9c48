#include "core/bucket/reader.h"

#include "core/base/faults.h"
#include "core/base/marks.h"
#include "core/base/number.h"
#include "core/bucket/checksum.h"
#include "core/bucket/objects.h"
#include "core/bucket/profile.h"

/* What the call has done for one bucket of the request. */
struct progress {
    const struct bucket_cursor *asked;
    size_t index;
    bool grouped, matched;
    int64_t after_op;
};

struct reading {
    struct context *context;
    const struct read_request *request;
    struct arena *arena;
    struct read_result *result;
    struct progress *progress; /* In the order of the request. */
    size_t ungrouped;
    int64_t allowance; /* What is left of `read_limit`. */
    bool ended;
};

/* The requested buckets of one definition, and the documents fetched for them. */
struct group {
    VECTOR(struct progress *) members; /* By name. */
    chunk_list documents;
    struct progress **owners; /* One for each document. */
    size_t *op_counts;        /* For each document, how many of `ops` it gave. */
    VECTOR(struct observed_op) ops;
    op_list decoded; /* All the ops of one document. */
    bool more;
};

struct read_rules {
    bool limits_ops; /* Otherwise `read_limit` counts documents. */
    void (*emit)(struct reading *reading, struct group *group);
};

static int compare_members(const void *a, const void *b)
{
    const struct progress *const *first = a, *const *second = b;
    int order = text_compare((*first)->asked->bucket.name, (*second)->asked->bucket.name);
    return order ? order : compare_i64((int64_t)(*first)->index, (int64_t)(*second)->index);
}

static void gather_members(struct reading *reading, size_t first, struct group *group)
{
    int64_t definition = reading->request->buckets[first].bucket.definition;
    for (size_t i = first; i < reading->request->bucket_count; i++) {
        struct progress *progress = &reading->progress[i];
        if (progress->asked->bucket.definition != definition) continue;
        progress->grouped = true;
        vector_push(&group->members, progress);
    }
    reading->ungrouped -= group->members.count;
    vector_sort(&group->members, compare_members);
}

static enum status fetch(struct reading *reading, struct group *group)
{
    REQUIRE(group->members.count > 0);
    struct context *context = reading->context;
    int64_t checkpoint = reading->request->checkpoint;
    int64_t highest_key =
        fault_on(context, FAULT_STRADDLING_CHUNK_SKIPPED) ? checkpoint : INT64_MAX;
    struct key_range *ranges = arena_alloc(reading->arena, group->members.count * sizeof *ranges);
    for (size_t i = 0; i < group->members.count; i++) {
        const struct bucket_cursor *asked = group->members.items[i]->asked;
        ranges[i] =
            chunk_range(asked->bucket.name, asked->after, max_i64(asked->after, highest_key));
    }
    bool has_objects = context->objects && context->objects->costs.puts > 0;
    struct scan scan = {.collection =
                            bucket_data_collection(&group->members.items[0]->asked->bucket),
                        .ranges = ranges,
                        .range_count = group->members.count,
                        .max_count = (size_t)reading->allowance,
                        .max_bytes = (size_t)context->knobs.read_batch_bytes,
                        .measure = has_objects ? MEASURE_READ_CALL : MEASURE_BSON,
                        .bounds_min_op = true,
                        .max_min_op = checkpoint};
    struct documents found;
    enum status status = store_scan(context, &scan, reading->arena, &found);
    if (status != STATUS_OK) return status;

    group->more = found.count == scan.max_count || found.cut_by_bytes;
    group->owners = arena_array(reading->arena, struct progress *, found.count);
    struct progress **member = group->members.items;
    for (size_t i = 0; i < found.count; i++) {
        struct chunk document = chunk_view(found.items[i]);
        while (!text_equal((*member)->asked->bucket.name, document.bucket)) member++;
        object_get(context, &document);
        (*member)->matched = true;
        group->owners[i] = *member;
        if (fault_on(context, FAULT_MOVE_TARGET_LOST)) document.target = NO_TARGET;
        vector_push(&group->documents, document);
    }
    return STATUS_OK;
}

/* Appends up to `most` of the document's ops that are in range, and says how many. */
static enum status take_ops(struct reading *reading, struct group *group, size_t document,
                            int64_t most, size_t *taken)
{
    op_list *decoded = &group->decoded;
    decoded->count = 0;
    enum status status =
        chunk_ops(&group->documents.items[document], decoded, reading->context->error);
    if (status != STATUS_OK) return status;

    int64_t after = group->owners[document]->asked->after;
    *taken = 0;
    for (size_t i = 0; i < decoded->count && (int64_t)*taken < most; i++) {
        struct op *op = &decoded->items[i];
        if (op->id <= after || op->id > reading->request->checkpoint) continue;
        if (op_has_row(op) && !op->subkey.data)
            op->subkey = subkey_make(reading->context->hasher, op->source_table, op->source_key,
                                     arena_alloc(reading->arena, sizeof(struct subkey)));
        vector_push(&group->ops, (struct observed_op){op->id, op->checksum, (char)op->kind,
                                                      op->table, op->row_id, op->subkey, op->data});
        ++*taken;
    }
    if (*taken == 0) mark_hit(reading->context, MARK_READ_EMPTY_DOCUMENT);
    return STATUS_OK;
}

/* Begins an empty page. If the previous page is of the same bucket, that page gets `has_more`. */
static struct read_page *open_page(struct reading *reading, struct progress *bucket)
{
    struct read_result *result = reading->result;
    if (result->pages.count && vector_last(&result->pages)->bucket == bucket->index)
        vector_last(&result->pages)->has_more = true;
    vector_push(&result->pages, (struct read_page){.bucket = bucket->index,
                                                   .after = bucket->after_op,
                                                   .next_after = reading->request->checkpoint});
    bucket->after_op = reading->request->checkpoint;
    return vector_last(&result->pages);
}

/* Adds a document, whose ops in range begin at `start` among the group's. */
static void extend_page(struct read_page *page, struct group *group, size_t document, size_t start)
{
    size_t count = group->op_counts[document];
    page->target = max_i64(page->target, group->documents.items[document].target);
    if (count == 0) return;
    if (page->op_count == 0) page->ops = group->ops.items + start;
    page->op_count += count;
    page->next_after = group->owners[document]->after_op = page->ops[page->op_count - 1].id;
}

/* Reserves room for the ops. A stored count may be corrupt, so the chunk's size caps it. */
static void reserve_ops(struct group *group, int64_t most)
{
    enum { LEAST_OP_BYTES = 32 };
    int64_t expected = 0, largest = 0;
    for (size_t i = 0; i < group->documents.count && expected < most; i++) {
        const struct chunk *document = &group->documents.items[i];
        int64_t count = min_i64(document->count, (int64_t)document->ops.size / LEAST_OP_BYTES);
        expected += max_i64(count, 0);
        largest = max_i64(largest, count);
    }
    vector_reserve(&group->ops, (size_t)expected);
    vector_reserve(&group->decoded, (size_t)largest);
}

/* Takes the ops of as many documents as the limit allows, and forgets the other documents. */
static enum status take_documents(struct reading *reading, struct group *group)
{
    size_t *counts = group->op_counts = arena_array(reading->arena, size_t, group->documents.count);
    bool limits_ops = bucket_profile(reading->context)->reading->limits_ops;
    reserve_ops(group, limits_ops ? reading->allowance : INT64_MAX);
    for (size_t i = 0; i < group->documents.count; i++) {
        enum status status =
            take_ops(reading, group, i, limits_ops ? reading->allowance : INT64_MAX, &counts[i]);
        if (status != STATUS_OK) return status;
        if (limits_ops && (reading->allowance -= (int64_t)counts[i]) == 0) {
            group->more = true;
            group->documents.count = i + 1;
        }
    }
    if (group->more) mark_hit(reading->context, MARK_READ_CUT_SHORT);
    return STATUS_OK;
}

/* Profile current: whole chunks, a page for every bucket, and an end marker. */
static void emit_documents(struct reading *reading, struct group *group)
{
    const struct knobs *knobs = &reading->context->knobs;
    struct read_page *page = NULL;
    int64_t bytes = 0;
    for (size_t i = 0, start = 0; i < group->documents.count; start += group->op_counts[i++]) {
        if (!page || page->bucket != group->owners[i]->index || bytes >= knobs->read_bytes ||
            (int64_t)page->op_count >= knobs->read_limit) {
            page = open_page(reading, group->owners[i]);
            bytes = 0;
        }
        extend_page(page, group, i, start);
        bytes += group->documents.items[i].size;
    }
    int64_t last_target = page ? page->target : NO_TARGET;
    if (page) {
        page->has_more = group->more;
        reading->result->more = group->more || reading->ungrouped > 0;
        reading->ended = true;
    }
    if (group->more) return;

    int64_t definition = group->members.items[0]->asked->bucket.definition;
    for (size_t i = 0; i < reading->request->bucket_count; i++) {
        struct progress *bucket = &reading->progress[i];
        if (bucket->asked->bucket.definition == definition && !bucket->matched)
            open_page(reading, bucket)->target = last_target;
    }
}

/* Profile rechunk: the empty pages come first, and only `has_more` says whether to go on. */
static void emit_ops(struct reading *reading, struct group *group)
{
    struct read_result *result = reading->result;
    for (size_t i = 0; i < group->documents.count; i++)
        if (group->op_counts[i] == 0) open_page(reading, group->owners[i]);

    struct read_page *page = NULL;
    int64_t bytes = 0;
    for (size_t i = 0, start = 0; i < group->documents.count; start += group->op_counts[i++]) {
        if (group->op_counts[i] == 0) continue;
        bool same_bucket = page && page->bucket == group->owners[i]->index;
        if (!same_bucket || bytes >= reading->context->knobs.read_bytes) {
            result->more |= same_bucket;
            page = open_page(reading, group->owners[i]);
            bytes = 0;
        }
        extend_page(page, group, i, start);
        bytes += (int64_t)group->documents.items[i].document.size;
    }
    if (group->more) vector_last(&result->pages)->has_more = result->more = reading->ended = true;
}

const struct read_rules reading_by_documents = {.emit = emit_documents};
const struct read_rules reading_by_ops = {.limits_ops = true, .emit = emit_ops};

/* Checks only the buckets that matched no chunk. A match begins at or below the checkpoint, and
 * nothing precedes a CLEAR, so a bucket with a match has no CLEAR above the checkpoint. */
static enum status look_for_clear(struct reading *reading, struct group *group)
{
    bucket_ids unmatched = {.arena = reading->arena};
    vector_each (member, &group->members) {
        const struct bucket_cursor *asked = (*member)->asked;
        if (!(*member)->matched && asked->after < reading->request->checkpoint)
            vector_push(&unmatched, asked->bucket);
    }
    bool *found = arena_array(reading->arena, bool, unmatched.count);
    enum status status = clears_find_beyond(reading->context, unmatched.items, unmatched.count,
                                            reading->request->checkpoint, reading->arena, found);
    for (size_t i = 0; i < unmatched.count; i++) reading->result->clear_beyond |= found[i];
    return status;
}

static enum status read_group(struct reading *reading, size_t first)
{
    struct arena *arena = reading->arena;
    struct group group = {.members.arena = arena,
                          .documents.arena = arena,
                          .ops.arena = arena,
                          .decoded.arena = arena};
    gather_members(reading, first, &group);
    enum status status = fetch(reading, &group);
    if (status == STATUS_OK) status = take_documents(reading, &group);
    if (status != STATUS_OK) return status;

    bucket_profile(reading->context)->reading->emit(reading, &group);
    if (group.more && group.ops.count == 0 &&
        fault_on(reading->context, FAULT_EMPTY_CHUNK_ENDS_READ))
        vector_last(&reading->result->pages)->has_more = reading->result->more = false;
    /* A call that was cut short is followed by another, which asks for the same buckets. */
    return reading->request->looks_for_clear && !group.more ? look_for_clear(reading, &group)
                                                            : STATUS_OK;
}

static void tell_observer(const struct reading *reading)
{
    const struct read_request *request = reading->request;
    struct observed_bucket_read *buckets =
        arena_alloc(reading->arena, request->bucket_count * sizeof *buckets);
    for (size_t i = 0; i < request->bucket_count; i++)
        buckets[i] = (struct observed_bucket_read){.bucket = request->buckets[i].bucket.name,
                                                   .after = request->buckets[i].after,
                                                   .next_after = reading->progress[i].after_op};

    VECTOR(struct observed_page) pages = {.arena = reading->arena};
    /* The ops of a bucket's pages are contiguous. */
    vector_each (page, &reading->result->pages) {
        vector_push(&pages, (struct observed_page){page->bucket, page->op_count, page->after,
                                                   page->next_after, page->target, page->has_more});
        struct observed_bucket_read *bucket = &buckets[page->bucket];
        if (bucket->op_count == 0) bucket->ops = page->ops;
        bucket->op_count += page->op_count;
    }
    struct notice notice = {.kind = NOTICE_READ_CALL,
                            .read = {.stream = request->buckets[0].bucket.stream,
                                     .checkpoint = request->checkpoint,
                                     .buckets = buckets,
                                     .bucket_count = request->bucket_count,
                                     .more = reading->result->more,
                                     .pages = pages.items,
                                     .page_count = pages.count}};
    observer_notify(reading->context, &notice);
}

enum status bucket_read(struct context *context, const struct read_request *request,
                        struct arena *arena, struct read_result *result)
{
    *result = (struct read_result){.pages.arena = arena};
    struct reading reading = {.context = context,
                              .request = request,
                              .arena = arena,
                              .result = result,
                              .progress =
                                  arena_array(arena, struct progress, request->bucket_count),
                              .ungrouped = request->bucket_count,
                              .allowance = context->knobs.read_limit};
    for (size_t i = 0; i < request->bucket_count; i++)
        reading.progress[i] = (struct progress){
            .asked = &request->buckets[i], .index = i, .after_op = request->buckets[i].after};

    for (size_t i = 0; i < request->bucket_count && !reading.ended; i++) {
        enum status status = reading.progress[i].grouped ? STATUS_OK : read_group(&reading, i);
        if (status != STATUS_OK) return status;
    }
    if (context->observer && request->bucket_count) tell_observer(&reading);
    return STATUS_OK;
}
