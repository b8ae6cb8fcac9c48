#include "core/bucket/checksum.h"
#include "sim/host/random.h"
#include "tests/support/buckets.h"

static struct fixture f;
static void open_fixture(void) { fixture_open(&f); }
static void close_fixture(void) { fixture_close(&f); }
TestSuite(op, .init = open_fixture, .fini = close_fixture);

Test(op, put_checksums_are_the_services)
{
    struct hasher *hasher = f.context.hasher;
    cr_expect_eq(put_checksum(hasher, TEXT("items"), TEXT("a"), TEXT("{\"id\":\"a\"}")),
                 1433097278);
    cr_expect_eq(put_checksum(hasher, TEXT("items"), TEXT("c"), TEXT("{\"id\":\"c\"}")),
                 2474015408);
    cr_expect_eq(checksum_wrap(2474015408), -1820951888);
}

Test(op, subkeys_depend_on_the_type_of_the_key)
{
    const struct {
        struct bson_item key;
        const char *subkey;
        uint32_t checksum;
    } cases[] = {
        {item_string(TEXT("a")), "7cc14e6f-3220-5031-a087-4c9eff4e92df", 3914241761},
        {item_i32(1), "f443dcae-6ab3-58bb-b518-2ba0475b27b3", 3580830781},
        {item_i64(1), "21e1c29e-2bd2-5dd7-8181-364aedfad72e", 160197756},
        {{.type = ITEM_BINARY,
          .subtype = BINARY_UUID,
          .bytes = TEXT("\xbf\xb2\xef\x82\x4b\xbf\x57\xc6\x91\xe9\xe3\x5d\xa9\xc9\x37\xf1")},
         "000000000000000000000001/bfb2ef82-4bbf-57c6-91e9-e35da9c937f1",
         4154547176},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct subkey room;
        struct text subkey = subkey_make(f.context.hasher, TEST_SOURCE_TABLE, cases[i].key, &room);
        cr_expect(text_is(subkey, cases[i].subkey), "%.*s", TEXT_ARGS(subkey));
        cr_expect_eq(remove_checksum(f.context.hasher, subkey), cases[i].checksum);
    }
}

Test(op, the_end_of_a_long_key_counts)
{
    char key[1000];
    memset(key, 'k', sizeof key);
    struct bson_item item = item_string(((struct text){key, sizeof key}));
    struct subkey first, second;
    struct text before = subkey_make(f.context.hasher, TEST_SOURCE_TABLE, item, &first);
    key[999] = 'l';
    cr_expect_not(
        text_equal(before, subkey_make(f.context.hasher, TEST_SOURCE_TABLE, item, &second)));
}

Test(op, a_move_is_read_with_or_without_its_nulls)
{
    const char *forms[] = {
        "{'o': {'$numberLong': '4'}, 'op': 'MOVE', 'checksum': 9, 'data': null}",
        ("{'o': 4, 'op': 'MOVE', 'source_table': null, 'source_key': null, 'subkey': null,"
         " 'table': null, 'row_id': null, 'checksum': 9.0, 'data': null}"),
        "{'checksum': 9, 'unknown': [1], 'op': 'MOVE', 'o': 4}",
    };
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        struct op op;
        cr_assert(op_decode(document_from_json(&f.arena, "%s", forms[i]), &op), "%s", forms[i]);
        cr_expect(op.id == 4 && op.kind == OP_MOVE && op.checksum == 9 && !op.table.data);
    }
}

Test(op, a_malformed_op_is_not_read)
{
    const char *forms[] = {
        "{}",
        "{'op': 'MOVE', 'checksum': 9}",
        "{'o': '4', 'op': 'MOVE', 'checksum': 9}",
        "{'o': 4, 'op': 'MOVED', 'checksum': 9}",
        "{'o': 4, 'op': '', 'checksum': 9}",
        "{'o': 4, 'op': 'MOVE', 'checksum': true}",
        "{'o': 4, 'op': 'PUT', 'checksum': 9, 'table': 't', 'row_id': 'a', 'data': '{}'}",
        "{'o':4,'op':'REMOVE','checksum':9,'source_table':0,'source_key':1,'table':'','row_id':''}",
    };
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        struct op op;
        cr_expect_not(op_decode(document_from_json(&f.arena, "%s", forms[i]), &op), "%s", forms[i]);
    }
}

Test(op, names_are_read_from_their_end)
{
    const struct {
        const char *name;
        int64_t stream, definition;
    } cases[] = {
        {"global.1.1[]", 1, 1},
        {"mine|0.a.1f[\"u1\",5]", 10, 31},
        {"v1.2.3[x].4.5[]", 4, 5},
        {"a.1.2[\".3.4[\"]", 1, 2},
        {"a.1.2[\"\\\".3.4[\\\"\"]", 1, 2},
        {"a.1.2[\"\\\\\",\"].3.4[\",1.5]", 1, 2},
        {"say \"hi.7.8[[1],[2]]", 7, 8},
        {".1.2[]", 1, 2},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct bucket_id bucket;
        cr_assert(bucket_name_parse(text_of(cases[i].name), &bucket), "%s", cases[i].name);
        cr_expect(bucket.stream == cases[i].stream && bucket.definition == cases[i].definition,
                  "%s", cases[i].name);
    }
    const char *others[] = {"",        "]",         "global[]", "1.1[]",
                            "a.1.1",   "a.1.1]",    "a..1[]",   "a.1.01[]",
                            "a.1.G[]", "a.1.1[\"]", "a.1.1[] ", "a.1.ffffffffffffffff[]"};
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        struct bucket_id bucket;
        cr_expect_not(bucket_name_parse(text_of(others[i]), &bucket), "%s", others[i]);
    }
}

static struct bucket_sum random_sum(struct random *random)
{
    struct bucket_sum sum = {.checksum = checksum_wrap((int64_t)random_next(random))};
    sum.count = random_between(random, 0, 1000);
    sum.full = random_percent(random, 30);
    return sum;
}

static bool sums_equal(struct bucket_sum a, struct bucket_sum b)
{
    return a.checksum == b.checksum && a.count == b.count && a.full == b.full;
}

Test(op, combining_sums_is_associative_and_wraps)
{
    struct random random = {1};
    for (int round = 0; round < 2000; round++) {
        struct bucket_sum a = random_sum(&random);
        struct bucket_sum b = random_sum(&random);
        struct bucket_sum c = random_sum(&random);
        struct bucket_sum ab = bucket_sum_combine(a, b);
        cr_assert(
            sums_equal(bucket_sum_combine(ab, c), bucket_sum_combine(a, bucket_sum_combine(b, c))));
        cr_assert(sums_equal(bucket_sum_combine(a, (struct bucket_sum){0}), a));
        cr_assert_eq((uint32_t)ab.checksum,
                     (b.full ? 0 : (uint32_t)a.checksum) + (uint32_t)b.checksum);
    }
}
