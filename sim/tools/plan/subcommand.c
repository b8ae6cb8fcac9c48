#include "sim/tools/subcommand.h"
#include "core/deploy/assign.h"
#include "core/rules/limits.h"
#include "sim/host/files.h"
#include "sim/tools/plan/report.h"

#define MOST_ROWS INT64_C(1000000000000)

static enum status load(const struct invocation *invocation, const char *path,
                        const struct knobs *knobs, const struct rules **rules)
{
    struct error *error = invocation->error;
    struct text yaml;
    enum status status = file_read_text(path, YAML_MAX_BYTES, invocation->arena, &yaml, error);
    if (status != STATUS_OK) return status;
    if (rules_compile(invocation->arena, yaml, rules, error) == STATUS_OK &&
        rules_check_events(*rules, (enum event_mode)knobs->event_equality, error) == STATUS_OK)
        return STATUS_OK;
    error->status = STATUS_BAD_INPUT;
    return error_locate(error, path, 0, 0);
}

/* A table given twice takes the later size. */
static enum status read_sizes(const struct invocation *invocation, sized_list *sizes)
{
    struct map tables = {.arena = invocation->arena};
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

static enum status run(const struct invocation *invocation)
{
    struct knobs knobs = knobs_default();
    /* Scenarios default to storage version 3. A plan is for a real service, so it assumes the
     * service's own default. */
    knobs.storage_version = STORAGE_VERSION_SERVICE_DEFAULT;
    struct run_options options;
    enum status status = flag_run_options(invocation, &options);
    if (status != STATUS_OK) return status;
    for (size_t i = 0; i < options.setting_count; i++) knobs_set(&knobs, options.settings[i]);

    sized_list sizes = {.arena = invocation->arena};
    const struct rules *old = NULL, *new = NULL;
    status = read_sizes(invocation, &sizes);
    if (status == STATUS_OK) status = load(invocation, invocation->operands[0], &knobs, &old);
    if (status == STATUS_OK) status = load(invocation, invocation->operands[1], &knobs, &new);
    if (status != STATUS_OK) return status;

    struct plan plan = plan_deploy(invocation->arena, &knobs, old, new, &sizes);
    struct buffer out = {.arena = invocation->arena};
    (invocation->json ? plan_write_json : plan_write_text)(&out, &plan);
    cli_print(&out);
    return STATUS_OK;
}

const struct subcommand plan_subcommand = {
    .name = "plan",
    .operands = "OLD.yaml NEW.yaml",
    .least_operands = 2,
    .most_operands = 2,
    .summary = "Say what a deploy keeps, rebuilds and makes clients download again",
    .description = "It compiles the two sync configs and compares them as the service would. No\n"
                   "storage is read, so it states what it assumed.\n",
    .example = "bucketsim plan live.yaml next.yaml --rows todos=2000000\n"
               "git show HEAD:sync.yaml | bucketsim plan - sync.yaml --set source=postgres\n",
    .flags = FLAGS({"rows", "TABLE=N", "The number of rows in a source table", true},
                   {"set", "KNOB=VALUE", "storage_version, source or event_equality", true}),
    .run = run};
