/* The passes that leave fewer commands. */
#include <inttypes.h>

#include "core/base/knobs.h"
#include "sim/run/expect.h"
#include "sim/tools/shrink/shrinker.h"

/* Trying every pair is quadratic, so those passes wait until the scenario is this short. */
enum { MOST_NODES_FOR_PAIRS = 60, FEWEST_COMMANDS_TO_FOLD = 9 };

void drop_all_expectations(struct shrinker *shrinker)
{
    vector_each (node, &shrinker->nodes)
        if (node->expectations.size && !statement_expects_error(node->statement))
            edits_add(&shrinker->edits, node->expectations, TEXT(""));
    shrinker_try(shrinker);
}

/* Notes the removal of a command. If the failure is an endless loop, a `set` keeps its
 * settle_steps. */
static void note_removal(struct shrinker *shrinker, const struct node *node)
{
    struct text rest = TEXT("");
    struct words words = node->statement->words;
    for (size_t i = 0; i < words.count && text_is(node->statement->name, "set"); i++)
        if (word_is_step_bound(&words.items[i]) && shrinker_exceeds_steps(shrinker))
            rest = text_format(&shrinker->scratch, "set %.*s\n",
                               TEXT_ARGS(word_text(&words.items[i])));
    edits_add(&shrinker->edits, node->span, rest);
}

/* Skips at most `count` statements of one block, starting at `first`. Returns the next index. */
static size_t skip_neighbours(const struct shrinker *shrinker, size_t first, size_t count)
{
    const struct node *nodes = shrinker->nodes.items;
    size_t end = first;
    while (count-- > 0 && end < shrinker->nodes.count && nodes[end].depth == nodes[first].depth)
        end = nodes[end].next;
    return end;
}

static bool try_dropping(struct shrinker *shrinker, size_t first, size_t count)
{
    size_t end = skip_neighbours(shrinker, first, count);
    for (size_t i = first; i < end; i = shrinker->nodes.items[i].next)
        note_removal(shrinker, &shrinker->nodes.items[i]);
    return shrinker_try(shrinker);
}

/* Drops ever smaller runs of commands. It starts at the end, since later commands depend on earlier
 * ones. */
void drop_commands(struct shrinker *shrinker)
{
    size_t count = 1;
    while (count * 2 < shrinker->nodes.count) count *= 2;
    for (; count > 0; count /= 2)
        for (size_t first = shrinker->nodes.count / count * count + count; first > 0;) {
            first -= count;
            if (first < shrinker->nodes.count && !shrinker_must_stop(shrinker))
                try_dropping(shrinker, first, count);
        }
    for (size_t i = 0; i < shrinker->nodes.count; i++)
        if (shrinker->nodes.items[i].expectations.size)
            shrinker_try_edit(shrinker, shrinker->nodes.items[i].expectations, TEXT(""));
}

/* Subtracts 1 from each op id, or from each steps=N, from the node `first` on. */
static bool note_renumbering(struct shrinker *shrinker, size_t first, bool of_steps)
{
    size_t edits_before = shrinker->edits.list.count;
    for (size_t i = first; i < shrinker->nodes.count; i++) {
        struct words words = shrinker->nodes.items[i].statement->words;
        vector_each (word, &words) {
            bool counts_ops = word_is_op_id(word) || text_is(word->name, "changes");
            int64_t number;
            if ((of_steps ? text_is(word->name, "steps") : counts_ops) &&
                text_to_i64(word->value, &number) && number > 0)
                edits_add(&shrinker->edits, word->value,
                          text_format(&shrinker->scratch, "%" PRId64, number - 1));
        }
    }
    return shrinker->edits.list.count > edits_before;
}

static bool try_dropping_with_another(struct shrinker *shrinker, size_t first)
{
    const struct node *node = &shrinker->nodes.items[first];
    for (int of_steps = 0; of_steps <= 1; of_steps++) {
        if (note_renumbering(shrinker, node->next, of_steps)) note_removal(shrinker, node);
        if (shrinker_try(shrinker)) return true;
    }
    for (size_t second = node->next; second < shrinker->nodes.count; second++) {
        note_removal(shrinker, node);
        note_removal(shrinker, &shrinker->nodes.items[second]);
        if (shrinker_try(shrinker)) return true;
    }
    return false;
}

/* Some commands can only be dropped in pairs, or if later op ids or step counts are lowered to
 * match. */
void drop_pairs(struct shrinker *shrinker)
{
    for (size_t i = 0; i < shrinker->nodes.count && shrinker->nodes.count <= MOST_NODES_FOR_PAIRS;)
        i += !try_dropping_with_another(shrinker, i);
}

