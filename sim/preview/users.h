/* Finds an app's users in its data. */
#ifndef SIM_PREVIEW_USERS_H
#define SIM_PREVIEW_USERS_H

#include "core/rules/sql_print.h"
#include "sim/preview/dataset.h"
#include "sim/preview/queries.h"

/* Whether the node is `auth.user_id()`, in any dialect's spelling. */
bool is_user_id(const struct expr *node);
/* Whether the stream may read that id, by its name or as a part of the whole token. */
bool stream_reads_user_id(const query_list *queries, struct text stream);

/* A value of a table's rows that the config compares with the user's id. */
struct user_column {
    const struct expr *value;
    const struct from *table;
    const struct expr *array; /* If not null, the ids are the elements of this instead. */
    bool needs_text;          /* The id is compared as it is, so only text can equal it. */
};

typedef VECTOR(struct user_column) user_column_list;

user_column_list user_columns(struct arena *arena, const query_list *queries);

/* Adds each value as text to the keys of `users`. Gives how many values were not text. */
int64_t users_of_column(const struct user_column *column, const struct dataset *dataset,
                        struct map *users);

/* The same for TABLE.COLUMN. */
enum status users_of_named_column(struct text name, const struct dataset *dataset,
                                  struct map *users, struct error *error);

/* The JSON of a token that has these claims, which are BSON, and this `sub`. */
struct text user_token(struct arena *arena, struct text user, struct text claims);

#endif
