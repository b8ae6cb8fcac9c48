#include <criterion/criterion.h>
#include <jansson.h>

#include "core/base/buffer.h"
#include "tests/support/program.h"

static struct sandbox box;

static void open_box(void) { sandbox_open(&box); }
static void close_box(void) { sandbox_close(&box); }

TestSuite(verify, .init = open_box, .fini = close_box);

/* Lines are written with ' for ". An op's checksum is its id. */
#define BUCKET(name, sum) "{'bucket':'" #name "','checksum':" #sum ",'count':0}"
#define CHECKPOINT(id, buckets) "{'checkpoint':{'last_op_id':'" #id "','buckets':[" buckets "]}}\n"
#define DIFF(id, buckets, removed)                                                                 \
    "{'checkpoint_diff':{'last_op_id':'" #id "','updated_buckets':[" buckets                       \
    "],'removed_buckets':[" removed "]}}\n"
#define OP(kind, id) "{'op_id':'" #id "','op':'" #kind "','checksum':" #id ",'data':'secret'}"
#define OPS(name, after, next, ops)                                                                \
    "{'data':{'bucket':'" #name "','after':'" #after "','next_after':'" #next "','data':[" ops     \
    "]}}\n"
#define DATA(name, after, id) OPS(name, after, id, OP(PUT, id))
#define COMPLETE(id) "{'checkpoint_complete':{'last_op_id':'" #id "'}}\n"
#define PARTIAL(id) "{'partial_checkpoint_complete':{'last_op_id':'" #id "','priority':1}}\n"

#define FIRST CHECKPOINT(2, BUCKET(x, 3)) DATA(x, 0, 1) DATA(x, 1, 2) COMPLETE(2)
#define SECOND DIFF(5, BUCKET(x, 8), "") DATA(x, 2, 5) COMPLETE(5)

static void write_capture(const char *lines)
{
    char *json = arena_copy(&box.arena, lines, strlen(lines) + 1);
    for (char *quote = json; (quote = strchr(quote, '\''));) *quote = '"';
    sandbox_write(&box, "capture", text_of(json));
}

/* "ok 2" with the count of checkpoints, or "order 3 x" with line and bucket; then a ? for each
 * thing not checked. */
static const char *summarize(struct outcome run)
{
    json_t *verdict = json_loads(run.out, 0, NULL);
    cr_assert_not_null(verdict, "%s%s", run.out, run.err);
    const json_t *failure = json_object_get(verdict, "failure");
    cr_expect_eq(run.status, json_is_null(failure) ? 0 : 1);
    cr_expect_eq(json_is_true(json_object_get(verdict, "ok")), json_is_null(failure));
    cr_expect_null(strstr(run.out, "secret"));

    struct buffer out = {.arena = &box.arena};
    const char *bucket = json_string_value(json_object_get(failure, "bucket"));
    if (json_is_null(failure))
        buffer_format(&out, "ok %lld", json_integer_value(json_object_get(verdict, "checkpoints")));
    else
        buffer_format(&out, "%s %lld", json_string_value(json_object_get(failure, "cause")),
                      json_integer_value(json_object_get(failure, "line")));
    if (bucket) buffer_format(&out, " %s", bucket);
    for (size_t i = 0; i < json_array_size(json_object_get(verdict, "unchecked")); i++)
        buffer_byte(&out, '?');
    json_decref(verdict);
    return buffer_text(&out).data;
}

static void expect_with(const char *after, const char *expected, const char *lines)
{
    write_capture(lines);
    const char *found = summarize(
        program_run(&box, NULL, "verify", "--json", "capture", after ? "--after" : NULL, after));
    cr_expect_str_eq(found, expected, "'%s', not '%s', for\n%s", found, expected, lines);
}

static void expect(const char *expected, const char *lines) { expect_with(NULL, expected, lines); }

Test(verify, sound_streams_pass)
{
    expect("ok 2", FIRST "{'token_expires_in':60}\n" SECOND);
    expect("ok 1?", FIRST "{'news':1}\n{'news':2}\n");
    /* An interruption, after an unsent empty chunk has moved the position to checkpoint 2. */
    expect("ok 1", CHECKPOINT(2, BUCKET(x, 1)) DATA(x, 0, 1) DIFF(5, BUCKET(x, 6), "") DATA(x, 2, 5)
                       COMPLETE(5));
    /* A bucket leaves, and returns from the start. */
    expect("ok 3", FIRST DIFF(3, "", "'x'") COMPLETE(3) DIFF(4, BUCKET(x, 3), "")
                       OPS(x, 0, 2, OP(MOVE, 1) "," OP(REMOVE, 2)) COMPLETE(4));
    expect("ok 2", FIRST DIFF(5, BUCKET(x, 5), "") OPS(x, 2, 5, OP(CLEAR, 5)) COMPLETE(5));
}

