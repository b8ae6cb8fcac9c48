/* Work that does not notice Ctrl-C. */
#include <criterion/criterion.h>
#include <criterion/redirect.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "core/base/arena.h"
#include "core/base/memory.h"
#include "sim/host/process.h"

Test(interrupt, a_process_that_goes_on_regardless_exits, .exit_code = 128 + SIGTERM,
     .init = cr_redirect_stderr, .timeout = 30)
{
    interrupt_catch();
    raise(SIGTERM);
    for (;;) pause();
}

Test(interrupt, a_held_process_stays, .timeout = 30)
{
    interrupt_catch();
    interrupt_hold();
    raise(SIGTERM);
    for (int ticks = 0; ticks < 3; ticks++) pause();
    cr_expect_eq(interrupt_signal(), SIGTERM);
}

static enum status allocate_for_ever(void *argument)
{
    (void)argument;
    for (;; pause()) free(heap_zeroed(1, 1));
    return STATUS_OK;
}

Test(interrupt, overdue_work_is_abandoned_at_an_allocation, .timeout = 30)
{
    struct error error;
    interrupt_catch();
    interrupt_hold();
    raise(SIGINT);
    cr_expect_eq(memory_guard_until(interrupt_is_overdue, allocate_for_ever, NULL, &error),
                 STATUS_ENVIRONMENT);
}
