#include "core/bucket/cache.h"

#include "core/base/faults.h"
#include "core/base/map.h"
#include "core/base/marks.h"
#include "core/bucket/op.h"
#include "core/bucket/state.h"

struct entry {
    struct entry *older, *newer; /* By last use, in a ring through the cache's `ring`. */
    struct history *history;
    int64_t checkpoint, stored_ms;
    struct bucket_sum sum;
};

/* One bucket's entries, by checkpoint. Freed when its last entry is dropped. */
struct history {
    VECTOR(struct entry *) entries;
    size_t name_size;
    char name[];
};

struct checksum_cache {
    struct map histories; /* By name. */
    struct entry ring;    /* `ring.newer` is the least recently used entry. */
    int64_t count;
};

struct checksum_cache *checksum_cache_new(void)
{
    struct checksum_cache *cache = heap_new(struct checksum_cache);
    cache->ring.older = cache->ring.newer = &cache->ring;
    return cache;
}

void checksum_cache_free(struct checksum_cache *cache)
{
    if (!cache) return;
    map_each (slot, &cache->histories) {
        struct history *history = slot->value;
        vector_each (entry, &history->entries) free(*entry);
        vector_free(&history->entries);
        free(history);
    }
    map_free(&cache->histories);
    free(cache);
}

static void unlink_entry(struct entry *entry)
{
    entry->older->newer = entry->newer;
    entry->newer->older = entry->older;
}

static void link_as_newest(struct checksum_cache *cache, struct entry *entry)
{
    entry->newer = &cache->ring;
    entry->older = cache->ring.older;
    entry->older->newer = entry->newer->older = entry;
}

