/* For seeded random rows, what a client gets through buckets and lookups must be what SQLite gives
 * for the stream's own query. Where the dialect departs from SQLite on purpose, the data avoids
 * it: NOT and != are used only on `flag` and `n`, which are never null. */
#include <sqlite3.h>

#include "core/rules/compiled.h"
#include "sim/host/random.h"
#include "tests/support/fixture.h"
#include "tests/support/trial.h"

enum { ROWS = 7, VALUES = 4, DATA_SETS = 12, RANDOM_QUERIES = 400 };

static struct trial trial;
static sqlite3 *database;
static struct random generator;

static const char *const tables[] = {"t", "m", "n", "k"};
static const char *const ctes[][2] = {
    {"mine", "SELECT a FROM m WHERE u = auth.user_id()"},
    {"wide", "SELECT m.a AS x, n.b + 1 AS y FROM m JOIN n ON m.b = n.a WHERE n.flag OR m.n > 1"},
    {"deep", "SELECT DISTINCT b FROM k WHERE a IN (SELECT b FROM n WHERE u = auth.user_id()) OR "
             "u = auth.user_id()"},
};

static struct stored_row {
    const char *table;
    struct text row;
} rows[COUNT_OF(tables) * ROWS];

static size_t comparisons, partial_results;

static void tear_down(void)
{
    sqlite3_close(database);
    trial_close(&trial);
}

TestSuite(sqlite_judge, .fini = tear_down);

static int below(int bound) { return (int)random_below(&generator, (uint64_t)bound); }

#define format(...) (text_format(&trial.arena, __VA_ARGS__).data)

static void execute(const char *sql)
{
    cr_assert_eq(sqlite3_exec(database, sql, NULL, NULL, NULL), SQLITE_OK, "%s: %s", sql,
                 sqlite3_errmsg(database));
}

static bool has_reals; /* Every other data set has. */

/* Spelled alike in SQL and in JSON, with ' for a quote. */
static const char *random_value(void)
{
    int value = below(VALUES);
    switch (below(12)) {
    case 0: return "null";
    case 1: return format(has_reals ? "%d.0" : "%d", value);
    case 2: return format("'%d'", value);
    default: return format("%d", value);
    }
}

static void add_random_row(size_t index)
{
    const char *table = tables[index / ROWS], *a = random_value(), *b = random_value();
    int user = below(3), flag = below(2), n = below(VALUES), tag = below(VALUES);
    const char *tags = below(4) ? format("[%d,%d]", tag, n) : "[]";
    execute(format("INSERT INTO %s VALUES (%zu, %s, %s, 'u%d', %d, %d, '%s')", table, index, a, b,
                   user, flag, n, tags));
    rows[index] = (struct stored_row){
        table, document_from_json(&trial.arena,
                                  "{'id':%zu,'a':%s,'b':%s,'u':'u%d','flag':%d,'n':%d,'tags':'%s'}",
                                  index, a, b, user, flag, n, tags)};
}

static void make_data(void)
{
    has_reals = !has_reals;
    if (!database) cr_assert_eq(sqlite3_open(":memory:", &database), SQLITE_OK);
    /* Columns with no type, so that SQLite converts nothing either. */
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        execute(format("CREATE TABLE IF NOT EXISTS %s (id, a, b, u, flag, n, tags); DELETE FROM %s",
                       tables[i], tables[i]));
    for (size_t i = 0; i < COUNT_OF(rows); i++) add_random_row(i);
}

static const char *replace(const char *text, const char *old, const char *new)
{
    const char *found = strstr(text, old);
    if (!found) return text;
    return format("%.*s%s%s", (int)(found - text), text, new,
                  replace(found + strlen(old), old, new));
}

/* A bit for each id. */
static uint64_t ids_from_sqlite(const char *query, int user)
{
    const char *sql = format("WITH %s AS (%s), %s AS (%s), %s AS (%s) %s", ctes[0][0], ctes[0][1],
                             ctes[1][0], ctes[1][1], ctes[2][0], ctes[2][1], query);
    sql = replace(sql, "auth.user_id()", format("'u%d'", user));
    sql = replace(sql, "auth.parameter('level')", format("(%d)", user));
    sql = replace(sql, "auth.parameter('list')", format("'[%d,3]'", user));
    sqlite3_stmt *statement;
    cr_assert_eq(sqlite3_prepare_v2(database, sql, -1, &statement, NULL), SQLITE_OK, "%s: %s", sql,
                 sqlite3_errmsg(database));
    uint64_t ids = 0;
    while (sqlite3_step(statement) == SQLITE_ROW)
        ids |= UINT64_C(1) << sqlite3_column_int(statement, 0);
    cr_assert_eq(sqlite3_finalize(statement), SQLITE_OK);
    return ids;
}

