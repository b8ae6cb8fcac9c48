/* Sync configs put together from a few kinds of stream, and the edits that people make to them. */
#include "sim/tools/explore/generator_state.h"

enum { MOST_VARIANTS = 10, MOST_LEGACY_VARIANTS = 4 };

#define MY_LISTS "SELECT list FROM members WHERE user_id = auth.user_id()"
#define MY_RANKS "SELECT k FROM members WHERE user_id = auth.user_id()"
#define NEXT_QUERY "\n      - "

/* Queries are joined from pieces. NOLINTBEGIN(bugprone-suspicious-missing-comma) */

/* For each part of a row's identity (source table, source key, table, id), some variant gives ops
 * that differ in that part alone. Others give a bucket key or a lookup no value, one, or several.
 */
static const struct stream_kind {
    const char *name;
    enum feature needs;
    unsigned percent;
    const char *queries[MOST_VARIANTS];
    const char *legacy_parameters, *legacy_queries[MOST_LEGACY_VARIANTS];
} kinds[STREAM_KINDS] = {
    {"all",
     FEATURE_CONFIGS,
     55,
     {"SELECT * FROM items", "SELECT * FROM items", "SELECT * FROM items WHERE k > 0",
      "SELECT id, v FROM items" NEXT_QUERY "SELECT * FROM notes WHERE k = 0",
      "SELECT * FROM items" NEXT_QUERY "SELECT * FROM notes AS items",
      "SELECT * FROM items" NEXT_QUERY "SELECT id, k FROM items AS twins",
      "SELECT * FROM items" NEXT_QUERY "SELECT k AS id, v FROM items",
      "SELECT 'c' AS id, v FROM items AS \"a/b\"" NEXT_QUERY
      "SELECT 'b/c' AS id, v FROM items AS a"},
     NULL,
     {"SELECT * FROM items", "SELECT id, v FROM items WHERE k > 0",
      "SELECT * FROM items" NEXT_QUERY "SELECT * FROM notes AS items"}},
    {"mine",
     FEATURE_CONFIGS,
     55,
     {"SELECT * FROM items WHERE owner = auth.user_id()",
      "SELECT * FROM items WHERE owner = auth.user_id() AND k != 1",
      "SELECT * FROM items WHERE owner = auth.user_id() OR k = 0",
      "SELECT * FROM items WHERE owner = auth.user_id() OR auth.user_id() IN tags",
      "SELECT * FROM items WHERE owner = auth.user_id() AND k = connection.parameter('k')"},
     "SELECT request.user_id() AS user_id",
     {"SELECT * FROM items WHERE owner = bucket.user_id",
      "SELECT * FROM items WHERE owner = bucket.user_id AND k != 1",
      "SELECT * FROM items WHERE bucket.user_id IN tags"}},
    {"notes",
     FEATURE_CONFIGS,
     55,
     {"SELECT * FROM notes", "SELECT * FROM \"not%\"",
      "SELECT id, v, k + 1 AS rank FROM notes WHERE k < 2",
      "SELECT list AS id, v FROM notes AS lists",
      "SELECT * FROM notes" NEXT_QUERY "SELECT * FROM checkpoints",
      "SELECT * FROM \"not%\" WHERE k > 0"},
     NULL,
     {"SELECT * FROM notes", "SELECT list AS id, v FROM notes AS lists"}},
    {"shared",
     FEATURE_LOOKUPS,
     90,
     {"SELECT * FROM notes AS shared WHERE list IN (" MY_LISTS ")",
      "SELECT * FROM notes AS shared WHERE list IN (" MY_LISTS " AND k > 0)",
      "SELECT notes.* FROM notes JOIN members ON members.list = notes.list"
      " WHERE members.user_id = auth.user_id()",
      "SELECT * FROM items AS shared WHERE owner IN"
      " (SELECT user_id FROM members WHERE list IN (" MY_LISTS "))",
      "SELECT * FROM notes AS shared WHERE list IN (" MY_LISTS ") OR k IN (" MY_RANKS ")",
      "SELECT notes.* FROM notes JOIN members ON members.list = notes.list"
      " AND members.k = notes.k WHERE members.user_id = auth.user_id()",
      "SELECT * FROM notes AS shared WHERE list IN"
      " (SELECT list FROM members WHERE auth.user_id() IN tags)",
      "SELECT * FROM notes AS shared WHERE list IN"
      " (SELECT list FROM members WHERE k = connection.parameter('k'))",
      "SELECT * FROM items AS shared WHERE owner IN (SELECT tag.value"
      " FROM members, json_each(members.tags) AS tag WHERE members.user_id = auth.user_id())"},
     "SELECT list FROM members WHERE user_id = request.user_id()",
     {"SELECT * FROM notes AS shared WHERE list = bucket.list",
      "SELECT * FROM notes WHERE list = bucket.list AND k > 0"}},
    {"team",
     FEATURE_LOOKUPS,
     45,
     {"SELECT * FROM members", "SELECT * FROM members WHERE user_id = auth.user_id()",
      "SELECT * FROM members WHERE list IN (" MY_LISTS ")", "SELECT id, list FROM members",
      "SELECT * FROM members WHERE k IN (" MY_RANKS ")",
      "SELECT * FROM items WHERE owner IN (SELECT user_id FROM members WHERE user_id = "
      "auth.user_id())"},
     NULL,
     {"SELECT * FROM members", "SELECT id, list FROM members"}},
    {"picked",
     FEATURE_SUBSCRIPTIONS,
     100,
     {"SELECT * FROM notes AS picked WHERE list = subscription.parameter('list')",
      "SELECT * FROM notes AS picked WHERE list = subscription.parameter('list') AND k > 0",
      "SELECT * FROM notes WHERE list = subscription.parameter('list')",
      "SELECT * FROM notes AS picked WHERE subscription.parameter('list') = 'l1'",
      "SELECT * FROM notes AS picked",
      "SELECT * FROM notes AS picked WHERE k IN"
      " (SELECT k FROM members WHERE list = subscription.parameter('list'))"},
     NULL,
     {NULL}},
};

