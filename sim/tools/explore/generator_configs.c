/* Sync configs put together from a few kinds of stream, and the edits that people make to them. */
#include "sim/tools/explore/generator_state.h"
#include "sim/tools/explore/query_grammar.h"

/* The parts of each kind are patterns for query_grammar.def. */
static const struct stream_kind {
    const char *name;
    enum feature needs;
    unsigned percent;
    const char *parts[QUERY_PARTS], *legacy_parts[QUERY_PARTS];
} kinds[STREAM_KINDS] = {
    {"all",
     FEATURE_CONFIGS,
     50,
     {"<unkeyed_query>", "<further_query>"},
     {"", "<data><unkeyed_query><further_query>"}},
    {"notes",
     FEATURE_CONFIGS,
     50,
     {"SELECT <columns> FROM <notes_source>", "<row_filter>"},
     {"", "<data>SELECT <columns> FROM <notes_source><row_filter>"}},
    {"mine",
     FEATURE_CONFIGS,
     50,
     {"SELECT <columns> FROM <apart mine>", " WHERE <own_filter>"},
     {"<parameters><static_query owner>", "<data><data_query owner>"}},
    {"shared",
     FEATURE_LOOKUPS,
     85,
     {"SELECT <columns> FROM <apart shared>", " WHERE <shared_filter>"},
     {"<parameters><lookup_query list>", "<data><data_query list>"}},
    {"joined",
     FEATURE_LOOKUPS,
     30,
     {"<joined_query>", ""},
     {"<parameters><parameter_query k>", "<data><data_query k>"}},
    {"any",
     FEATURE_LOOKUPS,
     30,
     {"<query>", "<further_query>"},
     {"<parameters><parameter_query owner>", "<data><data_query owner>"}},
    {"computed",
     FEATURE_RARE_SQL,
     100,
     {"<computed_query computed>", "<further_computed_query>"},
     {"<data><computed_query computed>", "<further_computed_query>"}},
    {"named",
     FEATURE_RARE_SQL,
     40,
     {"<named_query>", ""},
     {"<named_parameters>", "<data><data_query owner>"}},
    {"picked",
     FEATURE_SUBSCRIPTIONS,
     100,
     {"SELECT <columns> FROM <apart picked>", "<picked_filter>"},
     {"", "<data><unkeyed_query>"}},
};

enum {
    OWN_KIND = 2,
    PLAIN_KINDS = 3,
    NAMED_KIND = STREAM_KINDS - 2,
    PICKED_KIND = STREAM_KINDS - 1
};

const char *stream_name(int kind) { return kinds[kind].name; }

int pick_stream(struct generator *gen)
{
    int kind = between(gen, 0, STREAM_KINDS - 1);
    return gen->config.streams[kind].present && chance(gen, 70) ? kind : PICKED_KIND;
}

/* With three joins, a few rows can pass the limit on combinations, and stall the real service. */
static bool has_too_many_joins(const char *sql)
{
    enum { MOST_JOINS = 2 };
    int joins = 0;
    for (; (sql = strstr(sql, " JOIN ")); sql++) joins++;
    return joins > MOST_JOINS;
}

static void draw(struct generator *gen, const char *pattern, uint64_t seed)
{
    struct random random = {seed};
    size_t start = gen->out->size;
    enum grammar_range range = has(gen, FEATURE_RARE_SQL) ? RANGE_RARE : RANGE_COMMON;
    do {
        gen->out->size = start;
        query_grammar_expand(&(struct query_grammar){&random, gen->config.dialect, range}, pattern,
                             gen->out);
    } while (has_too_many_joins(buffer_text(gen->out).data + start));
    /* No query names this table, so under a wildcard the service learns of it from its first row.
     */
    if (memchr(gen->out->data + start, '%', gen->out->size - start))
        gen->table_weights[TABLE_NOTICES] = 1;
}

void draw_from_grammar(struct generator *gen, const char *pattern)
{
    query_grammar_expand(&(struct query_grammar){&gen->random, gen->config.dialect, RANGE_RARE},
                         pattern, gen->out);
}

