#include "sim/host/allocators.h"

#include <bson/bson.h>
#include <jansson.h>

#include "core/base/memory.h"

static void *allocate_for_jansson(size_t size) { return heap_resize(NULL, size); }

/* libmongoc allocates under its locks, and is needed afterwards to drop the scratch databases. So
 * its call is finished on the reserve if that will do. */
static bool must_retry(const void *allocated)
{
    if (allocated) return false;
    if (!memory_spend_reserve()) memory_exhausted();
    return true;
}

static void *resize_for_bson(void *memory, size_t size)
{
    void *resized;
    do resized = realloc(memory, size);
    while (must_retry(resized));
    return resized;
}

static void *allocate_for_bson(size_t size) { return resize_for_bson(NULL, size); }

static void *zeroed_for_bson(size_t count, size_t size)
{
    void *memory;
    do memory = calloc(count, size);
    while (must_retry(memory));
    return memory;
}

#if BSON_CHECK_VERSION(1, 23, 0)
static void *aligned_for_bson(size_t alignment, size_t size)
{
    void *memory;
    do memory = aligned_alloc(alignment, (size + alignment - 1) / alignment * alignment);
    while (must_retry(memory));
    return memory;
}
#endif

void libraries_use_our_allocator(void)
{
    bson_mem_vtable_t vtable = {.malloc = allocate_for_bson,
                                .calloc = zeroed_for_bson,
                                .realloc = resize_for_bson,
                                .free = free};
#if BSON_CHECK_VERSION(1, 23, 0)
    vtable.aligned_alloc = aligned_for_bson;
#endif
    bson_mem_set_vtable(&vtable);
    json_set_alloc_funcs(allocate_for_jansson, free);
}
