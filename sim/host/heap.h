/* How the process gets its memory. */
#ifndef SIM_HOST_HEAP_H
#define SIM_HOST_HEAP_H

/* Has the C library keep what is freed. Each step frees its arena and the next fills another, and
 * taking those pages from the kernel afresh costs a fifth of a large run. A program calls this; a
 * library leaves it to its host. */
void heap_keep_freed_memory(void);

/* Gives the kernel back what has been freed so far. */
void heap_release_freed_memory(void);

#endif
