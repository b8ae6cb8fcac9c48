#include <poll.h>

#include "tests/sim/serve/served.h"

TestSuite(guards, .init = open_sandbox, .fini = close_sandbox);

static const char *with_ann(const char *header)
{
    return text_format(ARENA, "%s\r\n%s", header, ANN).data;
}

static int status_with(const char *header)
{
    return ask("POST /bucketsim/upload", with_ann(header), "{'batch':[]}").status;
}

Test(guards, the_control_route_needs_its_own_token)
{
    serve(APP_SCENARIO, "");
    const char *wrong[] = {
        "", ANN, "Authorization: Bearer \r\n",
        "Authorization: Bearer 00000000000000000000000000000000\r\n",
        text_format(ARENA, "Authorization: Bearer %.31s\r\n", the.control_token).data};
    for (size_t i = 0; i < COUNT_OF(wrong); i++)
        cr_expect_eq(ask("POST /bucketsim/run", wrong[i], "put lists b\ncommit").status, 401);
    expect_holds("commit\nclient c\nsync c\nrows c\n> id=a");
    cr_expect_null(strstr(serve_stop().err, the.control_token));
}

Test(guards, a_user_token_is_refused_with_the_services_codes)
{
    static const char *const targets[] = {"POST /sync/stream", "GET /write-checkpoint2.json",
                                          "POST /sync/checkpoint-request",
                                          "POST /bucketsim/upload"};
    serve(APP_SCENARIO, "");
    for (size_t i = 0; i < COUNT_OF(targets); i++) {
        struct http_answer answer = ask(targets[i], "", "{}");
        cr_expect_eq(answer.status, 401);
        expect_has(answer.body, "{'error':{'code':'PSYNC_S2106','status':401,'description':");
    }
    expect_has(ask(targets[0], token("{'sub':'ann','exp':1}"), "{}").body, "PSYNC_S2103");
    expect_has(ask(targets[0], token("{'name':'ann'}"), "{}").body, "PSYNC_S2101");
    expect_has(ask(targets[0], token("[]"), "{}").body, "PSYNC_S2101");
    expect_has(ask(targets[0], "Authorization: Token opaque\r\n", "{}").body, "PSYNC_S2101");
}

Test(guards, only_a_loopback_host_is_answered)
{
    static const char *const foreign[] = {"Host: app.example", "Host: localhost.app.example",
                                          "Host: 127.0.0.1.app.example:80",
                                          "Host: localhost:80@app.example", "Host: "};
    serve(APP_SCENARIO, "");
    for (size_t i = 0; i < COUNT_OF(foreign); i++)
        cr_expect_eq(status_with(foreign[i]), 403, "%s", foreign[i]);
    cr_expect_eq(status_with("Host: localhost\r\nHost: app.example"), 400);
    cr_expect_eq(http_exchange(the.port, TEXT("GET / HTTP/1.0\r\n\r\n"), ARENA).status, 400);
    cr_expect_eq(status_with("Host: LocalHost:1234"), 200);
    cr_expect_eq(status_with("Host: [::1]"), 200);
}

Test(guards, only_loopback_and_named_origins_are_answered)
{
    static const char *const foreign[] = {
        "Origin: https://other.example", "Origin: null", "Origin: http://localhost.other.example",
        "Origin: http://app.example", "Origin: https://app.example:8443"};
    serve(APP_SCENARIO, "--origin https://app.example:443/");
    for (size_t i = 0; i < COUNT_OF(foreign); i++) {
        struct http_answer answer = ask("OPTIONS /sync/stream", with_ann(foreign[i]), "");
        cr_expect_eq(answer.status, 403, "%s", foreign[i]);
        cr_expect_null(strstr(answer.head, "Access-Control"));
        cr_expect_eq(status_with(foreign[i]), 403);
    }
    cr_expect_eq(status_with("Origin: https://app.example"), 200);

    struct http_answer answer =
        ask("OPTIONS /sync/stream", "Origin: http://localhost:5173\r\n", "");
    cr_expect_eq(answer.status, 204);
    expect_has(answer.head, "Access-Control-Allow-Origin: http://localhost:5173\r\n");
    expect_has(answer.head, "Content-Type, Authorization, User-Agent, X-User-Agent\r\n");
    /* A page must be able to read a 401, or its SDK would not fetch a new token. */
    expect_has(ask("POST /sync/stream", "Origin: http://127.0.0.1:1\r\n", "{}").head,
               "Access-Control-Allow-Origin: http://127.0.0.1:1\r\n");
}

