/* What users could get beyond their own request, by subscribing or with other parameters. */
#include "core/rules/compiled.h"
#include "sim/host/process.h"
#include "sim/preview/requests.h"
#include "sim/preview/row_search.h"
#include "sim/preview/row_sets.h"
#include "sim/tools/preview/preview.h"

static struct map find_requests(struct preview *preview, const struct stream_definition *stream,
                                struct text user, struct arena *scratch)
{
    struct request own = team_data_request(&preview->data, user, scratch);
    struct map found = {.arena = scratch};
    requests_find(&preview->search, &preview->index, stream, &own, &found, &preview->record);
    return found;
}

/* Adds the stream's buckets for this request to the keys of `reached`. */
static void add_buckets(const struct config_index *index, struct text stream,
                        const struct request *request, struct map *reached, struct arena *scratch)
{
    struct error refusal;
    struct request_result result = index_resolve(index, request, scratch, &refusal);
    if (refusal.status != STATUS_OK) return;
    vector_each (given, &result.buckets) {
        if (!text_equal(given->stream, stream)) continue;
        struct indexed_bucket *bucket = index_bucket(index, given);
        if (!bucket) continue;
        struct text key = {(const char *)&bucket->number, sizeof bucket->number};
        map_add(reached, key, NULL)->value = bucket;
    }
}

static int64_t rows_in_reach(struct preview *preview, const struct stream_definition *stream,
                             struct text user, struct arena *scratch)
{
    struct arena for_request = {0};
    struct map found = find_requests(preview, stream, user, scratch), reached = {.arena = scratch};
    map_each (entry, &found) {
        const struct found_request *each = entry->value;
        arena_reset(&for_request);
        add_buckets(&preview->index, stream->name, &each->request, &reached, &for_request);
    }
    arena_free(&for_request);
    bucket_list buckets = {.arena = scratch};
    map_each (entry, &reached) vector_push(&buckets, entry->value);
    return rows_count(preview->index.space, &buckets);
}

void preview_find_reach(struct preview *preview, struct arena *scratch, struct progress *progress)
{
    struct request own = team_data_request(&preview->data, TEXT(STAND_IN_USER), preview->arena);
    const text_list *users = &preview->data.users;
    vector_each (stream, &preview->index.rules->streams) {
        if (!stream_is_open(*stream, &own, preview->arena)) continue;
        struct stream_reach reach = {.stream = (*stream)->name};
        preview->record.was_cut_short = false;
        for (size_t i = 0; i < users->count && !interrupt_signal(); i++) {
            arena_reset(scratch);
            preview->search.turn = i;
            int64_t rows = rows_in_reach(preview, *stream, users->items[i], scratch);
            reach.users += rows > 0;
            if (rows > reach.most_rows) reach.most_rows = rows;
            if (i == 0 || rows < reach.fewest_rows) reach.fewest_rows = rows;
            progress_show(progress, "On request: user %zu of %zu", i + 1, users->count);
        }
        reach.is_sample = preview->record.was_cut_short;
        vector_push(&preview->reaches, reach);
    }
}

struct text preview_request_for_row(struct preview *preview, struct text stream, struct text user,
                                    struct arena *scratch)
{
    const struct question *question = &preview->question;
    const struct data_table *table = dataset_table(&preview->data.dataset, question->table);
    const struct source_row *row =
        table ? search_by_key(preview->index.space, table, question->key, scratch) : NULL;
    if (!row) return (struct text){0};
    struct map found = {0};
    vector_each (each, &preview->index.rules->streams)
        if (text_equal((*each)->name, stream)) found = find_requests(preview, *each, user, scratch);
    map_each (entry, &found) {
        const struct found_request *each = entry->value;
        if (row_is_given(&preview->index, &each->request, table->name, row, scratch))
            return each->flags;
    }
    return (struct text){0};
}
