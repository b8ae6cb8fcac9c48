/* The passes that leave fewer names, and shorter ones. */
#include "sim/tools/shrink/shrinker.h"

enum name_kind {
    NAME_TABLE,
    NAME_KEY,
    NAME_CLIENT,
    NAME_JOB,
    NAME_CONFIG,
    NAME_INSTANCE,
    NAME_KINDS
};

/* Where each kind of name appears: in the option `option`, or if that is null, as the word at
 * `position`. */
static const struct name_place {
    enum name_kind kind;
    const char *commands; /* Each with a blank before and after it; null for any. */
    size_t position;
    const char *option;
} places[] = {
    {NAME_TABLE, " put rekey delete truncate snapshot ", 0, NULL},
    {NAME_KEY, " put rekey delete ", 1, NULL},
    {NAME_KEY, " rekey ", 2, NULL},
    {NAME_CLIENT,
     " client subscribe unsubscribe disconnect sync rows client-buckets write-checkpoint upload ",
     0, NULL},
    {NAME_JOB, NULL, 0, "as"},
    {NAME_JOB, " resume ", 0, NULL},
    {NAME_CONFIG, " config deploy mapping plan ", 0, NULL},
    {NAME_INSTANCE, " instance use ", 0, NULL},
};

struct names {
    VECTOR(struct text) uses;
    struct map distinct; /* From each name to its rank by first use. */
};

static bool is_listed(const char *list, struct text name)
{
    for (const char *at = list; (at = strchr(at, ' ')) && *++at;)
        if (text_equal((struct text){at, strcspn(at, " ")}, name)) return true;
    return false;
}

static bool names_a(enum name_kind kind, const struct statement *statement, size_t index)
{
    const struct word *word = &statement->words.items[index];
    for (const struct name_place *place = places; place < places + COUNT_OF(places); place++) {
        if (place->kind != kind) continue;
        if (place->option ? text_is(word->name, place->option)
                          : !word->name.data && index == place->position &&
                                is_listed(place->commands, statement->name))
            return true;
    }
    return false;
}

static void find_names(const struct shrinker *shrinker, enum name_kind kind, struct arena *arena,
                       struct names *names)
{
    *names = (struct names){.uses.arena = arena, .distinct.arena = arena};
    vector_each (node, &shrinker->nodes)
        for (size_t i = 0; i < node->statement->words.count; i++) {
            struct text name = node->statement->words.items[i].value;
            /* `crash` takes a job or an instance, which was named before. */
            bool is_crashed =
                text_is(node->statement->name, "crash") && map_find(&names->distinct, name);
            if (!is_crashed && !names_a(kind, node->statement, i)) continue;
            vector_push(&names->uses, name);
            size_t order = names->distinct.count;
            if (!map_find(&names->distinct, name))
                map_add(&names->distinct, name, NULL)->number = (int64_t)order;
        }
}

static void note_renaming(struct shrinker *shrinker, const struct names *names, struct text old,
                          struct text new)
{
    vector_each (use, &names->uses)
        if (text_equal(*use, old)) edits_add(&shrinker->edits, *use, new);
}

/* Replaces a later name by an earlier one, everywhere or else in a single use. Only tables and keys
 * are replaced everywhere: other names have a declaration, and two declarations of one name would
 * puzzle a reader. */
static bool try_reusing(struct shrinker *shrinker, enum name_kind kind, const struct names *names)
{
    map_each (earlier, &names->distinct) {
        map_each (later, &names->distinct) {
            if (later->number <= earlier->number) continue;
            if (kind == NAME_TABLE || kind == NAME_KEY)
                note_renaming(shrinker, names, later->key, earlier->key);
            if (shrinker_try(shrinker)) return true;
            vector_each (use, &names->uses)
                if (text_equal(*use, later->key) && use->data != later->key.data &&
                    shrinker_try_edit(shrinker, *use, earlier->key))
                    return true;
        }
    }
    return false;
}

/* With fewer names, a declaration or a whole row's history can often be dropped. */
void reuse_names(struct shrinker *shrinker)
{
    enum { MOST_USES = 100 };
    struct arena arena = {0};
    for (enum name_kind kind = 0; kind < NAME_KINDS; kind++) {
        struct names names;
        do {
            arena_reset(&arena);
            find_names(shrinker, kind, &arena, &names);
        } while (kind != NAME_JOB && names.uses.count <= MOST_USES &&
                 try_reusing(shrinker, kind, &names));
    }
    arena_free(&arena);
}

static struct text short_name(enum name_kind kind, int64_t order, struct arena *arena)
{
    static const char *const stems[] = {
        [NAME_TABLE] = "t", [NAME_KEY] = "r",    [NAME_CLIENT] = "k",
        [NAME_JOB] = "j",   [NAME_CONFIG] = "c", [NAME_INSTANCE] = "n"};
    if (kind == NAME_KEY && order < 26) return text_format(arena, "%c", (char)('a' + order));
    return text_format(arena, "%s%d", stems[kind], (int)order + 1);
}

static bool is_name_byte(char byte)
{
    return byte == '_' || (byte >= '0' && byte <= '9') ||
           ((byte | 0x20) >= 'a' && (byte | 0x20) <= 'z');
}

static void note_renaming_in_configs(struct shrinker *shrinker, struct text old, struct text new)
{
    vector_each (node, &shrinker->nodes) {
        struct text config = node->statement->heredoc.data ? node->inside : TEXT("");
        for (size_t at = 0; at < config.size; at++) {
            const char *start = config.data + at;
            if (!text_starts_with(text_slice(config, at, config.size), old) ||
                is_name_byte(start[-1]) || is_name_byte(start[old.size]))
                continue;
            edits_add(&shrinker->edits, (struct text){start, old.size}, new);
            at += old.size - 1;
        }
    }
}

/* Shortens the name of rank `order`, or all names at once if `order` is negative. */
static bool try_shortening(struct shrinker *shrinker, enum name_kind kind, int64_t order)
{
    enum { LONGEST_TABLE_KEPT = 11, MOST_NAMES = 100 };
    struct names names;
    find_names(shrinker, kind, &shrinker->scratch, &names);
    map_each (name, &names.distinct) {
        bool is_fine = kind == NAME_TABLE && name->key.size <= LONGEST_TABLE_KEPT;
        if (is_fine || (order >= 0 && name->number != order) || name->number >= MOST_NAMES)
            continue;
        struct text new = short_name(kind, name->number, &shrinker->scratch);
        note_renaming(shrinker, &names, name->key, new);
        if (kind == NAME_TABLE && order >= 0) note_renaming_in_configs(shrinker, name->key, new);
    }
    return shrinker_try(shrinker);
}

void shorten_names(struct shrinker *shrinker)
{
    enum { MOST_TRIED_ALONE = 16 };
    for (enum name_kind kind = 0; kind < NAME_KINDS; kind++) {
        if (kind != NAME_TABLE && try_shortening(shrinker, kind, -1)) continue;
        for (int64_t order = 0; order < MOST_TRIED_ALONE; order++)
            try_shortening(shrinker, kind, order);
    }
}
