#include <bson/bson.h>
#include <criterion/criterion.h>
#include <jansson.h>

#include "core/base/bson_item.h"
#include "core/base/buffer.h"
#include "tests/support/data.h"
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
    json_t *result = json_loads(run.out, 0, NULL);
    cr_assert_not_null(result, "%s%s", run.out, run.err);
    const json_t *failure = json_object_get(result, "failure");
    cr_expect_eq(run.status, json_is_null(failure) ? 0 : 1);
    cr_expect_eq(json_is_true(json_object_get(result, "ok")), json_is_null(failure));
    cr_expect_null(strstr(run.out, "secret"));

    struct buffer out = {.arena = &box.arena};
    const char *bucket = json_string_value(json_object_get(failure, "bucket"));
    if (json_is_null(failure))
        buffer_format(&out, "ok %lld", json_integer_value(json_object_get(result, "checkpoints")));
    else
        buffer_format(&out, "%s %lld", json_string_value(json_object_get(failure, "cause")),
                      json_integer_value(json_object_get(failure, "line")));
    if (bucket) buffer_format(&out, " %s", bucket);
    for (size_t i = 0; i < json_array_size(json_object_get(result, "unchecked")); i++)
        buffer_byte(&out, '?');
    json_decref(result);
    return buffer_text(&out).data;
}

static struct text as_bson(struct text lines)
{
    struct buffer out = {.arena = &box.arena};
    for (const char *at = lines.data, *end; (end = strchr(at, '\n')); at = end + 1) {
        bson_t *document = bson_new_from_json((const uint8_t *)at, end - at, NULL);
        cr_assert_not_null(document, "%s", at);
        buffer_append(&out, (struct text){(const char *)bson_get_data(document), document->len});
        bson_destroy(document);
    }
    return buffer_text(&out);
}

/* Writes the lines both as "capture" and as "capture.bson". */
static struct text write_both(const char *lines)
{
    write_capture(lines);
    struct text bson = as_bson(sandbox_read(&box, "capture"));
    sandbox_write(&box, "capture.bson", bson);
    return bson;
}

