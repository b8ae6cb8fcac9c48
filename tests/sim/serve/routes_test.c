#include "core/base/doc.h"
#include "tests/sim/serve/served.h"

TestSuite(routes, .init = open_sandbox, .fini = close_sandbox);

#define SUBSCRIBED                                                                                 \
    "'streams':{'subscriptions':[{'stream':'absent','parameters':null,'override_priority':null},"  \
    "{'stream':'todos','parameters':{'list':'a'},'override_priority':1}]}"
#define FOUR_DOCUMENTS "repeat 4\nput items r$i\ncommit\nend\n"

Test(routes, a_stream_says_which_subscription_gives_each_bucket)
{
    serve(APP_SCENARIO, "");
    struct http http = stream(ANN, "{" SUBSCRIBED "}");
    const char *lines = download(&http);
    expect_has(lines, "'count':1,'priority':3,'subscriptions':[{'default':0}]}");
    expect_has(lines, "'count':1,'priority':1,'subscriptions':[{'sub':1}]}");
    expect_has(lines, "'streams':[{'name':'lists','is_default':true,'errors':[]},"
                      "{'name':'todos','is_default':false,'errors':[]}]");
    expect_has(lines, "partial_checkpoint_complete");
    expect_holds("rows ann\n> table=lists id=a\n> table=todos id=t\nput todos u list=a\ncommit");
    expect_has(download(&http), "'count':2,'priority':1,'subscriptions':[{'sub':1}]}");
    hang_up(&http);

    http = stream(ANN, "{'streams':{'include_defaults':false,'subscriptions':[]}}");
    expect_has(download(&http), "'buckets':[],'streams':[]");
    expect_holds("rows ann\n> none");
    http_close(&http);
}

Test(routes, bson_is_sent_to_a_client_that_prefers_it)
{
    serve(APP_SCENARIO, "");
    const char *format =
        "Accept: application/vnd.powersync.bson-stream;q=%s,application/x-ndjson;q=0.8\r\n%s";
    struct http bson = stream(text_format(ARENA, format, "0.9", ANN).data, "{}");
    struct text line = http_chunk(&bson, ARENA);
    cr_assert_eq(load_u32(line.data), line.size);
    cr_expect_eq(doc_integer(line, "checkpoint.buckets.0.count"), 1);
    cr_expect(text_is(doc_get(http_chunk(&bson, ARENA), "data.data.0.data").bytes,
                      "{\"id\":\"a\",\"name\":\"A\"}"));
    struct http text = stream(text_format(ARENA, format, "0.7", ANN).data, "{}");
    expect_has(download(&text), "{'checkpoint':");
    http_close(&bson);
    http_close(&text);
}

Test(routes, a_config_is_deployed_on_its_data)
{
    sandbox_write(&the.sandbox, "app.yaml", TEXT(APP_CONFIG));
    sandbox_write(&the.sandbox, "lists.csv", TEXT("id,name\n7,Seven\n"));
    serve_with("", "app.yaml --data lists.csv");
    struct http http = stream(ANN, "{}");
    expect_has(download(&http), "Seven");
    http_close(&http);
}

Test(routes, an_upload_is_one_transaction_on_the_rows_that_clients_know)
{
    serve("put items 7 name=old rank=1\nput items gone\ncommit\nclient c\n", "");
    struct http_answer answer =
        ask("POST /bucketsim/upload", ANN,
            "{'batch':[{'op':'PATCH','table':'items','id':'7','data':{'name':'new'}},"
            "{'op':'PUT','table':'items','id':'8','data':{'real':1.5,'done':true}},"
            "{'op':'PATCH','type':'items','id':'8','data':{'real':null}},"
            "{'op':'DELETE','table':'items','id':'gone'},"
            "{'op':'PATCH','table':'items','id':'gone','data':{'name':'x'}},"
            "{'op':'PATCH','table':'items','id':'never','data':{'name':'x'}}]}");
    cr_expect_eq(answer.status, 200, "%s", answer.body);
    expect_holds("sync c\nrows c\n> data={\"id\":7,\"name\":\"new\",\"rank\":1}\n"
                 "> data={\"id\":\"8\",\"real\":null,\"done\":1}");
}

