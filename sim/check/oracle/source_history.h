/* Every version of every source row, so that the tables can be read as they were at any LSN.
 * It is built from the loaded rows and the log, and only as far as a check has asked. */
#ifndef SIM_CHECK_ORACLE_SOURCE_HISTORY_H
#define SIM_CHECK_ORACLE_SOURCE_HISTORY_H

#include "core/rules/sql.h"
#include "sim/world/source_db.h"

/* A loaded row has a version at LSN 0, so this is the LSN at which the tables are empty. */
enum { BEFORE_ALL_ROWS = -1 };

/* All that has ever been stored under one key of one table. */
struct past_row {
    const struct past_table *table;
    struct bson_item key;
    struct past_version *newest;
    int64_t found_by; /* The serial of the last finder that took it: see routes.h. */
};

struct past_version {
    int64_t lsn;
    struct text bson; /* No value for a deletion. */
    struct past_row *row;
    struct past_version *older, *newer;
};

typedef VECTOR(const struct past_version *) version_list;

struct past_table {
    struct text name;
    struct map rows;      /* To struct past_row, in order of first write. */
    version_list changes; /* In log order. */
    size_t truncated;     /* How many changes it had when it was last emptied. */
};

/* Zero it, and set the first two members. */
struct source_history {
    const struct source_db *source;
    struct arena *arena;
    struct map tables;
    version_list changes; /* Of all the tables, in log order. */
    struct buffer key;
    struct arena scratch; /* For building an index. */
    int64_t finders;
    int64_t lsn;   /* The last log entry that has been taken in. */
    size_t loaded; /* How many loaded rows have been taken in. */
};

void source_history_free(struct source_history *history);

/* Call before reading at an LSN. An LSN beyond the log means the log's end. */
void source_history_reach(struct source_history *history, int64_t lsn);
/* Adds the row, with no versions, if the log has not named it. */
struct past_row *source_history_row(struct source_history *history, struct text table,
                                    struct bson_item key);
/* The first change in (after, until], or 0. A marker is not a change. */
int64_t source_first_change(const struct source_db *source, int64_t after, int64_t until);

/* The version in force, which may be a deletion; null before the first. */
const struct past_version *past_row_at(const struct past_row *row, int64_t lsn);
/* A view of the changes in (after, until]. It lasts until the history next grows. */
version_list changes_between(const version_list *changes, int64_t after, int64_t until);

/* Follows the changes to the tables that match a pattern. */
struct change_reader {
    const struct table_pattern *pattern;
    int64_t lsn; /* Of the last change that it has given. */
    size_t tables_seen, tables_matched;
    const struct past_table *table; /* The last that matched. */
};

struct change_reader change_reader_new(const struct table_pattern *pattern);
/* A view of the changes that it has not given yet. If several tables match, those of all tables. */
version_list change_reader_take(struct change_reader *reader, struct source_history *history);

static inline bool version_is_in_force(const struct past_version *version, int64_t lsn)
{
    return version->lsn <= lsn && (!version->newer || version->newer->lsn > lsn);
}

static inline bool version_is_row(const struct past_version *version)
{
    return version && version->bson.data;
}

#endif
