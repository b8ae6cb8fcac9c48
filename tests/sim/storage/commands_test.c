/* The storage commands, through the program. */
#include <criterion/criterion.h>

#include "tests/support/program.h"

SANDBOX_SUITE(storage_commands);

#define TWO_BUCKETS                                                                                \
    "config c <<YAML\nbucket_definitions:\n  x: {data: [SELECT * FROM items]}\n"                   \
    "  y: {data: [SELECT * FROM items]}\nYAML\ndeploy c\n"

Test(storage_commands, bad_input_is_refused_with_its_line_and_cause)
{
    static const struct {
        const char *scenario, *place, *cause;
    } cases[] = {
        {"chunk\nend", ":1:", "at least one op"},
        {"chunk\n5 PUT id=a\n3 PUT id=b\nend", ":3:", "3 follows 5"},
        {"chunk\n5 PUT id=a\n5 PUT id=b\nend", ":3:", "must rise"},
        {"chunk\n0 PUT id=a\nend", ":2:", "1"},
        {"chunk\n1 PUT\nend", ":2:", "needs id="},
        {"chunk\n1 MOVE\nend", ":2:", "needs checksum="},
        {"chunk\n1 MOVE id=a checksum=1\nend", ":2:", "a MOVE has no id"},
        {"chunk\n1 REMOVE id=a data=x\nend", ":2:", "a REMOVE has no data"},
        {"chunk\n1 PUT id=a checksum=-1\nend", ":2:", "negative"},
        {"chunk\n1 PUT id=a checksum=4294967296\nend", ":2:", "4294967295"},
        {"chunk\n1 PUT id=a\n2 CLEAR checksum=1\nend", ":3:", "precede a CLEAR"},
        {"chunk\n1 PUT id=a\nend\nchunk\n2 CLEAR checksum=1\nend", ":4:", "op 1 would"},
        {"chunk\n2 CLEAR checksum=1\nend\nchunk\n1 PUT id=a\nend", ":4:", "the CLEAR at 2"},
        {"chunk\n1 PUT id=a\n9 PUT id=b\nend\nchunk\n5 PUT id=c\nend", ":5:", "from 1 to 9"},
        {"chunk\n5 PUT id=c\nend\nchunk\n1 PUT id=a\n9 PUT id=b\nend", ":4:", "from 5 to 5"},
        {"chunk\n1 PUT id=a data=\"x\"*17000000\nend", ":1:", "16 MiB"},
        {"chunk other.1.2[]\n1 PUT id=a\nend", ":1:", "no deployed definition"},
        {TWO_BUCKETS "chunk x.1.1[]\n1 PUT id=a\nend\nchunk y.1.2[]\n1 PUT id=a\nend",
         ":10:", "last_op must be unique"},
        {TWO_BUCKETS "put items a\ncommit\nchunks", ":9:", "there are 2 buckets"},
        {"set clear_batch_docs=1\ncompact", ":2:", "at least 2"},
        {"read global[]", ":1:", "names look like global.1.1[]"},
        {"compact global", ":1:", "unknown bucket"},
        {"read global.1.1[] global.1.1[]", ":1:", "named twice"},
        {"read global.1.1[] global.2.1[]", ":1:", "one replication stream"},
        {"read global.1.1[] after=1 after=2", ":1:", "one after="},
        {"checksum after=1 cached=true", ":1:", "leave out after="},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct outcome outcome = program_run(&sandbox, cases[i].scenario, "run", "-");
        cr_expect(outcome.status == 2 && strstr(outcome.err, cases[i].place) &&
                      strstr(outcome.err, cases[i].cause),
                  "%s\ngave %d: %s", cases[i].scenario, outcome.status, outcome.err);
    }
}

Test(storage_commands, a_put_supersedes_the_hand_made_op_of_its_row)
{
    struct outcome outcome =
        program_run(&sandbox,
                    "put notes first\ncommit\nput items other\ncommit\n"
                    "chunk\n10 PUT id=a\n11 PUT id=7\nend\n"
                    "read after=10\n> data=\"{\\\"id\\\":7}\"\n"
                    "put items a\nput items 7\ncommit\n> checkpoint=13\n"
                    "compact\nread after=9 until=11\n> kind=MOVE\n> kind=MOVE\n",
                    "run", "-");
    cr_expect_eq(outcome.status, 0, "%s%s", outcome.out, outcome.err);
}

Test(storage_commands, scenarios_that_name_no_profile_hold_in_rechunk_too)
{
    struct outcome outcome =
        shell_run(&sandbox, NULL,
                  "cd \"$PROJECT/scenarios\" && bucketsim run --profile rechunk "
                  "chunking read compaction checksums");
    cr_expect_eq(outcome.status, 0, "%s%s", outcome.out, outcome.err);
}
