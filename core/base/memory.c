#include "core/base/memory.h"

#include <setjmp.h>
#include <stdlib.h>

#include "core/base/arena.h"
#include "core/base/sanitizer.h"

/* Enough to drop scratch databases and to write a report. It is never touched, so it takes
 * addresses but no pages. AddressSanitizer runs under no cap on memory, and would map and poison a
 * large reserve anew for each guard. */
enum { RESERVE_BYTES = HAS_ADDRESS_SANITIZER ? 64 : 8 << 20 };

struct guard {
    jmp_buf exit;
    bool (*must_stop)(void);
};

/* This is the core's only mutable global. The alternative is a status from every append to a buffer
 * and every push to a vector. A run that ends with a result never depends on it. */
static _Thread_local struct {
    struct guard *innermost;
    void *reserve;
    bool is_exhausted;
} thread;

#if HAS_ADDRESS_SANITIZER
static bool has_abandoned_work;

/* LeakSanitizer asks this at exit. Abandoned work leaks by design.
 * NOLINTNEXTLINE(bugprone-reserved-identifier) */
__attribute__((visibility("default"))) int __lsan_is_turned_off(void) { return has_abandoned_work; }
#endif

static void free_reserve(void)
{
    free(thread.reserve);
    thread.reserve = NULL;
}

enum status memory_guard_until(bool (*must_stop)(void), guarded_work *work, void *argument,
                               struct error *error)
{
    struct guard *const outer = thread.innermost;
    struct guard guard = {.must_stop = must_stop};
    if (!outer) thread.reserve = malloc(RESERVE_BYTES);
    thread.innermost = &guard;

    enum status status;
    if (setjmp(guard.exit) == 0)
        status = work(argument);
    else
        status = error_set(error, STATUS_ENVIRONMENT, "out of memory");

    thread.innermost = outer;
    if (!outer) {
        free_reserve();
        thread.is_exhausted = false;
    }
    return status;
}

enum status memory_guard(guarded_work *work, void *argument, struct error *error)
{
    return memory_guard_until(NULL, work, argument, error);
}

bool memory_ran_out(const struct error *error)
{
    return error->status == STATUS_ENVIRONMENT && strcmp(error->message, "out of memory") == 0;
}

void memory_exhausted(void)
{
    if (!thread.innermost) require_failed("out of memory outside any guard", __FILE__, __LINE__);
#if HAS_ADDRESS_SANITIZER
    has_abandoned_work = true;
#endif
    free_reserve();
    thread.is_exhausted = false;
    longjmp(thread.innermost->exit, 1);
}

static void stop_if_due(void)
{
    const struct guard *guard = thread.innermost;
    if (thread.is_exhausted || (guard && guard->must_stop && guard->must_stop()))
        memory_exhausted();
}

void *heap_resize(void *memory, size_t size)
{
    stop_if_due();
    void *resized = realloc(memory, size ? size : 1);
    if (!resized) memory_exhausted();
    return resized;
}

void *heap_zeroed(size_t count, size_t size)
{
    stop_if_due();
    void *memory = calloc(count ? count : 1, size ? size : 1);
    if (!memory) memory_exhausted();
    return memory;
}

bool memory_spend_reserve(void)
{
    if (!thread.reserve) return false;
    free_reserve();
    thread.is_exhausted = true;
    return true;
}