static void expect_piped(const char *expected, const char *source)
{
    struct text command = text_format(&box.arena, "{ %s; } | bucketsim verify --json -", source);
    const char *found = summarize(shell_run(&box, NULL, command.data));
    cr_expect_str_eq(found, expected, "'%s', not '%s', for %s", found, expected, source);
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
    expect("ok 1", CHECKPOINT(2, "{'bucket':'x','checksum':1,'priority':-7}," BUCKET(y, 2))
                       DATA(x, 0, 1) PARTIAL(2) DATA(y, 0, 2) COMPLETE(2));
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

Test(verify, after_must_be_where_the_server_stood)
{
    expect("order 3 x", CHECKPOINT(9, BUCKET(x, 0)) DATA(x, 0, 4) DATA(x, 3, 9));
    expect("order 3 x", CHECKPOINT(9, BUCKET(x, 0)) DATA(x, 0, 4) DATA(x, 0, 9));
    expect("order 2 x", CHECKPOINT(9, BUCKET(x, 0)) DATA(x, 5, 5));
#define UP_TO_4 CHECKPOINT(4, BUCKET(x, 1)) DATA(x, 0, 1) COMPLETE(4) DIFF(7, BUCKET(x, 8), "")
    expect("ok 2", UP_TO_4 DATA(x, 1, 7) COMPLETE(7));
    expect("ok 2", UP_TO_4 DATA(x, 4, 7) COMPLETE(7));
    expect("order 5 x", UP_TO_4 DATA(x, 3, 7) COMPLETE(7));
    expect("order 5 x", UP_TO_4 DATA(x, 7, 7) COMPLETE(7));
}

Test(verify, next_after_must_be_the_last_op)
{
    expect("protocol 2 x", CHECKPOINT(9, BUCKET(x, 4)) OPS(x, 0, 5, OP(PUT, 4)) COMPLETE(9));
    expect("protocol 2 x", CHECKPOINT(9, BUCKET(x, 4)) OPS(x, 0, 3, OP(PUT, 4)) COMPLETE(9));
    expect("ok 1", CHECKPOINT(9, BUCKET(x, 0)) OPS(x, 0, 9, "") COMPLETE(9));
    expect("protocol 2 x", CHECKPOINT(9, BUCKET(x, 0)) OPS(x, 0, 10, "") COMPLETE(9));
}

Test(verify, no_ops_follow_a_false_has_more_until_the_next_checkpoint)
{
#define MORE(more, after, id)                                                                      \
    "{'data':{'bucket':'x','after':" #after ",'has_more':" #more ",'data':[" OP(PUT, id) "]}}\n"
    expect("ok 1", CHECKPOINT(2, BUCKET(x, 3)) MORE(true, 0, 1) MORE(true, 1, 2) COMPLETE(2));
    expect("protocol 3 x", CHECKPOINT(2, BUCKET(x, 3)) MORE(false, 0, 1) MORE(false, 1, 2));
    expect("ok 1", CHECKPOINT(1, BUCKET(x, 1)) MORE(false, 0, 1) DIFF(2, BUCKET(x, 3), "")
                       MORE(false, 1, 2) COMPLETE(2));
    expect("protocol 2", CHECKPOINT(2, BUCKET(x, 3)) MORE('no', 0, 1));
}

Test(verify, a_client_that_is_up_to_date_is_not_checked)
{
#define IDLE CHECKPOINT(4, BUCKET(x, 3) "," BUCKET(y, 0)) COMPLETE(4)
    expect("ok 2?", IDLE IDLE);
    expect("ok 2?", IDLE DIFF(5, BUCKET(x, 8), "") DATA(x, 4, 5) COMPLETE(5));
    expect("checksum 5 x?", IDLE DIFF(5, BUCKET(x, 9), "") DATA(x, 4, 5) COMPLETE(5));
    /* It holds nothing of a bucket that is empty, added by a diff, or newly subscribed to. */
    expect("ok 2?", IDLE DIFF(5, BUCKET(y, 5), "") DATA(y, 0, 5) COMPLETE(5));
    expect("ok 2?", IDLE DIFF(5, BUCKET(z, 1), "") DATA(z, 0, 1) COMPLETE(5));
    expect("ok 1?",
           CHECKPOINT(4, BUCKET(x, 3) ",{'bucket':'y','checksum':2,'subscriptions':[{'sub':0}]}")
               DATA(y, 0, 2) COMPLETE(4));
}

Test(verify, later_lines_show_that_a_completion_came_too_early)
{
    expect("checksum 2 x", IDLE DATA(x, 0, 3));
    expect("checksum 2 x",
           IDLE DIFF(5, "", "") COMPLETE(5) DIFF(6, BUCKET(x, 9), "") DATA(x, 0, 6));
    cr_expect_not_null(strstr(program_run(&box, NULL, "verify", "capture").out,
                              "line 6 shows that the client still lacked some of those ops\n"
                              "FAILED after 0 checkpoints and 0 ops\n"));
#define URGENT CHECKPOINT(4, "{'bucket':'x','checksum':9,'priority':1}," BUCKET(y, 2))
    expect("checksum 2 x", URGENT PARTIAL(4) DATA(y, 0, 2));
    /* The client had resumed, and op 4 was still to come. */
    expect("checksum 3 x", URGENT DATA(x, 1, 3) PARTIAL(4) DATA(x, 3, 4));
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
    expect_with("x=0", "checksum 2 x", CHECKPOINT(2, BUCKET(x, 3)) COMPLETE(2));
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
        "{ printf '\\376\\377'; iconv -f UTF-8 -t UTF-16BE; }",
        "gzip",
    };
    write_capture(FIRST SECOND);
    for (size_t i = 0; i < COUNT_OF(filters); i++)
        expect_piped("ok 2", text_format(&box.arena, "cat capture | %s", filters[i]).data);
}

