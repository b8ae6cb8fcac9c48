#define _DEFAULT_SOURCE /* For MAP_ANONYMOUS. NOLINT(bugprone-reserved-identifier) */
#include "backends/mongodb/ledger.h"

#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* `explore` has at most 256 workers, and a generated scenario has only a few instances. */
enum { SLOT_COUNT = 8192, NAME_BYTES = 60 };
enum slot_state { SLOT_FREE, SLOT_CLAIMED, SLOT_FILLED };

static struct checksum_state {
    atomic_uint progress;
    struct slot {
        atomic_int state;
        char name[NAME_BYTES];
    } slots[SLOT_COUNT];
} * state;

static volatile sig_atomic_t is_interrupted;

void checksum_state_open(void)
{
    void *shared =
        mmap(NULL, sizeof *state, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared != MAP_FAILED) state = shared;
}

void checksum_state_note_connection(void)
{
    if (state) state->progress++;
}

void checksum_state_add(const char *database)
{
    for (size_t i = 0; state && i < SLOT_COUNT; i++) {
        struct slot *slot = &state->slots[i];
        if (!atomic_compare_exchange_strong(&slot->state, &(int){SLOT_FREE}, SLOT_CLAIMED))
            continue;
        snprintf(slot->name, sizeof slot->name, "%s", database);
        slot->state = SLOT_FILLED;
        state->progress++;
        return;
    }
}

void checksum_state_remove(const char *database)
{
    for (size_t i = 0; state && i < SLOT_COUNT; i++) {
        struct slot *slot = &state->slots[i];
        if (slot->state != SLOT_FILLED || strncmp(slot->name, database, NAME_BYTES) != 0) continue;
        slot->state = SLOT_FREE;
        state->progress++;
        return;
    }
}

bool checksum_state_is_interrupted(void) { return is_interrupted; }

void checksum_state_interrupt(void) { is_interrupted = 1; }

unsigned checksum_state_progress(void) { return state ? state->progress : 0; }

static void say(const char *text)
{
    ssize_t ignored = write(STDERR_FILENO, text, strlen(text));
    (void)ignored;
}

void checksum_state_print(void)
{
    bool has_any = false;
    for (size_t i = 0; checksum_state_progress() && i < SLOT_COUNT; i++) {
        if (state->slots[i].state != SLOT_FILLED) continue;
        say(has_any ? ", " : "bucketsim: could not drop the scratch databases ");
        say(state->slots[i].name);
        has_any = true;
    }
    if (has_any) say("; drop them when MongoDB is back\n");
}
