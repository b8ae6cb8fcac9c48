/* Judges a command's rows against its `>` lines, as the rows stream past. */
#ifndef SIM_RUN_EXPECT_H
#define SIM_RUN_EXPECT_H

#include "core/base/map.h"
#include "sim/results/row.h"
#include "sim/run/bind.h"

struct condition {
    const struct word *word;
    struct text column;  /* Of data.COLUMN; otherwise no value. */
    struct text written; /* With `$i` expanded. */
    struct bson_item value;
};

struct pattern {
    const struct expectation *expectation;
    struct condition *conditions;
    size_t count;
    bool reached; /* The rows so far can match all the lines before this one. */
};

typedef VECTOR(const struct pattern *) ban_list;

struct judge {
    const struct statement *statement;
    struct arena *arena;
    bool hides_data;

    struct pattern *patterns; /* One more than `count`, whose `reached` means a match. */
    size_t count;
    size_t low, high; /* No pattern outside these is reached. */

    const struct expectation *last_line; /* The last that is not a `> no` line. */

    VECTOR(struct pattern) bans; /* The `> no` lines, which are not among `patterns`. */
    struct map ban_groups; /* By field, to the struct ban_group of the bans that name its value. */
    ban_list other_bans;
    const struct pattern *broken_ban; /* The first that a row has met, or null. */
    struct row banned_row;
    size_t banned_row_number;

    VECTOR(struct row) rows; /* The first `rows_kept` of them. */
    size_t rows_kept, row_total;
};

/* Checks, before the run, that the `>` lines name fields of the command and hold valid values. */
enum status expectations_check(const struct call *call, const struct statement *statement,
                               const struct counters *counters, int64_t *value_bytes);

enum status judge_open(struct judge *judge, const struct call *call,
                       const struct statement *statement, const struct counters *counters);
void judge_row(struct judge *judge, struct row row);
bool judge_holds(const struct judge *judge);
bool statement_expects_error(const struct statement *statement);

/* The parts of judge_open() and judge_row() that are in bans.c. */
void bans_index(struct judge *judge);
/* The first `> no` line that the row meets, or null. */
const struct pattern *bans_find(const struct judge *judge, struct row row, struct arena *scratch);

/* The value that a condition speaks of, or ITEM_MISSING. */
struct bson_item condition_actual(const struct condition *condition, struct row row,
                                  struct arena *arena);
bool condition_is_on_data(const struct condition *condition);
bool condition_holds(const struct condition *condition, struct row row, struct arena *arena);
bool pattern_holds(const struct pattern *pattern, struct row row, struct arena *arena);

/* Sets `error` to one sentence at the first wrong line. `detail` gets the expected and actual rows.
 */
void judge_explain(const struct judge *judge, const char *file, struct error *error,
                   struct buffer *detail);

/* Row data that was loaded from real storage is shown on request only. */
struct row row_without_data(struct row row, struct arena *arena);

#endif
