#include "sim/tools/explore/query_grammar.h"

enum {
    LEGACY = 1 << DIALECT_LEGACY,
    E2 = 1 << DIALECT_EDITION_2,
    E3 = 1 << DIALECT_EDITION_3,
    STREAMS = E2 | E3,
    ALL = LEGACY | STREAMS,
    RANGE_SHIFT = 3,
    RARE = RANGE_RARE << RANGE_SHIFT,
    CORNER = RANGE_CORNERS << RANGE_SHIFT,
};

/* Below this depth a symbol takes its first production, which must lead to an end. */
enum { MOST_FREE_LEVELS = 12, MOST_SYMBOL_BYTES = 40 };

static const struct production {
    const char *symbol;
    unsigned dialects, weight;
    const char *choices; /* Equally likely patterns, with OR between them. */
} productions[] = {
#define OR "\x1f"
#include "sim/tools/explore/query_grammar.def"
#include "sim/tools/explore/query_grammar_computed.def"
#include "sim/tools/explore/query_grammar_mistakes.def"
};

/* What `@` and `#` stand for in a pattern. */
struct position {
    struct text qualifier, column;
    int depth;
};

static bool applies(const struct query_grammar *grammar, const struct production *production,
                    const char *symbol)
{
    return production->symbol[0] == symbol[0] && strcmp(production->symbol, symbol) == 0 &&
           production->dialects & 1u << grammar->dialect &&
           production->dialects >> RANGE_SHIFT <= grammar->range;
}

static const char *choose_production(const struct query_grammar *grammar, const char *symbol,
                                     int depth)
{
    const char *choices = NULL;
    unsigned total = 0;
    for (const struct production *each = productions; each < productions + COUNT_OF(productions);
         each++) {
        if (!applies(grammar, each, symbol)) continue;
        if (depth > MOST_FREE_LEVELS) return each->choices;
        total += each->weight;
        if (random_below(grammar->random, total) < each->weight) choices = each->choices;
    }
    REQUIRE(choices);
    return choices;
}

static struct text choose_pattern(struct random *random, const char *choices)
{
    uint64_t count = 1;
    for (const char *at = choices; *at; at++) count += *at == OR[0];
    for (uint64_t skip = random_below(random, count); skip > 0; skip--)
        choices += strcspn(choices, OR) + 1;
    return (struct text){choices, strcspn(choices, OR)};
}

static void expand(const struct query_grammar *grammar, struct text pattern,
                   struct position position, struct buffer *out);

/* `reference` is what stands between the angle brackets: a symbol, and perhaps an argument. */
static void expand_reference(const struct query_grammar *grammar, struct text reference,
                             struct position position, struct buffer *out)
{
    const char *blank = memchr(reference.data, ' ', reference.size);
    struct text name = {reference.data, blank ? (size_t)(blank - reference.data) : reference.size};
    if (blank) {
        struct text argument = text_slice(reference, name.size + 1, reference.size);
        if (text_is(argument, "."))
            position.qualifier = TEXT("");
        else if (text_ends_with(argument, TEXT(".")))
            position.qualifier = argument;
        else
            position.column = argument;
    }
    char symbol[MOST_SYMBOL_BYTES], *end = symbol;
    REQUIRE(position.column.size + name.size < sizeof symbol);
    if (name.data[0] == '#') {
        end = text_write(end, position.column);
        name = text_slice(name, 1, name.size);
    }
    *text_write(end, name) = '\0';
    position.depth++;
    const char *choices = choose_production(grammar, symbol, position.depth);
    expand(grammar, choose_pattern(grammar->random, choices), position, out);
}

static void expand(const struct query_grammar *grammar, struct text pattern,
                   struct position position, struct buffer *out)
{
    for (const char *at = pattern.data; at < pattern.data + pattern.size; at++) {
        if (at[0] == '@') {
            buffer_append(out, position.qualifier);
        } else if (at[0] == '#') {
            buffer_append(out, position.column);
        } else if (at[0] == '<' && (at[1] == '#' || (at[1] >= 'a' && at[1] <= 'z'))) {
            struct text reference = {at + 1, strcspn(at + 1, ">")};
            expand_reference(grammar, reference, position, out);
            at += reference.size + 1;
        } else {
            buffer_byte(out, at[0]);
        }
    }
}

void query_grammar_expand(const struct query_grammar *grammar, const char *pattern,
                          struct buffer *out)
{
    expand(grammar, text_of(pattern), (struct position){TEXT(""), TEXT("owner"), 0}, out);
}
