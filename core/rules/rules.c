#include "core/rules/compiler.h"
#include "core/rules/table_index.h"
#include "core/rules/warnings.h"

/* Moves each NOT inward to a single term, as the service does before it compares two events. */
static struct expr *push_not(struct arena *arena, struct expr *expr, bool negated)
{
    if (expr->kind == EXPR_NOT) return push_not(arena, expr->operands[0], !negated);
    if (expr->kind != EXPR_AND && expr->kind != EXPR_OR)
        return negated ? expr_not(arena, expr) : expr;
    struct expr *left = push_not(arena, expr->operands[0], negated);
    struct expr *right = push_not(arena, expr->operands[1], negated);
    return expr_pair(arena, (expr->kind == EXPR_AND) != negated ? EXPR_AND : EXPR_OR, left, right);
}

static void compile_event(struct compiler *compiler, const struct config_event *config)
{
    struct definition *event = definition_new(compiler, DEFINITION_EVENT, config->name);
    vector_each (payload, &config->payloads) {
        struct evaluator *evaluator = evaluator_new(compiler, (*payload)->output, *payload);
        if ((*payload)->where)
            evaluator->filter = push_not(compiler->arena, (*payload)->where, false);
        vector_push(&event->evaluators, evaluator);
    }
    event->filters_are_optional = compiler->rules->config->edition < 3;
    definition_publish(compiler, event);
}

enum status rules_compile(struct arena *arena, struct text yaml, const struct rules **rules,
                          struct error *error)
{
    const struct config *config;
    enum status status = config_parse(arena, yaml, &config, error);
    if (status != STATUS_OK) return status;

    struct compiler compiler = {.diagnosis = {.arena = arena, .error = error}, .arena = arena};
    compiler.rules = arena_new(arena, struct rules);
    *compiler.rules = (struct rules){.config = config, .streams.arena = arena};
    for (size_t kind = 0; kind < DEFINITION_KINDS; kind++) {
        compiler.rules->definitions[kind].arena = compiler.rules->by_name[kind].arena = arena;
        compiler.shared[kind].arena = arena;
    }

    compiler.diagnosis.warnings = config->warnings;
    vector_each (bucket, &config->buckets) compile_legacy_bucket(&compiler, bucket);
    vector_each (stream, &config->streams)
        (config->edition == 3 ? compile_stream : compile_edition_2_stream)(&compiler, stream);
    vector_each (event, &config->events) compile_event(&compiler, event);
    if (!compiler.diagnosis.failed) warn_of_queries(&compiler.diagnosis, compiler.rules);
    if (!compiler.diagnosis.failed) rules_index_tables(compiler.rules, arena);
    compiler.rules->warnings = compiler.diagnosis.warnings;
    *rules = compiler.rules;
    return diagnosis_status(&compiler.diagnosis);
}

enum status rules_check_events(const struct rules *rules, enum event_mode mode, struct error *error)
{
    struct arena scratch = {0};
    struct diagnosis diagnosis = {.arena = &scratch, .error = error};
    for (size_t i = 0; mode == EVENTS_DRAFT && i < rules->config->events.count; i++) {
        struct map tables = {.arena = &scratch};
        vector_each (payload, &rules->config->events.items[i].payloads) {
            struct table_pattern table = table_pattern_plain((*payload)->output->table);
            if (map_add(&tables, table_pattern_print(&scratch, &table), NULL)->number++)
                refuse_sql(&diagnosis, (*payload)->output->span,
                           "two payloads of one event read this table");
        }
    }
    arena_free(&scratch);
    return diagnosis_status(&diagnosis);
}

const char *definition_kind_name(enum definition_kind kind)
{
    static const char *const names[DEFINITION_KINDS] = {"bucket", "lookup", "event"};
    return names[kind];
}

const struct definition *rules_find(const struct rules *rules, enum definition_kind kind,
                                    struct text name)
{
    return map_get(&rules->by_name[kind], name);
}

bool definition_reads(const struct definition *definition, struct text source_table)
{
    vector_each (pattern, &definition->tables)
        if (table_pattern_matches(pattern, source_table)) return true;
    return false;
}

bool definition_same(const struct definition *a, const struct definition *b, enum event_mode mode)
{
    return a->kind == b->kind && text_equal(a->name, b->name) &&
           text_equal(a->behaviour[mode], b->behaviour[mode]);
}

bool definition_equal(const struct definition *stored, const struct definition *fresh,
                      enum event_mode mode)
{
    return !stored->lost_in_storage && definition_same(stored, fresh, mode);
}