Test(verify, a_utf16_character_may_straddle_two_reads)
{
    struct buffer faces = {.arena = &box.arena};
    for (int i = 0; i < 100000; i++) buffer_string(&faces, "\U0001F642");
    for (int shift = 1; shift <= 2; shift++) {
        const char *lines = "{'token_expires_in':1,%*s'pad':'%s'}\n" FIRST;
        write_capture(text_format(&box.arena, lines, shift, "", buffer_text(&faces).data).data);
        expect_piped("ok 1", "iconv -f UTF-8 -t UTF-16 capture | gzip");
    }
}

Test(verify, gzip_may_lack_its_trailer_or_come_in_several_members)
{
    write_both(FIRST SECOND);
    expect_piped("ok 2", "gzip <capture | head -c -8");
    expect_piped("ok 2", "gzip <capture.bson | head -c -8");
    expect_piped("ok 2", "head -n 3 capture | gzip; tail -n +4 capture | gzip; echo");
    expect_piped("truncated 7", "head -c -9 capture | gzip | head -c -8");
    /* The last line lies behind blocks that inflate to far more than one read. */
    expect_piped("ok 2", "{ head -n 6 capture; head -c 786000 /dev/zero | tr '\\0' ' '; "
                         "tail -n 1 capture; } | gzip | head -c -8");
}

Test(verify, bson_gets_the_verify_result_of_json)
{
    write_both("{'token_expires_in':60}\n" FIRST SECOND);
    expect_piped("ok 2", "cat capture.bson");
    expect_piped("truncated 8", "head -c -1 capture.bson");
    expect_piped("truncated 9", "cat capture.bson; printf 'ab'");
    write_both(FIRST DIFF(5, BUCKET(x, 9), "") DATA(x, 2, 5) COMPLETE(5));
    expect_piped("checksum 7 x", "cat capture.bson");
    /* The service writes a checksum beyond 31 bits as a double. */
    write_both(CHECKPOINT(1, BUCKET(x, -2))
                   OPS(x, 0, 1, "{'op_id':'1','op':'MOVE','checksum':4294967294.0}") COMPLETE(1));
    expect_piped("ok 1", "cat capture.bson");
}

Test(verify, the_length_of_a_bson_document_may_begin_as_another_format_does)
{
    static const uint32_t lengths[] = {'{', 0x100 + '[', 0x100 + '\n', 0xfeff, 0xfffe, 0x088b1f};
    const char *padded = "{'checkpoint':{'last_op_id':'2','buckets':[],'pad':'%*s'}}\n" COMPLETE(2);
    uint32_t bare = load_u32(write_both(text_format(&box.arena, padded, 0, "").data).data);
    for (size_t i = 0; i < COUNT_OF(lengths); i++) {
        struct text lines = text_format(&box.arena, padded, (int)(lengths[i] - bare), "");
        cr_assert_eq(load_u32(write_both(lines.data).data), lengths[i]);
        expect_piped("ok 1", "cat capture.bson");
    }
}

/* The shell keeps the pipe open until `verify` has ended. */
#define OPEN_PIPE(source, arguments, meanwhile)                                                    \
    "rm -f pipe; mkfifo pipe; bucketsim verify " arguments " - <pipe >out & exec 3>pipe; " source  \
    " >&3; " meanwhile " wait $!; status=$?; cat out; exit $status"

Test(verify, a_pipe_that_stays_open_is_judged_line_by_line)
{
    static const char *const commands[] = {
        OPEN_PIPE("cat capture", "--json", ""),
        OPEN_PIPE("cat capture.bson", "--json", ""),
        OPEN_PIPE("gzip <capture | head -c -8", "--json", ""),
    };
    write_both(FIRST DIFF(5, BUCKET(x, 8), "") COMPLETE(5));
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        cr_expect_str_eq(summarize(shell_run(&box, NULL, commands[i])), "checksum 6 x");
}

#define WITH_ERRORS                                                                                \
    "{'checkpoint':{'last_op_id':'2','buckets':[],'streams':[{'name':'fine','errors':[]},"         \
    "{'name':'todos','errors':[{'subscription':'default','message':'no \\u001b[31m'},"             \
    "{'subscription':1,'message':'too many'}]}]}}\n"

