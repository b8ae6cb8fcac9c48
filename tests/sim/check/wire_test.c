/* Lines that are changed between the service's printer and the client. */
#include "sim/world/connection.h"
#include "tests/support/tampering.h"

/* Three documents. One data line has ops 1 to 3 and the next has op 4, which is the checkpoint. */
#define DOWNLOAD                                                                                   \
    "set read_limit=2\nclient ana\nput items a\nput items b\ncommit\nput items c\ncommit\n"        \
    "put items c n=2\ncommit\ncosts\nsync ana\n"

/* In each line that has `from`, its first occurrence becomes `to`. */
struct misprint {
    const char *from, *to;
};

static const struct misprint *misprint;
static struct listener client_side;
static int misprinted;
static bool stayed_connected;

/* A replacement with newlines in it is sent as several lines. */
static bool deliver_misprinted(struct listener *self, const struct run_event *event)
{
    if (event->kind != EVENT_SENT) return client_side.see(self, event);
    struct arena arena = {0};
    const char *line = text_copy(&arena, event->sent->text).data,
               *at = strstr(line, misprint->from);
    if (at) {
        line = text_format(&arena, "%.*s%s%s", (int)(at - line), line, misprint->to,
                           at + strlen(misprint->from))
                   .data;
        misprinted++;
    }
    for (size_t size; *line; line += size) {
        size = strcspn(line, "\n") + 1;
        struct sent_line sent = {{line, size}, event->sent->origin};
        client_side.see(self, &(struct run_event){EVENT_SENT, .sent = &sent});
    }
    arena_free(&arena);
    return true;
}

static void tap_the_wire(struct tampered_run *run)
{
    struct connection *connection = run->world->connections.items[0];
    misprint = run->tampering->argument;
    misprinted = 0;
    client_side = connection->taker;
    connection->taker.see = deliver_misprinted;
}

static void expect_found(struct misprint wrong, enum invariant invariant, const char *words)
{
    expect_caught((struct tampering){DOWNLOAD, tap_the_wire, NULL, &wrong}, invariant, words);
    cr_expect_gt(misprinted, 0, "no line has %s", wrong.from);
}

Test(wire, a_wrong_object_id_is_found)
{
    expect_found((struct misprint){"\"object_id\":\"a\"", "\"object_id\":\"x\""},
                 INVARIANT_ANNOUNCE, "op 1 in a form that was never stored");
    expect_found((struct misprint){"\"object_id\":\"a\"", "\"object_id\":null"}, INVARIANT_ANNOUNCE,
                 "op 1 in a form that was never stored");
}

Test(wire, a_wrong_after_or_next_after_is_found)
{
    expect_found((struct misprint){"\"next_after\":\"3\"", "\"next_after\":\"2\""}, INVARIANT_READ,
                 "next_after is 2, but the line's last op is 3");
    expect_found((struct misprint){"\"after\":\"0\"", "\"after\":\"1\""}, INVARIANT_READ,
                 "goes on after op 1, but the bucket has only reached 0");
}

Test(wire, a_wrong_has_more_is_found)
{
    expect_found((struct misprint){"\"has_more\":true", "\"has_more\":false"}, INVARIANT_READ,
                 "has_more was false on line 2");
    expect_found((struct misprint){"\"has_more\":false", "\"has_more\":true"}, INVARIANT_READ,
                 "has_more is true, but the read call had finished the bucket");
}

static const struct misprint wrong_completion = {"complete\":{\"last_op_id\":\"4",
                                                 "complete\":{\"last_op_id\":\"5"};
static const struct misprint not_json = {"\"data\":[", "\"data\":[["};

Test(wire, a_line_that_is_malformed_or_out_of_place_is_found)
{
    expect_found(wrong_completion, INVARIANT_READ, "a completion of another checkpoint");
    expect_found(not_json, INVARIANT_READ, "not JSON");
    expect_found((struct misprint){"\"op\":\"PUT\"", "\"op\":\"SET\""}, INVARIANT_READ,
                 "must be PUT, REMOVE, MOVE or CLEAR");
    expect_found((struct misprint){"{\"checkpoint\"", "{\"other\""}, INVARIANT_READ,
                 "data with no checkpoint open");
}

