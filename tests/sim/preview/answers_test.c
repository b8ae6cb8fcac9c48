/* What `preview`, `explain`, `usage` and `plan --data` say of small cases, worked out by hand. */
#include <criterion/criterion.h>
#include <sqlite3.h>

#include "core/base/buffer.h"
#include "tests/support/program.h"

static struct sandbox box;

static void begin(void)
{
    sandbox_open(&box);
    shell_run(&box, NULL, "cp -R \"$PROJECT\"/examples/todos/* .");
}

static void end(void) { sandbox_close(&box); }

TestSuite(answers, .init = begin, .fini = end);

/* Runs a shell line, whose output must hold each of the parts. */
#define expect(command, status, ...)                                                               \
    expect_parts(command, status, (const char *[]){__VA_ARGS__, NULL})
static const char *expect_parts(const char *command, int status, const char *const *parts)
{
    struct outcome outcome = shell_run(&box, NULL, command);
    const char *said = text_format(&box.arena, "%s%s", outcome.out, outcome.err).data;
    cr_expect_eq(outcome.status, status, "%s gave %d: %s", command, outcome.status, said);
    for (; *parts; parts++)
        cr_expect(strstr(said, *parts), "%s lacks %s: %s", command, *parts, said);
    return said;
}

static void write_file(const char *name, const char *text)
{
    sandbox_write(&box, name, text_of(text));
}

/* Streams a, b, ... with auto_subscribe. */
#define write_config(name, ...) write_streams(name, (const char *[]){__VA_ARGS__, NULL})
static void write_streams(const char *name, const char *const *queries)
{
    struct buffer yaml = {.arena = &box.arena};
    buffer_string(&yaml, "config: {edition: 3, storage_version: 4}\nstreams:\n");
    for (int i = 0; queries[i]; i++)
        buffer_format(&yaml, "  %c:\n    auto_subscribe: true\n    query: %s\n", 'a' + i,
                      queries[i]);
    sandbox_write(&box, name, buffer_text(&yaml));
}

Test(answers, every_format_gives_the_same_json)
{
    write_config("c.yaml", "SELECT * FROM t WHERE owner = auth.user_id() AND done = false");
    shell_run(&box, NULL, "mkdir clean sheet lines");
    write_file("clean/t.csv", "id,owner,done,price,note\n1,007,f,1.5,\n2,007,t,2.5,x\n3,42,f,,é\n");
    write_file("sheet/t.csv", "\xef\xbb\xbfMy export;;;;\r\n;;;;\r\nid;owner;done;price;note\r\n"
                              "1;007;FALSE;1,5;\r\n;;;;\r\n2;007;TRUE;2,5;x\r\n3;42;FALSE;;é\r\n");
    write_file("lines/t.jsonl",
               "{\"id\":1,\"owner\":\"007\",\"done\":false,\"price\":1.5,\"note\":null}\n"
               "{\"id\":2,\"owner\":\"007\",\"done\":true,\"price\":2.5,\"note\":\"x\"}\n"
               "{\"id\":3,\"owner\":\"42\",\"done\":false,\"note\":\"é\"}\n");
    sqlite3 *database;
    cr_assert_eq(sqlite3_open(sandbox_path(&box, "t.db"), &database), SQLITE_OK);
    cr_assert_eq(
        sqlite3_exec(database,
                     "CREATE TABLE t (id INTEGER, owner TEXT, done BOOLEAN, price REAL, note TEXT);"
                     "INSERT INTO t VALUES (1, '007', 0, 1.5, NULL), (2, '007', 1, 2.5, 'x'), "
                     "(3, '42', 0, NULL, 'é')",
                     NULL, NULL, NULL),
        SQLITE_OK);
    sqlite3_close(database);

    /* {"id":1,"owner":"007","done":0,"price":1.5,"note":null} has 55 bytes. */
    const char *clean =
        expect("bucketsim preview c.yaml --json --data clean 2>/dev/null", 0,
               "{\"ok\":true,\"warnings\":[],\"users\":[{\"user\":\"007\",\"buckets\":1,"
               "\"lookup_results\":0,\"rows\":1,\"bytes\":55,\"refused\":null",
               "{\"user\":\"42\"");
    static const char *const others[] = {"sheet", "lines", "t.db"};
    for (size_t i = 0; i < COUNT_OF(others); i++)
        cr_expect_str_eq(
            program_run(&box, NULL, "preview", "c.yaml", "--json", "--data", others[i]).out, clean);
}

