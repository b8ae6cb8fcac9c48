#include "core/sync/checksum_state.h"

#include "core/base/faults.h"
#include "core/base/marks.h"
#include "core/base/number.h"
#include "core/bucket/state.h"

static struct bucket_progress *entry_of(struct checksum_state *state, struct text name)
{
    struct map_entry *slot = map_add(&state->by_name, name, &state->arena);
    if (!slot->value) {
        struct bucket_progress *entry = arena_new(&state->arena, struct bucket_progress);
        entry->bucket.name = slot->key;
        entry->number = state->by_name.count;
        slot->value = entry;
    }
    return slot->value;
}

void checksum_state_start_at(struct checksum_state *state, struct text bucket, int64_t after_op)
{
    entry_of(state, bucket)->after_op = after_op;
}

/* The entry of each resolved bucket, in order. */
static struct bucket_progress **enter_resolved_buckets(struct checksum_state *state,
                                                       const struct resolved_buckets *resolved,
                                                       struct arena *arena)
{
    state->updates++;
    struct bucket_progress **entries =
        arena_array(arena, struct bucket_progress *, resolved->list.count);
    for (size_t i = 0; i < resolved->list.count; i++) {
        const struct bucket_id *bucket = &resolved->list.items[i].bucket;
        struct bucket_progress *entry = entries[i] = entry_of(state, bucket->name);
        entry->bucket.stream = bucket->stream;
        entry->bucket.definition = bucket->definition;
        entry->resolved_in_update = state->updates;
        entry->changed = !entry->listed || !state->has_sums;
    }
    return entries;
}

static enum status find_changes(struct checksum_state *state, struct context *context,
                                const struct resolved_buckets *resolved, struct arena *arena)
{
    if (!state->has_sums || state->summed_at == resolved->checkpoint) return STATUS_OK;
    bucket_ids wanted = {.arena = arena}, written = {.arena = arena};
    vector_reserve(&wanted, resolved->list.count);
    vector_each (each, &resolved->list) vector_push(&wanted, each->bucket);
    enum status status = buckets_changed(context, &wanted, state->summed_at, arena, &written);
    if (status != STATUS_OK) return status;
    vector_each (bucket, &written) {
        struct bucket_progress *entry = map_get(&state->by_name, bucket->name);
        if (entry) entry->changed = true;
    }
    return STATUS_OK;
}

/* Gives one sum for each changed entry, in order. */
static enum status sum_changes(struct context *context, struct checksum_cache *cache,
                               const struct resolved_buckets *resolved,
                               struct bucket_progress *const *entries, int64_t now_ms,
                               struct arena *arena, struct bucket_sum **sums)
{
    bucket_ids buckets = {.arena = arena};
    for (size_t i = 0; i < resolved->list.count; i++)
        if (entries[i]->changed) vector_push(&buckets, entries[i]->bucket);
    *sums = arena_array(arena, struct bucket_sum, buckets.count);
    if (buckets.count == 0) return STATUS_OK;

    bool blind = fault_on(context, FAULT_CLEAR_BEYOND_CHECKPOINT);
    struct checksum_request request = {.buckets = buckets.items,
                                       .bucket_count = buckets.count,
                                       .checkpoint = resolved->checkpoint,
                                       .now_ms = now_ms,
                                       .policy = blind ? CLEAR_IGNORED : CLEAR_INVALIDATES};
    return checksum_cache_get(cache, context, &request, arena, *sums);
}

static int compare_numbers(const void *a, const void *b)
{
    return compare_i64((int64_t)(*(struct bucket_progress *const *)a)->number,
                       (int64_t)(*(struct bucket_progress *const *)b)->number);
}

/* The buckets that the client holds, by its request or by our last line, and that it has lost. */
static bucket_progress_list lost_buckets(const struct checksum_state *state, struct arena *arena)
{
    bucket_progress_list lost = {.arena = arena};
    if (!state->has_announced)
        map_each (slot, &state->by_name) {
            struct bucket_progress *entry = slot->value;
            if (entry->resolved_in_update != state->updates) vector_push(&lost, entry);
        }
    vector_each (entry, &state->listed)
        if ((*entry)->resolved_in_update != state->updates) vector_push(&lost, *entry);
    vector_sort(&lost, compare_numbers);
    return lost;
}

