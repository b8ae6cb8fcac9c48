#include "sim/tools/subcommand.h"
#include "sim/preview/data_warnings.h"
#include "sim/tools/plan/report.h"

#define MOST_ROWS INT64_C(1000000000000)

enum outcome { OUTCOME_FULL, OUTCOME_REDOWNLOAD, OUTCOME_GAIN, OUTCOME_LOSS, OUTCOME_TOTAL };
static const char *const outcome_names[] = {"full", "redownload", "gain", "loss"};

static enum status read_gates(const struct invocation *invocation, bool fails_on[OUTCOME_TOTAL])
{
    const char *given;
    for (size_t i = 0; (given = flag_value_at(invocation, "fail-on", i)); i++) {
        enum outcome outcome = 0;
        while (outcome < OUTCOME_TOTAL && strcmp(given, outcome_names[outcome]) != 0) outcome++;
        if (outcome == OUTCOME_TOTAL)
            return error_set(invocation->error, STATUS_BAD_INPUT,
                             "--fail-on takes full, redownload, gain or loss, not '%s'; repeat "
                             "the flag to give several",
                             given);
        if (outcome >= OUTCOME_GAIN && !flag_given(invocation, "data"))
            return error_set(invocation->error, STATUS_BAD_INPUT, "--fail-on %s needs --data",
                             given);
        fails_on[outcome] = true;
    }
    return STATUS_OK;
}

static text_list failed_gates(const bool fails_on[OUTCOME_TOTAL], const struct plan *plan,
                              const struct user_changes *changes, struct arena *arena)
{
    bool happens[OUTCOME_TOTAL] = {[OUTCOME_FULL] = plan->deploys && !plan->incremental,
                                   [OUTCOME_REDOWNLOAD] =
                                       plan->deploys && plan->redownloads.count > 0,
                                   [OUTCOME_GAIN] = changes->found.gain,
                                   [OUTCOME_LOSS] = changes->found.loss};
    text_list failed = {.arena = arena};
    for (enum outcome outcome = 0; outcome < OUTCOME_TOTAL; outcome++)
        if (fails_on[outcome] && happens[outcome])
            vector_push(&failed, text_of(outcome_names[outcome]));
    bool is_unknown = (fails_on[OUTCOME_GAIN] && changes->may_be_missed.gain) ||
                      (fails_on[OUTCOME_LOSS] && changes->may_be_missed.loss);
    if (is_unknown && failed.count == 0) vector_push(&failed, TEXT("unknown"));
    return failed;
}

static bool is_read(const struct rules *rules, struct text table)
{
    for (size_t kind = 0; kind < DEFINITION_KINDS; kind++)
        vector_each (definition, &rules->definitions[kind])
            if (definition_reads(*definition, table)) return true;
    return false;
}

/* --rows overrules the data, which may be a sample. A table given twice takes the later size. */
static enum status read_sizes(const struct invocation *invocation, const struct dataset *dataset,
                              const struct config_operand configs[2], sized_list *sizes)
{
    struct map tables = {.arena = invocation->arena};
    vector_each (table, &dataset->tables)
        if (is_read(configs[0].rules, table->name) || is_read(configs[1].rules, table->name))
            map_add(&tables, table->name, NULL)->number = (int64_t)table->rows.count;
    const char *given;
    for (size_t i = 0; (given = flag_value_at(invocation, "rows", i)); i++) {
        const char *equals = strrchr(given, '=');
        int64_t rows;
        if (!equals || equals == given || !quantity_parse(text_of(equals + 1), KNOB_COUNT, &rows) ||
            rows < 0 || rows > MOST_ROWS)
            return error_set(invocation->error, STATUS_BAD_INPUT,
                             "--rows takes TABLE=N, with N from 0 to 10^12, not '%s'", given);
        struct text table = {given, (size_t)(equals - given)};
        if (text_starts_with(table, TEXT("public.")))
            table = text_slice(table, strlen("public."), table.size);
        map_add(&tables, table, NULL)->number = rows;
    }
    map_each (table, &tables) vector_push(sizes, (struct sized){table->key, table->number});
    return STATUS_OK;
}

static enum status open_configs(const struct invocation *invocation, struct config_operand *old,
                                struct config_operand *new)
{
    enum status status = config_operand_open(invocation, invocation->operands[0], old);
    if (status == STATUS_OK) status = config_operand_open(invocation, invocation->operands[1], new);
    if (status == STATUS_OK) status = config_operand_compile(invocation, new, old);
    return status == STATUS_OK ? config_operand_compile(invocation, old, new) : status;
}

static enum status run(const struct invocation *invocation)
{
    struct arena *arena = invocation->arena;
    bool fails_on[OUTCOME_TOTAL] = {0};
    struct config_operand configs[2], *old = &configs[0], *new = &configs[1];
    struct team_data data;
    sized_list sizes = {.arena = arena};
    struct user_changes changes = {0};
    enum status status = read_gates(invocation, fails_on);
    if (status == STATUS_OK) status = open_configs(invocation, old, new);
    if (status == STATUS_OK) status = team_data_read(invocation, configs, COUNT_OF(configs), &data);
    if (status == STATUS_OK) status = read_sizes(invocation, &data.dataset, configs, &sizes);
    struct directions gated = {fails_on[OUTCOME_GAIN], fails_on[OUTCOME_LOSS]};
    if (status == STATUS_OK && data.has_data)
        status = user_changes_find(invocation, &data, configs, gated, &changes);
    if (status != STATUS_OK) return status;

    struct plan plan = plan_deploy(arena, &old->knobs, &new->knobs, old->rules, new->rules, &sizes);
    if (data.has_data) {
        query_list queries = config_queries(arena, new->rules->config);
        warn_of_missing_data(&data.dataset, &queries, &plan.warnings);
        vector_each (warning, &changes.warnings) vector_push(&plan.warnings, *warning);
        for (size_t i = 0; i < data.asks.subscription_count; i++)
            warn_of_subscription(new->rules, &data.asks.subscriptions[i], &plan.warnings);
    }
    vector_each (warning, &plan.warnings)
        config_file_locate(&new->file, &warning->line, &warning->column);
    text_list failed = failed_gates(fails_on, &plan, &changes, arena);
    struct buffer out = {.arena = arena};
    (invocation->json ? plan_write_json
                      : plan_write_text)(&out, &plan, data.has_data ? &changes : NULL, &failed);
    cli_print(&out);
    return failed.count ? STATUS_BROKEN : STATUS_OK;
}

const struct subcommand plan_subcommand = {
    .name = "plan",
    .operands = "OLD.yaml NEW.yaml",
    .least_operands = 2,
    .most_operands = 2,
    .summary = "Say what a deploy keeps, rebuilds and makes clients download again",
    .description =
        "It compiles the two sync configs and compares them as the service would. No\n"
        "storage is read, so it states what it assumed. Either file may be the config of a\n"
        "self-hosted service. With --data it also lists the rows that each user gains and\n"
        "loses.\n",
    .example = "bucketsim plan live.yaml next.yaml --rows todos=2000000\n"
               "bucketsim plan live.yaml next.yaml --data tables/ --fail-on gain\n"
               "git show HEAD:sync.yaml | bucketsim plan - sync.yaml --set source=postgres\n",
    .flags = FLAGS({"rows", "TABLE=N", "The number of rows in a source table", true},
                   {"fail-on", "OUTCOME", "Exit with 1 on full, redownload, gain or loss", true},
                   TEAM_DATA_FLAGS,
                   {"set", "KNOB=VALUE", "storage_version, source or event_equality", true}),
    .run = run};