static const char *const upload_payloads[] = {
    "SELECT user_id, checkpoint FROM checkpoints",
    "SELECT user_id, checkpoint FROM checkpoints WHERE k > 0 AND v > 0",
    "SELECT user_id, checkpoint FROM checkpoints WHERE 0 < v AND k > 0",
    "SELECT user_id, checkpoint + 1000 AS checkpoint FROM checkpoints"};

static const char *const audit_payloads[] = {
    "SELECT id FROM items", "SELECT id, v FROM items WHERE k = 1",
    "SELECT id FROM items" NEXT_QUERY "SELECT id FROM notes",
    "SELECT user_id, checkpoint + 5000 AS checkpoint FROM checkpoints"};

/* NOLINTEND(bugprone-suspicious-missing-comma) */

static bool needs_subscription(const struct stream_kind *kind)
{
    return kind->needs == FEATURE_SUBSCRIPTIONS;
}

static void write_stream(struct generator *gen, const struct stream_kind *kind,
                         struct stream_plan plan, const char *suffix)
{
    more(gen, "\n  %s%s:", kind->name, suffix);
    if (has(gen, FEATURE_PRIORITIES)) more(gen, "\n    priority: %d", plan.priority);
    if (gen->config.is_legacy) {
        if (kind->legacy_parameters) more(gen, "\n    parameters: %s", kind->legacy_parameters);
        int variants = count_texts(kind->legacy_queries, MOST_LEGACY_VARIANTS);
        more(gen, "\n    data:" NEXT_QUERY "%s", kind->legacy_queries[plan.variant % variants]);
    } else {
        if (!needs_subscription(kind) && !plan.is_dormant) more(gen, "\n    auto_subscribe: true");
        more(gen, "\n    queries:" NEXT_QUERY "%s", kind->queries[plan.variant]);
        /* No query names this table, so the service learns of it from its first row. */
        if (strchr(kind->queries[plan.variant], '%')) gen->table_weights[TABLE_NOTICES] = 1;
    }
}

static void write_config(struct generator *gen)
{
    const struct config_plan *config = &gen->config;
    command(gen, "config c%d <<YAML\n%s", ++gen->config_count,
            config->is_legacy ? "bucket_definitions:" : "config: {edition: 3}\nstreams:");
    for (int i = 0; i < STREAM_KINDS; i++) {
        int kind = config->is_reversed ? STREAM_KINDS - 1 - i : i;
        struct stream_plan plan = config->streams[kind];
        if (!plan.present) continue;
        write_stream(gen, &kinds[kind], plan, "");
        plan.priority = plan.twin_priority;
        if (plan.has_twin) write_stream(gen, &kinds[kind], plan, "_too");
    }
    if (has(gen, FEATURE_EVENTS))
        more(gen, "\nevent_definitions:\n  uploads:\n    payloads:" NEXT_QUERY "%s",
             upload_payloads[config->event_variant]);
    if (config->audit_variant >= 0)
        more(gen, "\n  audit:\n    payloads:" NEXT_QUERY "%s",
             audit_payloads[config->audit_variant]);
    more(gen, "\nYAML");
}

static void choose_stream(struct generator *gen, int kind)
{
    struct stream_plan *plan = &gen->config.streams[kind];
    plan->present = has(gen, kinds[kind].needs) && chance(gen, kinds[kind].percent);
    plan->variant = between(gen, 0, count_texts(kinds[kind].queries, MOST_VARIANTS) - 1);
    plan->priority = between(gen, 0, 3);
    plan->is_dormant = chance(gen, kinds[kind].needs == FEATURE_LOOKUPS ? 15 : 3);
    plan->has_twin = chance(gen, has(gen, FEATURE_PRIORITIES) ? 15 : 4);
    plan->twin_priority = between(gen, 0, 3);
}

static void choose_events(struct generator *gen)
{
    bool has_events = has(gen, FEATURE_EVENTS);
    gen->config.event_variant = has_events ? between(gen, 0, COUNT_OF(upload_payloads) - 1) : 0;
    gen->config.audit_variant = has_events ? between(gen, -1, COUNT_OF(audit_payloads) - 1) : -1;
}

static void keep_a_stream(struct generator *gen)
{
    struct stream_plan *streams = gen->config.streams;
    if (!streams[0].present && !streams[1].present && !streams[2].present)
        streams[between(gen, 0, 2)].present = true;
}

void write_first_config(struct generator *gen)
{
    gen->config.is_legacy = has(gen, FEATURE_LEGACY_CONFIGS) && chance(gen, 80);
    gen->config.is_reversed = chance(gen, 30);
    for (int kind = 0; kind < STREAM_KINDS; kind++) choose_stream(gen, kind);
    choose_events(gen);
    keep_a_stream(gen);
    write_config(gen);
}

void write_edited_config(struct generator *gen)
{
    struct config_plan *config = &gen->config;
    if (has(gen, FEATURE_LEGACY_CONFIGS) && chance(gen, 40)) config->is_legacy = !config->is_legacy;
    if (chance(gen, 10)) config->is_reversed = !config->is_reversed;
    if (chance(gen, 60)) choose_events(gen);
    for (int kind = 0; kind < STREAM_KINDS; kind++)
        if (chance(gen, 45)) choose_stream(gen, kind);
    keep_a_stream(gen);
    write_config(gen);
}
