#include "core/deploy/plan.h"

#include "core/base/number.h"
#include "core/deploy/assign.h"
#include "core/deploy/plan_remedy.h"
#include "core/deploy/plan_why.h"
#include "core/rules/compiled.h"

struct planner {
    struct arena *arena;
    const struct knobs *knobs;
    const sized_list *sizes;
    struct stored_config old, new;
    struct plan plan;
};

typedef VECTOR(const struct definition *) definition_set;

const char *change_name(enum change change)
{
    static const char *const names[CHANGE_KINDS] = {"kept", "changed", "added", "removed"};
    return names[change];
}

static void assume_choice(struct planner *planner, const char *name, const char *sentence)
{
    const struct knob *knob;
    struct error error;
    REQUIRE(knob_find(text_of(name), &knob, &error) == STATUS_OK);
    struct text choice = text_of(knob->choices[knobs_get(planner->knobs, knob)]);
    vector_push(&planner->plan.assumed, (struct assumption){name, item_string(choice), sentence});
}

static void state_assumptions(struct planner *planner)
{
    const struct config *old = planner->old.rules->config, *new = planner->new.rules->config;
    if (!old->storage_version || !new->storage_version)
        vector_push(
            &planner->plan.assumed,
            (struct assumption){"storage_version", item_i64(planner->knobs->storage_version),
                                "for a config that does not say; the service's default is 2"});
    assume_choice(planner, "source", "only MongoDB deploys incrementally");
    if (old->events.count && new->events.count)
        assume_choice(planner, "event_equality", "how events are compared");
    vector_push(&planner->plan.assumed,
                (struct assumption){"earlier_deploys", item_i64(0),
                                    "after others, the ids differ but the changes do not"});
}

static void decide(struct planner *planner)
{
    struct plan *plan = &planner->plan;
    const struct config *old = planner->old.rules->config, *new = planner->new.rules->config;
    const char *why_full = deploy_why_full(planner->knobs, &planner->old, planner->new.rules);
    plan->deploys = !text_equal(old->text, new->text);
    plan->incremental = !plan->deploys || !why_full;
    if (!plan->deploys)
        plan->reason = TEXT("the two configs have the same text");
    else if (why_full)
        plan->reason = text_of(why_full);
    else
        plan->reason =
            text_format(planner->arena,
                        "both configs are edition 3, on storage version %d, with the same options",
                        (int)planner->old.storage_version);
    if (!plan->incremental)
        plan->remedy =
            plan_remedy(planner->arena, planner->knobs, planner->old.rules, planner->new.rules);

    /* Advise on the options if they are all that makes the deploy full. */
    struct text option = config_option_difference(old, new);
    struct config aligned = *new;
    struct rules rules = *planner->new.rules;
    aligned.options = old->options;
    rules.config = &aligned;
    if (!option.data || deploy_why_full(planner->knobs, &planner->old, &rules)) return;
    plan->reason = text_format(planner->arena, "%s (%s)", why_full, option.data);
    vector_push(&plan->advice,
                text_format(planner->arena,
                            "Only the options make this deploy full. Write %s as the old config "
                            "does: even spelling out a default counts as a difference.",
                            option.data));
}

static void assign_ids(struct planner *planner)
{
    struct stored_config *old = &planner->old, *new = &planner->new;
    const struct stored_configs history = {old, 1};
    bool joins = planner->plan.deploys && planner->plan.incremental;
    deploy_assign_ids(planner->knobs, old->rules, NULL, NULL, planner->arena, old->mappings);
    deploy_assign_ids(planner->knobs, new->rules, joins ? old : NULL, joins ? &history : NULL,
                      planner->arena, new->mappings);
}

static int64_t mapped_id(const struct stored_config *config, const struct definition *definition)
{
    return definition ? config->mappings[definition->kind].items[definition->index].id : 0;
}

static void add_definition(struct planner *planner, const struct definition *either,
                           const struct definition *old, const struct definition *new)
{
    struct planned_definition planned = {.kind = either->kind,
                                         .name = either->name,
                                         .change = old ? CHANGE_REMOVED : CHANGE_ADDED,
                                         .old = old,
                                         .new = new,
                                         .old_id = mapped_id(&planner->old, old),
                                         .new_id = mapped_id(&planner->new, new)};
    bool keeps_id = planner->plan.incremental && planned.old_id == planned.new_id;
    if (old && new) planned.change = keeps_id ? CHANGE_KEPT : CHANGE_CHANGED;
    vector_push(&planner->plan.definitions, planned);
}

