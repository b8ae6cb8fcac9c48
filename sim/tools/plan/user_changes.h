/* The rows that each user gains and loses when one config replaces another. */
#ifndef SIM_TOOLS_PLAN_USER_CHANGES_H
#define SIM_TOOLS_PLAN_USER_CHANGES_H

#include "sim/tools/team_data.h"

struct row_change {
    int64_t count;
    synced_row_list rows; /* The first of them. */
};

/* What the two configs give to one request. A request that is refused has no rows. */
struct request_change {
    struct text flags; /* What it adds to the user's own request. No value for that one. */
    const char *was_refused, *refused; /* Error codes, or null. */
    struct row_change gained, lost;
    text_list columns; /* Gained, in rows that the user had. */
};

struct user_change {
    struct text name;
    struct request_change own;
    /* What changes beyond that. For each stream, the requests that gain most and lose most. */
    VECTOR(struct request_change) others;
    int64_t gains, loses; /* Rows and columns, over all of these. */
};

struct directions {
    bool gain, loss;
};

struct user_changes {
    VECTOR(struct user_change) users; /* Those with a change, the largest gain first. */
    size_t compared, most_shown;
    struct directions found;
    struct directions may_be_missed; /* Some stream could not be compared in full. */
    warning_list warnings;           /* Of such streams. */
};

/* `configs` are the old one and the new one. If a sample of the requests shows no change in a
 * `gated` direction, it goes on to try them all. */
enum status user_changes_find(const struct invocation *invocation, struct team_data *data,
                              const struct config_operand configs[2], struct directions gated,
                              struct user_changes *changes);

#endif