/* The client deletes a removed bucket, so the bucket starts from op 0 if it ever returns. */
static void list_removed_buckets(struct checksum_state *state, struct arena *arena,
                                 struct sync_line *line)
{
    VECTOR(struct text) removed = {.arena = arena};
    bucket_progress_list lost = lost_buckets(state, arena);
    vector_each (each, &lost) {
        struct bucket_progress *entry = *each;
        if (entry->listed) vector_push(&removed, entry->bucket.name);
        *entry = (struct bucket_progress){.bucket = entry->bucket, .number = entry->number};
    }
    line->removed = removed.items;
    line->removed_count = removed.count;
}

/* A new priority counts too: the client must know which buckets a partial completion covers. */
static bool figures_differ(const struct context *context, const struct line_bucket *a,
                           const struct line_bucket *b)
{
    return a->checksum != b->checksum || a->count != b->count ||
           (a->priority != b->priority && !fault_on(context, FAULT_PRIORITY_CHANGE_UNANNOUNCED));
}

static void list_updated_buckets(struct checksum_state *state, const struct context *context,
                                 const struct resolved_buckets *resolved,
                                 struct bucket_progress *const *entries,
                                 const struct bucket_sum *sums, struct arena *arena,
                                 struct sync_line *line)
{
    VECTOR(struct line_bucket) updated = {.arena = arena};
    state->listed.count = 0;
    for (size_t i = 0; i < resolved->list.count; i++) {
        struct bucket_progress *entry = entries[i];
        struct line_bucket figures = entry->announced;
        figures.name = entry->bucket.name;
        figures.priority = resolved->list.items[i].priority;
        if (entry->changed) {
            figures.checksum = (uint32_t)sums->checksum;
            figures.count = sums->count;
            sums++;
        }
        if (!entry->listed || figures_differ(context, &figures, &entry->announced)) {
            entry->announced = figures;
            figures.reasons = resolved->list.items[i].reasons.items;
            figures.reason_count = resolved->list.items[i].reasons.count;
            vector_push(&updated, figures);
            entry->listed = entry->pending = true;
        }
        entry->announced.priority = figures.priority;
        entry->hidden_priority =
            state->has_announced ? NO_PRIORITY : resolved->list.items[i].hidden_priority;
        vector_push(&state->listed, entry);
    }
    line->buckets = updated.items;
    line->bucket_count = updated.count;
}

enum status checksum_state_update(struct checksum_state *state, struct context *context,
                                  struct checksum_cache *cache,
                                  const struct resolved_buckets *resolved, int64_t now_ms,
                                  struct arena *arena, struct sync_line *line)
{
    struct bucket_progress **entries = enter_resolved_buckets(state, resolved, arena);
    struct bucket_sum *sums = NULL;
    enum status status = find_changes(state, context, resolved, arena);
    if (status == STATUS_OK)
        status = sum_changes(context, cache, resolved, entries, now_ms, arena, &sums);

    state->summed_at = resolved->checkpoint;
    if (status != STATUS_OK) {
        if (!fault_on(context, FAULT_SKIPPED_CHECKPOINT_DIFF)) state->has_sums = false;
        return status;
    }

    line->kind = state->has_announced ? LINE_CHECKPOINT_DIFF : LINE_CHECKPOINT;
    line->streams = resolved->streams.items;
    line->stream_count = resolved->streams.count;
    list_removed_buckets(state, arena, line);
    list_updated_buckets(state, context, resolved, entries, sums, arena, line);
    if (line->removed_count) mark_hit(context, MARK_BUCKET_REMOVED);
    state->has_sums = state->has_announced = true;
    return STATUS_OK;
}

void checksum_state_free(struct checksum_state *state)
{
    map_free(&state->by_name);
    vector_free(&state->listed);
    arena_free(&state->arena);
}