static void compare_definitions(struct planner *planner)
{
    const struct rules *old = planner->old.rules, *new = planner->new.rules;
    for (enum definition_kind kind = 0; kind <= DEFINITION_EVENT; kind++) {
        vector_each (each, &new->definitions[kind])
            add_definition(planner, *each, rules_find(old, kind, (*each)->name), *each);
        vector_each (each, &old->definitions[kind])
            if (!rules_find(new, kind, (*each)->name)) add_definition(planner, *each, *each, NULL);
    }
}

static bool any_reads(const definition_set *definitions, struct text table)
{
    vector_each (definition, definitions)
        if (definition_reads(*definition, table)) return true;
    return false;
}

static int64_t rows_read(const struct planner *planner, const definition_set *definitions)
{
    int64_t rows = ROWS_UNKNOWN;
    vector_each (size, planner->sizes)
        if (any_reads(definitions, size->name)) rows = max_i64(rows, 0) + size->rows;
    return rows;
}

/* As a source table is named: `t`, or `s.t`. */
static struct text source_name(struct arena *arena, struct table_pattern written)
{
    struct table_pattern table = table_pattern_plain(written);
    if (!table.schema.data) return table.name;
    return text_format(arena, "%s.%s", table.schema.data, table.name.data);
}

static int compare_names(const void *a, const void *b)
{
    return text_compare(((const struct sized *)a)->name, ((const struct sized *)b)->name);
}

static void find_snapshots(struct planner *planner)
{
    struct plan *plan = &planner->plan;
    struct map seen = {.arena = planner->arena};
    definition_set rebuilt = {.arena = planner->arena};
    vector_each (planned, &plan->definitions) {
        if (!planned->new || planned->change == CHANGE_KEPT) continue;
        vector_push(&rebuilt, planned->new);
        vector_each (table, &planned->new->tables) {
            struct sized snapshot = {source_name(planner->arena, *table), ROWS_UNKNOWN};
            if (map_add(&seen, snapshot.name, NULL)->number++) continue;
            vector_each (size, planner->sizes)
                if (table_pattern_matches(table, size->name))
                    snapshot.rows = max_i64(snapshot.rows, 0) + size->rows;
            vector_push(&plan->snapshots, snapshot);
        }
    }
    vector_sort(&plan->snapshots, compare_names);
    plan->snapshot_rows = rebuilt.count ? rows_read(planner, &rebuilt) : 0;
}

/* The bucket definitions of `stream` whose ids `other` (which may be null) does not use. */
static definition_set buckets_not_in(const struct planner *planner,
                                     const struct stored_config *config,
                                     const struct stream_definition *stream,
                                     const struct stream_definition *other)
{
    const struct stored_config *other_config =
        config == &planner->old ? &planner->new : &planner->old;
    definition_set buckets = {.arena = planner->arena};
    vector_each (querier, &stream->queriers) {
        bool shared = false;
        for (size_t i = 0; other && i < other->queriers.count; i++)
            shared |= mapped_id(other_config, other->queriers.items[i]->bucket) ==
                      mapped_id(config, (*querier)->bucket);
        if (!shared) vector_push(&buckets, (*querier)->bucket);
    }
    return buckets;
}

static struct map streams_by_name(struct arena *arena, const struct rules *rules)
{
    struct map streams = {.arena = arena};
    vector_each (stream, &rules->streams) map_add(&streams, (*stream)->name, NULL)->value = *stream;
    return streams;
}

/* The tables of the retired bucket definitions of streams that are gone. */
static struct map orphaned_tables(const struct planner *planner, const struct map *new_streams)
{
    struct map tables = {.arena = planner->arena};
    vector_each (stream, &planner->old.rules->streams) {
        if (map_find(new_streams, (*stream)->name)) continue;
        vector_each (querier, &(*stream)->queriers) {
            const struct definition *bucket = (*querier)->bucket;
            if (rules_find(planner->new.rules, DEFINITION_BUCKET, bucket->name)) continue;
            vector_each (table, &bucket->tables)
                map_add(&tables, source_name(planner->arena, *table), NULL);
        }
    }
    return tables;
}

