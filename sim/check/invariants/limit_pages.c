/* `limit`, for the pages of a read call: none is closed before it is full, and a call says that
 * there is more only when a limit has stopped it. And `read`: each page says where it lies. */
#include <inttypes.h>

#include "core/base/number.h"
#include "sim/check/check.h"
#include "sim/check/model/totals.h"

struct call {
    struct instance_model *model;
    const struct observed_read *read;
    bool was_cut; /* A limit has stopped it. */
};

/* Whether the call's latest fetch stopped at its limit of documents or of bytes. */
static bool *fetch_was_full(struct instance_model *model)
{
    static const struct state_type type = {.size = sizeof(bool)};
    return state_of(model, &model->states, &type);
}

static void see_read(struct instance_model *model, const struct run_event *event)
{
    const struct storage_read *read = event->read;
    if (read->scan && read->scan->bounds_min_op)
        *fetch_was_full(model) =
            read->found.cut_by_bytes || read->found.count == read->scan->max_count;
}

static void broken(const struct call *call, enum invariant invariant, size_t bucket,
                   const char *wrong)
{
    struct violations *violations = call->model->violations;
    const struct observed_bucket_read *part = &call->read->buckets[bucket];
    violation_add(violations, invariant, "reading (%" PRId64 ", %" PRId64 "] of bucket %s, %s",
                  part->after, call->read->checkpoint, quoted_name(violations, part->bucket),
                  wrong);
}

/* The documents with an op in (after, through], or that span this range. */
struct span {
    int64_t documents, bytes, target;
};

static struct span span_of(const struct call *call, size_t bucket, int64_t after, int64_t through)
{
    const struct history *history = map_get(&model_stream(call->model, call->read->stream)->buckets,
                                            call->read->buckets[bucket].bucket);
    struct span span = {0};
    if (!history) return span;
    for (size_t at = history_documents_through(history, after);
         at < history->documents.count && history->documents.items[at].first <= through; at++) {
        const struct past_document *document = &history->documents.items[at];
        span.documents++;
        span.bytes += model_is_rechunk(call->model) ? document->whole_bytes : document->size;
        span.target = max_i64(span.target, document->target);
    }
    return span;
}

static bool is_full(const struct call *call, const struct observed_page *page, struct span span)
{
    const struct knobs *knobs = model_knobs(call->model);
    return span.bytes >= knobs->read_bytes ||
           (!model_is_rechunk(call->model) && (int64_t)page->op_count >= knobs->read_limit);
}

/* `next` is null for the call's last page. */
static void judge_page(const struct call *call, const struct observed_page *page,
                       const struct observed_page *next)
{
    bool goes_on = next && next->bucket == page->bucket;
    struct span span = span_of(call, page->bucket, page->after, page->next_after);
    if (goes_on && !is_full(call, page, span))
        broken(call, INVARIANT_LIMIT, page->bucket, "a page was closed before it was full");
    if (page->has_more != (goes_on || (!next && call->was_cut)))
        broken(call, INVARIANT_READ, page->bucket, "a page has the wrong `has_more`");
    if (goes_on && next->after != page->next_after)
        broken(call, INVARIANT_READ, page->bucket,
               "a page does not begin where the last one ended");
    if (page->op_count == 0 && page->next_after != call->read->checkpoint)
        broken(call, INVARIANT_READ, page->bucket, "an empty page does not end at the checkpoint");
    if (span.documents && page->target > span.target)
        broken(call, INVARIANT_READ, page->bucket,
               "a page has a target that none of its documents has");
    if (span.documents == 0 && (model_is_rechunk(call->model) || (!next && call->was_cut)))
        broken(call, INVARIANT_READ, page->bucket, "a page was given for no document");
}

static int64_t definition_at(const struct call *call, size_t bucket)
{
    const struct history *history = map_get(&model_stream(call->model, call->read->stream)->buckets,
                                            call->read->buckets[bucket].bucket);
    return history ? history->definition : 0;
}

/* In profile current, a call ends with the first definition that has documents to give, and the
 * last call of a read gives every bucket a page. */
static void judge_whole_documents(const struct call *call)
{
    const struct observed_read *read = call->read;
    int64_t definition = 0;
    size_t buckets = 0;
    for (const struct observed_page *page = read->pages; page < read->pages + read->page_count;
         page++) {
        buckets += page == read->pages || page[-1].bucket != page->bucket;
        if (page->op_count == 0) continue;
        if (!definition) definition = definition_at(call, page->bucket);
        if (definition != definition_at(call, page->bucket))
            broken(call, INVARIANT_LIMIT, page->bucket, "a call went on to a second definition");
    }
    if (!call->was_cut && read->more != (buckets < read->bucket_count))
        broken(call, INVARIANT_READ, 0,
               read->more ? "there is said to be more, but all buckets are done"
                          : "the read is said to be done, but a bucket has no page");
}

static void see_notice(struct instance_model *model, const struct run_event *event)
{
    if (event->notice->kind != NOTICE_READ_CALL || model->has_loaded) return;
    const struct observed_read *read = &event->notice->read;
    struct call call = {model, read, *fetch_was_full(model)};
    int64_t ops = 0;
    bool any_has_more = false;
    for (size_t i = 0; i < read->page_count; i++) {
        ops += (int64_t)read->pages[i].op_count;
        any_has_more |= read->pages[i].has_more;
    }
    call.was_cut |= model_is_rechunk(model) && ops == model_knobs(model)->read_limit;
    for (size_t i = 0; i < read->page_count; i++)
        judge_page(&call, &read->pages[i], i + 1 < read->page_count ? &read->pages[i + 1] : NULL);
    if (!model_is_rechunk(model))
        judge_whole_documents(&call);
    else if (read->more && !any_has_more)
        broken(&call, INVARIANT_READ, 0, "there is said to be more, but no page has more");
}

const struct check limit_pages_check = {
    .name = "limit of pages",
    .needs = EVIDENCE_TRANSACTIONS | EVIDENCE_NOTICES | EVIDENCE_COSTS,
    .on = {[EVENT_READ] = see_read, [EVENT_NOTICE] = see_notice},
};
