/* The two ends of `make compare-queries`, with real_compiler.ts between them.
 *
 *     compare-queries generate SEED COUNT    prints a JSON line with a scenario for each query
 *     compare-queries check COUNT            reads those lines with the real results added */
#include <stdio.h>
#include <stdlib.h>

#include "core/base/json.h"
#include "sim/tools/explore/query_grammar.h"
#include "tests/support/agreement.h"

enum { LEAST_AGREEING_PER_1000 = 995 };

static int generate(int64_t seed, int64_t count)
{
    static const enum dialect dialects[] = {DIALECT_LEGACY, DIALECT_EDITION_2, DIALECT_EDITION_3,
                                            DIALECT_EDITION_3};
    struct random random = {(uint64_t)seed};
    struct buffer scenario = {0}, line = {0};
    for (int64_t i = 0; i < count; i++) {
        struct query_grammar grammar = {&random, random_pick(&random, dialects), RANGE_CORNERS};
        scenario.size = line.size = 0;
        query_grammar_expand(&grammar, "<case>", &scenario);
        json_quote(&line, buffer_text(&scenario));
        printf("{\"scenario\":%s}\n", buffer_text(&line).data);
    }
    buffer_free(&scenario);
    buffer_free(&line);
    return 0;
}

static int check(int64_t count)
{
    static const char *const names[AGREEMENT_KINDS] = {"same", "unsupported", "different",
                                                       "invariant"};
    struct runner *runner;
    struct error error;
    REQUIRE(runner_open(NULL, false, &runner, &error) == STATUS_OK);
    long long totals[AGREEMENT_KINDS] = {0}, checked = 0;
    struct buffer report = {0};
    char *line = NULL;
    for (size_t room = 0; getline(&line, &room, stdin) > 0; checked++) {
        report.size = 0;
        enum agreement agreement = agreement_check(runner, text_of(line), &report);
        totals[agreement]++;
        if (agreement != AGREEMENT_SAME)
            printf("# %s: query %lld\n%s\n", names[agreement], checked + 1,
                   buffer_text(&report).data);
    }
    free(line);
    buffer_free(&report);
    runner_close(runner, &error);

    printf("%lld of %lld queries compared:", checked, (long long)count);
    for (size_t i = 0; i < AGREEMENT_KINDS; i++)
        printf("%s %lld %s", i ? "," : "", totals[i], names[i]);
    printf("\n");
    return totals[AGREEMENT_SAME] * 1000 < count * LEAST_AGREEING_PER_1000;
}

int main(int argc, char **argv)
{
    int64_t seed, count;
    bool has_count = argc > 2 && text_to_i64(text_of(argv[argc - 1]), &count);
    if (has_count && argc == 3 && strcmp(argv[1], "check") == 0) return check(count);
    if (has_count && argc == 4 && strcmp(argv[1], "generate") == 0 &&
        text_to_i64(text_of(argv[2]), &seed))
        return generate(seed, count);
    fputs("usage: compare-queries generate SEED COUNT | compare-queries check COUNT\n", stderr);
    return 2;
}
