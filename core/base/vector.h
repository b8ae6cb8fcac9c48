/* The growable array. The macros evaluate `vector` more than once. */
#ifndef CORE_BASE_VECTOR_H
#define CORE_BASE_VECTOR_H

#include <stdlib.h>
#include <string.h>

#include "core/base/arena.h"

/* A zeroed vector grows on the heap and needs vector_free(); with `arena` set, it grows there. */
#define VECTOR(type)                                                                               \
    struct {                                                                                       \
        type *items;                                                                               \
        size_t count, capacity;                                                                    \
        struct arena *arena;                                                                       \
    }

#define vector_reserve(vector, extra)                                                              \
    ((vector)->capacity - (vector)->count >= (extra)                                               \
         ? (void)0                                                                                 \
         : (void)((vector)->items =                                                                \
                      vector_grow((vector)->arena, (vector)->items, sizeof *(vector)->items,       \
                                  (vector)->count, extra, &(vector)->capacity)))

/* Variadic so that the item may be a compound literal. It must not mention the vector's count. */
#define vector_push(vector, ...)                                                                   \
    (vector_reserve(vector, 1), (void)((vector)->items[(vector)->count++] = (__VA_ARGS__)))

#define vector_last(vector) (&(vector)->items[(vector)->count - 1])

#define vector_remove(vector, index, removed)                                                      \
    vector_close_gap((vector)->items, sizeof *(vector)->items, &(vector)->count, index, removed)

/* Declares `item` as a pointer to each in turn. The vector must not grow meanwhile. */
#define vector_each(item, vector)                                                                  \
    for (__typeof__(*(vector)->items) *item = (vector)->items;                                     \
         (vector)->count && item < (vector)->items + (vector)->count; item++)

/* Not stable: `compare` must tell all items apart, or the result would depend on the C library. */
#define vector_sort(vector, compare)                                                               \
    ((vector)->count > 1                                                                           \
         ? qsort((vector)->items, (vector)->count, sizeof *(vector)->items, compare)               \
         : (void)0)

#define vector_free(vector)                                                                        \
    ((vector)->arena ? (void)0 : free((void *)(vector)->items), (vector)->items = NULL,            \
     (void)((vector)->count = (vector)->capacity = 0))

void *vector_grow(struct arena *arena, void *items, size_t item_size, size_t count, size_t extra,
                  size_t *capacity) __attribute__((returns_nonnull));
void vector_close_gap(void *items, size_t item_size, size_t *count, size_t index, size_t removed);

#endif
