/* Turns hand-made chunks into `put`, `delete` and `commit`. That may take more commands, but shows
 * that the service can reach the failure by itself, and no row is then removed without being put.
 */
#include <inttypes.h>

#include "sim/tools/shrink/shrinker.h"

/* The writer cannot make every chunk exactly, so each combination of these is tried. */
enum {
    COMMITS_ONCE = 1, /* And not after each chunk. */
    KEEPS_MOVES = 2,  /* A MOVE or a CLEAR becomes the PUT of a spare row, and is not left out. */
    GOES_FIRST = 4,   /* Ahead of a `set` whose chunk_bytes would make the writer split the ops. */
    ONLY_PUTS = 8, /* The REMOVE of a row that does not exist becomes a `put`, with no `delete`. */
    VARIANTS = 16
};

struct rewrite {
    struct arena *arena;
    int variant;
    struct buffer commands;
    struct map rows;         /* By table and id: 1 while the row exists. */
    VECTOR(int64_t) old_ids; /* For each op that the commands will make. */
};

static bool is_chunk(const struct node *node) { return text_is(node->statement->name, "chunk"); }

static struct text value_of(const struct statement *op, const char *name, struct text otherwise)
{
    for (size_t i = 0; i < op->words.count; i++)
        if (text_is(op->words.items[i].name, name)) return op->words.items[i].value;
    return otherwise;
}

static void add_change(struct rewrite *rewrite, const char *command, struct text row, int64_t id)
{
    buffer_format(&rewrite->commands, "%s %.*s\n", command, TEXT_ARGS(row));
    vector_push(&rewrite->old_ids, id);
}

static void rewrite_op(struct rewrite *rewrite, const struct statement *op)
{
    int64_t id;
    if (!op->words.count || !text_to_i64(op->name, &id)) return;
    bool removes = text_is(op->words.items->value, "REMOVE");
    bool puts = text_is(op->words.items->value, "PUT");
    if (!removes && !puts && !(rewrite->variant & KEEPS_MOVES)) return;

    struct text table = value_of(op, "table", TEXT("items"));
    struct text name = value_of(op, "id", value_of(op, "key", TEXT("spare")));
    struct text row = text_format(rewrite->arena, "%.*s %.*s", TEXT_ARGS(table), TEXT_ARGS(name));
    struct map_entry *exists = map_add(&rewrite->rows, row, rewrite->arena);
    if (!exists->number && (rewrite->variant & ONLY_PUTS)) removes = false;
    if (!removes || !exists->number) add_change(rewrite, "put", row, id);
    if (removes) add_change(rewrite, "delete", row, id);
    exists->number = !removes;
}

/* Hand-made ids may have gaps, and the writer's have none. */
static int64_t new_id(const struct rewrite *rewrite, int64_t old_id)
{
    int64_t count = 0, highest = 0;
    vector_each (id, &rewrite->old_ids) {
        count += *id <= old_id;
        if (*id > highest) highest = *id;
    }
    return old_id > highest && old_id < INT64_MAX / 2 ? count + old_id - highest : count;
}

static void note_new_ids(struct shrinker *shrinker, const struct rewrite *rewrite)
{
    vector_each (node, &shrinker->nodes) {
        struct words words = node->statement->words;
        for (size_t i = 0; i < words.count && !text_is(node->statement->name, "fail"); i++) {
            int64_t id;
            if (word_is_op_id(&words.items[i]) && text_to_i64(words.items[i].value, &id))
                edits_add(&shrinker->edits, words.items[i].value,
                          text_format(rewrite->arena, "%" PRId64, new_id(rewrite, id)));
        }
    }
}

/* The first of the `set` commands that come straight before this node, or else the node. */
static const struct node *first_setting(const struct shrinker *shrinker, const struct node *node)
{
    while (node > shrinker->nodes.items && text_is(node[-1].statement->name, "set") &&
           node[-1].depth == node->depth)
        node--;
    return node;
}

static bool try_variant(struct shrinker *shrinker, int variant, const struct node *last)
{
    struct arena *arena = &shrinker->scratch;
    struct rewrite rewrite = {arena, variant, .rows.arena = arena, .old_ids.arena = arena};
    for (const struct node *node = shrinker->nodes.items; node <= last; node++) {
        if (!is_chunk(node)) continue;
        bool is_first = rewrite.old_ids.count == 0;
        rewrite.commands = (struct buffer){.arena = arena};
        struct statements ops = node->statement->body;
        for (size_t i = 0; i < ops.count; i++) rewrite_op(&rewrite, &ops.items[i]);
        if (node == last || !(variant & COMMITS_ONCE)) buffer_string(&rewrite.commands, "commit\n");

        const struct node *start =
            is_first && (variant & GOES_FIRST) ? first_setting(shrinker, node) : node;
        buffer_append(&rewrite.commands, text_between(start->span.data, node->span.data));
        edits_add(&shrinker->edits, text_between(start->span.data, text_end(node->span)),
                  buffer_text(&rewrite.commands));
    }
    note_new_ids(shrinker, &rewrite);
    return shrinker_try(shrinker);
}

void replace_chunks(struct shrinker *shrinker)
{
    const struct node *last = NULL;
    vector_each (node, &shrinker->nodes)
        if (is_chunk(node)) last = node;
    for (int variant = 0; last && variant < VARIANTS; variant++)
        if (try_variant(shrinker, variant, last)) return;
}