Test(routes, an_uploaded_row_gets_its_key_as_the_table_has_it)
{
    serve("config c <<Y\nconfig: {edition: 3}\nstreams:\n  s:\n    auto_subscribe: true\n    "
          "queries:\n"
          "      - SELECT _id AS id, n FROM docs\n"
          "      - SELECT * FROM todos WHERE list IN (SELECT id FROM lists WHERE owner = "
          "auth.user_id())\n"
          "Y\nput lists 1 owner=bob\nput todos t list=2\ndeploy c\nclient ann\n",
          "");
    struct http_answer answer =
        ask("POST /bucketsim/upload", ANN,
            "{'batch':[{'op':'PUT','table':'docs','id':'d','data':{'n':1}},"
            "{'op':'PUT','table':'lists','id':'2','data':{'owner':'bob'}},"
            "{'op':'PATCH','table':'lists','id':'2','data':{'owner':'ann'}}]}");
    cr_expect_eq(answer.status, 200, "%s", answer.body);
    expect_holds("sync ann\nrows ann\n> table=docs id=d data.n=1\n> table=todos id=t");
}

Test(routes, a_mistaken_subscription_is_logged)
{
    serve(APP_SCENARIO, "");
    struct http http = stream(ANN, "{'streams':{'subscriptions':[{'stream':'todo'}]}}");
    download(&http);
    http_close(&http);
    expect_has(serve_stop().err,
               "warning: user ann: the config has no stream todo (did you mean todos?)");
}

Test(routes, write_checkpoints_of_both_kinds_reach_the_stream)
{
    serve(APP_SCENARIO, "");
    const char *legacy = "GET /write-checkpoint2.json?client_id=phone";
    expect_has(ask(legacy, ANN, "").body, "{'data':{'write_checkpoint':'1'}}");
    struct http http = stream(ANN, "{'client_id':'phone'}");
    expect_has(download(&http), "'write_checkpoint':'1'");
    expect_has(ask(legacy, ANN, "").body, "{'data':{'write_checkpoint':'2'}}");
    expect_has(download(&http), "'write_checkpoint':'2','updated_buckets':[]");

    const char *target = "POST /sync/checkpoint-request";
    expect_has(ask(target, ANN, "{'client_id':'phone','checkpoint_request_id':'9'}").body,
               "{'data':{'checkpoint_request_id':'9'}}");
    expect_has(download(&http), "'write_checkpoint':'9'");
    expect_has(ask(target, ANN, "{'client_id':'phone','checkpoint_request_id':4}").body,
               "{'data':{'checkpoint_request_id':'9'}}");
    http_close(&http);
}

Test(routes, a_device_is_told_only_its_own_write_checkpoint)
{
    serve(APP_SCENARIO, "");
    ask("GET /write-checkpoint2.json?client_id=phone", ANN, "");
    ask("GET /write-checkpoint2.json?client_id=phone", ANN, "");
    expect_has(ask("GET /write-checkpoint2.json?client_id=tablet", ANN, "").body,
               "{'data':{'write_checkpoint':'1'}}");
    struct http http = stream(ANN, "{'client_id':'phone'}");
    expect_has(download(&http), "'write_checkpoint':'2'");
    http_close(&http);
}

Test(routes, with_instances_an_upload_waits_for_time_to_pass)
{
    serve(APP_SCENARIO "instance one\n", "");
    struct http http = stream(ANN, "{}");
    download(&http);
    ask("POST /bucketsim/upload", ANN, "{'batch':[{'op':'PUT','table':'lists','id':'b'}]}");
    expect_holds("rows ann\n> id=a");
    expect_holds("advance 5s");
    expect_has(download(&http), "'object_id':'b'");
    http_close(&http);
}

