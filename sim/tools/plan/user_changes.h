/* The rows that each user gains and loses when one config replaces another. */
#ifndef SIM_TOOLS_PLAN_USER_CHANGES_H
#define SIM_TOOLS_PLAN_USER_CHANGES_H

#include "sim/tools/team_data.h"

struct row_change {
    int64_t count;
    synced_row_list rows; /* The first of them. */
};

/* A user who is refused has no rows. */
struct user_change {
    struct text name;
    const char *was_refused, *refused; /* Error codes, or null. */
    struct row_change gained, lost;
};

struct user_changes {
    VECTOR(struct user_change) users; /* Those with a change, the largest gain first. */
    size_t compared, most_shown;
    struct text streams_left_out;
};

/* `configs` are the old one and the new one. */
enum status user_changes_find(const struct invocation *invocation, struct team_data *data,
                              const struct config_operand configs[2], struct user_changes *changes);

#endif