static uint64_t ids_from_buckets(int user)
{
    trial_user_buckets(&trial,
                       format("{\"sub\":\"u%d\",\"level\":%d,\"list\":[%d,3]}", user, user, user));
    uint64_t ids = 0;
    vector_each (bucket, &trial.result.buckets) {
        vector_each (stored, &trial.puts) {
            int64_t id;
            if (stored->bucket == bucket->definition && text_equal(stored->put.key, bucket->key) &&
                text_to_i64(stored->put.id, &id))
                ids |= UINT64_C(1) << id;
        }
    }
    return ids;
}

/* Where one key has two sources, the service tells 2 from 2.0, and so may give fewer rows than
 * SQLite. A request's numbers are reals. */
static bool may_give_less(const char *yaml)
{
    bool intersects = false;
    vector_each (querier, &trial.rules->streams.items[0]->queriers)
        intersects |= (*querier)->intersections.count > 0;
    return intersects && (has_reals || strstr(yaml, "auth.parameter("));
}

/* All queries are put in one stream, so that merging and sharing are judged too. */
static void judge(const char *const *queries, size_t count)
{
    struct buffer yaml = {.arena = &trial.arena};
    buffer_string(&yaml, "config: {edition: 3}\nwith:\n");
    for (size_t i = 0; i < COUNT_OF(ctes); i++)
        buffer_format(&yaml, "  %s: %s\n", ctes[i][0], ctes[i][1]);
    buffer_string(&yaml, "streams:\n  s:\n    auto_subscribe: true\n    queries:\n");
    for (size_t i = 0; i < count; i++) buffer_format(&yaml, "    - %s\n", queries[i]);
    if (trial_try(&trial, buffer_text(&yaml)) != STATUS_OK) {
        cr_assert(strstr(trial.error.message, "more than 100"), "%s", trial.error.message);
        return;
    }
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        trial_add(&trial, text_of(rows[i].table), rows[i].row);

    for (int user = 0; user < 3; user++) {
        uint64_t expected = 0, actual = ids_from_buckets(user);
        for (size_t i = 0; i < count; i++) expected |= ids_from_sqlite(queries[i], user);
        if (may_give_less(buffer_text(&yaml).data)) expected &= actual;
        cr_assert_eq(actual, expected, "u%d has ids %#llx, not %#llx:\n%s", user,
                     (unsigned long long)actual, (unsigned long long)expected,
                     buffer_text(&yaml).data);
        comparisons++;
        partial_results += expected != 0 && __builtin_popcountll(expected) < ROWS;
    }
}

static void expect_telling(size_t least_comparisons)
{
    cr_expect_geq(comparisons, least_comparisons);
    cr_expect_gt(partial_results, comparisons / 3,
                 "only %zu of %zu results were some rows but not all", partial_results,
                 comparisons);
}

