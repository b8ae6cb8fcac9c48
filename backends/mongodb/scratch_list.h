/* The scratch databases that a program and its child processes have on a server. The list lies in
 * shared memory, so the program can name what a child left behind when it crashed or was killed.
 * Until scratch_list_open() is called, as in the library, nothing is recorded. */
#ifndef BACKENDS_MONGODB_SCRATCH_LIST_H
#define BACKENDS_MONGODB_SCRATCH_LIST_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* A database, with what another process needs in order to drop it. */
struct listed_database {
    char name[60];
    pid_t owner;
    uint64_t server;     /* The hash of its server's URI. */
    uint8_t session[16]; /* The UUID of the session that writes to it. */
};

/* Call it once, before any fork. */
void scratch_list_open(void);

void scratch_list_note_connection(void);
void scratch_list_add(const struct listed_database *database);
/* Copies out one of the databases that this process has on this server. False if there is none. */
bool scratch_list_find(pid_t owner, uint64_t server, struct listed_database *found);
void scratch_list_remove(const char *database);
/* Whether scratch_list_interrupt() was called in this process. Only dropping databases goes on
 * then. */
bool scratch_list_is_interrupted(void);

/* The rest may be called in a signal handler. */
void scratch_list_interrupt(void);
/* 0 until a process connects to a server. It then grows with each database added or removed. */
unsigned scratch_list_progress(void);
/* Names the databases that are still listed, if there are any, on standard error. */
void scratch_list_print(void);

#endif
