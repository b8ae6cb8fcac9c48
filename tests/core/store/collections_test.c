#include "tests/support/fixture.h"

Test(collections, names_are_those_of_the_service_and_read_back)
{
    const struct {
        const char *name;
        struct collection collection;
    } cases[] = {
        {"bucket_data_12_1a", {COLLECTION_BUCKET_DATA, .stream = 12, .id = 26}},
        {"bucket_state_1", {COLLECTION_BUCKET_STATE, .stream = 1}},
        {"source_records_3_aa0000000000000000000001",
         {COLLECTION_SOURCE_RECORDS, {"\xaa\0\0\0\0\0\0\0\0\0\0\1"}, .stream = 3}},
        {"custom_checkpoint_requests_9223372036854775807_7fffffffffffffff",
         {COLLECTION_CUSTOM_CHECKPOINTS, .stream = INT64_MAX, .id = INT64_MAX}},
        {"custom_write_checkpoints", {.kind = COLLECTION_LEGACY_CHECKPOINTS}},
        {"sync_rules", {.kind = COLLECTION_SYNC_RULES}},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char name[COLLECTION_NAME_BYTES];
        struct collection parsed;
        cr_expect_str_eq(collection_name(&cases[i].collection, name).data, cases[i].name);
        cr_expect(collection_parse(text_of(cases[i].name), &parsed), "%s", cases[i].name);
        cr_expect(collection_equal(&parsed, &cases[i].collection), "%s", cases[i].name);
    }
}

Test(collections, other_names_are_not_taken_for_ours)
{
    const char *const names[] = {"",
                                 "bucket_data",
                                 "bucket_state",
                                 "bucket_data_1",
                                 "bucket_data_1_",
                                 "bucket_data_01_1",
                                 "bucket_data_1_A",
                                 "bucket_data_1_1_old",
                                 "bucket_data-1-1",
                                 "bucket_state_99999999999999999999",
                                 "source_records_1_aa",
                                 "source_tables",
                                 "sync_rules_1"};
    struct collection parsed;
    for (size_t i = 0; i < COUNT_OF(names); i++)
        cr_expect_not(collection_parse(text_of(names[i]), &parsed), "%s", names[i]);
}
