#include "sim/host/process_memory.h"

#include <bson/bson.h>
#include <jansson.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "core/base/memory.h"
#include "core/base/sanitizer.h"

#ifdef __GLIBC__
#include <malloc.h>
#endif

void heap_keep_freed_memory(void)
{
#ifdef __GLIBC__
    mallopt(M_MMAP_THRESHOLD, 32 << 20);
    mallopt(M_TRIM_THRESHOLD, 128 << 20);
    mallopt(M_TOP_PAD, 1 << 20);
#endif
}

void heap_release_freed_memory(void)
{
#ifdef __GLIBC__
    malloc_trim(0);
#endif
}

static void *allocate_for_jansson(size_t size) { return heap_resize(NULL, size); }

/* Unwinding out of libmongoc could leave one of its locks held, and it is still needed to drop the
 * scratch databases. So first free the reserve and retry, and unwind only if that fails too. */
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

static uint64_t own_cap; /* Zero if there is none. */

static uint64_t lower(uint64_t a, uint64_t b) { return a < b ? a : b; }

/* The file holds a number of bytes, or "max". */
static uint64_t read_limit(const char *path)
{
    char text[32] = "";
    FILE *file = fopen(path, "r");
    if (!file) return UINT64_MAX;
    uint64_t limit = fgets(text, sizeof text, file) ? strtoull(text, NULL, 10) : 0;
    fclose(file);
    return limit ? limit : UINT64_MAX;
}

/* A group is bound by its ancestors' limits too. In a container, only the root may be visible. */
static uint64_t lowest_up_from(char *group, const char *mount, const char *hierarchy,
                               const char *name)
{
    uint64_t limit = UINT64_MAX;
    for (char *end = group + strlen(group); end; end = strrchr(group, '/')) {
        char path[2 * PATH_MAX];
        *end = '\0';
        snprintf(path, sizeof path, "%s%s%s/%s", mount, hierarchy, group, name);
        limit = lower(limit, read_limit(path));
    }
    return limit;
}

uint64_t cgroup_memory_limit(const char *memberships, const char *mount)
{
    static const char version_2[] = "0::", version_1[] = ":memory:";
    uint64_t limit = UINT64_MAX;
    FILE *file = fopen(memberships, "r");
    if (!file) return limit;
    for (char line[PATH_MAX]; fgets(line, sizeof line, file);) {
        line[strcspn(line, "\n")] = '\0';
        char *controller = strstr(line, version_1);
        if (strncmp(line, version_2, strlen(version_2)) == 0)
            limit = lower(limit, lowest_up_from(line + strlen(version_2), mount, "", "memory.max"));
        else if (controller)
            limit = lower(limit, lowest_up_from(controller + strlen(version_1), mount, "/memory",
                                                "memory.limit_in_bytes"));
    }
    fclose(file);
    return limit;
}

static uint64_t soft_limit(int resource)
{
    struct rlimit limit;
    return getrlimit(resource, &limit) == 0 ? limit.rlim_cur : RLIM_INFINITY;
}

/* RLIMIT_DATA counts the heap and private mappings, but not the stack or the libraries' code. */
static void set_cap(uint64_t bytes)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_DATA, &limit) != 0) return;
    limit.rlim_cur = bytes;
    if (setrlimit(RLIMIT_DATA, &limit) == 0) own_cap = bytes;
}

void memory_cap_at_half(void)
{
    /* AddressSanitizer maps terabytes, so any cap would make its next mapping fail. */
    if (HAS_ADDRESS_SANITIZER) return;
    long pages = sysconf(_SC_PHYS_PAGES), page_bytes = sysconf(_SC_PAGESIZE);
    if (pages <= 0 || page_bytes <= 0) return;
    uint64_t available = lower((uint64_t)pages * (uint64_t)page_bytes,
                               cgroup_memory_limit("/proc/self/cgroup", "/sys/fs/cgroup"));
    if (lower(soft_limit(RLIMIT_AS), soft_limit(RLIMIT_DATA)) > available) set_cap(available / 2);
}

void memory_cap_share(int workers)
{
    /* A worker touches a few megabytes, but reserves more. */
    const uint64_t least_share = 64 << 20;
    uint64_t share = own_cap / (uint64_t)workers;
    if (own_cap > least_share) set_cap(share > least_share ? share : least_share);
}
