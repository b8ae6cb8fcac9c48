/* The real clock and Ctrl-C. No result may depend on either. */
#ifndef SIM_HOST_PROCESS_H
#define SIM_HOST_PROCESS_H

#include <stdbool.h>

enum { EXIT_SIGNAL_BASE = 128 };
#define INTERRUPTED_MESSAGE "bucketsim: interrupted\n"

/* Seconds on a clock that never goes back. */
double clock_seconds(void);
/* The processor time that this process has taken. */
double clock_processor_seconds(void);
/* Seconds since 1970, by which tokens expire. */
double clock_calendar_seconds(void);

/* From now on SIGINT, SIGTERM and SIGHUP raise a flag, so that work can stop cleanly, and blocking
 * calls return EINTR. If the process is still there 0.6 s later, it exits on the spot. If it uses
 * MongoDB, it exits once 0.8 s pass without a scratch database being dropped, and names those that
 * are left. A closed pipe or a file size limit gives an error, not a signal. The program calls this
 * before any fork; the library does not call it. */
void interrupt_catch(void);
/* The signal that has come, or 0. A run that sees one ends with STATUS_ENVIRONMENT. */
int interrupt_signal(void);
/* Acts as if the signal had come. */
void interrupt_raise(int signal_number);
/* True once work has had 0.3 s to notice the signal. A replay is then abandoned in mid-step. */
bool interrupt_is_overdue(void);

/* Between these two the process does not exit on the spot, because that would leave a file half
 * written. They nest. */
void interrupt_hold(void);
void interrupt_release(void);

#endif
