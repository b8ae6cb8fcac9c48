/* The scratch databases that a program and its child processes have on a server. The list lies in
 * shared memory, so the program can name what a child left behind when it crashed or was killed.
 * Until checksum_state_open() is called, as in the library, nothing is recorded. */
#ifndef BACKENDS_MONGODB_LEDGER_H
#define BACKENDS_MONGODB_LEDGER_H

#include <stdbool.h>

/* Call it once, before any fork. */
void checksum_state_open(void);

void checksum_state_note_connection(void);
void checksum_state_add(const char *database);
void checksum_state_remove(const char *database);
/* Whether checksum_state_interrupt() was called in this process. Only dropping databases goes on
 * then. */
bool checksum_state_is_interrupted(void);

/* The rest may be called in a signal handler. */
void checksum_state_interrupt(void);
/* 0 until a process connects to a server. It then grows with each database added or removed. */
unsigned checksum_state_progress(void);
/* Names the databases that are still listed, if there are any, on standard error. */
void checksum_state_print(void);

#endif
