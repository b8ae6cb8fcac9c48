#define _DEFAULT_SOURCE /* For MAP_ANONYMOUS. NOLINT(bugprone-reserved-identifier) */
#include "backends/mongodb/scratch_list.h"

#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* `explore` has at most 256 workers, and a generated scenario has only a few instances. */
enum { SLOT_COUNT = 8192 };
enum slot_state { SLOT_FREE, SLOT_CLAIMED, SLOT_FILLED };

static struct scratch_list {
    atomic_uint progress;
    struct slot {
        atomic_int list;
        struct listed_database database;
    } slots[SLOT_COUNT];
} * list;

static volatile sig_atomic_t is_interrupted;

void scratch_list_open(void)
{
    void *shared =
        mmap(NULL, sizeof *list, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared != MAP_FAILED) list = shared;
}

void scratch_list_note_connection(void)
{
    if (list) list->progress++;
}

void scratch_list_add(const struct listed_database *database)
{
    for (size_t i = 0; list && i < SLOT_COUNT; i++) {
        struct slot *slot = &list->slots[i];
        if (!atomic_compare_exchange_strong(&slot->list, &(int){SLOT_FREE}, SLOT_CLAIMED)) continue;
        slot->database = *database;
        slot->list = SLOT_FILLED;
        list->progress++;
        return;
    }
}

bool scratch_list_find(pid_t owner, uint64_t server, struct listed_database *found)
{
    for (size_t i = 0; list && i < SLOT_COUNT; i++) {
        if (list->slots[i].list != SLOT_FILLED) continue;
        *found = list->slots[i].database;
        if (found->owner == owner && found->server == server) return true;
    }
    return false;
}

void scratch_list_remove(const char *database)
{
    for (size_t i = 0; list && i < SLOT_COUNT; i++) {
        struct slot *slot = &list->slots[i];
        if (slot->list != SLOT_FILLED || strcmp(slot->database.name, database) != 0) continue;
        slot->list = SLOT_FREE;
        list->progress++;
        return;
    }
}

bool scratch_list_is_interrupted(void) { return is_interrupted; }

void scratch_list_interrupt(void) { is_interrupted = 1; }

unsigned scratch_list_progress(void) { return list ? list->progress : 0; }

static void say(const char *text)
{
    ssize_t ignored = write(STDERR_FILENO, text, strlen(text));
    (void)ignored;
}

void scratch_list_print(void)
{
    bool has_any = false;
    for (size_t i = 0; scratch_list_progress() && i < SLOT_COUNT; i++) {
        if (list->slots[i].list != SLOT_FILLED) continue;
        say(has_any ? ", " : "bucketsim: could not drop the scratch databases ");
        say(list->slots[i].database.name);
        has_any = true;
    }
    if (has_any) say("; drop them when MongoDB is back\n");
}