Test(guards, commands_may_name_no_file_or_server)
{
    sandbox_write(&the.sandbox, "app.yaml", TEXT(APP_CONFIG));
    sandbox_write(&the.sandbox, "lists.csv", TEXT("id\nb\n"));
    serve(APP_SCENARIO "client c\n", "--allow .");
    const char *commands[] = {
        "config next file=app.yaml",
        "config next <<YAML\nreplication:\n  connections: []\nsync_rules:\n  path: app.yaml\nYAML",
        "sync c save=out.ndjson",
        "repeat 1\nimport lists.csv\nend",
        "include case.scn",
        "load .",
        text_format(ARENA, "load mongodb://127.0.0.1:%d/db", the.port).data};
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        struct http_answer answer =
            control(text_format(ARENA, "put lists z\n%s", commands[i]).data);
        cr_expect_eq(answer.status, 400, "%s", commands[i]);
        expect_has(answer.body, "may name no file and no server");
    }
    cr_expect_null(sandbox_read(&the.sandbox, "out.ndjson").data);
    expect_holds("commit\nsync c\nrows c\n> id=a");
}

Test(guards, oversized_requests_are_refused)
{
    serve(APP_SCENARIO, "");
    struct text head = text_format(
        ARENA, "POST /bucketsim/upload HTTP/1.1\r\nHost: localhost\r\n%sContent-Length: %d\r\n\r\n",
        ANN, (32 << 20) + 1);
    cr_expect_eq(http_exchange(the.port, head, ARENA).status, 413);
    struct http_answer answer =
        ask("POST /bucketsim/upload", ANN, text_format(ARENA, "%*s", (8 << 20) + 1, "{}").data);
    cr_expect_eq(answer.status, 413);
    expect_has(answer.body, "{'error':{'code':'FST_ERR_CTP_BODY_TOO_LARGE','status':413,");
    cr_expect_eq(
        ask("POST /bucketsim/upload", ANN, text_format(ARENA, "%*s", 8 << 20, "{'batch':[]}").data)
            .status,
        200);
    cr_expect_eq(status_with(text_format(ARENA, "Padding: %040000d", 0).data), 400);
    cr_expect_eq(status_with(text_format(ARENA, "Padding: %030000d", 0).data), 200);
}

Test(guards, a_malformed_request_changes_nothing)
{
    static const char *const requests[][2] = {
        {"POST /sync/stream", ""},
        {"POST /sync/stream", "[]"},
        {"POST /sync/stream", "{'buckets':[{'name':'b','after':'-1'}]}"},
        {"POST /sync/stream", "{'buckets':[7]}"},
        {"POST /sync/stream", "{'parameters':7}"},
        {"POST /sync/stream",
         "{'streams':{'subscriptions':[{'stream':'s','override_priority':4}]}}"},
        {"POST /sync/checkpoint-request", "{'client_id':'c','checkpoint_request_id':'0'}"},
        {"POST /sync/checkpoint-request", "{'checkpoint_request_id':'1'}"},
        {"GET /write-checkpoint2.json?client_id=%ff", ""},
        {"POST /bucketsim/upload",
         "{'batch':[{'op':'PUT','table':'lists','id':'b'},{'op':'PUT'}]}"},
        {"POST /bucketsim/upload",
         "{'batch':[{'op':'DELETE','table':'lists','id':'a'},{'op':'PUT','table':'','id':'b'}]}"},
        {"POST /bucketsim/upload", "{'batch':[{'op':'MERGE','table':'lists','id':'b'}]}"},
    };
    serve(APP_SCENARIO, "");
    for (size_t i = 0; i < COUNT_OF(requests); i++)
        cr_expect_eq(ask(requests[i][0], ANN, requests[i][1]).status, 400, "%s", requests[i][1]);
    cr_expect_eq(http_exchange(the.port, TEXT("nonsense\r\n\r\n"), ARENA).status, 400);
    cr_expect_eq(ask("GET /sync/stream", ANN, "").status, 405);
    cr_expect_eq(ask("BREW /sync/stream", ANN, "").status / 100, 4);
    cr_expect_eq(ask("GET /", ANN, "").status, 404);
    cr_expect_eq(control("delete lists a\nfrobnicate").status, 400);
    cr_expect_eq(control("delete lists a\nput lists \xff").status, 400);
    cr_expect_eq(control("profile rechunk\ndelete lists a").status, 400);
    cr_expect_eq(control("").status, 400);

    expect_holds("connections\n> none\ncommit\nclient c\nsync c\nrows c\n> id=a");
    expect_has(control("rows ann").body, "unknown client");
}