Test(sqlite_judge, chosen_queries)
{
    static const char *const queries[] = {
        "SELECT t.id FROM t JOIN m ON t.a = m.a WHERE m.u = auth.user_id()",
        "SELECT t.id FROM t JOIN m ON t.a = m.a AND t.n = m.n WHERE m.u = auth.user_id()",
        ("SELECT t.id FROM m JOIN n ON m.b = n.a INNER JOIN t ON n.b = t.a WHERE m.u = "
         "auth.user_id()"),
        "SELECT t.id FROM t, m, n WHERE t.a = m.a AND m.n = n.n AND n.b = t.b",
        ("SELECT t.id FROM t, m, n, k WHERE t.a = m.a AND t.b = n.b AND m.n = k.n AND n.flag = "
         "k.flag"),
        "SELECT t.id FROM t JOIN t AS other ON t.a = other.b WHERE other.u = auth.user_id()",
        "SELECT t.id FROM t JOIN m ON t.a = m.a OR t.b = m.b WHERE m.u = auth.user_id() AND t.flag",
        "SELECT t.id FROM t, m WHERE m.u = auth.user_id() AND m.n = 0 AND t.flag",
        "SELECT id FROM t WHERE a IN mine",
        "SELECT id FROM t WHERE a IN mine AND b IN mine",
        "SELECT id FROM t WHERE a IN mine AND a IN deep",
        "SELECT id FROM t WHERE a IN (SELECT y FROM wide WHERE x IN mine)",
        "SELECT t.id FROM t, wide WHERE t.a = wide.x AND t.n = wide.y",
        "SELECT id FROM (SELECT id, a + 1 AS c FROM t WHERE flag) AS s WHERE c IN deep",
        ("SELECT id FROM t WHERE a IN (SELECT a FROM m WHERE b IN (SELECT b FROM n WHERE a IN "
         "deep))"),
        "SELECT id FROM t WHERE a IN (SELECT a FROM m WHERE m.n = t.n)",
        "SELECT id FROM t WHERE u = auth.user_id() OR a IN mine AND NOT flag OR n = 3",
        "SELECT id FROM t WHERE (n = 1 OR a IN deep) AND (flag OR u = auth.user_id())",
        "SELECT id FROM t WHERE NOT (n != auth.parameter('level') OR NOT flag)",
        "SELECT id FROM t WHERE flag AND auth.parameter('level') IN mine",
        "SELECT t.id FROM t, json_each(t.tags) e WHERE e.value IN mine",
        "SELECT t.id FROM t, m, json_each(m.tags) e WHERE t.a = e.value AND m.u = auth.user_id()",
        "SELECT id FROM t WHERE a IN (SELECT value FROM json_each(auth.parameter('list')))",
    };
    generator = (struct random){1};
    for (int set = 0; set < DATA_SETS; set++) {
        make_data();
        for (size_t i = 0; i < COUNT_OF(queries); i++) judge(&queries[i], 1);
    }
    expect_telling(DATA_SETS * COUNT_OF(queries) * 3);
}

static const char *random_column(const char *alias)
{
    static const char *const columns[] = {"a", "b", "n", "n + 1"};
    return format("%s.%s", alias, columns[below(COUNT_OF(columns))]);
}

static const char *random_select(bool is_outermost, int depth);

static const char *random_filter(const char *alias, int depth)
{
    const char *column = random_column(alias);
    int choice = below(depth > 0 ? 14 : 7);
    switch (choice) {
    case 0: return format("%s.u = auth.user_id()", alias);
    case 1: return format("auth.parameter('level') = %s", column);
    case 2: return format("%s > %d", column, below(VALUES));
    case 3: return format("NOT (%s.flag OR %s.n = %d)", alias, alias, below(VALUES));
    case 4: return format("auth.parameter('level') != %d", below(3));
    case 5: return format("%s IN %s", column, ctes[below(2) * 2][0]);
    case 6: return format("%s IN (SELECT value FROM json_each(auth.parameter('list')))", column);
    case 7:
    case 8: return format("%s IN (%s)", column, random_select(false, depth - 1));
    default: {
        const char *left = random_filter(alias, depth - 1),
                   *right = random_filter(alias, depth - 1);
        return format("(%s %s %s)", left, choice % 2 ? "OR" : "AND", right);
    }
    }
}

static const char *random_select(bool is_outermost, int depth)
{
    const char *own = format("x%d", depth), *joined = format("y%d", depth);
    const char *column = is_outermost ? format("%s.id", own) : random_column(own);
    const char *from = format("%s AS %s", tables[below(COUNT_OF(tables))], own);
    const char *filter = random_filter(own, depth);
    if (below(2)) return format("SELECT %s FROM %s WHERE %s", column, from, filter);

    const char *table = tables[below(COUNT_OF(tables))];
    const char *left = random_column(own), *right = random_column(joined);
    const char *other_filter = random_filter(joined, depth - 1);
    return format("SELECT %s FROM %s JOIN %s AS %s ON %s = %s WHERE %s %s %s", column, from, table,
                  joined, left, right, filter, below(3) ? "AND" : "OR", other_filter);
}

Test(sqlite_judge, random_queries)
{
    generator = (struct random){2};
    for (int i = 0; i < RANDOM_QUERIES; i++) {
        if (i % 10 == 0) make_data();
        const char *queries[2];
        for (size_t j = 0; j < COUNT_OF(queries); j++)
            queries[j] = random_select(true, 1 + below(3));
        judge(queries, 1 + (size_t)below(2));
    }
    expect_telling(RANDOM_QUERIES * 5 / 2);
}
