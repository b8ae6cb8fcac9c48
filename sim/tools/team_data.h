/* A team's tables and users, as the flags that `preview` and `plan` share give them. */
#ifndef SIM_TOOLS_TEAM_DATA_H
#define SIM_TOOLS_TEAM_DATA_H

#include "core/rules/sql_print.h"
#include "sim/preview/index.h"
#include "sim/tools/config_operand.h"

/* clang-format off */
#define TEAM_DATA_FLAGS                                                                            \
    {"data", "PATH", "A CSV or JSON file, a SQLite database, or a folder of these", true},         \
    {"types", "LIST", "Overrule the types of columns: COLUMN:TYPE,..."          },                     \
    {"key", "COLUMN,...", "The key columns, if not id or _id"},                                    \
    {"user", "U", "Only this user", true},                                                         \
    {"users", "TABLE.COLUMN", "Take the users from this column"},                                  \
    {"subscribe", "STREAM", "Subscribe each user: NAME, or NAME{JSON}", true},                     \
    {"auth", "{JSON}", "Further claims in each user's token"},                                     \
    {"parameters", "{JSON}", "Each user's connection parameters"}
/* clang-format on */

/* A user whom the data does not know. */
#define STAND_IN_USER "anyone"

struct team_data {
    bool has_data;
    bool has_found_users; /* They come from the data. */
    struct dataset dataset;
    struct row_space space;
    text_list users;     /* Sorted. */
    struct text origin;  /* Where they came from, as "from todos.owner". May be empty. */
    struct request asks; /* All of a user's request but the token. */
    struct text claims;  /* BSON. */
};

/* Unless flags name the users, they are the values that any of the configs compares with the
 * user's id. If there are none, there is one user, `anyone`. The result must not be moved. */
enum status team_data_read(const struct invocation *invocation,
                           const struct config_operand *configs, size_t count,
                           struct team_data *data);

/* Evaluates the config on the data as the real service would. */
enum status team_data_index(const struct invocation *invocation, struct team_data *data,
                            const struct config_operand *config, struct config_index *index);

struct request team_data_request(const struct team_data *data, struct text user,
                                 struct arena *arena);

#endif