Test(routes, a_held_download_is_compacted_under)
{
    serve(FOUR_DOCUMENTS "hold ann steps=3\n", "");
    struct http http = stream(ANN, "{}");
    expect_has(http_chunk(&http, ARENA).data, "{'checkpoint':{'last_op_id':'4'");
    expect_holds("connections\n> client=ann held=true\nput items r1 v=2\ncommit\ncompact");
    expect_holds("rows ann\n> none\nrelease ann");
    const char *lines = download(&http);
    expect_has(lines, "'op_id':'1','op':'MOVE'");
    expect_has(lines, "{'checkpoint_complete':{'last_op_id':'5'}}");
    expect_holds(
        "connections\n> held=false\nrows ann\n> id=r1 data.v=2\n> id=r2\n> id=r3\n> id=r4");
    http_close(&http);
}

Test(routes, a_crash_or_a_deploy_ends_the_stream)
{
    serve(APP_SCENARIO, "");
    static const char *const endings[] = {"crash", "deploy app full", "disconnect ann"};
    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        struct http http = stream(ANN, "{}");
        download(&http);
        expect_holds(endings[i]);
        struct text last = http_chunk(&http, ARENA);
        cr_expect(last.data && last.size == 0, "%s", endings[i]);
        http_close(&http);
    }
}

Test(routes, a_client_past_a_limit_is_dropped_and_the_log_says_why)
{
    serve(APP_SCENARIO "set max_buckets=1\n", "--record seen.scn");
    struct http http = http_connect(the.port);
    http_send(&http, http_request(ARENA, "POST /sync/stream", ANN, json("{" SUBSCRIBED "}")));
    http_read(&http, ARENA);
    cr_expect_null(http_chunk(&http, ARENA).data);
    http_close(&http);
    expect_has(serve_stop().err, "max_buckets");
    cr_expect_eq(program_run(&the.sandbox, NULL, "run", "seen.scn").status, 0);
}

Test(routes, nothing_is_streamed_before_a_config_is_active)
{
    serve("config app <<YAML\n" APP_CONFIG "YAML\ndeploy app hold\n", "");
    expect_has(ask("POST /sync/stream", ANN, "{}").body, "'code':'PSYNC_S2302','status':500");
}

Test(routes, a_stream_ends_when_its_token_expires)
{
    serve(APP_SCENARIO, "");
    struct text claims = text_format(ARENA, "{'sub':'ann','exp':%lld}", (long long)time(NULL) + 3);
    struct http http = stream(token(claims.data), "{}");
    download(&http);
    cr_expect_str_eq(download(&http), "{\"token_expires_in\":0}\n");
    http_close(&http);
}

Test(routes, a_client_is_warned_twenty_seconds_before_its_token_expires)
{
    serve(APP_SCENARIO, "");
    struct text claims = text_format(ARENA, "{'sub':'ann','exp':%lld}", (long long)time(NULL) + 23);
    struct http http = stream(token(claims.data), "{}");
    download(&http);
    const char *line = http_chunk(&http, ARENA).data;
    expect_has(line, "{'token_expires_in':");
    long left = strtol(strchr(line, ':') + 1, NULL, 10);
    cr_expect(left > 10 && left <= 20, "%s", line);
    http_close(&http);
}

Test(routes, a_slow_reader_holds_up_nobody)
{
    serve("repeat 40\nput items r$i text=\"x\"*500000\ncommit\nend\n", "");
    struct http slow = stream(ANN, "{}");
    struct http quick = stream(token("{'sub':'bob'}"), "{}");
    expect_has(download(&quick), "checkpoint_complete");
    /* The server has not run ahead of the reader, so the reader's shadow has completed nothing. */
    expect_holds("settle\nrows ann\n> none");
    expect_has(download(&slow), "checkpoint_complete");
    http_close(&slow);
    http_close(&quick);
}

