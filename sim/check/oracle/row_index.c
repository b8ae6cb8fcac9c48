#include "sim/check/oracle/row_index.h"

struct posting {
    const struct past_version *version;
    bool leaves; /* Only the version before it had the key. */
};

typedef VECTOR(struct posting) posting_list;

struct row_index {
    struct map by_key; /* To a posting_list, in log order. */
    size_t changes;    /* How many of the table's it holds. */
};

static void post(struct row_index *index, struct query_run *run, const struct past_version *keyed,
                 struct posting posting)
{
    if (!version_is_row(keyed)) return;
    struct arena *arena = index->by_key.arena;
    value_list keys = query_row_keys(run, keyed);
    vector_each (key, &keys) {
        double room;
        struct map_entry *entry = map_add(&index->by_key, query_index_key(*key, &room), arena);
        if (!entry->value)
            entry->value = arena_copy(arena, &(posting_list){.arena = arena}, sizeof(posting_list));
        posting_list *list = entry->value;
        if (list->count == 0 || vector_last(list)->version != posting.version)
            vector_push(list, posting);
    }
}

static const struct row_index *index_of(struct query_plans *plans, struct query_run *run,
                                        const struct past_table *table)
{
    struct arena *arena = plans->indexes.arena = plans->by_select.arena;
    const void *name[] = {run->query, table};
    struct map_entry *entry =
        map_add(&plans->indexes, (struct text){(char *)name, sizeof name}, arena);
    if (!entry->value)
        entry->value =
            arena_copy(arena, &(struct row_index){.by_key.arena = arena}, sizeof(struct row_index));
    struct row_index *index = entry->value;
    for (; index->changes < table->changes.count; index->changes++) {
        const struct past_version *version = table->changes.items[index->changes];
        arena_reset(run->scope.arena);
        post(index, run, version, (struct posting){version, false});
        post(index, run, version->older, (struct posting){version, true});
    }
    return index;
}

void row_index_find(struct query_plans *plans, struct query_run *run,
                    const struct past_table *table, int64_t after, version_list *found)
{
    const struct row_index *index = index_of(plans, run, table);
    value_list keys = query_request_keys(run);
    vector_each (key, &keys) {
        double room;
        const posting_list *list = map_get(&index->by_key, query_index_key(*key, &room));
        for (size_t i = list ? list->count : 0; i-- > 0;) {
            const struct past_version *version = list->items[i].version;
            if (version->lsn <= after) break;
            if (version->lsn > run->lsn) continue;
            if (!version->newer || version->newer->lsn > run->lsn)
                vector_push(found, version);
            else if (list->items[i].leaves && after != BEFORE_ALL_ROWS)
                vector_push(found, past_row_at(version->row, run->lsn));
        }
    }
}
