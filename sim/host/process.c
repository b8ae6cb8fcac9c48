#include "sim/host/process.h"

#include <signal.h>
#include <time.h>

#include "core/base/require.h"

static volatile sig_atomic_t signal_seen;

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

void interrupt_catch(void)
{
    static const int caught[] = {SIGINT, SIGTERM, SIGHUP};
    struct sigaction action = {.sa_handler = interrupt_raise};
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
}

int interrupt_signal(void) { return signal_seen; }
