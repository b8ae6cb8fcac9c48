/* The source tables that a snapshot has still to copy, in its order. A table never becomes
 * unfinished again and never gains an id, so the queue grows only by tables that are new. */
#ifndef CORE_REPLICATE_SNAPSHOT_QUEUE_H
#define CORE_REPLICATE_SNAPSHOT_QUEUE_H

#include "core/replicate/job.h"

struct snapshot_queue {
    struct writer *writer;              /* The snapshot's own. */
    struct oid newest_at_start;         /* That of the streaming writer. */
    struct oid read_through;            /* The tables up to this id have been looked at. */
    struct oid copied_through;          /* And none up to this one was left to copy. */
    VECTOR(struct queued_table) tables; /* The next one is the last. */
};

struct snapshot_queue snapshot_queue_new(struct writer *own, const struct writer *streaming);

/* Loads the first table that is still unfinished, in the writer's step arena. If `only` has a
 * value, it takes only tables of that name. */
enum status snapshot_queue_first(struct snapshot_queue *queue, struct text only,
                                 struct source_table *table, bool *found);

#endif
