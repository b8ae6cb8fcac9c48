/* The source database: tables of rows, and the log of all that was done to them. */
#ifndef SIM_WORLD_SOURCE_DB_H
#define SIM_WORLD_SOURCE_DB_H

#include "core/base/map.h"
#include "core/base/vector.h"
#include "core/replicate/source.h"

enum { SOURCE_ROW_MAX_BYTES = 64 << 20 };

struct source_table_rows;
struct logged_entry;
struct loaded_row;

struct source_db {
    struct source port;
    const int64_t *now_ms;
    struct arena arena;
    VECTOR(struct logged_entry) log;
    VECTOR(struct source_table_rows *) tables;
    VECTOR(struct loaded_key *) loaded;
    struct map tables_by_name;
    struct source_table_rows *latest_table;
    struct buffer scratch;
    int transaction_depth;
    int64_t last_change; /* The LSN of the last entry that is not a marker, or 0. */
};

void source_db_init(struct source_db *source, const int64_t *now_ms);
void source_db_free(struct source_db *source);

static inline int64_t source_db_head(const struct source_db *source)
{
    return (int64_t)source->log.count;
}

struct source_entry source_db_entry(const struct source_db *source, int64_t lsn);
/* Only the entry's time. False if it is a marker. */
bool source_db_change_time(const struct source_db *source, int64_t lsn, int64_t *time_ms);

/* Adds a row that a `load` brought, so that a later put is an update. Nothing is logged. A snapshot
 * reads the row, or is refused if the dump lacks its columns. A change may name the row by its
 * key's text, without the type. If the key is not a string, an integer or an ObjectId, the row's id
 * works too. */
void source_db_adopt(struct source_db *source, const struct loaded_row *row);
/* One of `loaded` as it was loaded, in the form of an insert at LSN 0. `row` may have no value. */
struct source_entry source_db_loaded_row(const struct source_db *source, size_t index);
/* Bad input if a loaded row's source table is unknown, as no snapshot would find the row. */
enum status source_db_allow_deploy(const struct source_db *source, struct error *error);

/* Each appends one entry, and copies what it is given. Two keys of one table that differ in type
 * alone are bad input. A put is an update if the table has the key, and an insert otherwise. */
enum status source_db_put(struct source_db *source, struct text table, struct bson_item key,
                          struct text row, struct error *error);
/* `row` is the row under its new key. The old key must be in use, and the new one free. */
enum status source_db_rekey(struct source_db *source, struct text table, struct bson_item old_key,
                            struct bson_item key, struct text row, struct error *error);
enum status source_db_delete(struct source_db *source, struct text table, struct bson_item key,
                             struct error *error);
void source_db_truncate(struct source_db *source, struct text table);

/* The changes in between are one transaction. Calls may nest. */
void source_db_begin(struct source_db *source);
void source_db_end(struct source_db *source);

/* A key as text, whatever its type: digits, a dashed UUID, or hexadecimal. */
struct text source_key_spelling(struct buffer *scratch, struct bson_item key);

/* The present row, or no value. A loaded row has one if its source record kept its columns. */
struct text source_db_row(struct source_db *source, struct text table, struct bson_item key);
/* The same, but an absent row is bad input. A loaded table may be named without its schema, and
 * `table` then becomes the full name. */
enum status source_db_find(struct source_db *source, struct text *table, struct bson_item key,
                           struct text *row, struct error *error);
/* The key that a client means by this id: one that the table has had, whatever its type, or else
 * the string. It is bad input if a change of that row would be. */
enum status source_db_key_for(struct source_db *source, struct text table, struct text id,
                              struct bson_item *key, struct error *error);
/* Whether the table has or had a key of this spelling. */
bool source_db_has_had(struct source_db *source, struct text table, struct text id);
/* Logs an update that changes nothing, for a present row whose columns the dump lacks. They stay
 * unknown, as another config may read more of them. */
enum status source_db_touch(struct source_db *source, struct text table, struct bson_item key,
                            struct error *error);

#endif