Test(answers, a_limit_is_seen_coming_and_counted_past)
{
    shell_run(&box, NULL, "seq 4 1001 | sed 's/.*/&,list&,bob/' >> tables/members.csv");
    expect("bucketsim preview sync.yaml --data tables --json --set max_buckets=1001", 0,
           "1 user is near a limit",
           "[{\"user\":\"bob\",\"buckets\":1001,\"lookup_results\":1000,");
    expect("bucketsim preview sync.yaml --data tables", 1, "refused with too-many-buckets",
           "1000 from shared, 1 from mine", "refuses 1 of 2 users");
    write_file("t.scn",
               "set max_buckets=5\nimport tables\nconfig c file=sync.yaml\ndeploy c\nclient bob\n"
               "usage bob\n> stream=mine buckets=1 rows=3\n> stream=shared buckets=1000 "
               "lookup_results=1000 rows=3\n"
               "explain bob todos 3\n> synced=false cause=refused\n> cause=filter\n");
    expect("bucketsim run t.scn", 0, "ok");
}

Test(answers, warnings_name_what_is_wrong_and_no_contents)
{
    write_file("tables/n.csv", "id,who,secret\n0,7,hush\n1,7,hush\n");
    write_file("tables/Member.csv", "id\n1\n");
    write_config(
        "c.yaml", "SELECT * FROM member", "SELECT * FROM todos WHERE ownr = auth.user_id()",
        "SELECT * FROM n WHERE who = auth.user_id()", "SELECT list_id AS id FROM members",
        "SELECT id, title FROM todos", "SELECT * FROM todos WHERE list_id = auth.parameter('l')");
    const char *said =
        expect("bucketsim preview c.yaml --data tables", 0,
               ("c.yaml:5: warning: the data has no table member (did you mean Member? Letter case "
                "matters)"),
               "table todos has no column ownr (did you mean owner?)",
               "who of table n holds numbers", "1 row of table n: the key is 0",
               "1 row of table members: another source row has the same id",
               "4 rows of table todos: two queries (in e and f) give the row different columns",
               "stream a gives nobody anything", "stream c gives nobody anything",
               "auth.parameter('l') is null for every user");
    cr_expect(!strstr(said, "hush") && !strstr(said, "agenda") && !strstr(said, "work"));
    expect("bucketsim preview c.yaml", 0, "give table todos different columns");

    write_config("c.yaml", "SELECT * FROM todos WHERE list_id IN (SELECT who FROM n WHERE secret = "
                           "auth.parameter('user_id'))");
    expect("bucketsim preview c.yaml --data tables", 0,
           "todos.list_id holds text and n.who holds numbers", "auth.parameter('user_id') is null");
    write_file("c.yaml",
               "bucket_definitions:\n  b:\n    parameters: SELECT token_parameters.user_id AS u, "
               "token_parameters.l AS l\n"
               "    data: [SELECT * FROM todos WHERE owner = bucket.u AND list_id = bucket.l]\n");
    expect("bucketsim preview c.yaml --data tables --json --auth '{\"parameters\": {\"l\": "
           "\"work\"}}'",
           0, "\"warnings\":[]", "\"bob\",\"buckets\":1,\"lookup_results\":0,\"rows\":2,");

    write_config("c.yaml", "SELECT * FROM n");
    expect("bucketsim preview c.yaml --data tables --json", 0, "\"anyone\"", "\"rows\":1,");
    expect("bucketsim preview c.yaml --data tables --json --set source=postgres", 0,
           "\"warnings\":[]", "\"rows\":2,");
}

Test(answers, explain_suggests_the_near_miss)
{
    write_file(
        "t.scn",
        "import tables\nconfig c file=sync.yaml\ndeploy c\n"
        "put todos 5 list_id=work private=f\nput Todos 6\nput todos 7 ownr=ann\ncommit\n"
        "client ann\nclient big user=Ann\n"
        "explain ann todos 1\n> synced=false cause=pending\n> synced=false cause=pending\n"
        "sync ann\nexplain ann todos 1\n> synced=true cause=match\n> synced=true\n"
        "explain big todos 2\nexplain ann todos 5\nexplain ann todos 6\nexplain ann Todos 6\n"
        "explain ann todos 7\nexplain ann members 1\n"
        "delete todos 1\nexplain ann todos 1\n");
    expect("bucketsim run t.scn", 0,
           "no row of members fits: for row 1, the nearest, `user_id = auth.user_id()`",
           "they differ only in letter case", "a boolean is 1 or 0, but this is text",
           "no row with the key 6, but table Todos has", "did you mean todos? Letter case matters",
           "has no column owner (did you mean ownr?)", "shared reads it only to find other rows",
           "The client does hold a row");
}