Test(verify, a_new_connection_may_resume_start_over_or_go_back)
{
    expect("ok 1", CHECKPOINT(2, BUCKET(x, 3)) DATA(x, 0, 1) CHECKPOINT(2, BUCKET(x, 3))
                       DATA(x, 1, 2) COMPLETE(2));
    expect("ok 2", FIRST FIRST);
    expect("ok 3", FIRST SECOND CHECKPOINT(1, BUCKET(y, 1)) DATA(y, 0, 1) COMPLETE(1));
    expect("ok 2?", FIRST CHECKPOINT(2, BUCKET(x, 3)) DATA(x, 1, 2) COMPLETE(2));
    expect("order 6 x", FIRST CHECKPOINT(9, BUCKET(x, 0)) DATA(x, 5, 9));
}

Test(verify, a_sum_that_is_off_is_given_with_its_difference)
{
    expect("checksum 6 x", FIRST DIFF(5, BUCKET(x, 8), "") COMPLETE(5));
    struct outcome run = program_run(&box, NULL, "verify", "capture");
    cr_expect_str_eq(run.out, "capture:6: checksum: bucket x: checkpoint 5 (line 5) gives checksum "
                              "8, but the ops add up to 3: off by 5\n"
                              "FAILED after 1 checkpoint and 2 ops\n");
}

Test(verify, a_partial_completion_covers_its_priority_only)
{
#define TWO CHECKPOINT(2, "{'bucket':'x','checksum':1,'priority':1}," BUCKET(y, 2))
    expect("ok 1", TWO DATA(x, 0, 1) PARTIAL(2) DATA(y, 0, 2) COMPLETE(2));
    expect("checksum 2 x", TWO PARTIAL(2) DATA(y, 0, 2) COMPLETE(2));
    expect("checksum 4 y", TWO DATA(x, 0, 1) PARTIAL(2) COMPLETE(2));
}

Test(verify, ops_out_of_order_are_pinned)
{
    expect("order 3 x", CHECKPOINT(2, BUCKET(x, 3)) DATA(x, 0, 1) DATA(x, 0, 1));
    expect("order 3 x", CHECKPOINT(3, BUCKET(x, 6)) DATA(x, 0, 1) DATA(x, 2, 3));
    expect("order 2 x", CHECKPOINT(2, BUCKET(x, 3)) OPS(x, 0, 2, OP(PUT, 2) "," OP(PUT, 1)));
    expect("order 5", FIRST DIFF(1, "", ""));
}

Test(verify, breaches_of_the_protocol_are_pinned)
{
    expect("protocol 1", COMPLETE(2));
    expect("protocol 5", FIRST COMPLETE(2));
    expect("protocol 2", CHECKPOINT(2, "") COMPLETE(3));
    expect("protocol 1 x", DATA(x, 0, 1));
    expect("protocol 2 y", CHECKPOINT(2, BUCKET(x, 3)) DATA(y, 0, 1));
    expect("protocol 2 x", CHECKPOINT(2, BUCKET(x, 3)) DATA(x, 0, 3));
    expect("protocol 2", CHECKPOINT(2, BUCKET(x, 3)) OPS(x, 0, 1, OP(PATCH, 1)));
    expect("protocol 1", "{'checkpoint':{'last_op_id':'1e3','buckets':[]}}");
    expect("protocol 1", "{'checkpoint':7}");
}

Test(verify, a_capture_cut_short_is_pinned)
{
    expect("truncated 6", FIRST DIFF(5, BUCKET(x, 8), "") DATA(x, 2, 5));
    expect("truncated 5", FIRST "{'checkpoint_diff':{'last_o");
    expect("truncated 5", FIRST "{'checkpoint_diff':{'last_o\n" SECOND);
    expect("truncated 5", FIRST "{'data':{'data':[\n" SECOND);
    expect("truncated 1", "{'token_expires_in':60}\n");
}

