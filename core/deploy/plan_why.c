#include "core/deploy/plan_why.h"

#include "core/rules/compiled.h"

struct explainer {
    struct arena *arena;
    const struct rules *new;
    enum event_mode mode;
    struct plan *plan;
    /* For each kind: retired definitions by compiled behaviour; the same by definition_essence(),
     * which ignores order; and, by old name, the new definition that replaces a retired one. */
    struct map retired[DEFINITION_KINDS], essences[DEFINITION_KINDS], successors[DEFINITION_KINDS];
    struct map advised;
};

#define format(...) text_format(explainer->arena, __VA_ARGS__)

typedef VECTOR(const struct evaluator *) evaluator_list;

static evaluator_list only_in(struct explainer *explainer, const struct definition *one,
                              const struct definition *other)
{
    struct map others = {.arena = explainer->arena};
    vector_each (evaluator, &other->evaluators)
        map_add(&others, (*evaluator)->behaviour[explainer->mode], NULL);
    evaluator_list list = {.arena = explainer->arena};
    vector_each (evaluator, &one->evaluators)
        if (!map_find(&others, (*evaluator)->behaviour[explainer->mode]))
            vector_push(&list, *evaluator);
    return list;
}

static const char *shown(struct explainer *explainer, struct text sql)
{
    return sql.size ? format("`%.*s`", TEXT_ARGS(sql)).data : "none";
}

static void describe_edit(struct explainer *explainer, enum definition_kind kind,
                          const struct evaluator *old, const struct evaluator *new,
                          text_list *edits)
{
    static const char *const nouns[EVALUATOR_PARTS] = {[PART_ALIAS] = "alias",
                                                       [PART_COLUMNS] = "columns",
                                                       [PART_FILTER] = "filter",
                                                       [PART_KEYS] = "keys"};
    struct text table = new->parts[PART_TABLE];
    if (!text_equal(old->parts[PART_TABLE], table))
        vector_push(edits, format("it reads %.*s instead of %.*s", TEXT_ARGS(table),
                                  TEXT_ARGS(old->parts[PART_TABLE])));
    for (size_t part = PART_TABLE + 1; part < EVALUATOR_PARTS; part++) {
        if (text_equal(old->parts[part], new->parts[part])) continue;
        bool is_output = part == PART_COLUMNS && kind == DEFINITION_LOOKUP;
        vector_push(edits,
                    format("the %s of %.*s went from %s to %s", is_output ? "outputs" : nouns[part],
                           TEXT_ARGS(table), shown(explainer, old->parts[part]),
                           shown(explainer, new->parts[part])));
    }
}

/* How alike two evaluators are. 0 if they are too different for one to be an edit of the other. */
static int likeness(const struct evaluator *a, const struct evaluator *b)
{
    int score = text_equal(a->parts[PART_TABLE], b->parts[PART_TABLE]) ? EVALUATOR_PARTS : 0;
    for (size_t part = PART_COLUMNS; part < EVALUATOR_PARTS; part++)
        score += text_equal(a->parts[part], b->parts[part]);
    return score >= EVALUATOR_PARTS - PART_COLUMNS ? score : 0;
}

/* Takes out of the list the evaluator that `wanted` most likely stems from, if any. */
static const struct evaluator *take_likest(evaluator_list *list, const struct evaluator *wanted,
                                           int least)
{
    size_t best = 0;
    for (size_t i = 1; i < list->count; i++)
        if (likeness(list->items[i], wanted) > likeness(list->items[best], wanted)) best = i;
    if (list->count == 0 || likeness(list->items[best], wanted) < least) return NULL;
    const struct evaluator *found = list->items[best];
    vector_remove(list, best, 1);
    return found;
}

static struct text describe_edits(struct explainer *explainer, const struct definition *old,
                                  const struct definition *new)
{
    enum { MOST_PAIRED = 200 }; /* Pairing is quadratic, and more would not be read. */
    evaluator_list gone = only_in(explainer, old, new), fresh = only_in(explainer, new, old);
    if (gone.count + fresh.count > MOST_PAIRED)
        return format("%zu of its queries are gone, and %zu are new", gone.count, fresh.count);

    const char *query = new->kind == DEFINITION_EVENT ? "payload" : "query";
    text_list edits = {.arena = explainer->arena};
    /* Pair queries on the same table first, then across tables. One old and one new always pair. */
    const int thresholds[] = {EVALUATOR_PARTS, gone.count == 1 && fresh.count == 1 ? 0 : 1};
    for (size_t round = 0; round < COUNT_OF(thresholds); round++) {
        evaluator_list unpaired = {.arena = explainer->arena};
        vector_each (each, &fresh) {
            const struct evaluator *before = take_likest(&gone, *each, thresholds[round]);
            if (before)
                describe_edit(explainer, new->kind, before, *each, &edits);
            else
                vector_push(&unpaired, *each);
        }
        fresh = unpaired;
    }
    vector_each (each, &fresh)
        vector_push(&edits,
                    format("it gains a %s on %.*s", query, TEXT_ARGS((*each)->parts[PART_TABLE])));
    vector_each (each, &gone)
        vector_push(&edits,
                    format("it loses a %s on %.*s", query, TEXT_ARGS((*each)->parts[PART_TABLE])));
    return edits.count ? text_list_join(explainer->arena, &edits, "; ")
                       : format("a %s is repeated more or less often", query);
}

static void advise(struct explainer *explainer, struct text advice)
{
    if (!map_add(&explainer->advised, advice, NULL)->number++)
        vector_push(&explainer->plan->advice, advice);
}

/* The sync stream that an edition 3 bucket definition is named after. */
static struct text stream_of(const struct definition *bucket)
{
    return text_slice(bucket->name, 0,
                      (size_t)(strrchr(bucket->name.data, '|') - bucket->name.data));
}

