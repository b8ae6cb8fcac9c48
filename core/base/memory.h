/* What happens when memory runs out. No allocation returns null: the work is abandoned instead, and
 * the innermost guard returns an error. The guard's caller then closes what the work had opened, so
 * an object must be fit to close at every allocation: null a pointer to what was freed, and expect
 * a map entry that has no value yet. Memory that only the abandoned stack frames pointed to is
 * lost. */
#ifndef CORE_BASE_MEMORY_H
#define CORE_BASE_MEMORY_H

#include "core/base/error.h"

typedef enum status guarded_work(void *argument);

/* Returns what `work` returns, or STATUS_ENVIRONMENT and "out of memory" if it was abandoned. */
enum status memory_guard(guarded_work *work, void *argument, struct error *error);

/* Like memory_guard(), but also abandons the work at the first heap allocation at which `must_stop`
 * is true. This is how Ctrl-C interrupts a long step. */
enum status memory_guard_until(bool (*must_stop)(void), guarded_work *work, void *argument,
                               struct error *error);

/* Whether a guard gave this error. */
bool memory_ran_out(const struct error *error);

/* Abandons the guarded work. Call it when a library reports that it has no memory. */
_Noreturn void memory_exhausted(void);

/* As realloc(). If the work is abandoned, `memory` stays as it was. */
void *heap_resize(void *memory, size_t size);

/* For the allocator hook of a library that may hold a lock, where unwinding is unsafe. Frees the
 * reserve so that the library can finish, and makes our own next allocation abandon the work.
 * Returns false if the reserve was already spent. */
bool memory_spend_reserve(void);

#endif
