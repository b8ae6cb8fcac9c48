#include "core/sync/ledger.h"

#include "core/base/faults.h"
#include "core/base/marks.h"
#include "core/bucket/state.h"

static struct ledger_entry *entry_of(struct ledger *ledger, struct text name)
{
    struct map_entry *slot = map_add(&ledger->by_name, name, &ledger->arena);
    if (!slot->value) {
        struct ledger_entry *entry = arena_new(&ledger->arena, struct ledger_entry);
        entry->bucket.name = slot->key;
        slot->value = entry;
    }
    return slot->value;
}

void ledger_start_at(struct ledger *ledger, struct text bucket, int64_t position)
{
    entry_of(ledger, bucket)->position = position;
}

/* The entry of each grant, in order. */
static struct ledger_entry **enter_grants(struct ledger *ledger, const struct grants *grants,
                                          struct arena *arena)
{
    map_each (slot, &ledger->by_name) {
        struct ledger_entry *entry = slot->value;
        entry->granted = entry->changed = false;
    }
    struct ledger_entry **entries = arena_array(arena, struct ledger_entry *, grants->list.count);
    for (size_t i = 0; i < grants->list.count; i++) {
        const struct bucket_id *bucket = &grants->list.items[i].bucket;
        struct ledger_entry *entry = entries[i] = entry_of(ledger, bucket->name);
        entry->bucket.stream = bucket->stream;
        entry->bucket.definition = bucket->definition;
        entry->granted = true;
        entry->changed = !entry->listed || !ledger->has_sums;
    }
    return entries;
}

static enum status find_changes(struct ledger *ledger, struct context *context,
                                const struct grants *grants, struct arena *arena)
{
    if (!ledger->has_sums || ledger->summed_at == grants->checkpoint || grants->list.count == 0)
        return STATUS_OK;
    bucket_ids written = {.arena = arena};
    enum status status = buckets_changed(context, grants->list.items[0].bucket.stream,
                                         ledger->summed_at, arena, &written);
    if (status != STATUS_OK) return status;
    vector_each (bucket, &written) {
        struct ledger_entry *entry = map_get(&ledger->by_name, bucket->name);
        if (entry) entry->changed = true;
    }
    return STATUS_OK;
}

/* Gives one sum for each changed entry, in order. */
static enum status sum_changes(struct context *context, struct checksum_cache *cache,
                               const struct grants *grants, struct ledger_entry *const *entries,
                               int64_t now_ms, struct arena *arena, struct bucket_sum **sums)
{
    bucket_ids buckets = {.arena = arena};
    for (size_t i = 0; i < grants->list.count; i++)
        if (entries[i]->changed) vector_push(&buckets, entries[i]->bucket);
    *sums = arena_array(arena, struct bucket_sum, buckets.count);
    if (buckets.count == 0) return STATUS_OK;

    bool blind = fault_on(context, FAULT_CLEAR_BEYOND_CHECKPOINT);
    struct checksum_request request = {.buckets = buckets.items,
                                       .bucket_count = buckets.count,
                                       .checkpoint = grants->checkpoint,
                                       .now_ms = now_ms,
                                       .policy = blind ? CLEAR_IGNORED : CLEAR_INVALIDATES};
    return checksum_cache_get(cache, context, &request, arena, *sums);
}

/* A bucket that a line leaves out loses its position, as the client deletes it. */
static void tell_removals(struct ledger *ledger, struct arena *arena, struct sync_line *line)
{
    VECTOR(struct text) removed = {.arena = arena};
    map_each (slot, &ledger->by_name) {
        struct ledger_entry *entry = slot->value;
        if (entry->granted) continue;
        if (entry->listed) vector_push(&removed, entry->bucket.name);
        *entry = (struct ledger_entry){.bucket = entry->bucket};
    }
    line->removed = removed.items;
    line->removed_count = removed.count;
}

/* A new priority counts too: the client must know which buckets a partial completion covers. */
static bool figures_differ(const struct line_bucket *a, const struct line_bucket *b)
{
    return a->checksum != b->checksum || a->count != b->count || a->priority != b->priority;
}

static void tell_updates(struct ledger *ledger, const struct grants *grants,
                         struct ledger_entry *const *entries, const struct bucket_sum *sums,
                         struct arena *arena, struct sync_line *line)
{
    VECTOR(struct line_bucket) updated = {.arena = arena};
    ledger->listed.count = 0;
    for (size_t i = 0; i < grants->list.count; i++) {
        struct ledger_entry *entry = entries[i];
        struct line_bucket figures = entry->told;
        figures.name = entry->bucket.name;
        figures.priority = grants->list.items[i].priority;
        if (entry->changed) {
            figures.checksum = (uint32_t)sums->checksum;
            figures.count = sums->count;
            sums++;
        }
        if (!entry->listed || figures_differ(&figures, &entry->told)) {
            vector_push(&updated, figures);
            entry->told = figures;
            entry->listed = entry->pending = true;
        }
        vector_push(&ledger->listed, entry);
    }
    line->buckets = updated.items;
    line->bucket_count = updated.count;
}

enum status ledger_update(struct ledger *ledger, struct context *context,
                          struct checksum_cache *cache, const struct grants *grants, int64_t now_ms,
                          struct arena *arena, struct sync_line *line)
{
    struct ledger_entry **entries = enter_grants(ledger, grants, arena);
    struct bucket_sum *sums = NULL;
    enum status status = find_changes(ledger, context, grants, arena);
    if (status == STATUS_OK)
        status = sum_changes(context, cache, grants, entries, now_ms, arena, &sums);

    ledger->summed_at = grants->checkpoint;
    if (status != STATUS_OK) {
        if (!fault_on(context, FAULT_SKIPPED_CHECKPOINT_DIFF)) ledger->has_sums = false;
        return status;
    }

    line->kind = ledger->has_told ? LINE_CHECKPOINT_DIFF : LINE_CHECKPOINT;
    tell_removals(ledger, arena, line);
    tell_updates(ledger, grants, entries, sums, arena, line);
    if (line->removed_count) mark_hit(context, MARK_BUCKET_REMOVED);
    ledger->has_sums = ledger->has_told = true;
    return STATUS_OK;
}

void ledger_free(struct ledger *ledger)
{
    map_free(&ledger->by_name);
    vector_free(&ledger->listed);
    arena_free(&ledger->arena);
}