static size_t count_through(const struct history *history, int64_t checkpoint)
{
    size_t low = 0, high = history->entries.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (history->entries.items[middle]->checkpoint <= checkpoint)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void drop(struct checksum_cache *cache, struct entry *entry)
{
    struct history *history = entry->history;
    vector_remove(&history->entries, count_through(history, entry->checkpoint) - 1, 1);
    unlink_entry(entry);
    free(entry);
    cache->count--;
    if (history->entries.count > 0) return;
    map_remove(&cache->histories, (struct text){history->name, history->name_size});
    vector_free(&history->entries);
    free(history);
}

static struct entry *latest_through(const struct checksum_cache *cache, struct text bucket,
                                    int64_t checkpoint)
{
    const struct history *history = map_get(&cache->histories, bucket);
    size_t count = history ? count_through(history, checkpoint) : 0;
    return count ? history->entries.items[count - 1] : NULL;
}

void checksum_cache_forget(struct checksum_cache *cache, struct text bucket, int64_t from)
{
    for (struct entry *entry;
         (entry = latest_through(cache, bucket, INT64_MAX)) && entry->checkpoint >= from;)
        drop(cache, entry);
}

/* The newest unexpired entry at or below the checkpoint. Marks that entry as recently used. */
static const struct entry *use_entry(struct checksum_cache *cache, const struct context *context,
                                     const struct checksum_request *request, struct text bucket)
{
    struct entry *entry;
    while ((entry = latest_through(cache, bucket, request->checkpoint)) &&
           request->now_ms - entry->stored_ms > context->knobs.cache_lifetime)
        drop(cache, entry);
    if (entry) {
        unlink_entry(entry);
        link_as_newest(cache, entry);
    }
    return entry;
}

static struct history *history_of(struct checksum_cache *cache, struct text bucket)
{
    struct history *history = map_get(&cache->histories, bucket);
    if (history) return history;
    history = heap_zeroed(1, sizeof *history + bucket.size);
    history->name_size = bucket.size;
    text_write(history->name, bucket);
    map_add(&cache->histories, (struct text){history->name, bucket.size}, NULL)->value = history;
    return history;
}

static void store(struct checksum_cache *cache, const struct checksum_request *request,
                  struct text bucket, struct bucket_sum sum)
{
    struct history *history = history_of(cache, bucket);
    struct entry *entry = heap_new(struct entry);
    *entry = (struct entry){.history = history,
                            .checkpoint = request->checkpoint,
                            .stored_ms = request->now_ms,
                            .sum = sum};
    link_as_newest(cache, entry);
    cache->count++;

    size_t place = count_through(history, entry->checkpoint);
    vector_push(&history->entries, entry);
    struct entry **entries = history->entries.items;
    for (size_t i = history->entries.count - 1; i > place; i--) entries[i] = entries[i - 1];
    entries[place] = entry;
}

static void shrink_to(struct checksum_cache *cache, int64_t count)
{
    for (struct entry *entry = cache->ring.newer, *next; cache->count > count; entry = next) {
        next = entry->newer;
        drop(cache, entry);
    }
}

/* The buckets that have no entry at the checkpoint. */
struct misses {
    VECTOR(struct sum_query) queries;
    VECTOR(size_t) indexes; /* Into the request. */
};

/* A query with no cached sum starts from the sum that compaction saved in `compacted_state`. */
static enum status use_saved_sums(struct context *context, int64_t checkpoint,
                                  struct misses *misses, struct arena *arena,
                                  struct bucket_sum *sums)
{
    bucket_states states = {.arena = arena};
    vector_each (query, &misses->queries) {
        if (query->after == NO_START)
            vector_push(&states, (struct bucket_state){.bucket = query->bucket});
    }
    enum status status = bucket_states_get(context, states.items, states.count, arena);
    if (status != STATUS_OK) return status;

    for (size_t i = 0, next = 0; next < states.count; i++) {
        if (misses->queries.items[i].after != NO_START) continue;
        const struct bucket_state *state = &states.items[next++];
        if (!state->compacted.exists || state->compacted.op_id > checkpoint) continue;
        mark_hit(context, MARK_SUM_FROM_SAVED);
        misses->queries.items[i].after = state->compacted.op_id;
        sums[misses->indexes.items[i]] = (struct bucket_sum){
            checksum_wrap(state->compacted.checksum), state->compacted.stats.count, true};
    }
    return STATUS_OK;
}

static struct bucket_sum add_to_base(const struct context *context, struct bucket_sum base,
                                     struct sum_query query)
{
    if (query.after != NO_START && query.sum.full) {
        mark_hit(context, MARK_SUM_REPLACES_CACHED);
        if (fault_on(context, FAULT_CACHE_ADDS_ACROSS_CLEAR)) query.sum.full = false;
    }
    return bucket_sum_combine(base, query.sum);
}

enum status checksum_cache_get(struct checksum_cache *cache, struct context *context,
                               const struct checksum_request *request, struct arena *arena,
                               struct bucket_sum *sums)
{
    struct misses misses = {.queries.arena = arena, .indexes.arena = arena};
    for (size_t i = 0; i < request->bucket_count; i++) {
        const struct entry *entry = use_entry(cache, context, request, request->buckets[i].name);
        sums[i] = entry ? entry->sum : (struct bucket_sum){.full = true};
        if (entry && entry->checkpoint == request->checkpoint) continue;
        vector_push(&misses.queries,
                    (struct sum_query){.bucket = request->buckets[i],
                                       .after = entry ? entry->checkpoint : NO_START});
        vector_push(&misses.indexes, i);
    }
    enum status status = use_saved_sums(context, request->checkpoint, &misses, arena, sums);
    if (status == STATUS_OK)
        status = checksums_query(context, misses.queries.items, misses.queries.count,
                                 request->checkpoint, request->policy, arena);
    if (status != STATUS_OK) return status;

    for (size_t i = 0; i < misses.queries.count; i++) {
        const struct sum_query *query = &misses.queries.items[i];
        struct bucket_sum *sum = &sums[misses.indexes.items[i]];
        *sum = add_to_base(context, *sum, *query);
        bool is_early = request->provisional && !fault_on(context, FAULT_FUTURE_SUM_CACHED);
        bool is_late = query->below_clear && !fault_on(context, FAULT_CLEAR_BEYOND_CHECKPOINT);
        if (!is_early && !is_late) store(cache, request, query->bucket.name, *sum);
    }
    shrink_to(cache, context->knobs.cache_entries);
    return STATUS_OK;
}
