#include "tests/support/catalog.h"

static struct fixture f;

static void set_up(void) { fixture_open(&f); }
static void tear_down(void) { fixture_close(&f); }

TestSuite(config, .init = set_up, .fini = tear_down);

static int64_t bucket_id_of(const struct stored_config *config, const char *name)
{
    return mapping_by_name(&config->mappings[DEFINITION_BUCKET], text_of(name))->id;
}

Test(config, legacy_ids_go_by_utf16_units)
{
    /* U+1F600 is D83D DE00, and so comes before U+FF5A although its UTF-8 does not. */
    struct stored_config config = fixture_deploy(&f, "bucket_definitions:\n"
                                                     "  \xef\xbd\x9a: {data: []}\n"
                                                     "  \xf0\x9f\x98\x80: {data: []}\n"
                                                     "  a.b: {data: []}\n"
                                                     "  a: {data: []}\n"
                                                     "  Z: {data: []}\n");
    cr_expect_eq(bucket_id_of(&config, "Z"), 1);
    cr_expect_eq(bucket_id_of(&config, "a"), 2);
    cr_expect_eq(bucket_id_of(&config, "a.b"), 3);
    cr_expect_eq(bucket_id_of(&config, "\xf0\x9f\x98\x80"), 4);
    cr_expect_eq(bucket_id_of(&config, "\xef\xbd\x9a"), 5);
}

static bool is_deployed(const char *name)
{
    struct bucket_id bucket;
    bool deployed = false;
    cr_assert(bucket_name_parse(text_of(name), &bucket));
    assert_ok(&f, bucket_is_deployed(&f.context, &bucket, &f.arena, &deployed));
    return deployed;
}

Test(config, a_bucket_is_deployed_if_a_live_config_has_its_prefix)
{
    for (int stream = 1; stream <= 10; stream++)
        fixture_deploy_active(&f,
                              text_format(&f.arena, "# %d\n%s", stream, DEFAULT_CONFIG_YAML).data);
    cr_expect(is_deployed("global.a.1[]"));
    cr_expect_not(is_deployed("global.10.1[]"));
    cr_expect_not(is_deployed("global.9.1[]"));
    cr_expect_not(is_deployed("global.a.2[]"));
    cr_expect_not(is_deployed("other.a.1[]"));
}
