/* How the process gets its memory. */
#ifndef SIM_HOST_HEAP_H
#define SIM_HOST_HEAP_H

/* Has the C library keep what is freed, since each step frees its arena and the next fills another.
 * With glibc 2.36, `run --no-checks bench/workloads/w1.scn` takes 1.17 s of processor time and
 * 71,000 page faults with this call, and 1.45 s and 156,000 without it (medians of three). A
 * program calls this; a library leaves it to its host. */
void heap_keep_freed_memory(void);

/* Gives the kernel back what has been freed so far. */
void heap_release_freed_memory(void);

#endif
