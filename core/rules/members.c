#include "core/rules/members.h"

#include "core/base/number.h"

enum { MOST_UNINDEXED = 32 };

/* The count if there is none. */
static size_t find(struct members *members, struct text name)
{
    size_t count = members->list.count, at = 0;
    if (count <= MOST_UNINDEXED) {
        while (at < count && !text_equal(members->list.items[at].name, name)) at++;
        return at;
    }
    for (size_t i = members->index.count; i < count; i++)
        map_add(&members->index, members->list.items[i].name, NULL)->number = (int64_t)i;
    struct map_entry *entry = map_find(&members->index, name);
    return entry ? (size_t)entry->number : count;
}

struct member *members_slot(struct members *members, struct text name)
{
    size_t index = find(members, name);
    if (index == members->list.count) vector_push(&members->list, (struct member){.name = name});
    return &members->list.items[index];
}

int64_t array_index(struct text name)
{
    if (name.size == 0 || name.data[0] < '0' || name.data[0] > '9') return -1;
    if (name.data[0] == '0' && name.size > 1) return -1;
    int64_t index;
    return text_to_i64(name, &index) && index < UINT32_MAX ? index : -1;
}

static int compare_indexes(const void *a, const void *b)
{
    return compare_i64(array_index(((const struct member *)a)->name),
                       array_index(((const struct member *)b)->name));
}

void members_finish(struct members *members)
{
    size_t indexes = 0;
    vector_each (member, &members->list) indexes += array_index(member->name) >= 0;
    if (indexes == 0) return;

    struct member *moved = arena_array(members->list.arena, struct member, members->list.count);
    size_t front = 0, back = indexes;
    vector_each (member, &members->list)
        moved[array_index(member->name) >= 0 ? front++ : back++] = *member;
    qsort(moved, indexes, sizeof *moved, compare_indexes);
    memcpy(members->list.items, moved, members->list.count * sizeof *moved);
}
