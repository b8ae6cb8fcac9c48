/* Finds the `> no` lines that a row may meet, without trying them all on every row. */
#include <inttypes.h>

#include "sim/results/value.h"
#include "sim/run/expect.h"

/* The bans that each name one exact value of the same field. */
struct ban_group {
    const struct condition *field; /* Any of those conditions. */
    ban_list all;
    struct map by_spelling; /* To a ban_list. */
};

/* No value unless the item is text or an integer. */
static struct text spelling_of(struct bson_item item, struct arena *arena)
{
    if (item_is_integer(item)) return text_format(arena, "%" PRId64, item.integer);
    return item_bytes(item, ITEM_STRING);
}

/* Whether text or an integer can meet the condition only if it is spelled as the condition is. That
 * is not so of `size=1k`, which 1024 meets. */
static bool is_exact(const struct condition *condition, struct arena *arena)
{
    int64_t quantity;
    if (condition->word->relation != IS_EQUAL) return false;
    if (item_is_integer(condition->value))
        return text_equal(condition->written, spelling_of(condition->value, arena));
    return condition->value.type == ITEM_STRING &&
           !quantity_parse(condition->written, KNOB_SIZE, &quantity) &&
           !quantity_parse(condition->written, KNOB_DURATION, &quantity);
}

/* Prefer a condition on `id`, which tells rows apart best; otherwise use the last one. */
static const struct condition *key_of_ban(const struct pattern *ban, struct arena *arena)
{
    const struct condition *key = NULL;
    for (size_t i = 0; i < ban->count && !(key && text_is(key->word->name, "id")); i++)
        if (is_exact(&ban->conditions[i], arena)) key = &ban->conditions[i];
    return key;
}

static void add_to_group(struct judge *judge, const struct pattern *ban,
                         const struct condition *key)
{
    struct arena *arena = judge->arena;
    struct map_entry *entry = map_add(&judge->ban_groups, key->word->name, NULL);
    if (!entry->value) {
        struct ban_group first = {key, {.arena = arena}, {.arena = arena}};
        entry->value = arena_copy(arena, &first, sizeof first);
    }
    struct ban_group *group = entry->value;
    vector_push(&group->all, ban);
    entry = map_add(&group->by_spelling, spelling_of(key->value, arena), NULL);
    if (!entry->value)
        entry->value = arena_copy(arena, &(ban_list){.arena = arena}, sizeof(ban_list));
    vector_push((ban_list *)entry->value, ban);
}

void bans_index(struct judge *judge)
{
    judge->ban_groups.arena = judge->other_bans.arena = judge->arena;
    vector_each (ban, &judge->bans) {
        const struct condition *key = key_of_ban(ban, judge->arena);
        if (key)
            add_to_group(judge, ban, key);
        else
            vector_push(&judge->other_bans, ban);
    }
}

static const struct pattern *first_met(const ban_list *bans, const struct pattern *first,
                                       struct row row, struct arena *scratch)
{
    vector_each (ban, bans)
        if ((!first || *ban < first) && pattern_holds(*ban, row, scratch)) return *ban;
    return first;
}

const struct pattern *bans_find(const struct judge *judge, struct row row, struct arena *scratch)
{
    const struct pattern *first = first_met(&judge->other_bans, NULL, row, scratch);
    map_each (entry, &judge->ban_groups) {
        const struct ban_group *group = entry->value;
        struct bson_item actual = condition_actual(group->field, row, scratch);
        if (!item_has_value(actual)) continue;
        struct text spelling = spelling_of(actual, scratch);
        const ban_list *bans = spelling.data ? map_get(&group->by_spelling, spelling) : &group->all;
        if (bans) first = first_met(bans, first, row, scratch);
    }
    return first;
}
