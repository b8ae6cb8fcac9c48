/* The snapshot job: copies the rows of unfinished source tables, in the order of the configs, while
 * changes may go on streaming. Its progress is stored, so a new job goes on where one was cut off.
 * Statuses mean what they do for the writer. */
#ifndef CORE_REPLICATE_SNAPSHOT_H
#define CORE_REPLICATE_SNAPSHOT_H

#include "core/replicate/writer.h"

struct snapshot;

enum snapshot_step {
    SNAPSHOT_PAGE_READ,    /* From the source. Nothing is written. */
    SNAPSHOT_PAGE_FLUSHED, /* One transaction. A page above the flush limits takes several. */
    SNAPSHOT_TABLE_DONE,   /* Sets `no_checkpoint_before` of the table's configs. */
    SNAPSHOT_MARKED_DONE,  /* Sets it, and `snapshot_done`, for all the job's configs. */
    SNAPSHOT_NOTHING,      /* There is nothing left to do. */
};

struct snapshot_result {
    enum snapshot_step step;
    struct text table; /* Lives until the job is closed. */
    int64_t rows;      /* Read or flushed by this step; for a table done, all this job flushed. */
    bool done;         /* That was the last step. */
    bool configs_changed; /* See `commit_result`. Only a planted fault sets it. */
};

/* Copies the options of a started writer, and is independent of that writer afterwards. If `table`
 * is not null, the job copies only that table and does not mark the snapshot done. `*opened` is
 * null on failure. */
enum status snapshot_open(struct writer *writer, struct text table, struct snapshot **opened);
void snapshot_close(struct snapshot *snapshot); /* May be null. */

/* Picks the next table afresh, as snapshot_open() does, unless one has been begun. Writes nothing.
 */
enum status snapshot_choose(struct snapshot *snapshot, struct text table);
/* Streaming has committed, and so has overtaken the commit that would end the table in hand. */
void snapshot_note_commit(struct snapshot *snapshot);

/* The estimated bytes of the page that was read last. */
int64_t snapshot_page_bytes(const struct snapshot *snapshot);

/* The expected next step. Another job's writes may change it. */
enum snapshot_step snapshot_next(const struct snapshot *snapshot);
enum status snapshot_step(struct snapshot *snapshot, int64_t now_ms,
                          struct snapshot_result *result);

#endif