/* Replaces a `repeat` by one of its iterations. */
static void try_one_iteration(struct shrinker *shrinker, const struct node *node)
{
    enum { MOST_TRIED = 20 };
    struct counters pass = {.counts = {1}, .depth = 1};
    for (; node->inside.size && pass.counts[0] <= MOST_TRIED; pass.counts[0]++)
        if (shrinker_try_edit(shrinker, node->span,
                              counters_expand(&pass, node->inside, &shrinker->scratch)))
            return;
}

void unwrap_blocks(struct shrinker *shrinker)
{
    for (size_t i = 0; i < shrinker->nodes.count; i++) {
        const struct node *node = &shrinker->nodes.items[i];
        if (text_is(node->statement->name, "transaction") ||
            text_is(node->statement->name, "upload"))
            shrinker_try_edit(shrinker, node->span, node->inside);
        else if (text_is(node->statement->name, "repeat"))
            try_one_iteration(shrinker, node);
    }
}

static bool duration_of(const struct statement *statement, int64_t *duration_ms)
{
    return text_is(statement->name, "advance") && statement->words.count == 1 &&
           quantity_parse(statement->words.items->value, KNOB_DURATION, duration_ms) &&
           *duration_ms < INT64_MAX / 2;
}

/* One command that does the work of two, or no value. */
static struct text joined(const struct statement *a, const struct statement *b, struct arena *arena)
{
    int64_t first_ms;
    int64_t second_ms;
    if (duration_of(a, &first_ms) && duration_of(b, &second_ms))
        return text_format(arena, "advance %" PRId64, first_ms + second_ms);
    if (text_is(a->name, "set") && text_is(b->name, "set"))
        return text_format(arena, "%.*s%.*s", TEXT_ARGS(a->text),
                           TEXT_ARGS(text_slice(b->text, b->name.size, b->text.size)));
    /* Often the change only has to reach the client, and `settle` does both. */
    if (text_is(a->name, "commit") && text_is(b->name, "sync")) return TEXT("settle");
    return (struct text){0};
}

static bool try_joining(struct shrinker *shrinker, size_t first)
{
    const struct node *node = &shrinker->nodes.items[first];
    for (size_t second = node->next; second < shrinker->nodes.count; second++) {
        const struct node *other = &shrinker->nodes.items[second];
        for (int keeps_first = 1; keeps_first >= 0; keeps_first--) {
            struct text both = joined(node->statement, other->statement, &shrinker->scratch);
            if (!both.data) break;
            edits_add(&shrinker->edits, (keeps_first ? node : other)->statement->text, both);
            edits_add(&shrinker->edits, (keeps_first ? other : node)->span, TEXT(""));
            if (shrinker_try(shrinker)) return true;
        }
    }
    return false;
}

void join_commands(struct shrinker *shrinker)
{
    for (size_t i = 0; i < shrinker->nodes.count && shrinker->nodes.count <= MOST_NODES_FOR_PAIRS;)
        i += !try_joining(shrinker, i);
}

/* Keeps what lies before `first`, repeats `width` commands, and keeps the last one or none. */
static bool try_folding(struct shrinker *shrinker, size_t first, size_t width, bool keeps_last)
{
    const struct node *nodes = shrinker->nodes.items;
    size_t end = skip_neighbours(shrinker, first, width);
    size_t cut = shrinker->nodes.count;
    while (keeps_last && nodes[--cut].depth > 0) continue;
    if (cut < end + 2) return false; /* It would be no shorter. */

    const char *start = nodes[first].span.data;
    const char *stop = keeps_last ? nodes[cut].span.data : text_end(shrinker->scenario.text);
    return shrinker_try_edit(shrinker, text_between(start, stop),
                             text_format(&shrinker->scratch, "repeat 100\n%.*send\n",
                                         TEXT_ARGS(text_between(start, nodes[end].span.data))));
}

/* A failure that builds up, as lag does, needs many commands but few different ones. */
void fold_into_repeat(struct shrinker *shrinker)
{
    enum { MOST_WIDTH = 4, MOST_STARTS = 40 };
    if (shrinker->commands < FEWEST_COMMANDS_TO_FOLD) return;
    for (size_t first = 0; first < shrinker->nodes.count && first < MOST_STARTS;
         first = shrinker->nodes.items[first].next)
        for (size_t width = 1; width <= MOST_WIDTH; width++)
            if (try_folding(shrinker, first, width, false) ||
                try_folding(shrinker, first, width, true))
                return;
}
