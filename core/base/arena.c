#include "core/base/arena.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/memory.h"
#include "core/base/number.h"
#include "core/base/require.h"
#include "core/base/sanitizer.h"

#if HAS_ADDRESS_SANITIZER
#include <sanitizer/asan_interface.h>
#define poison ASAN_POISON_MEMORY_REGION
#define unpoison ASAN_UNPOISON_MEMORY_REGION
enum { GUARD_BYTES = 8 };
#else
#define poison(address, size) ((void)0)
#define unpoison(address, size) ((void)0)
enum { GUARD_BYTES = 0 };
#endif

enum { ALIGNMENT = 8, FIRST_BLOCK_BYTES = 960, LARGEST_BLOCK_BYTES = 1 << 20 };

struct arena_block {
    struct arena_block *older;
    size_t size;
    char bytes[];
};

static struct arena_block *new_block(size_t size, struct arena_block *older)
{
    struct arena_block *block = heap_resize(NULL, sizeof *block + size);
    block->older = older;
    block->size = size;
    poison(block->bytes, size);
    return block;
}

static void free_blocks(struct arena_block *block)
{
    while (block) {
        struct arena_block *older = block->older;
        free(block);
        block = older;
    }
}

/* Not inlined, so that arena_alloc() need not save registers for it. */
__attribute__((noinline)) static char *take_from_new_block(struct arena *arena, size_t size)
{
    struct arena_block *newest = arena->newest;
    size_t usual = newest ? min_size(newest->size * 4, LARGEST_BLOCK_BYTES) : FIRST_BLOCK_BYTES;
    if (newest && size > LARGEST_BLOCK_BYTES / 8) {
        /* A block of its own, so that the room left in the newest one is not wasted. */
        newest->older = new_block(size, newest->older);
        return newest->older->bytes;
    }
    arena->newest = new_block(max_size(usual, size), newest);
    arena->next = arena->newest->bytes + size;
    arena->room = arena->newest->size - size;
    return arena->newest->bytes;
}

void *arena_alloc(struct arena *arena, size_t size)
{
    REQUIRE(size < SIZE_MAX / 2);
    size_t padded = (max_size(size, 1) + GUARD_BYTES + ALIGNMENT - 1) & ~(size_t)(ALIGNMENT - 1);
    char *memory = arena->next;
    if (padded <= arena->room) {
        arena->next += padded;
        arena->room -= padded;
    } else {
        memory = take_from_new_block(arena, padded);
    }
    unpoison(memory, size);
    return memory;
}

void *arena_zeroed(struct arena *arena, size_t count, size_t size)
{
    size_t total;
    REQUIRE(!__builtin_mul_overflow(count, size, &total));
    return memset(arena_alloc(arena, total), 0, total);
}

void *arena_copy(struct arena *arena, const void *bytes, size_t size)
{
    void *copy = arena_alloc(arena, size);
    return size ? memcpy(copy, bytes, size) : copy;
}

void arena_reset(struct arena *arena)
{
    struct arena_block *kept = arena->newest;
    if (!kept) return;
    free_blocks(kept->older);
    kept->older = NULL;
    poison(kept->bytes, kept->size);
    arena->next = kept->bytes;
    arena->room = kept->size;
}

void arena_free(struct arena *arena)
{
    struct arena_block *blocks = arena->newest;
    *arena = (struct arena){0}; /* Reset first: the arena may live in one of its own blocks. */
    free_blocks(blocks);
}

void *memory_grow(struct arena *arena, void *memory, size_t used, size_t new_size)
{
    if (!arena) return heap_resize(memory, new_size);
    void *larger = arena_alloc(arena, new_size);
    return used ? memcpy(larger, memory, used) : larger;
}