/* Makes the smallest of edits after `start`, which a deploy must not overlook. */
static void retouch(struct buffer *out, size_t start, struct random random)
{
    static const char *const edits[][2] = {
        {"'l1'", "'l2'"},         {"'u1'", "'u2'"},
        {"k = 0", "k = 1"},       {"k > 0", "k < 0"},
        {" < ", " > "},           {" + ", " - "},
        {"lower(", "upper("},     {"(a)", "(b)"},
        {" b AS", " a AS"},       {"AS x,", "AS t,"},
        {"id, v", "id, k"},       {"IS NOT NULL", "IS     NULL"},
        {" ->> 'x'", " ->  'x'"}, {"FROM members W", "FROM notes   W"}};
    size_t first = random_below(&random, COUNT_OF(edits));
    buffer_text(out);
    for (size_t i = 0; i < COUNT_OF(edits); i++) {
        const char *const *edit = edits[(first + i) % COUNT_OF(edits)];
        char *found = strstr(out->data + start, edit[0]);
        if (!found) continue;
        text_write(found, text_of(edit[1]));
        return;
    }
}

static void write_stream(struct generator *gen, const struct stream_kind *kind,
                         struct stream_plan plan, bool is_twin)
{
    bool is_legacy = gen->config.dialect == DIALECT_LEGACY;
    more(gen, "\n  %s%s:", kind->name, is_twin ? "_too" : "");
    /* The legacy queries of the named kind may set a priority themselves. */
    if (has(gen, FEATURE_PRIORITIES) && !(is_legacy && kind == &kinds[NAMED_KIND]))
        more(gen, "\n    priority: %d", is_twin ? plan.twin_priority : plan.priority);
    if (!is_legacy && !plan.is_dormant) more(gen, "\n    auto_subscribe: true");
    if (kind == &kinds[NAMED_KIND]) draw(gen, "<named_subqueries>", plan.seeds[1]);
    if (!is_legacy) draw(gen, "<queries>", 0);
    const char *const *parts = is_legacy ? kind->legacy_parts : kind->parts;
    /* Twins may reach the same buckets in two ways, if one column alone names those buckets. */
    bool has_two_ways =
        plan.has_twin && !is_legacy && kind == &kinds[OWN_KIND] && has(gen, FEATURE_LOOKUPS);
    const char *way =
        is_twin ? " WHERE owner IN (<subquery owner>)" : " WHERE owner = <owner_parameter>";
    size_t start = gen->out->size;
    draw(gen, parts[0], plan.seeds[0]);
    draw(gen, has_two_ways ? way : parts[1], plan.seeds[1]);
    if (plan.retouch_seed) retouch(gen->out, start, (struct random){plan.retouch_seed});
}

static void write_config(struct generator *gen)
{
    if (gen->slice) {
        team_write_config(gen);
        return;
    }
    const struct config_plan *config = &gen->config;
    command(gen, "config c%d <<YAML\n", ++gen->config_count);
    size_t start = gen->out->size;
    draw(gen, "<heading>", config->heading_seed);
    for (int i = 0; i < STREAM_KINDS; i++) {
        int kind = config->is_reversed ? STREAM_KINDS - 1 - i : i;
        struct stream_plan plan = config->streams[kind];
        if (!plan.present) continue;
        write_stream(gen, &kinds[kind], plan, false);
        if (plan.has_twin) write_stream(gen, &kinds[kind], plan, true);
    }
    if (has(gen, FEATURE_EVENTS))
        draw(gen, "\nevent_definitions:\n  uploads:<payloads><upload>", config->upload_seed);
    if (config->has_audit) draw(gen, "\n  audit:<payloads><audit>", config->audit_seed);
    if (has(gen, FEATURE_RARE_SQL)) restyle_config(gen, start);
    more(gen, "\nYAML");
}

#define REFUSED "\nYAML\ndeploy bad\n> error="

