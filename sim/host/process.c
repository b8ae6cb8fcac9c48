#include "sim/host/process.h"

#include <signal.h>
#include <stdatomic.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

#include "core/base/require.h"

/* After a signal, a timer ticks. Work that has not stopped by the first tick is overdue, and from
 * the second tick on the process exits unless it is held. Two ticks leave the kernel time to free a
 * large heap within the second. */
enum { TICK_MICROSECONDS = 300000, TICKS_BEFORE_EXIT = 2 };

static volatile sig_atomic_t signal_seen, ticks;
static atomic_int holds; /* The library counts them too, on any thread of its host. */

double clock_seconds(void)
{
    struct timespec now;
    REQUIRE(clock_gettime(CLOCK_MONOTONIC, &now) == 0);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

void interrupt_raise(int signal_number)
{
    if (!signal_seen) signal_seen = signal_number;
}

static void on_signal(int signal_number)
{
    static const struct itimerval ticking = {.it_interval.tv_usec = TICK_MICROSECONDS,
                                             .it_value.tv_usec = TICK_MICROSECONDS};
    if (!signal_seen) setitimer(ITIMER_REAL, &ticking, NULL);
    interrupt_raise(signal_number);
}

static void on_tick(int signal_number)
{
    static const char message[] = INTERRUPTED_MESSAGE;
    interrupt_raise(signal_number); /* A SIGALRM from outside stops the work too. */
    if (ticks < TICKS_BEFORE_EXIT) ticks++;
    if (ticks < TICKS_BEFORE_EXIT || holds) return;
    ssize_t ignored = write(STDERR_FILENO, message, sizeof message - 1);
    (void)ignored;
    _exit(EXIT_SIGNAL_BASE + signal_seen);
}

void interrupt_catch(void)
{
    static const int caught[] = {SIGINT, SIGTERM, SIGHUP};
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

bool interrupt_is_overdue(void) { return ticks > 0; }

void interrupt_hold(void) { holds++; }

void interrupt_release(void) { holds--; }
