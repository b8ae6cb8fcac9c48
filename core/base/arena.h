/* Memory that is handed out piece by piece and freed all at once. No allocation returns null: see
 * memory.h. */
#ifndef CORE_BASE_ARENA_H
#define CORE_BASE_ARENA_H

#include <stddef.h>

/* A zeroed arena is ready for use. */
struct arena {
    struct arena_block *newest;
    char *next;
    size_t room;
};

void *arena_alloc(struct arena *arena, size_t size); /* Not zeroed; aligned to 8 bytes. */
void *arena_zeroed(struct arena *arena, size_t count, size_t size);
void *arena_copy(struct arena *arena, const void *bytes, size_t size);

#define arena_new(arena, type) ((type *)arena_zeroed(arena, 1, sizeof(type)))
#define arena_array(arena, type, count) ((type *)arena_zeroed(arena, count, sizeof(type)))

/* Frees every allocation, but keeps one block for reuse. */
void arena_reset(struct arena *arena);
void arena_free(struct arena *arena);

/* Moves memory to a larger place: in `arena`, or on the heap if that is null. */
void *memory_grow(struct arena *arena, void *memory, size_t used, size_t new_size);

/* Zeroed heap memory, for an object that outlives any arena. Release it with free(). */
void *heap_zeroed(size_t count, size_t size);
#define heap_new(type) ((type *)heap_zeroed(1, sizeof(type)))

#endif
