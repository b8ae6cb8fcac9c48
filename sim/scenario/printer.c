#include "sim/scenario/scenario.h"

static void indent(struct buffer *out, int depth)
{
    for (int i = 0; i < depth; i++) buffer_string(out, "  ");
}

static void print_words(struct buffer *out, struct words words)
{
    for (size_t i = 0; i < words.count; i++) {
        const struct word *word = &words.items[i];
        buffer_byte(out, ' ');
        if (word->name.data) {
            buffer_append(out, word->name);
            buffer_string(out, relation_signs[word->relation]);
        }
        buffer_append(out, word->value);
    }
}

void expectation_print(struct buffer *out, const struct expectation *expectation)
{
    static const char *const openings[] = {[EXPECT_ROW] = ">",
                                           [EXPECT_NONE] = "> none",
                                           [EXPECT_ANY_ROWS] = "> ...",
                                           [EXPECT_NO_SUCH_ROW] = "> no"};
    buffer_string(out, openings[expectation->kind]);
    print_words(out, expectation->conditions);
}

static void print_statements(struct buffer *out, struct statements statements, int depth)
{
    for (size_t i = 0; i < statements.count; i++) {
        const struct statement *statement = &statements.items[i];
        indent(out, depth);
        buffer_append(out, statement->name);
        print_words(out, statement->words);
        if (statement->heredoc_tag.data) {
            buffer_string(out, " <<");
            buffer_append(out, statement->heredoc_tag);
            buffer_byte(out, '\n');
            buffer_append(out, statement->heredoc);
            buffer_append(out, statement->heredoc_tag);
        }
        buffer_byte(out, '\n');
        if (statement->is_block) {
            print_statements(out, statement->body, depth + 1);
            indent(out, depth);
            buffer_string(out, "end\n");
        }
        for (size_t k = 0; k < statement->expectation_count; k++) {
            indent(out, depth);
            expectation_print(out, &statement->expectations[k]);
            buffer_byte(out, '\n');
        }
    }
}

void scenario_print(struct buffer *out, struct statements statements)
{
    print_statements(out, statements, 0);
}

bool statement_is_header(const struct statement *statement)
{
    struct text name = statement->name;
    return text_is(name, "format") || text_is(name, "profile") || text_is(name, "catches") ||
           text_is(name, "reaches");
}

size_t scenario_count_commands(struct statements statements)
{
    size_t count = 0;
    for (size_t i = 0; i < statements.count; i++)
        if (!statement_is_header(&statements.items[i]))
            count += 1 + scenario_count_commands(statements.items[i].body);
    return count;
}
