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

/* The options that `pausable` adds to a command. Each list ends with an entry that has no name. */
extern const struct parameter pausing_parameters[], resuming_parameters[];

/* Fills in the arguments, line, column and heredoc of a call that has its command. For a line of a
 * BODY_LINES block, `name_is_argument`. Paths are held to the call's allowances here, and
 * nowhere else. After a failure the call has the arguments that were bound before it. */
enum status bind_statement(struct call *call, const struct statement *statement,
                           const struct counters *counters, bool name_is_argument);
enum status bind_repeat(const struct call *outer, const struct statement *statement,
                        const struct counters *counters, int64_t *times);

/* Replaces $i in a bare word, and $j and $k if there are that many repeats. */
struct text counters_expand(const struct counters *counters, struct text word, struct arena *arena);
/* The value of a word that had a counter in it: a number if that stood alone. */
enum status word_value(struct text written, struct text expanded, struct arena *arena,
                       struct bson_item *value, struct error *error);

/* Reads `argument->written`, which was `word` before expansion, as its parameter's type. */
enum status argument_convert(const struct call *call, struct text word, struct argument *argument);

#endif