static bool any_reads_one_of(const definition_set *buckets, const struct map *tables)
{
    vector_each (bucket, buckets)
        vector_each (table, &(*bucket)->tables)
            if (map_find(tables, source_name(tables->arena, *table))) return true;
    return false;
}

/* Clients download a sync stream again if new buckets replace old ones: either the stream's own, or
 * those of a removed stream on the same table. Merely adding buckets is no re-download. */
static void find_redownloads(struct planner *planner)
{
    struct map before = streams_by_name(planner->arena, planner->old.rules);
    struct map after = streams_by_name(planner->arena, planner->new.rules);
    struct map orphaned = orphaned_tables(planner, &after);
    bool incremental = planner->plan.incremental;
    map_each (entry, &after) {
        const struct stream_definition *new = entry->value;
        const struct stream_definition *old = incremental ? map_get(&before, entry->key) : NULL;
        definition_set gained = buckets_not_in(planner, &planner->new, new, old);
        bool again = !incremental || any_reads_one_of(&gained, &orphaned) ||
                     (old && buckets_not_in(planner, &planner->old, old, new).count > 0);
        if (again && gained.count > 0)
            vector_push(&planner->plan.redownloads,
                        (struct sized){new->name, rows_read(planner, &gained)});
    }
}

static bool has_filter(const struct definition *event)
{
    vector_each (evaluator, &event->evaluators)
        if ((*evaluator)->filter) return true;
    return false;
}

static void warn(struct planner *planner, struct text message)
{
    vector_push(&planner->plan.warnings, (struct config_warning){.message = message});
}

static void warn_of_definition(struct planner *planner, const struct planned_definition *planned)
{
    const struct definition *new = planned->new;
    const char *trouble = NULL;
    if (planned->kind == DEFINITION_EVENT && planned->change == CHANGE_CHANGED)
        trouble =
            "gets a new id: after activation its custom checkpoints are only what the snapshot "
            "and later changes wrote, which may be lower, or null";
    if (new->filters_are_optional &&
        planner->knobs->event_equality == EVENT_EQUALITY_LATER &&has_filter(new))
        trouble = "has a payload filter, which is ignored before edition 3";
    if (new->lost_in_storage && planner->new.rules->config->edition == 3)
        trouble = text_format(planner->arena,
                              "holds %s, so the service gives it a new id on every deploy, even "
                              "unedited; spell out what is missing",
                              new->lost_in_storage)
                      .data;
    if (trouble) warn(planner, text_format(planner->arena, "%s %s", planned->name.data, trouble));
}

static void gather_warnings(struct planner *planner)
{
    struct plan *plan = &planner->plan;
    definition_set all = {.arena = planner->arena};
    vector_each (warning, &planner->new.rules->warnings) vector_push(&plan->warnings, *warning);
    vector_each (planned, &plan->definitions) {
        if (planned->old) vector_push(&all, planned->old);
        if (!planned->new) continue;
        vector_push(&all, planned->new);
        warn_of_definition(planner, planned);
    }
    vector_each (size, planner->sizes)
        if (!any_reads(&all, size->name))
            warn(planner, text_format(planner->arena,
                                      "a size was given for %.*s, which neither config reads",
                                      TEXT_ARGS(size->name)));
}

struct plan plan_deploy(struct arena *arena, const struct knobs *old_knobs,
                        const struct knobs *knobs, const struct rules *old, const struct rules *new,
                        const sized_list *sizes)
{
    struct planner planner = {
        .arena = arena,
        .knobs = knobs,
        .sizes = sizes,
        .old = {.rules = old, .storage_version = deploy_storage_version(old_knobs, old)},
        .new = {.rules = new},
        .plan = {.assumed.arena = arena,
                 .definitions.arena = arena,
                 .snapshots.arena = arena,
                 .redownloads.arena = arena,
                 .advice.arena = arena,
                 .warnings.arena = arena}};
    state_assumptions(&planner);
    decide(&planner);
    assign_ids(&planner);
    compare_definitions(&planner);
    plan_explain(arena, new, (enum event_mode)knobs->event_equality, &planner.plan);
    find_snapshots(&planner);
    find_redownloads(&planner);
    gather_warnings(&planner);
    return planner.plan;
}
