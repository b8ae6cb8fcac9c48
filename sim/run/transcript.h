/* What one run gave, kept so that another run of the same scenario can be compared with it. */
#ifndef SIM_RUN_TRANSCRIPT_H
#define SIM_RUN_TRANSCRIPT_H

#include "sim/run/run.h"

enum view {
    /* What an app can tell: a client's rows and write checkpoint whenever it has caught up, and
     * what it is told or refused. How far a paused sync has got depends on the layout of storage,
     * so that is left out, as are op ids. */
    VIEW_OF_CLIENTS,
    /* Every row of every command, but for the wording of refusals. */
    VIEW_OF_ROWS,
    VIEW_TOTAL
};

struct transcript_line {
    int64_t command; /* Counted in the order of execution. */
    const struct statement *statement;
    struct text text;
};

/* It must not move once open, and the scenario must outlive it. */
struct transcript {
    struct row_sink sink;
    struct listener listener, *next_listener;
    const struct world *world;
    struct text syncing; /* The client that took the latest step. */
    int64_t commands;
    struct arena arena;
    VECTOR(struct transcript_line) views[VIEW_TOTAL];
};

/* Adds the transcript to the sinks and recorders of `options`. Closing takes a zeroed one too. */
void transcript_open(struct transcript *transcript, struct run_options *options);
void transcript_close(struct transcript *transcript);

/* The first line in which two transcripts differ. A run that has no such line gives "nothing". */
struct difference {
    const struct statement *statement; /* Null if they agree. */
    struct text first, second;
};

/* The texts are copied to `arena`. */
struct difference transcripts_compare(const struct transcript *first,
                                      const struct transcript *second, enum view view,
                                      struct arena *arena);

/* Replays on the model, with the service's known faults, what has held on that service. If clients
 * see anything else there, the outcome fails as "compare". Otherwise `layout` gets the first row
 * that differs, which is in op ids or in the layout of storage. Returns `outcome->status`. */
enum status compare_with_model(struct runner *model, const struct lacks *lacks,
                               const struct scenario *scenario, struct run_options options,
                               const struct transcript *of_service, struct arena *arena,
                               struct run_outcome *outcome, struct difference *layout);

#endif
