#include "core/base/vector.h"

#include "core/base/number.h"
#include "core/base/require.h"

void *vector_grow(struct arena *arena, void *items, size_t item_size, size_t count, size_t extra,
                  size_t *capacity)
{
    size_t larger = max_size(count + extra, max_size(4, *capacity * 2));
    REQUIRE(larger < SIZE_MAX / 4 / item_size);
    items = memory_grow(arena, items, count * item_size, larger * item_size);
    *capacity = larger;
    return items;
}

void vector_close_gap(void *items, size_t item_size, size_t *count, size_t index, size_t removed)
{
    REQUIRE(index + removed <= *count);
    if (removed == 0) return;
    *count -= removed;
    char *gap = (char *)items + index * item_size;
    memmove(gap, gap + removed * item_size, (*count - index) * item_size);
}
