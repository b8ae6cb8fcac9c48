/* The smallest failing scenario so far. A pass notes edits to its text and calls shrinker_try(). If
 * the edited candidate still fails, it replaces the scenario, and pointers into the old one go
 * stale. */
#ifndef SIM_TOOLS_SHRINK_SHRINKER_H
#define SIM_TOOLS_SHRINK_SHRINKER_H

#include "core/base/map.h"
#include "sim/host/terminal.h"
#include "sim/scenario/edit.h"
#include "sim/tools/shrink/child_runner.h"

/* A statement, with where it lies in the text. */
struct node {
    const struct statement *statement;
    struct text span;         /* All its lines. */
    struct text inside;       /* Those of its body or heredoc. */
    struct text expectations; /* Its `>` lines. */
    size_t depth;
    size_t next; /* The index of the node after it and its body. */
};

struct shrinker {
    struct child_runner child_runner;
    struct child_result failure; /* How the scenario fails. A candidate must fail the same way. */
    bool must_hold_without_faults;
    bool fails_upstream; /* It fails likewise with every `live` fault on. */
    struct error error;  /* What ended the search early, if anything did. */
    struct progress progress;

    struct arena arena; /* Holds `scenario`. */
    struct scenario scenario;
    VECTOR(struct node) nodes;
    size_t commands;

    struct edits edits;
    struct arena scratch; /* For the edits' new texts. shrinker_try() resets it. */
    struct buffer candidate;
    struct map rejected; /* Hashes of candidates. */
    int64_t adoptions;
};

/* Makes `text` the scenario, without running it. The text must parse, and is reprinted in the
 * standard layout. */
void shrinker_adopt(struct shrinker *shrinker, struct text text);
void shrinker_free(struct shrinker *shrinker);

/* Applies the noted edits, and adopts the candidate if it fails in the same way. */
bool shrinker_try(struct shrinker *shrinker);
bool shrinker_try_edit(struct shrinker *shrinker, struct text old, struct text new);
/* True after Ctrl-C or a failure of the environment. Nothing is adopted any more. */
bool shrinker_must_stop(const struct shrinker *shrinker);

static inline struct text text_between(const char *start, const char *end)
{
    return (struct text){start, (size_t)(end - start)};
}

static inline const char *text_end(struct text text) { return text.data + text.size; }

/* The passes. Each adopted edit makes the scenario simpler, so repeating them terminates. */
void drop_all_expectations(struct shrinker *shrinker);
void drop_commands(struct shrinker *shrinker);
void drop_pairs(struct shrinker *shrinker);
void replace_chunks(struct shrinker *shrinker);
void unwrap_blocks(struct shrinker *shrinker);
void join_commands(struct shrinker *shrinker);
void fold_into_repeat(struct shrinker *shrinker);
void drop_words(struct shrinker *shrinker);
void lower_values(struct shrinker *shrinker);
void trim_configs(struct shrinker *shrinker);
void reuse_names(struct shrinker *shrinker);
void shorten_names(struct shrinker *shrinker);

/* Whether the failure is that the run exceeds settle_steps. */
static inline bool shrinker_exceeds_steps(const struct shrinker *shrinker)
{
    return strstr(shrinker->failure.error.message, "settle_steps") != NULL;
}

static inline bool word_is_op_id(const struct word *word)
{
    return text_is(word->name, "max_op") || text_is(word->name, "after") ||
           text_is(word->name, "until");
}

/* Passes keep this word: without it, an endless loop takes minutes to fail. */
static inline bool word_is_step_bound(const struct word *word)
{
    return text_is(word->name, "settle_steps");
}

#endif
