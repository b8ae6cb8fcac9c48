/* The members of an object, kept as JavaScript keeps them, since their order reaches checksums. */
#ifndef CORE_RULES_MEMBERS_H
#define CORE_RULES_MEMBERS_H

#include "core/base/map.h"
#include "core/rules/value.h"

struct member {
    struct text name;
    struct value value;
    const struct json_node *nested; /* Parsed JSON only: an array, an object or a boolean. */
};

struct members {
    VECTOR(struct member) list;
    struct map index; /* Only once the list is long. */
};

static inline struct members members_in(struct arena *arena)
{
    return (struct members){.list.arena = arena, .index.arena = arena};
}

/* The member of that name, added with a missing value if it is new. Valid until the next call. */
struct member *members_slot(struct members *members, struct text name);

/* Moves the names that look like array indexes to the front, ascending. Add nothing afterwards. */
void members_finish(struct members *members);

/* What JavaScript takes for an array index: "0" or "12", but not "01". Otherwise -1. */
int64_t array_index(struct text name);

#endif