/* The first question reads the whole table, and later ones an index. */
Test(answers, explain_finds_each_near_miss_when_asked_again)
{
    write_config("c.yaml", "SELECT * FROM t WHERE k IN (SELECT k FROM m WHERE u = auth.user_id())");
    write_file("t.scn", "config c file=c.yaml\ndeploy c\nclient a\n"
                        "put t 1 k=ab\nput t 2 k=cd\nput t 3 k=70\nput t 4 k=1\nput t 5 k=2\n"
                        "put m 1 u=a k=AB\nput m 2 u=a k=\" cd\"\nput m 3 u=a k=\"7e1\"\n"
                        "put m 4 u=a k=T\nput m 5 u=a k=2.0\ncommit\nsync a\n"
                        "explain a t 5\n> synced=true\nrepeat 5\nexplain a t $i\nend\n");
    expect("bucketsim run t.scn", 0, "they differ only in letter case",
           "they differ only in blanks", "they differ only in type", "a boolean is 1 or 0",
           "`u = auth.user_id()` holds");
}

Test(answers, a_mistaken_subscription_is_not_silent)
{
    write_file(
        "t.scn",
        "config a <<Y\nconfig: {edition: 3}\nstreams:\n  room:\n"
        "    accept_potentially_dangerous_queries: true\n"
        "    query: SELECT * FROM messages WHERE room = subscription.parameter('room_id')\nY\n"
        "put messages x room=7\nclient early\nsubscribe early rom\ndeploy a\nsync early\n"
        "explain early messages x\n> cause=not-subscribed\n"
        "client ann\nsubscribe ann room {\"roomId\":7}\nsubscribe ann room {\"room_id\":\"7\"}\n"
        "sync ann\nexplain ann messages x\n");
    const char *said =
        expect("bucketsim run t.scn", 0,
               "t.scn:12: warning: client early: the config has no stream rom (did you mean room?)",
               "t.scn:16: warning: client ann: stream room reads no parameter roomId (did you mean "
               "room_id?)",
               "t.scn:18: warning: client ann: parameter room_id of stream room is text, but "
               "messages.room holds numbers",
               "text never equals a number");
    cr_expect(!strstr(said, "t.scn:17: warning"));
}

Test(answers, large_overlapping_buckets_count_each_row_once)
{
    shell_run(&box, NULL,
              "(echo id,owner; seq 1000 | sed 's/.*[02468]$/&,ann/; s/.*[13579]$/&,bob/') > t.csv");
    write_config("old.yaml", "SELECT * FROM t WHERE id <= 600",
                 "SELECT * FROM t WHERE id > 300 AND id <= 700",
                 "SELECT * FROM t WHERE owner = auth.user_id()");
    write_config("new.yaml", "SELECT * FROM t WHERE id > 2 AND id <= 703",
                 "SELECT * FROM t WHERE owner = auth.user_id()");
    /* Rows 1 to 700, and half of the other 300. */
    expect("bucketsim preview old.yaml --data t.csv --json", 0,
           "\"ann\",\"buckets\":3,\"lookup_results\":0,\"rows\":850,",
           "\"bob\",\"buckets\":3,\"lookup_results\":0,\"rows\":850,");
    expect("bucketsim plan old.yaml new.yaml --data t.csv", 0, "t  1000 rows",
           "  ann\n    gains 2 rows: t 701, 703\n    loses 1 row: t 1\n"
           "  bob\n    gains 1 row: t 702\n    loses 1 row: t 2\n");
}