Test(guards, a_websocket_is_told_the_setting_for_http)
{
    serve(APP_SCENARIO, "");
    struct http_answer answer =
        ask("GET /sync/stream", "Connection: Upgrade\r\nUpgrade: websocket\r\n", "");
    cr_expect_eq(answer.status, 400);
    expect_has(answer.body, "connectionMethod: SyncStreamConnectionMethod.HTTP");
    expect_has(serve_stop().err, "connectionMethod");
}

Test(guards, users_text_stays_text_in_commands_and_the_log)
{
    serve(APP_SCENARIO, "--record seen.scn");
    const char *user = token("{'sub':'a\\ncrash\\u001b[2J'}");
    struct http http = stream(user, "{'client_id':'c\\ncrash'}");
    download(&http);
    cr_expect_eq(ask("POST /bucketsim/upload", user,
                     "{'batch':[{'op':'PUT','table':'lists','id':'$i\\nend',"
                     "'data':{'a b=\\n':'# <<X','steps':'hex:00'}}]}")
                     .status,
                 200);
    expect_has(download(&http), "'data':'{\\'id\\':\\'$i\\\\nend\\',\\'a b=\\\\n\\':\\'# <<X\\',"
                                "\\'steps\\':\\'hex:00\\'}'");
    http_close(&http);

    const char *log = serve_stop().err;
    expect_has(log, "POST /sync/stream 200 client a\\ncrash\\x1b[2J\n");
    cr_expect_null(strchr(log, '\x1b'));
    cr_expect_eq(program_run(&the.sandbox, NULL, "run", "seen.scn").status, 0);
}

Test(guards, connections_past_the_limit_are_refused_or_wait)
{
    /* 56 files leave 40 sockets, and half of those may be streams. */
    enum { STREAMS = 20, IDLE = 30 };
    sandbox_write(&the.sandbox, "case.scn", TEXT(APP_SCENARIO));
    serve_with("ulimit -n 56;", "case.scn");
    struct http open[STREAMS + IDLE];
    for (int i = 0; i < STREAMS; i++) open[i] = stream(ANN, "{}");
    cr_expect_eq(ask("POST /sync/stream", ANN, "{}").status, 429);

    for (int i = STREAMS; i < STREAMS + IDLE; i++) open[i] = http_connect(the.port);
    struct http late = http_connect(the.port);
    http_send(&late, http_request(ARENA, "GET /", "", TEXT("")));
    cr_expect_eq(poll(&(struct pollfd){.fd = late.socket, .events = POLLIN}, 1, 200), 0);
    for (int i = 0; i < STREAMS + IDLE; i++) http_close(&open[i]);
    cr_expect_eq(http_read(&late, ARENA).status, 404);
    http_close(&late);
}

Test(guards, bad_flags_and_files_are_refused_before_listening)
{
    static const char *const cases[][2] = {
        {"case.scn --port 65536", "--port takes"},
        {"case.scn --origin \\*", "--origin takes"},
        {"case.scn --record case.scn", "case.scn"},
        {"case.scn --record other.scn", "not a recording"},
        {"case.scn --data absent.csv", "absent.csv"},
        {"bad.yaml", "line 3"},
    };
    sandbox_write(&the.sandbox, "case.scn", TEXT(APP_SCENARIO));
    sandbox_write(&the.sandbox, "other.scn", TEXT("commit\n"));
    sandbox_write(&the.sandbox, "bad.yaml", TEXT("bucket_definitions:\n  a:\n    data: [SELEC]\n"));
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct outcome outcome = shell_run(
            &the.sandbox, NULL, text_format(ARENA, "bucketsim serve %s", cases[i][0]).data);
        cr_expect_eq(outcome.status, 2, "%s", cases[i][0]);
        expect_has(outcome.err, cases[i][1]);
    }
    cr_expect_str_eq(sandbox_read(&the.sandbox, "other.scn").data, "commit\n");
}