Test(wire, keepalives_and_unknown_lines_and_fields_are_passed_over)
{
    expect_found((struct misprint){"{\"data\":{", "{\"token_expires_in\":60}\n\n{\"news\":1}\n"
                                                  "{\"data\":{\"extra\":[{}],"},
                 INVARIANT_READ, NULL);
}

static void hide_from_the_checks(struct tampered_run *run, const struct run_event *event)
{
    if (event->kind == EVENT_END) stayed_connected = run->world->connections.items[0]->stream;
}

Test(wire, with_no_checks_the_client_drops_the_connection)
{
    const struct misprint harmless = {"\"has_more\":false", "\"has_more\":true"};
    const struct misprint *cases[] = {&wrong_completion, &harmless, &not_json};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        expect_caught((struct tampering){DOWNLOAD, tap_the_wire, hide_from_the_checks, cases[i]},
                      INVARIANT_READ, NULL);
        cr_expect_eq(stayed_connected, cases[i] == &harmless, "case %zu", i);
    }
}

Test(announce, finds_a_wrong_field)
{
    expect_found((struct misprint){"\"priority\":3", "\"priority\":1"}, INVARIANT_ANNOUNCE,
                 "is told of priority 1");
    expect_found((struct misprint){"\"count\":4", "\"count\":5"}, INVARIANT_ANNOUNCE,
                 "is told of 5 ops, but 4 were written");
    expect_found((struct misprint){"\"subkey\":\"", "\"subkey\":\"x"}, INVARIANT_ANNOUNCE,
                 "is sent op 1 in a form that was never stored");
}

Test(announce, finds_a_missing_partial_completion)
{
    const char *scenario =
        "config c <<Y\nconfig: {edition: 3}\nstreams:\n"
        "  first: {auto_subscribe: true, priority: 1, query: SELECT * FROM lists}\n"
        "  rest: {auto_subscribe: true, query: SELECT * FROM items}\nY\n"
        "put lists a\ndeploy c\nclient ana\ncosts\nsync ana\n";
    struct misprint unknown = {"partial_checkpoint_complete", "unknown"};
    expect_caught((struct tampering){scenario, tap_the_wire, NULL, &unknown}, INVARIANT_ANNOUNCE,
                  "was not sent the partial completion");
}

Test(announce, finds_wrong_streams_and_subscriptions)
{
    const char *scenario =
        "config c <<Y\nconfig: {edition: 3}\nstreams:\n"
        "  lists: {auto_subscribe: true, query: SELECT * FROM lists}\n"
        "  items: {query: SELECT * FROM items}\n  notes: {query: SELECT * FROM notes}\nY\n"
        "deploy c\nclient ana\nsubscribe ana items {\"a\":1} priority=1\n"
        "subscribe ana items {\"a\":2}\ncosts\nsync ana\n";
    struct {
        struct misprint misprint;
        const char *words;
    } cases[] = {
        {{"\"is_default\":true", "\"is_default\":false"}, "has the wrong `is_default`"},
        {{"\"name\":\"items\"", "\"name\":\"notes\""}, "is missing"},
        {{"{\"default\":0}", "{\"default\":1}"}, "names a subscription that does not give it"},
        {{"{\"sub\":1}", "{\"sub\":2}"}, "names a subscription that does not give it"},
        {{",{\"sub\":1}", ""}, "leaves out a subscription"},
        {{"{\"sub\":0}", "{\"sub\":1}"}, "lacks the highest priority"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        expect_caught((struct tampering){scenario, tap_the_wire, NULL, &cases[i].misprint},
                      INVARIANT_ANNOUNCE, cases[i].words);
}

Test(announce, gives_a_client_without_defaults_the_priority_that_it_asked_for)
{
    expect_caught(
        (struct tampering){
            .scenario = "config c <<Y\nconfig: {edition: 3}\nstreams:\n"
                        "  s: {auto_subscribe: true, priority: 1, query: SELECT * FROM "
                        "lists}\nY\ndeploy c\n"
                        "client ana defaults=false\nsubscribe ana s priority=2\ncosts\nsync ana\n"},
        INVARIANT_ANNOUNCE, NULL);
}
