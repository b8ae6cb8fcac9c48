/* Memory settings of the whole process. The program makes them, and the library does not. */
#ifndef SIM_HOST_PROCESS_MEMORY_H
#define SIM_HOST_PROCESS_MEMORY_H

#include <stdint.h>

/* Has the C library keep what is freed, since each step frees its arena and the next fills another.
 * With glibc 2.36, `run --no-checks bench/workloads/w1.scn` takes 1.17 s of processor time and
 * 71,000 page faults with this call, and 1.45 s and 156,000 without it (medians of three). */
void heap_keep_freed_memory(void);

/* Gives the kernel back what has been freed so far. */
void heap_release_freed_memory(void);

/* When malloc() fails, libbson and libmongoc abort, and Jansson may call sound JSON malformed.
 * After this call they abandon the guarded work instead: see core/base/memory.h. */
void libraries_use_our_allocator(void);

/* Makes allocations fail beyond half of the machine's memory or of the cgroup's limit. Otherwise
 * the kernel would kill this process or another, with no message and no cleaning up. If the user
 * has set a `ulimit -v` or `ulimit -d` within that memory, that limit stays instead. */
void memory_cap_at_half(void);

/* In a forked worker: lowers the program's own cap to this worker's share. */
void memory_cap_share(int workers);

/* The lowest memory limit of the process's cgroups and their ancestors, or UINT64_MAX.
 * `memberships` is /proc/self/cgroup and `mount` is /sys/fs/cgroup, except in tests. */
uint64_t cgroup_memory_limit(const char *memberships, const char *mount);

#endif