static bool has_stream(const struct rules *rules, struct text name)
{
    vector_each (stream, &rules->streams)
        if (text_equal((*stream)->name, name)) return true;
    return false;
}

/* Gives "renamed" or "renumbered". */
static const char *advise_on_move(struct explainer *explainer, const struct definition *old,
                                  const struct definition *new)
{
    if (new->kind == DEFINITION_EVENT) {
        advise(explainer,
               format("The event %s was only renamed. Call it %s again, and it keeps its "
                      "id and its custom checkpoints.",
                      new->name.data, old->name.data));
        return "renamed";
    }
    if (new->kind == DEFINITION_LOOKUP) {
        advise(explainer,
               TEXT("Some lookups were only renumbered. They are numbered by first use in "
                    "the file: keep streams, queries and subqueries in their old order, "
                    "and add new ones at the end."));
        return "renumbered";
    }
    struct text was = stream_of(old), is = stream_of(new);
    if (text_equal(was, is)) {
        advise(explainer, format("Definitions of %.*s were only renumbered. They are numbered by "
                                 "their place in the stream: keep its queries and OR branches in "
                                 "their old order, and add new ones at the end.",
                                 TEXT_ARGS(is)));
        return "renumbered";
    }
    if (has_stream(explainer->new, was))
        advise(explainer,
               format("%.*s now has a definition that was named after %.*s. A shared "
                      "definition is named after the first stream that has it: keep it in "
                      "%.*s, and keep the old order of the streams.",
                      TEXT_ARGS(is), TEXT_ARGS(was), TEXT_ARGS(was)));
    else
        advise(explainer,
               format("%.*s was only renamed, or took over from %.*s. A stream's name is "
                      "part of its buckets' names: keep the name %.*s to keep them.",
                      TEXT_ARGS(is), TEXT_ARGS(was), TEXT_ARGS(was)));
    return "renamed";
}

static void advise_on_order(struct explainer *explainer, const struct definition *new)
{
    advise(explainer,
           format("%s differs only in the order of its terms, operands or columns, or in "
                  "naming the schema public. The service compares these as written: write "
                  "them as before to keep its id.",
                  new->name.data));
}

/* The retired definition that `new` is a mere rewording of, or null. */
static const struct definition *predecessor_of(struct explainer *explainer,
                                               const struct definition *new)
{
    const struct definition *same =
        map_get(&explainer->retired[new->kind], new->behaviour[explainer->mode]);
    if (same) return same;
    return map_get(&explainer->essences[new->kind], definition_essence(explainer->arena, new));
}

static struct text why_new_id(struct explainer *explainer, const struct planned_definition *planned)
{
    const struct definition *old = planned->old, *new = planned->new;
    if (old && definition_same(old, new, explainer->mode))
        return format("nothing was edited, but the service gives %s a new id on every deploy",
                      old->lost_in_storage);

    const struct definition *predecessor = predecessor_of(explainer, new);
    if (predecessor &&
        !text_equal(predecessor->behaviour[explainer->mode], new->behaviour[explainer->mode]))
        advise_on_order(explainer, new);
    if (predecessor && predecessor != old) {
        map_add(&explainer->successors[new->kind], predecessor->name, NULL)->value = (void *)new;
        return format("it is the old %s, %s", predecessor->name.data,
                      advise_on_move(explainer, predecessor, new));
    }
    if (old) return describe_edits(explainer, old, new);

    text_list tables = {.arena = explainer->arena};
    vector_each (table, &new->tables)
        vector_push(&tables, table_pattern_print(explainer->arena, table));
    if (tables.count == 0) return TEXT("it is new");
    return format("it is new, and reads %s", text_list_join(explainer->arena, &tables, ", ").data);
}

static struct text why_removed(struct explainer *explainer, const struct definition *old)
{
    const struct definition *successor = map_get(&explainer->successors[old->kind], old->name);
    return successor ? format("it is now %s", successor->name.data)
                     : TEXT("the new config does not have it");
}

static struct text why_in_full(struct explainer *explainer,
                               const struct planned_definition *planned)
{
    if (!planned->new) return why_removed(explainer, planned->old);
    if (!planned->old) return TEXT("it is new");
    if (definition_same(planned->old, planned->new, explainer->mode))
        return TEXT("nothing was edited, but a full deploy keeps nothing");
    return describe_edits(explainer, planned->old, planned->new);
}

static void note_retired(struct explainer *explainer, const struct definition *old)
{
    map_add(&explainer->retired[old->kind], old->behaviour[explainer->mode], NULL)->value =
        (void *)old;
    map_add(&explainer->essences[old->kind], definition_essence(explainer->arena, old), NULL)
        ->value = (void *)old;
}

void plan_explain(struct arena *arena, const struct rules *new, enum event_mode mode,
                  struct plan *plan)
{
    struct explainer explainer = {arena, new, mode, plan, .advised.arena = arena};
    for (size_t kind = 0; kind < DEFINITION_KINDS; kind++)
        explainer.retired[kind].arena = explainer.essences[kind].arena =
            explainer.successors[kind].arena = arena;
    vector_each (planned, &plan->definitions)
        if (planned->old && planned->change != CHANGE_KEPT) note_retired(&explainer, planned->old);

    /* Removed definitions come last in each kind, so their successors are known by then. */
    vector_each (planned, &plan->definitions) {
        if (planned->change == CHANGE_KEPT)
            planned->why = TEXT("it has the same name and compiled form");
        else if (!plan->incremental)
            planned->why = why_in_full(&explainer, planned);
        else
            planned->why = planned->new ? why_new_id(&explainer, planned)
                                        : why_removed(&explainer, planned->old);
    }
}