void deploy_bad_configs(struct generator *gen)
{
    for (int count = between(gen, 2, 8); count > 0; count--) {
        enum dialect dialect = (enum dialect)between(gen, DIALECT_LEGACY, DIALECT_EDITION_3);
        bool is_models = can(gen, CAN_MODEL_REFUSALS) && chance(gen, 12);
        more(gen, "\nconfig bad <<YAML\n");
        query_grammar_expand(&(struct query_grammar){&gen->random, dialect, RANGE_COMMON},
                             is_models ? ONE_OF(gen, "<oversized_config>" REFUSED "invalid-config",
                                                "<unsupported_config>" REFUSED "unsupported")
                                       : "<bad_config>" REFUSED "invalid-config",
                             gen->out);
    }
}

static void choose_stream(struct generator *gen, int kind)
{
    struct stream_plan *plan = &gen->config.streams[kind];
    /* Priorities take several streams, and best of different tables. */
    bool is_wanted = has(gen, FEATURE_PRIORITIES) && kind < OWN_KIND && chance(gen, 70);
    plan->present = has(gen, kinds[kind].needs) && (is_wanted || chance(gen, kinds[kind].percent));
    for (int part = 0; part < QUERY_PARTS; part++) plan->seeds[part] = random_next(&gen->random);
    plan->priority = kind == 0 ? between(gen, 0, 3) : (plan[-1].priority + between(gen, 1, 3)) % 4;
    plan->is_dormant = kind == PICKED_KIND || chance(gen, kind < PLAIN_KINDS ? 3 : 10);
    unsigned twin_percent = kind == OWN_KIND && has(gen, FEATURE_LOOKUPS) ? 70 : 15;
    plan->has_twin = chance(gen, has(gen, FEATURE_PRIORITIES) ? twin_percent : 4);
    plan->twin_priority = (plan->priority + between(gen, 1, 3)) % 4;
}

static void edit_stream(struct generator *gen, int kind)
{
    struct stream_plan *plan = &gen->config.streams[kind];
    int part = between(gen, 0, QUERY_PARTS - 1);
    if (!plan->present || chance(gen, 45))
        choose_stream(gen, kind);
    else if (chance(gen, 30))
        plan->retouch_seed = random_next(&gen->random);
    else if (chance(gen, 80))
        plan->seeds[part] = random_next(&gen->random);
    else
        plan->priority = between(gen, 0, 3);
}

static void choose_events(struct generator *gen)
{
    gen->config.upload_seed = random_next(&gen->random);
    gen->config.audit_seed = random_next(&gen->random);
    gen->config.has_audit = has(gen, FEATURE_EVENTS) && chance(gen, 80);
}

static void choose_dialect(struct generator *gen, unsigned older_percent)
{
    enum dialect older = chance(gen, 65) ? DIALECT_LEGACY : DIALECT_EDITION_2;
    bool is_older = has(gen, FEATURE_LEGACY_CONFIGS) && chance(gen, older_percent);
    gen->config.dialect = is_older ? older : DIALECT_EDITION_3;
}

static void keep_a_stream(struct generator *gen)
{
    struct stream_plan *streams = gen->config.streams;
    for (int kind = 0; kind < PLAIN_KINDS; kind++)
        if (streams[kind].present) return;
    streams[between(gen, 0, PLAIN_KINDS - 1)].present = true;
}

void write_first_config(struct generator *gen)
{
    choose_dialect(gen, 80);
    gen->config.heading_seed = random_next(&gen->random);
    gen->config.is_reversed = chance(gen, 30);
    for (int kind = 0; kind < STREAM_KINDS; kind++) choose_stream(gen, kind);
    choose_events(gen);
    keep_a_stream(gen);
    write_config(gen);
}

void write_edited_config(struct generator *gen)
{
    if (chance(gen, 60)) choose_dialect(gen, 40);
    if (chance(gen, 10)) gen->config.is_reversed = !gen->config.is_reversed;
    if (chance(gen, 10)) gen->config.heading_seed = random_next(&gen->random);
    if (chance(gen, 60)) choose_events(gen);
    for (int kind = 0; kind < STREAM_KINDS; kind++)
        if (chance(gen, 45)) edit_stream(gen, kind);
    keep_a_stream(gen);
    write_config(gen);
}
