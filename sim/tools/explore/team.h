/* What the command line fixes of every generated scenario: knobs, the profile, and a team's own
 * configs and rows in place of the generator's. */
#ifndef SIM_TOOLS_EXPLORE_TEAM_H
#define SIM_TOOLS_EXPLORE_TEAM_H

#include "core/rules/sql_print.h"
#include "sim/preview/queries.h"
#include "sim/tools/config_operand.h"

struct team_row {
    struct text table;
    struct source_row source; /* Only `id`, and the columns that the configs name. */
};

typedef VECTOR(struct team_row *) team_row_list;

struct team {
    setting_list settings;
    bool has_profile;
    enum profile profile;

    VECTOR(struct config_operand) configs; /* With none, the rest is empty too. */
    query_list queries;                    /* Of all the configs. */
    VECTOR(team_row_list) tables;          /* From --data. Without it, each seed makes up rows. */
    struct map rows_by_value; /* From a value of a compared column to a team_row_list of a few. */
    text_list users;
};

/* Reads --config, --data, --set and --profile. */
enum status team_read(const struct invocation *invocation, struct team *team);

/* The form in which `rows_by_value` has a value. No value for a null. */
struct text team_value_key(struct arena *arena, struct bson_item value);

#endif
