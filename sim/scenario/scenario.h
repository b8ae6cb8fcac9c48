/* The syntax of scenario files: the tree, the parser and the printer. sim/run gives the words their
 * meaning. */
#ifndef SIM_SCENARIO_SCENARIO_H
#define SIM_SCENARIO_SCENARIO_H

#include "core/base/buffer.h"
#include "core/base/error.h"
#include "core/base/vector.h"

enum {
    SCENARIO_MAX_BYTES = 64 << 20,
    SCENARIO_MAX_LINES = 1000000, /* Commands and `>` lines. */
    SCENARIO_MAX_WORDS = 5000000,
    SCENARIO_MAX_DEPTH = 32,
    LINE_MAX_WORDS = 10000,
};

enum relation { IS_EQUAL, IS_UNEQUAL, IS_BELOW, IS_AT_MOST, IS_ABOVE, IS_AT_LEAST };

extern const char *const relation_signs[IS_AT_LEAST + 1];

/* VALUE or NAME=VALUE, both as written, quotes and all. */
struct word {
    struct text name; /* No value if the word has no name. */
    struct text value;
    enum relation relation; /* Anything but `=` is for `>` lines only. */
    int column;
};

/* The whole word as written. Only for words from the parser, whose name and value are adjacent. */
static inline struct text word_text(const struct word *word)
{
    const char *start = word->name.data ? word->name.data : word->value.data;
    return (struct text){start, (size_t)(word->value.data - start) + word->value.size};
}

struct words {
    struct word *items;
    size_t count;
};

enum expectation_kind {
    EXPECT_ROW,
    EXPECT_NONE,        /* > none */
    EXPECT_ANY_ROWS,    /* > ... */
    EXPECT_NO_SUCH_ROW, /* > no CONDITION... */
};

/* A `>` line. */
struct expectation {
    enum expectation_kind kind;
    int line, column;
    struct text sign; /* The `>` itself, in the scenario's text. */
    struct words conditions;
};

struct statements {
    struct statement *items;
    size_t count;
};

struct statement {
    const char *included_from; /* Null for a line of the scenario's own file. */
    int line, column;
    struct text text; /* The line without its indentation, comment or ending. */
    struct text name; /* The first word. */
    struct words words;

    struct text heredoc_tag; /* No value if there is no heredoc. */
    struct text heredoc;     /* Its lines, each ending in a line feed. The first is `line` + 1. */

    bool is_block; /* `repeat`, `transaction`, `upload` or `chunk`. */
    struct statements body;

    struct expectation *expectations;
    size_t expectation_count;
};

static inline const char *statement_file(const struct statement *statement, const char *own_file)
{
    return statement->included_from ? statement->included_from : own_file;
}

struct scenario {
    const char *file; /* For messages, and as the base of relative paths. */
    struct text text;
    struct statements statements;
};

/* The tree lies in `arena` and points into `text` and `file`, which must outlive it. */
enum status scenario_parse(const char *file, struct text text, struct arena *arena,
                           struct scenario *scenario, struct error *error);
/* Reads a user's file, or standard input for "-", into `arena` and parses it. */
enum status scenario_load(const char *path, struct arena *arena, struct scenario *scenario,
                          struct error *error);

/* A line of the text, counted from 1, without its ending. No value if there is none. */
struct text scenario_line(const struct scenario *scenario, int line);

/* Text that parses to the same tree, with no comments. */
void scenario_print(struct buffer *out, struct statements statements);
void expectation_print(struct buffer *out, const struct expectation *expectation);

/* Counts commands, including those in blocks, once each. Header lines do not count. */
size_t scenario_count_commands(struct statements statements);
bool statement_is_header(const struct statement *statement);

#endif
