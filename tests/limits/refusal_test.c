/* Input just past each limit of docs/reference/limits.md is refused, within a cap on memory and on
 * processor time that carrying it out would break. */
#include <criterion/criterion.h>

#include "core/base/sanitizer.h"
#include "tests/support/program.h"

/* AddressSanitizer reserves terabytes of addresses, and so has a cap of its own. */
#if HAS_ADDRESS_SANITIZER
#define CAPS(mib)                                                                                  \
    "export ASAN_OPTIONS=\"$ASAN_OPTIONS:hard_rss_limit_mb=$((" mib " * 2))\"; ulimit -t 30; "
#else
#define CAPS(mib) "ulimit -v $((" mib " * 1024)); ulimit -t 10; "
#endif

/* `copies N TEXT` prints the text that many times, and `lines N TEXT` on a line each. */
#define TOOLS                                                                                      \
    "lines() { yes -- \"$2\" | head -n \"$1\"; }; copies() { lines \"$@\" | tr -d '\\n'; }; "      \
    "query() { printf 'bucket_definitions:\\n  b:\\n    data:\\n      - %s\\n' \"$1\"; }; "

struct refusal {
    const char *input; /* A command that prints it. */
    const char *words; /* Of the message. */
};

static void expect_refusals(const char *command, const struct refusal *cases, size_t count)
{
    struct sandbox sandbox;
    sandbox_open(&sandbox);
    sandbox_write(&sandbox, "old.yaml", TEXT("bucket_definitions: {}\n"));
    for (size_t i = 0; i < count; i++) {
        const char *line =
            text_format(&sandbox.arena, "%s{ %s; } 2>/dev/null | { " CAPS("768") "%s; }", TOOLS,
                        cases[i].input, command)
                .data;
        struct outcome outcome = shell_run(&sandbox, NULL, line);
        cr_expect(outcome.status == 2 && strstr(outcome.err, cases[i].words),
                  "`%s` gave %d and not '%s': %.300s", cases[i].input, outcome.status,
                  cases[i].words, outcome.err);
        cr_expect_lt(strlen(outcome.err), 2000, "`%s` is repeated at length", cases[i].input);
    }
    sandbox_close(&sandbox);
}

Test(refusal, scenarios)
{
    const struct refusal cases[] = {
        {"yes '# An endless comment, of which nothing need be kept.'", "67108864"},
        {"lines 1000001 flush", "1000000"},
        {"printf 'put t a'; copies 10001 ' a=1'", "10000"},
        {"lines 33 'repeat 1'; lines 33 end", "32"},
        {"lines 30 'repeat 1000'; echo flush; lines 30 end", "commands in a run"},
        {"echo 'repeat 20000001'; echo end", "commands in a run"},
        {"echo 'put t a x=\"x\"*67108865'", "67108864"},
        {"echo 'repeat 100'; echo 'put t $i x=\"x\"*60000000'; echo end", "bytes of values"},
        {"printf 'put t a {\"x\":'; copies 65 '['; copies 65 ']'; echo '}'", "64"},
        {"printf 'put t a {\"x\":'; copies 1000000 '['", "-:1:"},
        {"printf 'put '; copies 4097 t; echo ' a'", "4096"},
        {"seq 65 | sed 's/^/instance i/'", "64"},
        {"echo 'generate t changes=10000001'", "10000000"},
        {"echo 'generate t changes=9000000'; echo 'generate t changes=2049 bytes=1M'", "2 GiB"},
        {"echo 'advance 36501d'", "100 years"},
    };
    expect_refusals("bucketsim run -", cases, COUNT_OF(cases));
}

Test(refusal, configs)
{
    const struct refusal cases[] = {
        {"yes '# An endless comment.'", "4194304"},
        {"printf 'a: '; copies 1000000 '['", "32"},
        {"echo 'a0: &a0 [x, x]'; for i in $(seq 25); do"
         " echo \"a$i: &a$i [*a$((i - 1)), *a$((i - 1))]\"; done",
         "100000"},
        {"query \"SELECT $(copies 65 '(')1$(copies 65 ')') AS id FROM t\"", "64"},
        {"query \"SELECT 1$(copies 50000 '+1') AS id FROM t\"", "500"},
        {"printf 'config: {edition: 3}\\nstreams:\\n  s:\\n    query: SELECT * FROM t WHERE 1';"
         " seq 40 | sed 's/.*/ AND (a& = auth.user_id() OR b& = auth.user_id())/' | tr -d '\\n'",
         "100"},
    };
    expect_refusals("bucketsim plan old.yaml -", cases, COUNT_OF(cases));
}

/* With these twelve rows, the paths are too long before any one step has a million of them. */
Test(refusal, a_chain_of_joins_on_two_columns)
{
    const char *scenario =
        "config c <<Y\nconfig: {edition: 3}\nstreams:\n  s:\n    auto_subscribe: true\n"
        "    query: SELECT t.id FROM t JOIN a ON t.x = a.x AND t.k = a.k"
        " JOIN b ON a.x = b.x AND a.y = b.y WHERE b.x IN (SELECT c.x FROM a c"
        " JOIN a d ON c.x = d.x AND c.y = d.y WHERE d.x IN (SELECT x FROM a))\nY\n"
        "repeat 6\nput a $i k=$i x=$i y=0\nput b $i x=$i y=0\nend\ndeploy c\nclient k\nsync k\n";
    struct sandbox sandbox;
    sandbox_open(&sandbox);
    struct outcome outcome = shell_run(&sandbox, scenario, CAPS("1536") "bucketsim run -");
    cr_expect_eq(outcome.status, 1, "%s", outcome.err);
    cr_expect(strstr(outcome.out, "chain fewer joins"), "%s", outcome.out);
    sandbox_close(&sandbox);
}

Test(refusal, dumps)
{
    const struct refusal cases[] = {
        {"printf '\\377\\377\\377\\177\\003_id\\0'; cat /dev/zero", ""},
        {"printf '{\"_id\":'; copies 1000000 '{\"a\":'", ""},
        {"printf '{\"_id\":\"'; tr '\\0' x </dev/zero", "128 MiB"},
    };
    expect_refusals("bucketsim inspect -", cases, COUNT_OF(cases));
}

Test(refusal, captures)
{
    const struct refusal cases[] = {
        {"printf '{\"data\":\"'; tr '\\0' x </dev/zero", "128 MiB"},
    };
    expect_refusals("bucketsim verify -", cases, COUNT_OF(cases));
}