Test(routes, a_client_resumes_from_where_it_says_and_is_still_judged)
{
    serve(FOUR_DOCUMENTS, "");
    const char *resumed = "{'client_id':'%d','buckets':[{'name':'global.1.1[]','after':'%d'}]}";
    /* There are more clients than the server keeps shadows for. One of them is ahead of it. */
    for (int i = 0; i < 100; i++) {
        int after = i % 6;
        struct http http = stream(ANN, text_format(ARENA, resumed, i % 40, after).data);
        const char *lines = download(&http);
        for (int op = 1; op <= 4; op++)
            cr_expect_eq(!strstr(lines, text_format(ARENA, "\"op_id\":\"%d\"", op).data),
                         op <= after);
        hang_up(&http);
    }
    cr_expect_null(strstr(serve_stop().err, "broken"));
}

Test(routes, a_broken_invariant_is_logged_and_serving_goes_on)
{
    serve(FOUR_DOCUMENTS "hold ann steps=3\n", "--fault move-target-lost --record seen.scn");
    /* A request that fails must leave the checks on. */
    expect_has(control("commit\n> checkpoint=99").body, "'ok':false");
    struct http http = stream(ANN, "{}");
    expect_holds("put items r1 v=2\ncommit\ncompact\nrelease ann");
    expect_has(download(&http), "{'checkpoint_complete':{'last_op_id':'4'}}");
    expect_has(download(&http), "{'checkpoint_complete':{'last_op_id':'5'}}");
    http_close(&http);

    struct outcome outcome = serve_stop();
    cr_expect_eq(outcome.status, 1);
    expect_has(outcome.err, "invariant `state` is broken: client ann completed checkpoint 4");
    outcome = program_run(&the.sandbox, NULL, "run", "--fault", "move-target-lost", "seen.scn");
    expect_has(outcome.out, "invariant `state` is broken: client ann completed checkpoint 4");
}

Test(routes, commands_stop_at_their_first_failure)
{
    serve(APP_SCENARIO, "");
    struct http_answer answer = control("commit\n> checkpoint=99\nput lists never");
    cr_expect_eq(answer.status, 200);
    expect_has(answer.body, "'ok':false,'failure':{'line':2,'column':3,'invariant':'expectation'");
    expect_has(control("rows nobody").body, "'invariant':'input'");
    expect_holds("commit\nclient c\nsync c\nrows c\n> id=a");
}

Test(routes, a_recording_replays_elsewhere_with_the_same_rows)
{
    sandbox_write(&the.sandbox, "app.yaml", TEXT(APP_CONFIG));
    serve(
        "config app file=app.yaml\nput lists a\nput todos t list=a\ndeploy app\nhold ann steps=5\n",
        "--record seen.scn --set chunk_bytes=1k");
    struct http http = stream(ANN, "{'client_id':'phone'," SUBSCRIBED "}");
    control("put lists b\ncommit\n> checkpoint=0");
    control("rows nobody");
    control("mapping app\n> none");
    expect_holds("compact\nrelease ann");
    hang_up(&http);
    http = stream(ANN, "{'client_id':'phone','buckets':[{'name':'lists|0.1.1[]','after':'1'}]}");
    ask("POST /bucketsim/upload", ANN, "{'batch':[{'op':'DELETE','table':'lists','id':'a'}]}");
    ask("GET /write-checkpoint2.json?client_id=phone", ANN, "");
    expect_holds("rows ann\n> id=b");
    serve_stop();
    http_close(&http);

    const char *recording = sandbox_read(&the.sandbox, "seen.scn").data;
    expect_has(recording, "set chunk_bytes=1024\n");
    expect_has(recording, "sync ann steps=5\n");
    expect_has(recording, "rows ann\n> table=lists id=b data={'id':'b'}\n");
    struct outcome replay = shell_run(&the.sandbox, NULL, "rm app.yaml && bucketsim run seen.scn");
    cr_expect_eq(replay.status, 0, "%s%s%s", recording, replay.out, replay.err);
}
