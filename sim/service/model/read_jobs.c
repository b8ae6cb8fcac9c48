/* Storage's own answers to reads and checksum queries, with none of the sync stream's guards. */
#include "core/base/number.h"
#include "core/bucket/append.h"
#include "core/bucket/reader.h"
#include "sim/service/model/model.h"

static struct read_request request_of(struct port_job *job, struct bucket_cursor **cursors)
{
    VECTOR(struct bucket_cursor) buckets = {.arena = &job->arena};
    for (struct doc_cursor each = doc_fields(job_text(job, "buckets")); doc_next(&each);)
        vector_push(&buckets, (struct bucket_cursor){bucket_of(each.item.bytes),
                                                     doc_integer(each.item.bytes, "after")});
    *cursors = buckets.items;
    return (struct read_request){buckets.items, buckets.count,
                                 .checkpoint = job_integer(job, "until", 0)};
}

static void yield_ops(struct port_job *job, struct text bucket, const struct read_page *page)
{
    for (size_t i = 0; i < page->op_count; i++) {
        const struct observed_op *op = &page->ops[i];
        job_yield(job, item_string(bucket), item_i64(op->id),
                  item_string(text_of(op_kind_name((enum op_kind)op->kind))),
                  item_string(op->table), item_string(op->row_id), item_string(op->subkey),
                  item_i64(op->checksum), item_string(op->data));
    }
}

static enum status read_all(struct port_job *job)
{
    struct bucket_cursor *cursors;
    struct read_request request = request_of(job, &cursors);
    struct arena arena = {0};
    enum status status = STATUS_OK;
    for (bool more = true; more; arena_reset(&arena)) {
        struct read_result result;
        status = bucket_read(job->context, &request, &arena, &result);
        if (status != STATUS_OK) break;
        vector_each (page, &result.pages) {
            REQUIRE(page->bucket < request.bucket_count);
            yield_ops(job, cursors[page->bucket].bucket.name, page);
            cursors[page->bucket].after = page->next_after;
        }
        size_t unfinished = 0;
        for (size_t i = 0; i < request.bucket_count; i++)
            if (cursors[i].after < request.checkpoint) cursors[unfinished++] = cursors[i];
        request.bucket_count = unfinished;
        more = result.more;
    }
    arena_free(&arena);
    return status;
}

static enum status read_once(struct port_job *job)
{
    struct bucket_cursor *cursors;
    struct read_request request = request_of(job, &cursors);
    struct read_result result;
    enum status status = bucket_read(job->context, &request, &job->arena, &result);
    if (status != STATUS_OK) return status;

    vector_each (page, &result.pages) {
        REQUIRE(page->bucket < request.bucket_count);
        struct buffer ids = {.arena = &job->arena};
        size_t start = doc_begin(&ids);
        for (size_t i = 0; i < page->op_count; i++)
            doc_put_element(&ids, i, item_i64(page->ops[i].id));
        struct text op_ids = doc_end(&ids, start);
        job_yield(job, item_string(cursors[page->bucket].bucket.name), item_i64(page->after),
                  item_array(op_ids), item_i64(page->next_after), item_bool(page->has_more),
                  page->target == NO_TARGET ? item_null() : item_i64(page->target));
    }
    return STATUS_OK;
}

static enum status sum_through_cache(struct port_job *job, int64_t until, struct sum_query *query)
{
    struct service *service = &job->model->service;
    int64_t last_id;
    enum status status = op_counter_read(job->context, &job->arena, &last_id);
    if (status != STATUS_OK) return status;
    struct checksum_request request = {.buckets = &query->bucket,
                                       .bucket_count = 1,
                                       .checkpoint = until,
                                       .now_ms = *service->now_ms,
                                       .policy = CLEAR_IGNORED,
                                       .provisional = until > last_id};
    return checksum_cache_get(service->cache, job->context, &request, &job->arena, &query->sum);
}

static enum status sum(struct port_job *job)
{
    int64_t after = job_integer(job, "after", NO_START), until = job_integer(job, "until", 0);
    struct sum_query query = {bucket_of(job_text(job, "bucket")), .after = after};
    enum status status =
        job_integer(job, "cached", false)
            ? sum_through_cache(job, until, &query)
            : checksums_query(job->context, &query, 1, until, CLEAR_IGNORED, &job->arena);
    if (status != STATUS_OK) return status;

    model_emit(job->model, (struct run_event){EVENT_SUM, .sum = {.bucket = query.bucket.name,
                                                                 .stream = query.bucket.stream,
                                                                 .after = max_i64(after, 0),
                                                                 .until = until,
                                                                 .checksum = query.sum.checksum,
                                                                 .full = query.sum.full}});
    job_yield(job, item_i64(query.sum.checksum), item_i64(query.sum.count),
              item_bool(query.sum.full));
    return STATUS_OK;
}

const struct job_entry read_jobs[] = {
    {"read", .run = read_all, .activity = ACTIVITY_QUERY},
    {"read-call", .run = read_once, .activity = ACTIVITY_QUERY},
    {"checksum", .run = sum, .activity = ACTIVITY_QUERY},
    {0},
};
