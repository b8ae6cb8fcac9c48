#include "sim/check/oracle/probe.h"

/* The versions that have, or had, one key. */
struct postings {
    version_list current; /* In log order. Up to half of them may have been replaced. */
    version_list ended;   /* In the order in which they were replaced. */
    size_t replaced;      /* How many have ended since `current` was last swept. */
};

struct row_index {
    struct map by_key;
    struct change_reader changes;
};

struct probe *probe_new(struct query_plans *plans, const struct from *from)
{
    struct arena *arena = plans->by_select.arena;
    struct probe probe = {.from = from, .parts.arena = arena, .filters.arena = arena};
    return arena_copy(arena, &probe, sizeof probe);
}

static bool side_expands(struct key_side side) { return side.elements || side.operand->expands; }

void probe_add_part(struct probe *probe, struct key_part part)
{
    vector_each (earlier, &probe->parts)
        for (size_t side = 0; side < 2; side++)
            if (side_expands(earlier->sides[side]) && side_expands(part.sides[side])) return;
    vector_push(&probe->parts, part);
}

static void append_address(struct buffer *name, const void *address)
{
    buffer_append(name, (struct text){(const char *)&address, sizeof address});
}

void probe_finish(struct probe *probe, struct query_plans *plans, const condition_list *conditions)
{
    vector_each (condition, conditions)
        if (condition_owner(*condition).table == probe->from)
            vector_push(&probe->filters, *condition);

    /* The branches of a query often index a table in the same way. */
    struct arena *arena = plans->indexes.arena = plans->by_select.arena;
    struct buffer name = {.arena = arena};
    append_address(&name, probe->from);
    vector_each (part, &probe->parts) append_address(&name, part->sides[SIDE_ROW].operand);
    append_address(&name, NULL);
    vector_each (filter, &probe->filters) append_address(&name, *filter);
    struct map_entry *entry = map_add(&plans->indexes, buffer_text(&name), NULL);
    if (!entry->value) {
        struct row_index index = {.by_key.arena = arena,
                                  .changes = change_reader_new(&probe->from->table)};
        entry->value = arena_copy(arena, &index, sizeof index);
    }
    probe->index = entry->value;
}

static value_list side_values(struct query_run *run, struct key_side side, struct value *single)
{
    if (!side.elements) return operand_values(run, side.operand, single);
    value_list all = {.arena = run->scope.arena};
    element_list elements = query_elements(run, side.elements);
    vector_each (element, &elements) {
        query_bind_element(run, side.elements, *element);
        value_list values = operand_values(run, side.operand, single);
        vector_each (value, &values) vector_push(&all, *value);
    }
    return all;
}

static struct text extended_key(struct arena *arena, struct text key, struct value value)
{
    /* Adding zero turns -0.0 into 0.0. */
    bool is_text = value.type == VALUE_TEXT;
    double number = !is_text && value_is_key(value) && !value_is_named_null(value)
                        ? value_to_real(value).real + 0.0
                        : 0.0;
    struct text bytes = is_text ? value.bytes : (struct text){(const char *)&number, sizeof number};
    size_t size = key.size + bytes.size + 1;
    char *extended = arena_alloc(arena, size);
    *text_write(text_write(extended, key), bytes) = '\0';
    return (struct text){extended, size};
}

static key_list keys_of(const struct probe *probe, struct query_run *run, size_t side)
{
    key_list keys = {.arena = run->scope.arena};
    vector_push(&keys, TEXT(""));
    vector_each (part, &probe->parts) {
        struct value single;
        value_list values = side_values(run, part->sides[side], &single);
        key_list longer = {.arena = keys.arena};
        vector_each (value, &values) {
            /* A null that is sought may find an infinity. */
            bool keeps_null = part->links_null || side == SIDE_SOUGHT;
            if (!value_is_key(*value) && !(value_is_null(*value) && keeps_null)) continue;
            vector_each (key, &keys) vector_push(&longer, extended_key(keys.arena, *key, *value));
        }
        keys = longer;
    }
    return keys;
}

key_list probe_row_keys(const struct probe *probe, struct query_run *run,
                        const struct past_version *row)
{
    if (!version_is_row(row)) return (key_list){0};
    query_bind_row(run, probe->from, row);
    return conditions_hold(run, &probe->filters) ? keys_of(probe, run, SIDE_ROW) : (key_list){0};
}

key_list probe_sought_keys(const struct probe *probe, struct query_run *run)
{
    return keys_of(probe, run, SIDE_SOUGHT);
}

static struct postings *postings_of(struct row_index *index, struct text key)
{
    struct arena *arena = index->by_key.arena;
    struct map_entry *entry = map_add(&index->by_key, key, arena);
    if (!entry->value) {
        struct postings postings = {.current.arena = arena, .ended.arena = arena};
        entry->value = arena_copy(arena, &postings, sizeof postings);
    }
    return entry->value;
}

/* An array may give a row the same key twice. */
static void push_once(version_list *list, const struct past_version *version)
{
    if (list->count == 0 || *vector_last(list) != version) vector_push(list, version);
}

static void end_version(struct postings *postings, const struct past_version *version)
{
    push_once(&postings->ended, version);
    if (2 * ++postings->replaced <= postings->current.count) return;
    size_t kept = 0;
    vector_each (each, &postings->current)
        if (!(*each)->newer) postings->current.items[kept++] = *each;
    postings->current.count = kept;
    postings->replaced = 0;
}

/* It works on a copy of the run, because a row whose key fails links to nothing, beyond doubt. */
static void catch_up(const struct probe *probe, const struct query_run *asking)
{
    struct row_index *index = probe->index;
    struct query_run run = *asking;
    run.scope.arena = &run.source->scratch;
    version_list changes = change_reader_take(&index->changes, run.source);
    vector_each (each, &changes) {
        const struct past_version *version = *each;
        if (!table_pattern_matches(&probe->from->table, version->row->table->name)) continue;
        arena_reset(run.scope.arena);
        key_list lost = probe_row_keys(probe, &run, version->older);
        vector_each (key, &lost) end_version(postings_of(index, *key), version->older);
        if (version->newer) continue;
        key_list gained = probe_row_keys(probe, &run, version);
        vector_each (key, &gained) push_once(&postings_of(index, *key)->current, version);
    }
}

struct row_cursor probe_open(const struct probe *probe, const struct query_run *run,
                             struct text key, int64_t since)
{
    catch_up(probe, run);
    const struct postings *postings = map_get(&probe->index->by_key, key);
    if (!postings) return (struct row_cursor){0};
    return (struct row_cursor){.postings = postings,
                               .current = postings->current.count,
                               .ended = postings->ended.count,
                               .since = since,
                               .until = run->lsn};
}

const struct past_version *row_cursor_next(struct row_cursor *cursor)
{
    while (cursor->current > 0) {
        const struct past_version *version = cursor->postings->current.items[--cursor->current];
        if (cursor->skips_unchanged && version->lsn <= cursor->since)
            cursor->current = 0;
        else if (!version->newer && version->lsn <= cursor->until)
            return version;
    }
    while (cursor->ended > 0) {
        const struct past_version *version = cursor->postings->ended.items[--cursor->ended];
        if (version->newer->lsn <= cursor->since) break;
        int times = version_is_in_force(version, cursor->since) +
                    version_is_in_force(version, cursor->until);
        if (times == 1 || (times == 2 && !cursor->skips_unchanged)) return version;
    }
    cursor->ended = 0;
    return NULL;
}
