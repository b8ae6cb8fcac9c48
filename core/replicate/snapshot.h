/* The snapshot job: copies the rows of unfinished source tables, by name and then age, while
 * changes may go on streaming. Its progress is stored, so a new job goes on where one was cut off.
 * Statuses mean what they do for the writer. */
#ifndef CORE_REPLICATE_SNAPSHOT_H
#define CORE_REPLICATE_SNAPSHOT_H

#include "core/replicate/writer.h"

struct snapshot;

enum snapshot_step {
    SNAPSHOT_PAGE_READ,    /* From the source. Nothing is written. */
    SNAPSHOT_PAGE_FLUSHED, /* One transaction. A chunk above the flush limits takes several. */
    SNAPSHOT_TABLE_DONE,   /* The source's head becomes the gate of the table's configs. */
    SNAPSHOT_MARKED_DONE,  /* The source's head becomes the gate of all the job's configs. */
    SNAPSHOT_NOTHING,      /* There is nothing left to do. */
};

struct snapshot_result {
    enum snapshot_step step;
    struct text table; /* Lives until the job is closed. */
    int64_t rows;      /* Read or flushed by this step; for a table done, all this job flushed. */
    bool done;         /* That was the last step. */
    bool configs_changed; /* As for a commit. Only a fault makes it so. */
};

/* Takes the options of a writer that has started, and then has a life of its own. If `table` has a
 * value, it copies only that table's source tables and does not mark the job done. `*opened` is
 * null unless this succeeds. */
enum status snapshot_open(const struct writer *writer, struct text table, struct snapshot **opened);
void snapshot_close(struct snapshot *snapshot); /* May be null. */

/* What the next step will be, unless others get in its way. */
enum snapshot_step snapshot_next(const struct snapshot *snapshot);
enum status snapshot_step(struct snapshot *snapshot, int64_t now_ms,
                          struct snapshot_result *result);

#endif
