/* The scratch databases that a program and its child processes have on a server. The list lies in
 * shared memory, so the program can name what a child left behind when it crashed or was killed.
 * Until ledger_open() is called, as in the library, nothing is recorded. */
#ifndef BACKENDS_MONGODB_LEDGER_H
#define BACKENDS_MONGODB_LEDGER_H

#include <stdbool.h>

/* Call it once, before any fork. */
void ledger_open(void);

void ledger_note_connection(void);
void ledger_add(const char *database);
void ledger_remove(const char *database);
/* Whether ledger_interrupt() was called in this process. Only dropping databases goes on then. */
bool ledger_is_interrupted(void);

/* The rest may be called in a signal handler. */
void ledger_interrupt(void);
/* 0 until a process connects to a server. It then grows with each database added or removed. */
unsigned ledger_progress(void);
/* Names the databases that are still listed, if there are any, on standard error. */
void ledger_print(void);

#endif
