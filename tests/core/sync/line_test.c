#include "core/sync/line.h"

#include <criterion/criterion.h>

/* Write `expected` with single quotes in place of double quotes. */
static void expect_printed(const struct sync_line *line, const char *expected)
{
    struct buffer out = {0};
    sync_line_print(&out, line);
    for (size_t i = 0; i < out.size; i++)
        if (out.data[i] == '"') out.data[i] = '\'';
    cr_expect_str_eq(buffer_text(&out).data, expected);
    buffer_free(&out);
}

Test(line, a_bucket_checksum_is_signed_and_ids_are_strings)
{
    struct line_reason reasons[] = {{true, 0}, {false, 2}};
    struct line_stream stream = {TEXT("global"), true};
    struct line_bucket bucket = {TEXT("global[]"), 2474015408, 1, 3, reasons, 2};
    struct text removed[] = {TEXT("a[]"), TEXT("b[]")};
    struct sync_line line = {.last_op_id = INT64_MAX,
                             .buckets = &bucket,
                             .bucket_count = 1,
                             .streams = &stream,
                             .stream_count = 1};
    expect_printed(&line, "{'checkpoint':{'last_op_id':'9223372036854775807','buckets':[{'bucket':"
                          "'global[]','checksum':-1820951888,'count':1,'priority':3,"
                          "'subscriptions':[{'default':0},{'sub':2}]}],"
                          "'streams':[{'name':'global','is_default':true,'errors':[]}]}}\n");

    line = (struct sync_line){.kind = LINE_CHECKPOINT_DIFF,
                              .last_op_id = 7,
                              .has_write_checkpoint = true,
                              .removed = removed,
                              .removed_count = 2};
    expect_printed(&line, "{'checkpoint_diff':{'last_op_id':'7','write_checkpoint':'0',"
                          "'updated_buckets':[],'removed_buckets':['a[]','b[]']}}\n");
}

Test(line, ops_carry_what_their_kind_has)
{
    struct line_op ops[] = {
        {.id = 2, .kind = LINE_OP_CLEAR, .checksum = -5},
        {.id = 3, .kind = LINE_OP_MOVE, .checksum = 4294967295},
        {4, LINE_OP_PUT, 1, TEXT("items"), TEXT("a"), TEXT("key"), TEXT("{\"id\":\"a\"}")},
        {5, LINE_OP_REMOVE, 2, TEXT("items"), TEXT("a"), TEXT("key"), {0}},
    };
    expect_printed(
        &(struct sync_line){.kind = LINE_DATA, .data = {TEXT("b[]"), 1, 5, true, ops, 4}},
        "{'data':{'bucket':'b[]','after':'1','has_more':true,'data':["
        "{'op_id':'2','op':'CLEAR','checksum':-5},{'op_id':'3','op':'MOVE','checksum':4294967295},"
        "{'op_id':'4','op':'PUT','object_type':'items','object_id':'a','checksum':1,"
        "'subkey':'key','data':'{\\'id\\':\\'a\\'}'},"
        "{'op_id':'5','op':'REMOVE','object_type':'items','object_id':'a','checksum':2,"
        "'subkey':'key','data':null}],'next_after':'5'}}\n");
}

Test(line, completions)
{
    expect_printed(&(struct sync_line){.kind = LINE_PARTIAL_COMPLETE, .last_op_id = 7},
                   "{'partial_checkpoint_complete':{'last_op_id':'7','priority':0}}\n");
    expect_printed(&(struct sync_line){.kind = LINE_COMPLETE, .last_op_id = 7},
                   "{'checkpoint_complete':{'last_op_id':'7'}}\n");
}
