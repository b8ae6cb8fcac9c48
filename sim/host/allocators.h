/* The allocators of the libraries that cannot report a lack of memory. */
#ifndef SIM_HOST_ALLOCATORS_H
#define SIM_HOST_ALLOCATORS_H

/* When malloc() fails, libbson and libmongoc abort, and Jansson may call sound JSON malformed.
 * After this call they abandon the guarded work instead: see core/base/memory.h. The setting is the
 * whole process's, so the program calls this and the library does not. */
void libraries_use_our_allocator(void);

#endif