Test(verify, errors_are_shown_as_they_arrive_and_an_interruption_gives_the_verify_result_so_far)
{
    write_capture(FIRST WITH_ERRORS);
    struct outcome run = shell_run(
        &box, NULL,
        OPEN_PIPE("cat capture", "", "until grep -q many out; do sleep 0.01; done; kill $!;"));
    cr_expect_eq(run.status, 128 + 15);
    cr_expect_str_eq(run.out, "-:5: service error: stream todos: no \\x1b[31m\n"
                              "-:5: service error: stream todos: too many\n"
                              "-:5: not checked: reading was interrupted after this line\n"
                              "ok: 1 checkpoint and 2 ops, but for what was not checked; the "
                              "service reported 2 errors\n");

    write_both(WITH_ERRORS COMPLETE(2));
    run = program_run(&box, NULL, "verify", "--json", "capture.bson");
    cr_expect_str_eq(summarize(run), "ok 1");
    cr_expect_not_null(
        strstr(run.out, "{\"line\":1,\"stream\":\"todos\",\"message\":\"too many\"}]"));
}

Test(verify, real_captures_get_their_verdicts)
{
    static const char *const verdicts[][2] = {
        {"after-compaction.ndjson", "ok 1"},
        {"priorities-and-diffs.bson", "ok 6"},
        {"priorities-and-diffs.ndjson", "ok 6"},
        {"without-raw-data.ndjson", "ok 6"},
        {"hole-clear-beyond-checkpoint.ndjson", "checksum 28 items|0.1.2[\"c\"]"},
        {"hole-endless-read.ndjson", "truncated 29"},
        {"hole-falsy-key-dropped.ndjson", "ok 1"},
        {"hole-invalidation-forgotten.ndjson", "ok 2"},
    };
    for (size_t i = 0; i < COUNT_OF(verdicts); i++) {
        const char *path = data_path(&box.arena, "captures/%s", verdicts[i][0]);
        cr_expect_str_eq(summarize(program_run(&box, NULL, "verify", "--json", path)),
                         verdicts[i][1]);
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
    expect_bad_input(FIRST "{\n 'data' 'secret'}\n", "capture:6:9: this is not JSON");
    expect_bad_input(
        "{'error':{'code':'PSYNC_S2103','status':401,'description':'JWT has expired'}}",
        "the service refused the request: PSYNC_S2103: JWT has expired");
    expect_bad_input("\x28\xb5\x2f\xfd secret", "this is zstd data");
    cr_expect_eq(program_run(&box, NULL, "verify", "absent").status, 2);
    cr_expect_eq(program_run(&box, NULL, "verify", ".").status, 2);
    cr_expect_eq(program_run(&box, NULL, "verify", "capture", "--after", "x").status, 2);
}

static void expect_refused(const char *source, const char *message)
{
    struct text command = text_format(&box.arena, "{ %s; } | bucketsim verify -", source);
    struct outcome run = shell_run(&box, NULL, command.data);
    cr_expect_eq(run.status, 2, "%s", source);
    cr_expect_not_null(strstr(run.err, message), "%s", run.err);
}

Test(verify, damaged_packaging_is_bad_input)
{
    write_both(FIRST);
    expect_refused("gzip <capture; cat capture", "the gzip data is followed by plain data");
    expect_refused("gzip <capture | head -c -8; printf 12345678", "the gzip data is corrupt");
    expect_refused("iconv -f UTF-8 -t UTF-16LE capture", "UTF-16 without a byte order mark");
    expect_refused("iconv -f UTF-8 -t UTF-16BE capture", "UTF-16 without a byte order mark");
    expect_refused("printf '\\377\\376{\\0\\75\\330}\\0'", "UTF-16 text has half a character");
    expect_refused("cat capture.bson capture", ":5: expected a BSON document");
    expect_refused("cat capture.bson; printf '\\6\\0\\0\\0\\77\\0'", ":5: this BSON is corrupt");
}