Test(verify, a_capture_that_starts_mid_bucket_is_checked_by_differences)
{
#define RESUMED CHECKPOINT(2, BUCKET(x, 100) "," BUCKET(y, 7)) DATA(x, 1, 2) COMPLETE(2)
    expect("ok 2??", RESUMED DIFF(5, BUCKET(x, 105), "") DATA(x, 2, 5) COMPLETE(5));
    expect("checksum 6 x??", RESUMED DIFF(5, BUCKET(x, 106), "") DATA(x, 2, 5) COMPLETE(5));
    expect("ok 1??", SECOND);
    /* A CLEAR makes the earlier ops irrelevant. */
    expect("checksum 3 x", CHECKPOINT(2, BUCKET(x, 9)) OPS(x, 1, 2, OP(CLEAR, 2)) COMPLETE(2));
}

Test(verify, starting_positions_settle_what_a_capture_leaves_open)
{
    expect("checksum 2 x", CHECKPOINT(2, BUCKET(x, 3)) COMPLETE(2));
    expect_with("x=2", "ok 1?", CHECKPOINT(2, BUCKET(x, 3)) COMPLETE(2));
    expect_with("x=0", "order 2 x", RESUMED);
    expect_with("x=2", "order 2 x", RESUMED);
    expect_with("x=1", "checksum 3 y?", RESUMED);
    expect_with("z=1", "ok 1?", FIRST);
    expect_with("a=b=2", "ok 1?", CHECKPOINT(2, "{'bucket':'a=b','checksum':3}") COMPLETE(2));
}

Test(verify, numbers_and_data_may_be_spelled_either_way)
{
    expect("ok 1", "{'checkpoint':{'last_op_id':2,'write_checkpoint':null,'streams':[],"
                   "'buckets':[{'bucket':'x','checksum':'-1'}]}}"
                   "{'data':{'bucket':'x','data':[{'op_id':2.0,'op':'PUT','data':{'id':'}'},"
                   "'checksum':'4294967295'}]}}{'checkpoint_complete':{'last_op_id':2}}");
    expect("ok 1", "[" CHECKPOINT(2, "") "," COMPLETE(2) "]");
}

Test(verify, rows_may_hold_huge_numbers_and_halves_of_characters)
{
    expect("ok 1", CHECKPOINT(1, BUCKET(x, 1)) OPS(x, 0, 1,
                                                   "{'op_id':1,'op':'PUT','checksum':1,'object_id':"
                                                   "'\\ude42\\\\ud83d\\ud83d\\ude42\\ud83d',"
                                                   "'data':{'n':18446744073709551615,'r':-1e999}}")
                       COMPLETE(1));
    expect("protocol 2",
           CHECKPOINT(1, BUCKET(x, 1))
               OPS(x, 0, 1, "{'op_id':18446744073709551615,'op':'PUT','checksum':1}") COMPLETE(1));
}

Test(verify, captures_are_read_however_they_were_saved)
{
    static const char *const filters[] = {
        "{ printf '\\357\\273\\277'; cat; }",
        "awk '{ printf \"%s\\r\\n\\r\\n\", $0 }'",
        "tr '\\n' '\\r'",
        "awk '{ gsub(/[[{,]/, \"&\\n  \"); print }'",
        "awk '{ gsub(/[[{,]/, \"&\\n\"); print }'",
        "iconv -f UTF-8 -t UTF-16",
        "iconv -f UTF-8 -t UTF-16BE",
        "gzip",
    };
    write_capture(FIRST SECOND);
    for (size_t i = 0; i < COUNT_OF(filters); i++) {
        struct text command =
            text_format(&box.arena, "cat capture | %s | bucketsim verify --json -", filters[i]);
        cr_expect_str_eq(summarize(shell_run(&box, NULL, command.data)), "ok 2", "%s", filters[i]);
    }
}

static void expect_bad_input(const char *lines, const char *message)
{
    write_capture(lines);
    struct outcome run = program_run(&box, NULL, "verify", "capture");
    cr_expect_eq(run.status, 2);
    cr_expect_str_empty(run.out);
    cr_expect_not_null(strstr(run.err, message), "%s", run.err);
    cr_expect_null(strstr(run.err, "secret"));
}

Test(verify, what_is_no_capture_is_bad_input)
{
    expect_bad_input("", "there is no sync line");
    expect_bad_input("{'level':'info'}\n", "there is no sync line");
    expect_bad_input(FIRST "HTTP/1.1 200 OK\n", "capture:5: expected a sync line");
    expect_bad_input(FIRST "{\n 'data' 'secret'}\n", "capture:6:");
    cr_expect_eq(program_run(&box, NULL, "verify", "absent").status, 2);
    cr_expect_eq(program_run(&box, NULL, "verify", ".").status, 2);
    cr_expect_eq(program_run(&box, NULL, "verify", "capture", "--after", "x").status, 2);
}
