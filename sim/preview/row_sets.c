/* Ten thousand users may share a bucket of a million rows, so counting must not visit each user's
 * rows. A row that lies in one bucket is counted with its bucket. Rows that lie in several are
 * visited, but what a large bucket adds to the larger ones before it is remembered. */
#include "sim/preview/row_sets.h"

#include "core/base/number.h"

enum { LARGE_BUCKET_ROWS = 256 };

bucket_list buckets_given(const struct config_index *index, const struct request_result *result,
                          struct arena *arena)
{
    bucket_list buckets = {.arena = arena};
    int64_t stamp = ++index->space->stamp;
    vector_each (given, &result->buckets) {
        struct indexed_bucket *bucket = index_bucket(index, given);
        if (!bucket || bucket->stamp == stamp) continue;
        bucket->stamp = stamp;
        vector_push(&buckets, bucket);
    }
    return buckets;
}

/* A row that left the bucket and came back is listed twice. */
static void prune_overlap(struct row_space *space, struct indexed_bucket *bucket)
{
    if (bucket->removed_at_pruning == bucket->removed) return;
    bucket->removed_at_pruning = bucket->removed;
    int64_t stamp = ++space->stamp;
    size_t kept = 0;
    vector_each (row, &bucket->overlap) {
        if ((*row)->stamp != stamp && row_is_in_bucket(*row, bucket))
            bucket->overlap.items[kept++] = *row;
        (*row)->stamp = stamp;
    }
    bucket->overlap.count = kept;
}

static bool is_in_stamped_bucket(const struct synced_row *row, int64_t stamp)
{
    for (const struct placement *each = row->placements; each; each = each->next)
        if (each->bucket->stamp == stamp) return true;
    return false;
}

/* Whether the row is met for the first time, and lies in no bucket that has the stamp. */
static bool is_fresh(struct synced_row *row, int64_t stamp)
{
    if (row->stamp == stamp) return false;
    row->stamp = stamp;
    return !is_in_stamped_bucket(row, stamp);
}

static int64_t count_fresh(const struct indexed_bucket *bucket, int64_t stamp)
{
    int64_t count = 0;
    vector_each (row, &bucket->overlap) count += is_fresh(*row, stamp);
    return count;
}

static int compare_largest_first(const void *a, const void *b)
{
    const struct indexed_bucket *left = *(struct indexed_bucket *const *)a;
    const struct indexed_bucket *right = *(struct indexed_bucket *const *)b;
    int order = compare_i64((int64_t)right->overlap.count, (int64_t)left->overlap.count);
    return order ? order : compare_i64((int64_t)left->number, (int64_t)right->number);
}

static struct map_entry *memo_of(struct map *memos, const void *first, const void *second)
{
    const void *pair[] = {first, second};
    return map_add(memos, (struct text){(const char *)pair, sizeof pair}, memos->arena);
}

int64_t rows_count(struct row_space *space, bucket_list *buckets)
{
    if (buckets->count == 0) return 0;
    vector_sort(buckets, compare_largest_first);
    for (size_t i = 1; i < buckets->count; i++) prune_overlap(space, buckets->items[i]);
    qsort(buckets->items + 1, buckets->count - 1, sizeof(void *), compare_largest_first);

    struct indexed_bucket *first = buckets->items[0];
    int64_t count = (int64_t)(first->rows.count - first->removed);
    int64_t stamp = first->stamp = ++space->stamp;
    const void *so_far = first; /* An address that stands for all the buckets so far. */
    for (size_t i = 1; i < buckets->count; i++) {
        struct indexed_bucket *bucket = buckets->items[i];
        count += (int64_t)(bucket->rows.count - bucket->removed - bucket->overlap.count);
        if (bucket->overlap.count < LARGE_BUCKET_ROWS) {
            count += count_fresh(bucket, stamp);
            continue;
        }
        struct map_entry *memo = memo_of(&space->unions, so_far, bucket);
        if (!memo->value)
            memo->value =
                arena_copy(space->arena, &(int64_t){count_fresh(bucket, stamp)}, sizeof(int64_t));
        so_far = memo->value;
        count += *(const int64_t *)memo->value;
        bucket->stamp = stamp;
    }
    return count;
}

static int compare_rows(const void *a, const void *b)
{
    const struct synced_row *left = *(struct synced_row *const *)a;
    const struct synced_row *right = *(struct synced_row *const *)b;
    int order = text_compare(left->table, right->table);
    return order ? order : text_compare(left->id, right->id);
}

/* The bucket's rows, less some that are sure to lie in a stamped bucket. After most edits of a
 * config, a large bucket is nearly the same as one of the other config's, which any of its rows
 * leads to. What is left without that twin is remembered. */
static const synced_row_list *rows_without_twin(struct row_space *space,
                                                const struct indexed_bucket *bucket, int64_t stamp)
{
    if (bucket->rows.count < LARGE_BUCKET_ROWS) return &bucket->rows;
    const struct indexed_bucket *twin = NULL;
    const struct synced_row *sample = bucket->rows.items[bucket->rows.count / 2];
    for (const struct placement *each = sample->placements; each; each = each->next)
        if (each->bucket->stamp == stamp && (!twin || each->bucket->rows.count > twin->rows.count))
            twin = each->bucket;
    if (!twin || twin->rows.count < bucket->rows.count / 2) return &bucket->rows;

    struct map_entry *memo = memo_of(&space->differences, bucket, twin);
    if (memo->value) return memo->value;
    synced_row_list rest = {.arena = space->arena};
    vector_each (row, &bucket->rows)
        if (!row_is_in_bucket(*row, twin)) vector_push(&rest, *row);
    return memo->value = arena_copy(space->arena, &rest, sizeof rest);
}

synced_row_list rows_apart(struct row_space *space, const bucket_list *buckets,
                           const bucket_list *others, size_t most, struct arena *arena)
{
    int64_t stamp = ++space->stamp;
    vector_each (other, others) (*other)->stamp = stamp;
    synced_row_list rows = {.arena = arena};
    for (size_t i = 0; i < buckets->count && rows.count < most; i++) {
        const synced_row_list *candidates = rows_without_twin(space, buckets->items[i], stamp);
        for (size_t j = 0; j < candidates->count && rows.count < most; j++)
            if (is_fresh(candidates->items[j], stamp)) vector_push(&rows, candidates->items[j]);
    }
    vector_sort(&rows, compare_rows);
    return rows;
}
