#include "core/rules/members.h"

#include "core/base/number.h"

enum { MOST_UNINDEXED = 32 };

static struct member *find(struct members *members, struct text name)
{
    if (members->list.count <= MOST_UNINDEXED) {
        vector_each (member, &members->list)
            if (text_equal(member->name, name)) return member;
        return NULL;
    }
    for (size_t i = members->index.count; i < members->list.count; i++)
        map_add(&members->index, members->list.items[i].name, NULL)->number = (int64_t)i;
    struct map_entry *entry = map_find(&members->index, name);
    return entry ? &members->list.items[entry->number] : NULL;
}

struct member *members_slot(struct members *members, struct text name)
{
    struct member *member = find(members, name);
    if (member) return member;
    vector_push(&members->list, (struct member){.name = name});
    return vector_last(&members->list);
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
