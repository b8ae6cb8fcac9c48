/* The smallest failing scenario so far, and the means to try a smaller one. A pass notes edits to
 * the text and calls draft_try(). If that succeeds, all that pointed into the draft is stale. */
#ifndef SIM_TOOLS_EXPLORE_DRAFT_H
#define SIM_TOOLS_EXPLORE_DRAFT_H

#include "core/base/map.h"
#include "sim/host/terminal.h"
#include "sim/scenario/edit.h"
#include "sim/tools/explore/probe.h"

/* A statement, with where it lies in the text. */
struct node {
    const struct statement *statement;
    struct text span;         /* All its lines. */
    struct text inside;       /* Those of its body or heredoc. */
    struct text expectations; /* Its `>` lines. */
    size_t depth;
    size_t next; /* The index of the node after it and its body. */
};

struct draft {
    struct probe probe;
    struct verdict failure; /* Of the present text. A candidate must fail likewise. */
    bool must_hold_without_faults;
    struct error error; /* What ended the search early, if anything did. */
    struct progress progress;

    struct arena arena; /* For these three. */
    struct scenario scenario;
    VECTOR(struct node) nodes;
    size_t commands;

    struct edits edits;
    struct arena scratch; /* For the edits' new texts. draft_try() resets it. */
    struct buffer candidate;
    struct map rejected; /* Hashes of candidates. */
    int64_t adoptions;
};

/* Takes the text, which must parse, in the printer's layout and without running it. */
void draft_adopt(struct draft *draft, struct text text);
void draft_free(struct draft *draft);

/* Applies the edits noted, and adopts the result if it fails as the draft does. */
bool draft_try(struct draft *draft);
bool draft_try_edit(struct draft *draft, struct text old, struct text new);
/* True after Ctrl-C or a failure of the environment. Nothing is adopted any more. */
bool draft_is_final(const struct draft *draft);

static inline struct text text_between(const char *start, const char *end)
{
    return (struct text){start, (size_t)(end - start)};
}

static inline const char *text_end(struct text text) { return text.data + text.size; }

/* The passes. Each change makes the draft simpler, so that repeating them comes to an end. */
void drop_all_expectations(struct draft *draft);
void drop_commands(struct draft *draft);
void drop_pairs(struct draft *draft);
void unwrap_blocks(struct draft *draft);
void join_commands(struct draft *draft);
void fold_into_repeat(struct draft *draft);
void drop_words(struct draft *draft);
void lower_values(struct draft *draft);
void trim_configs(struct draft *draft);
void reuse_names(struct draft *draft);
void shorten_names(struct draft *draft);

/* Whether the failure is that the run uses up its steps. */
static inline bool draft_never_rests(const struct draft *draft)
{
    return strstr(draft->failure.error.message, "settle_steps") != NULL;
}

/* Without this bound, a run that never ends takes minutes to say so. */
static inline bool word_is_step_bound(const struct word *word)
{
    return text_is(word->name, "settle_steps");
}

#endif
