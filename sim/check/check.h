/* What a check is: a name, the evidence that it needs, and handlers. The model (model/) follows
 * the run and calls the handlers. A check reads the model, keeps whatever else it must remember
 * with state_of(), and reports with violation_add(). */
#ifndef SIM_CHECK_CHECK_H
#define SIM_CHECK_CHECK_H

#include "sim/check/model/edit.h"
#include "sim/check/model/instance_model.h"
#include "sim/service/evidence.h"

/* Any handler may be null. A handler whose name ends in -ing is called before the model takes the
 * change in, so the model still holds the old value. The others are called afterwards. */
struct check {
    const char *name;
    const char *promise; /* One sentence. Null for a PART of the table. */
    unsigned needs;      /* A set of enum evidence. */

    /* The run's events, by kind. An event of no instance comes once for each instance. */
    event_handler *on[EVENT_KINDS];
    /* Each write of a transaction, before its buckets and its `sync_rules` are taken in. */
    void (*written)(struct instance_model *model, const struct write *write);

    /* Buckets. The model ignores the transaction if `document_storing` breaks `layout`, and the
     * edit if `bucket_editing` sets `edit->is_rejected`. */
    void (*document_storing)(const struct bucket_edit *edit,
                             const struct stored_document *document);
    void (*bucket_editing)(struct bucket_edit *edit);
    /* The writer has stored a document of new ops. `ops` is their form in the history. */
    void (*ops_appending)(const struct bucket_edit *edit, const struct stored_document *document,
                          const struct past_op *ops);
    /* The writer's transaction is taken in, with the bucket's state. */
    void (*ops_appended)(const struct bucket_edit *edit);
    /* `after->exists` is false for a deletion. Not called for a `load`. */
    void (*bucket_state_changing)(struct instance_model *model, struct history *history,
                                  const struct bucket_state *after);

    /* A `compact` job has ended well, and nothing else changed between its first step and its last.
     */
    void (*compacted_undisturbed)(struct instance_model *model, const struct job_model *job);

    /* Source tables and configs. */
    void (*table_added)(struct instance_model *model, struct table_model *table);
    void (*table_changing)(struct instance_model *model, struct table_model *table,
                           const struct table_model *after);
    void (*stage_changing)(struct instance_model *model, const struct config_entry *entry);
    /* Not called for a `load`. */
    void (*checkpoint_publishing)(struct instance_model *model, const struct config_entry *entry);
    /* Its `snapshot_done` or its `no_checkpoint_before` changes. Not called for a `load`. */
    void (*gate_changing)(struct instance_model *model, const struct config_entry *entry);
    /* The config gets `snapshot_done`. Not called for a `load`. */
    void (*snapshot_ending)(struct instance_model *model, const struct config_model *config);
    /* A config's entry has left `sync_rules`, or the stream is terminated. Not for a `load`. */
    void (*cleaned_up)(struct instance_model *model, struct stream_model *stream);

    /* Clients. The model ignores the line if the first sets `announcement->is_rejected`. */
    void (*checkpoint_announcing)(struct client_model *client, struct announcement *announcement);
    void (*checkpoint_announced)(struct client_model *client, const struct sync_line *line);
    /* `priority` is INT_MAX unless the completion is partial. */
    void (*checkpoint_completed)(struct client_model *client, int priority,
                                 const struct line_outcome *outcome);
    /* `settle` has ended, and the client is connected to an instance that has a checkpoint. */
    void (*client_settled)(struct client_model *client);
};

extern const struct check *const check_table[]; /* Ends with null. */

static inline bool check_is_possible(const struct check *check, unsigned evidence)
{
    return (check->needs & ~evidence) == 0;
}

/* Calls one handler of every check that the run makes. */
#define TELL_CHECKS(model, handler, ...)                                                           \
    do {                                                                                           \
        vector_each (check_, &(model)->run->having.handler) (*check_)->handler(__VA_ARGS__);       \
    } while (0)

#endif
