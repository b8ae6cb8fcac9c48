/* The hash that orders keys. The spellings are those that the real compiler gave. */
#include "core/rules/key_hash.h"

#include <uchar.h>

#include "core/rules/compiled.h"
#include "tests/support/trial.h"

static struct trial trial;
static void tear_down(void) { trial_close(&trial); }
TestSuite(key_hash, .fini = tear_down);

static uint32_t hash_of_units(const char16_t *units)
{
    const uint64_t modulus = UINT64_C(1) << 29;
    uint64_t hash = 614160925;
    for (; *units; units++) {
        hash = (hash + *units) * 1025 % modulus;
        hash ^= hash / 64;
    }
    hash = hash * 9 % modulus;
    hash ^= hash / 2048;
    return (uint32_t)(hash * 32769 % modulus);
}

Test(key_hash, is_of_the_sqlite_text_and_then_the_column_names)
{
    static const struct {
        const char *key;
        const char16_t *hashed;
    } cases[] = {
        {"a", u"?a"},
        {"a::text", u"CAST(? AS text)a"},
        {"substring(b, 1, a)", u"\"substring\"(?, 1, ?)ba"},
        {"a ->> 'it''s 🙂'", u"\"->>\"(?, 'it''s 🙂')a"},
        {"(a + b) * c + 1.5", u"(? + ?) * ? + 1.5abc"},
        {"ifnull((a OR b) AND NOT c = 1, NULL)", u"\"ifnull\"((? or ?) and not ? = 1, NULL)abc"},
        {"a - b - c", u"(? - ?) - ?abc"},
        {"typeof(a AND b AND c)", u"\"typeof\"((? and ?) and ?)abc"},
        {"typeof(NOT (a != b))", u"\"typeof\"(not (not ? = ?))ab"},
        {"typeof((a IS TRUE) NOT BETWEEN 1 AND 2)", u"\"typeof\"(not (? is 1) BETWEEN 1 AND 2)a"},
        {"typeof(a IN ARRAY[1, 2])", u"\"typeof\"(? IN (1, 2))a"},
        {"CASE a WHEN 1 THEN b ELSE c END", u"CASE ? WHEN 1 THEN ? ELSE ? ENDabc"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct text query =
            text_format(&trial.arena, "SELECT * FROM t WHERE %s = auth.user_id()", cases[i].key);
        const struct rules *rules = trial_load(&trial, trial_config(&trial, 3, query.data));
        const struct definition *bucket = rules->definitions[DEFINITION_BUCKET].items[0];
        const expr_list *keys = &bucket->evaluators.items[0]->keys;
        cr_assert_eq(keys->count, 1, "%s", cases[i].key);
        cr_expect_eq(key_hash(keys->items[0]), hash_of_units(cases[i].hashed), "%s", cases[i].key);
    }
}
