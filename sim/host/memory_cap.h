/* The program's own cap on its memory. Without one, the kernel would lend it all that the machine
 * has and then kill it, or some other process, with no message and no cleaning up. */
#ifndef SIM_HOST_MEMORY_CAP_H
#define SIM_HOST_MEMORY_CAP_H

#include <stdint.h>

/* Makes allocations fail beyond half of the machine's memory, or half of the cgroup's limit. A
 * `ulimit -v` or `ulimit -d` that fits in that memory is the user's choice, and stands instead. The
 * library leaves this to its host. */
void memory_cap_at_half(void);

/* In a forked worker: lowers the program's own cap to this worker's share. */
void memory_cap_share(int workers);

/* The lowest memory limit of the process's cgroups and their ancestors, or UINT64_MAX.
 * `memberships` is /proc/self/cgroup and `mount` is /sys/fs/cgroup, except in tests. */
uint64_t cgroup_memory_limit(const char *memberships, const char *mount);

#endif
