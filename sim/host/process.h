/* The real clock and Ctrl-C. No result may depend on either. */
#ifndef SIM_HOST_PROCESS_H
#define SIM_HOST_PROCESS_H

#include <stdbool.h>

/* Seconds on a clock that never goes back. */
double clock_seconds(void);

/* From now on SIGINT, SIGTERM and SIGHUP only raise a flag, so that work can stop cleanly, and
 * blocking calls return EINTR. A closed pipe or a file size limit gives an error, not a signal.
 * The program calls this; the library does not. */
void interrupt_catch(void);
/* The signal that has come, or 0. A run that sees one ends with STATUS_ENVIRONMENT. */
int interrupt_signal(void);
/* Acts as if the signal had come. */
void interrupt_raise(int signal_number);

#endif
