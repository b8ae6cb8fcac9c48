/* A client's database. It is given sync lines, and knows nothing else of the service.
 *
 * Received ops are kept apart from visible rows. A row becomes visible only at a completion whose
 * checksums agree. */
#ifndef SIM_CLIENT_CLIENT_H
#define SIM_CLIENT_CLIENT_H

#include "core/base/context.h"
#include "core/base/map.h"
#include "core/base/vector.h"
#include "core/sync/line.h"

struct row_version;

struct client_bucket {
    struct text name;
    int64_t after_op;
    int64_t applied_op; /* Of the last completion that showed its rows. A CLEAR resets it to 0. */
    uint32_t sum;
    struct line_bucket announced;
    bool listed;                  /* Used only while a checkpoint line is applied. */
    struct row_version *versions; /* The PUTs that no later op has replaced. */
    struct {
        int64_t last_op, next_after; /* Of the latest data line. */
        int64_t ended_on;            /* The number of the latest line with `has_more: false`. */
    } received;
};

/* A row that the client has been sent. It stays allocated after the row is removed. */
struct client_row {
    struct text table, id;
    struct text data; /* No value if the row is not visible. */

    struct client_row *previous_of_table;
    struct row_version *versions, *shown;
    bool queued, lost_version;
    bool is_crowded;   /* It has had so many versions that the client's `crowded` holds them. */
    bool has_collided; /* The client has taken an op of another row for one of this row. */
};

/* Callers set `line_number` and otherwise only read the client. The exception is the verifier,
 * which has to guess where a captured client began, and so sets each bucket's op ids and sum. */
struct client {
    const struct context *context; /* For the fault switch and marks. */
    struct arena arena;
    struct buffer key, joined;
    struct map buckets;      /* Name to struct client_bucket. */
    struct map lost_buckets; /* Those that it has held and no longer does. They are empty. */
    struct map rows;         /* To struct client_row, visible or not. */
    struct map tables;       /* Name to the last of the table's rows. */
    struct map crowded;      /* Row, bucket and subkey to the live PUT, or to null. */
    size_t visible_count;
    size_t changes_shown; /* The sum of every outcome's `changed_count`. */
    size_t longest_table_with_slash;
    const struct client_row *latest_held_twice; /* At a full completion. May be null. */

    /* The checkpoint last announced on this connection, and the last one applied in full. */
    struct client_checkpoint {
        bool exists, has_write_checkpoint;
        int64_t last_op_id, write_checkpoint;
    } announced, completed;
    VECTOR(int64_t) checkpoints; /* The op ids announced on this connection, ascending. */
    int64_t line_number;         /* The caller sets it before each line. */
    int64_t announced_on;        /* The number of the latest checkpoint or diff line. */
    bool awaits_completion;
    bool sums_only; /* Set it before the first line, and the client keeps no rows. */

    /* The write checkpoint of the latest upload, and the last that a completion has carried since.
     * While the second is lower, only priority 0 is shown. */
    int64_t awaited, acknowledged;
    bool is_holding_back; /* The latest full completion was not applied, for that reason. */

    VECTOR(struct client_row *) queue, changed;
    VECTOR(struct checksum_failure) failures;
};

struct checksum_failure {
    struct text bucket;
    uint32_t announced, sum;
};

enum line_effect {
    EFFECT_NOTED,           /* Nothing visible has changed. */
    EFFECT_PARTLY_COMPLETE, /* The rows of the line's priority, and of higher ones, are visible. */
    EFFECT_COMPLETE,
    EFFECT_CHECKSUM_FAILED, /* The failing buckets are deleted. The client must reconnect. */
    EFFECT_REJECTED,        /* The line is malformed or out of place, and was not applied. */
};

enum breach_cause { CAUSE_CHECKSUM, CAUSE_ORDER, CAUSE_PROTOCOL, CAUSE_TRUNCATED };

/* How a line breaks the protocol. */
struct line_breach {
    enum breach_cause cause;
    const char *message; /* Null if the line is sound. */
};

/* Valid until the next line. */
struct line_outcome {
    enum line_effect effect;
    bool is_held_back; /* A sound completion has shown nothing, because of an upload. */
    /* The rows that this line has shown, hidden or given new data. Each is named once. */
    struct client_row *const *changed;
    size_t changed_count;
    const struct checksum_failure *failures;
    size_t failure_count;
    struct line_breach breach; /* Always set if the line was rejected. */
};

struct client *client_new(const struct context *context);
void client_free(struct client *client);

/* Begins a connection, whose first line must be a checkpoint. The client resumes each held bucket
 * from its `after_op`. */
void client_connect(struct client *client);
struct line_outcome client_receive(struct client *client, const struct sync_line *line);

/* The number of an upload whose request for a write checkpoint has not been answered. */
#define WRITE_CHECKPOINT_UNKNOWN INT64_MAX

/* Call once the client's own writes have reached the source. The caller then sets `awaited`. */
void client_note_upload(struct client *client);

/* Empties a bucket, and makes the client hold it up to `after_op`. The caller then gives it the ops
 * up to there with client_refill(). Visible rows change at the next completion. */
struct client_bucket *client_reset_bucket(struct client *client, struct text name,
                                          int64_t after_op);
void client_refill(struct client *client, struct client_bucket *bucket, const struct line_op *op);
void client_delete_bucket(struct client *client, struct client_bucket *bucket);

typedef VECTOR(const struct client_row *) client_row_list;

/* By table and id. */
client_row_list client_visible_rows(const struct client *client, struct arena *arena);
client_row_list client_table_rows(const struct client *client, struct text table,
                                  struct arena *arena);
/* Null unless the latest checkpoint lists the bucket. */
struct client_bucket *client_held_bucket(const struct client *client, struct text name);
/* Null if the client has never been sent the row. */
const struct client_row *client_find_row(struct client *client, struct text table, struct text id);
/* The data of the row's newest PUT in buckets of that priority or a higher one, or no value. */
struct text client_newest_data(const struct client_row *row, int priority);
/* The data of a live PUT of the row that is not what the row shows, or no value. */
struct text client_other_data(const struct client_row *row);

#endif
