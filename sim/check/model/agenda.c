#include "sim/check/model/agenda.h"

void agenda_add(agenda *heap, int64_t at_ms, struct history *history)
{
    vector_reserve(heap, 1);
    size_t at = heap->count++;
    for (; at > 0 && heap->items[(at - 1) / 2].at_ms > at_ms; at = (at - 1) / 2)
        heap->items[at] = heap->items[(at - 1) / 2];
    heap->items[at] = (struct appointment){at_ms, history};
}

struct history *agenda_take(agenda *heap, int64_t now_ms)
{
    struct appointment *items = heap->items;
    if (heap->count == 0 || items[0].at_ms > now_ms) return NULL;
    struct history *earliest = items[0].history;
    struct appointment last = items[--heap->count];
    size_t at = 0;
    for (size_t child = 1; child < heap->count; child = 2 * at + 1) {
        if (child + 1 < heap->count && items[child + 1].at_ms < items[child].at_ms) child++;
        if (items[child].at_ms >= last.at_ms) break;
        items[at] = items[child];
        at = child;
    }
    items[at] = last;
    return earliest;
}
