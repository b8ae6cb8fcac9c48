#include "sim/host/process.h"

#include <signal.h>
#include <stdatomic.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

#include "backends/mongodb/scratch_list.h"
#include "core/base/require.h"

/* After a signal, a timer ticks until the process exits. Deadlines are counted in its ticks. */
enum {
    TICK_MICROSECONDS = 50000,
    OVERDUE_TICKS = 6,
    EXIT_TICKS = 12, /* This leaves the kernel time to free a large heap within the second. */
    /* The MongoDB driver resumes its waits after a signal, so only exiting ends the wait for a
     * silent server. A child gives up first, so that its parent can still print what it found. */
    CHILD_IDLE_TICKS = 14,
    PARENT_IDLE_TICKS = 16
};

static pid_t parent;
static volatile sig_atomic_t signal_seen, ticks, idle_ticks, last_progress;
static atomic_int holds; /* The library counts them too, on any thread of its host. */

static double seconds_on(clockid_t clock)
{
    struct timespec now;
    REQUIRE(clock_gettime(clock, &now) == 0);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

double clock_seconds(void) { return seconds_on(CLOCK_MONOTONIC); }

double clock_processor_seconds(void) { return seconds_on(CLOCK_PROCESS_CPUTIME_ID); }

double clock_calendar_seconds(void) { return seconds_on(CLOCK_REALTIME); }

void interrupt_raise(int signal_number)
{
    if (!signal_seen) signal_seen = signal_number;
}

static void on_signal(int signal_number)
{
    static const struct itimerval ticking = {.it_interval.tv_usec = TICK_MICROSECONDS,
                                             .it_value.tv_usec = TICK_MICROSECONDS};
    if (!signal_seen) {
        last_progress = (sig_atomic_t)scratch_list_progress();
        setitimer(ITIMER_REAL, &ticking, NULL);
    }
    interrupt_raise(signal_number);
    scratch_list_interrupt();
}

static bool has_waited_enough(void)
{
    sig_atomic_t progress = (sig_atomic_t)scratch_list_progress();
    ticks++;
    idle_ticks = progress == last_progress ? idle_ticks + 1 : 0;
    last_progress = progress;
    if (!progress) return ticks >= EXIT_TICKS;
    return idle_ticks >= (getpid() == parent ? PARENT_IDLE_TICKS : CHILD_IDLE_TICKS);
}

static void on_tick(int signal_number)
{
    static const char message[] = INTERRUPTED_MESSAGE;
    interrupt_raise(signal_number); /* A SIGALRM from outside stops the work too. */
    if (!has_waited_enough() || holds) return;
    if (getpid() == parent && write(STDERR_FILENO, message, sizeof message - 1) > 0)
        scratch_list_print();
    _exit(EXIT_SIGNAL_BASE + signal_seen);
}

void interrupt_catch(void)
{
    static const int caught[] = {SIGINT, SIGTERM, SIGHUP};
    parent = getpid();
    scratch_list_open();
    struct sigaction action = {.sa_handler = on_signal};
    sigemptyset(&action.sa_mask);
    for (size_t i = 0; i < COUNT_OF(caught); i++) {
        struct sigaction inherited;
        sigaction(caught[i], NULL, &inherited);
        bool under_nohup = caught[i] == SIGHUP && inherited.sa_handler == SIG_IGN;
        if (!under_nohup) sigaction(caught[i], &action, NULL);
    }
    action.sa_handler = SIG_IGN;
    sigaction(SIGPIPE, &action, NULL);
    sigaction(SIGXFSZ, &action, NULL);
    action.sa_handler = on_tick;
    action.sa_flags = SA_RESTART;
    sigaction(SIGALRM, &action, NULL);
}

int interrupt_signal(void) { return signal_seen; }

bool interrupt_is_overdue(void) { return ticks >= OVERDUE_TICKS; }

void interrupt_hold(void) { holds++; }

void interrupt_release(void) { holds--; }
