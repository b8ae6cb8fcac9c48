/* Splits a scenario into lines, and a line into words. */
#ifndef SIM_SCENARIO_LEXER_H
#define SIM_SCENARIO_LEXER_H

#include "sim/scenario/scenario.h"

struct lexer {
    struct text rest; /* What follows the line. */
    struct text line;
    size_t ascii; /* The line begins with at least so many bytes of printable ASCII. */
    int line_number;
    size_t at;
    size_t counted; /* Bytes of the line that `column` has been counted over. */
    int column;
};

/* False at the end of the text. A line ends in LF, CRLF or CR. */
bool lexer_next_line(struct lexer *lexer);
/* Skips blanks. False if nothing but a comment is left of the line. */
bool lexer_has_word(struct lexer *lexer);
/* In characters, from 1. */
int lexer_column(struct lexer *lexer);
/* `in_condition` allows the relations of a `>` line. The caller places an error at the word. */
enum status lexer_word(struct lexer *lexer, bool in_condition, struct word *word,
                       struct error *error);

#endif
