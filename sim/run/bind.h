/* Turns the words of a statement into the typed arguments of a call. */
#ifndef SIM_RUN_BIND_H
#define SIM_RUN_BIND_H

#include "sim/run/command.h"
#include "sim/scenario/scenario.h"

/* The counts of the enclosing repeats, outermost first. */
struct counters {
    int64_t counts[SCENARIO_MAX_DEPTH];
    size_t depth;
};

/* Fills in the arguments, line, column and heredoc of a call whose `command` is set.
 * `name_is_argument` is for the lines of a BODY_LINES block. This is the one place where paths are
 * checked against --allow. After a failure, the call keeps the arguments bound so far. */
enum status bind_statement(struct call *call, const struct statement *statement,
                           const struct counters *counters, bool name_is_argument);
enum status bind_repeat(const struct call *outer, const struct statement *statement,
                        const struct counters *counters, int64_t *times);

/* Replaces $i in a bare word, and $j and $k if there are that many repeats. */
struct text counters_expand(const struct counters *counters, struct text word, struct arena *arena);
/* Parses `expanded`, which is `written` with its counters replaced. Only a lone counter is a
 * number. */
enum status word_value(struct text written, struct text expanded, struct arena *arena,
                       struct bson_item *value, struct error *error);

/* Reads `argument->written`, which was `word` before expansion, as its parameter's type. */
enum status argument_convert(const struct call *call, struct text word, struct argument *argument);

#endif