Test(answers, fail_on_is_a_gate)
{
    shell_run(&box, NULL,
              "sed 's/ AND private = false//' sync.yaml > leak.yaml;"
              "sed 's/, storage_version: 4//' sync.yaml > v2.yaml");
    expect("bucketsim plan sync.yaml leak.yaml --data tables --fail-on gain --json", 1,
           "\"gained\":[{\"table\":\"todos\",\"id\":\"3\"}],\"lost\":[]", "\"failed\":[\"gain\"]");
    expect("bucketsim plan sync.yaml leak.yaml --data tables --fail-on loss --fail-on full", 0,
           "gains");
    expect("bucketsim plan leak.yaml sync.yaml --data tables --fail-on loss", 1, "loses 1 row");
    expect("bucketsim plan sync.yaml leak.yaml --fail-on redownload", 1, "FAILED");
    expect("bucketsim plan v2.yaml sync.yaml --fail-on full", 1, "FAILED");
    expect("bucketsim plan v2.yaml v2.yaml --fail-on full --fail-on redownload", 0, "No deploy");
    expect("bucketsim plan v2.yaml v2.yaml --fail-on ful", 2, "takes full");
    expect("bucketsim plan v2.yaml v2.yaml --fail-on gain", 2, "needs --data");
}

/* Two configs whose stream `s` has no auto_subscribe, and selects from todos. */
static void write_edit(const char *old_condition, const char *new_condition)
{
    const char *conditions[] = {old_condition, new_condition}, *names[] = {"old.yaml", "new.yaml"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        write_file(names[i],
                   text_format(&box.arena,
                               "config: {edition: 3}\nstreams:\n  s:\n    with:\n      my_lists: "
                               "SELECT list_id FROM members WHERE user_id = auth.user_id()\n"
                               "    query: SELECT * FROM todos WHERE %s\n",
                               conditions[i])
                       .data);
}

#define GATE "bucketsim plan old.yaml new.yaml --data tables --fail-on gain"

/* Ann is a member of `work`, and Bob of `work` and `home`. Row 3 is private, and row 4 in `home`.
 */
Test(answers, a_leak_that_takes_a_request_fails_the_gate)
{
    static const struct {
        const char *old, *new, *ann;
    } edits[] = {
        {"owner = auth.user_id()", "list_id IN my_lists", "--subscribe 's'\n      gains 2 rows"},
        {"list_id = subscription.parameter('l') AND list_id IN my_lists",
         "list_id = subscription.parameter('l')",
         "--subscribe 's{\"l\":\"home\"}'\n      gains 1 row: todos 4\n"},
        {"list_id IN my_lists AND list_id = subscription.parameter('l') AND NOT private",
         "list_id IN my_lists AND list_id = subscription.parameter('l')",
         "--subscribe 's{\"l\":\"work\"}'\n      gains 1 row: todos 3\n"},
        {"list_id = subscription.parameter('a.b') AND list_id IN my_lists",
         "list_id = subscription.parameter('a.b')",
         "--subscribe 's{\"a.b\":\"home\"}'\n      gains 1 row: todos 4\n"},
        {"list_id IN subscription.parameter('l') AND list_id IN my_lists",
         "list_id IN subscription.parameter('l')",
         "--subscribe 's{\"l\":[\"home\"]}'\n      gains 1 row: todos 4\n"},
        {"id = CAST(connection.parameter('n') AS INTEGER) AND (NOT private OR owner = "
         "auth.user_id())",
         "id = CAST(connection.parameter('n') AS INTEGER)",
         "--subscribe 's' --parameters '{\"n\":3}'\n      gains 1 row: todos 3\n"},
        {"list_id IN my_lists AND auth.parameter('app') ->> 'role' = 'admin'",
         "list_id IN my_lists AND (auth.parameter('app') ->> 'role' = 'admin' OR "
         "auth.parameter('app') ->> 'role' = 'guest')",
         "--subscribe 's' --auth '{\"app\":{\"role\":\"guest\"}}'\n      gains 3 rows"},
    };
    for (size_t i = 0; i < COUNT_OF(edits); i++) {
        write_edit(edits[i].old, edits[i].new);
        expect(GATE, 1, text_format(&box.arena, "  ann\n    with %s", edits[i].ann).data);
    }
    write_edit(edits[1].new, edits[1].old);
    expect(GATE, 0, "1 of 2", "loses 1 row: todos 4");
    write_edit(edits[1].old, "list_id IN my_lists AND subscription.parameter('l') = list_id");
    expect(GATE " --fail-on loss", 0, "0 of 2");
}

Test(answers, the_gate_does_not_pass_a_stream_for_which_it_can_make_no_request)
{
    write_file("tables/todos.csv", "id,list_id\n1,work\n");
    const char *const old[] = {"false", "list_id = subscription.parameter('a')"};
    for (size_t i = 0; i < COUNT_OF(old); i++) {
        write_edit(old[i], "list_id = subscription.parameter('a') || subscription.parameter('b')");
        expect(GATE, 1, "stream s was not compared", "--fail-on: unknown");
    }
    write_edit("list_id = subscription.parameter('a') || subscription.parameter('b')", "false");
    expect(GATE, 0, "stream s was not compared");
}

/* Each of 1,000 users has 100 tries. Only u0 may ask for lists, and the middle one of 500 leaks. */
Test(answers, the_gate_tries_the_requests_that_a_sample_leaves_out)
{
    shell_run(&box, NULL,
              "(echo id,list_id,user_id; seq 100 599 | sed 's/.*/&,l&,u0/';"
              " seq 1001 1999 | sed 's/.*/&,none,u&/') > tables/members.csv;"
              "(echo id,list_id,private; seq 100 599 | sed 's/.*/&,l&,f/; /^350,/s/f/t/') > "
              "tables/todos.csv");
    const char *guarded = "list_id = subscription.parameter('l') AND list_id IN my_lists";
    const char *public = text_format(&box.arena, "%s AND NOT private", guarded).data;
    write_edit(public, guarded);
    expect("bucketsim plan old.yaml new.yaml --data tables", 0, "0 of 1000", "on a sample");
    expect(GATE, 1, "1 of 1000\n  u0\n", "gains 1 row: todos 350\n");
    write_edit(guarded, public);
    cr_expect(!strstr(expect(GATE, 0, "loses 1 row: todos 350"), "sample"));
}

/* There are more lists than a user's tries, so only following the user's own lookups finds it. */
Test(answers, one_leaked_row_is_found_among_many_users_and_lists)
{
    shell_run(&box, NULL,
              "(echo id,list_id,user_id; seq 3000 | sed 's/.*/&,l&,u&/') > tables/members.csv;"
              "(echo id,list_id,private; seq 3000 | sed 's/.*/&,l&,f/; /^1777,/s/f/t/') > "
              "tables/todos.csv");
    write_edit("list_id = subscription.parameter('l') AND list_id IN my_lists AND NOT private",
               "list_id = subscription.parameter('l') AND list_id IN my_lists");
    cr_expect(
        !strstr(expect(GATE, 1, "1 of 3000\n  u1777\n", "gains 1 row: todos 1777\n"), "sample"));
}

Test(answers, a_number_that_the_service_cannot_match_is_named)
{
    write_file("tables/members.csv", "id,list_id,user_id\n1,7,ann\n");
    write_file("tables/todos.csv", "id,list_id\n1,7\n");
    write_edit("list_id = subscription.parameter('l') AND list_id IN my_lists",
               "list_id = CAST(subscription.parameter('l') AS INTEGER) AND list_id IN my_lists");
    expect("bucketsim preview old.yaml --data tables", 0, "stream s gives nobody anything");
    expect("bucketsim preview old.yaml --data tables --subscribe 's{\"l\":7}' --explain todos:1", 0,
           "CAST such a parameter AS INTEGER");
    expect("bucketsim preview new.yaml --data tables", 0, " 0 warnings");
    expect(GATE, 1, "gains 1 row: todos 1");
}

Test(answers, preview_says_what_can_be_had_on_request)
{
    write_edit("list_id = subscription.parameter('l') AND list_id IN my_lists", "true");
    expect("bucketsim preview old.yaml --data tables --json", 0, "\"ann\",\"buckets\":0",
           "\"on_request\":[{\"stream\":\"s\",\"users\":2,\"fewest_rows\":3,\"most_rows\":4,");
    const char *said = expect("bucketsim preview old.yaml --data tables --explain todos:4", 0,
                              "the row comes with --subscribe 's{\"l\":\"home\"}'");
    cr_expect(!strstr(strstr(said, "comes with") + 1, "comes with"), "only Bob can get it");
}

Test(answers, a_leak_to_strangers_or_of_a_column_fails_the_gate)
{
    write_file("tables/notes.csv", "id,owner\n1,ann\n");
    write_config("old.yaml", "SELECT * FROM notes WHERE owner = auth.user_id()");
    write_config("new.yaml", "SELECT * FROM notes");
    expect(GATE, 1, "  anyone\n    gains 1 row: notes 1\n");

    write_config("old.yaml", "SELECT * FROM todos WHERE owner = auth.user_id()",
                 "SELECT id, list_id, substring(title, 1, 1) AS title FROM todos WHERE id = 3");
    write_config("new.yaml", "SELECT * FROM todos WHERE owner = auth.user_id()",
                 "SELECT id, list_id AS list, owner, title FROM todos WHERE id = 3");
    expect(GATE, 1, "1 of 2\n  ann\n    gains columns: todos.owner, todos.title\n");

    /* Both queries fill one bucket. */
    write_config("old.yaml", "SELECT id FROM todos", "SELECT id, title FROM todos WHERE id = 1");
    write_config("new.yaml", "SELECT id FROM todos", "SELECT id, title FROM todos WHERE id < 3");
    expect(GATE, 1, "gains columns: todos.title\n");
    cr_expect(!strstr(
        expect("bucketsim plan new.yaml old.yaml --data tables --fail-on gain", 0, "0 of 1"),
        "a size was given"));
}

Test(answers, a_run_warns_of_two_versions_of_a_row)
{
    write_file("t.scn",
               "config c file=c.yaml\ndeploy c\nput t x u=ann n=1\ncommit\nclient ann\nsync ann\n");
    write_config("c.yaml", "SELECT id, u FROM t", "SELECT * FROM t WHERE u = auth.user_id()");
    expect("bucketsim run t.scn", 0,
           "t.scn:6: warning: client ann: row x of t comes in two versions");
    write_config("c.yaml", "SELECT id, u FROM t", "SELECT u, id FROM t WHERE u = auth.user_id()");
    cr_expect(!strstr(expect("bucketsim run t.scn", 0, "ok"), "two versions"));
}

Test(answers, explain_names_a_collision_in_the_client)
{
    write_file(
        "t.scn",
        "config c <<Y\nconfig: {edition: 3}\nstreams:\n  s:\n    auto_subscribe: true\n    "
        "queries:\n"
        "      - SELECT 'c' AS id, n FROM t AS \"a/b\"\n      - SELECT 'b/c' AS id, n FROM t AS "
        "a\nY\n"
        "deploy c\nput t x n=1\ncommit\nclient ann\nsync ann\nexplain ann t x\n> synced=false "
        "cause=collision\n");
    expect("bucketsim run t.scn", 0, "ok");
}

Test(answers, bad_input_is_named)
{
    expect("bucketsim preview sync.yaml --data tables --users member.user_id", 2,
           "did you mean members");
    expect("bucketsim preview sync.yaml --data tables --explain todos", 2, "TABLE:ID");
    expect("bucketsim preview sync.yaml --explain todos:1", 2, "needs --data");
    expect("bucketsim preview sync.yaml --data tables --auth '{\"a\"'", 2, "--auth: ");
    expect("bucketsim preview sync.yaml --data tables --data tables/todos.csv", 2, "given twice");
    expect("sed s/FROM/FORM/ sync.yaml > c.yaml; bucketsim preview c.yaml", 2, "c.yaml:5:");
    expect("echo 4,a,b,c,d >> tables/members.csv; bucketsim preview sync.yaml --data tables", 2,
           "members.csv:5");
}

Test(answers, explore_takes_a_teams_configs_and_rows)
{
    shell_run(&box, NULL, "sed 's/ AND private = false//' sync.yaml > next.yaml");
    const char *printed = expect(
        "bucketsim explore --config sync.yaml --config next.yaml --data tables "
        "--set chunk_bytes=99 --profile rechunk --print --runs 20",
        0, "IN my_lists AND private = false\n", "IN my_lists\n", "deploy c2", "user=\"bob\"",
        "put members 1 {\"id\":1,\"list_id\":\"work\",\"user_id\":\"ann\"", "profile rechunk");
    cr_expect(!strstr(printed, "put items") && !strstr(printed, "agenda"));
    for (const char *at = printed; (at = strstr(at + 1, " chunk_bytes="));)
        cr_expect(text_starts_with(text_of(at), TEXT(" chunk_bytes=99\n")), "%.30s", at);
    expect("bucketsim explore --config sync.yaml --config next.yaml --runs 30 --jobs 1 --junit "
           "r.xml && cat r.xml",
           0, "Nothing broke in 30 runs", "failures=\"0\"");
    expect("bucketsim explore --config sync.yaml --data tables --jobs 1 --no-shrink --out f.scn "
           "--junit r.xml "
           "--fault compact-drops-superseded > log; cat r.xml; rm -r tables sync.yaml;"
           "bucketsim run f.scn --fault compact-drops-superseded",
           1, "failures=\"1\"", "is broken");
    expect("bucketsim explore --config next.yaml --out next.yaml", 2, "--out");
    expect("bucketsim explore --data .", 2, "needs --config");
}
