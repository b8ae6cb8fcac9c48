#include "sim/tools/subcommand.h"
#include "core/deploy/assign.h"
#include "core/rules/limits.h"
#include "sim/host/files.h"
#include "sim/run/config_file.h"
#include "sim/tools/plan/report.h"

#define MOST_ROWS INT64_C(1000000000000)

/* One of the two operands. */
struct side {
    struct config_file file;
    const char *path; /* Of the file that holds the sync config. */
    struct knobs knobs;
    const struct rules *rules;
};

static enum status open_side(const struct invocation *invocation, const char *path,
                             struct side *side)
{
    struct arena *arena = invocation->arena;
    struct error *error = invocation->error;
    struct text text;
    enum status status = file_read_text(path, YAML_MAX_BYTES, arena, &text, error);
    if (status == STATUS_OK) status = config_file_open(arena, text, path, &side->file, error);
    if (status == STATUS_OK) status = config_file_follow(arena, &side->file, error);
    side->path = side->file.rules_path ? side->file.rules_path : path;
    return status == STATUS_OK ? status : error_locate(error, path, 0, 0);
}

/* A bare sync config is taken to run on the other operand's service. --set has the last word. */
static enum status choose_knobs(const struct invocation *invocation, const struct side *other,
                                struct side *side)
{
    struct run_options options;
    enum status status = flag_run_options(invocation, &options);
    if (status != STATUS_OK) return status;
    side->knobs = knobs_default();
    /* Scenarios default to storage version 3. A plan is for a real service, so it assumes the
     * service's own default. */
    side->knobs.storage_version = STORAGE_VERSION_SERVICE_DEFAULT;
    const struct config_file *service = side->file.is_service_config ? &side->file : &other->file;
    vector_each (setting, &service->settings) knobs_set(&side->knobs, *setting);
    for (size_t i = 0; i < options.setting_count; i++) knobs_set(&side->knobs, options.settings[i]);
    return STATUS_OK;
}

static enum status compile_side(const struct invocation *invocation, struct side *side)
{
    struct error *error = invocation->error;
    enum event_mode mode = (enum event_mode)side->knobs.event_equality;
    if (rules_compile(invocation->arena, side->file.yaml, &side->rules, error) == STATUS_OK &&
        rules_check_events(side->rules, mode, error) == STATUS_OK)
        return STATUS_OK;
    error->status = STATUS_BAD_INPUT;
    config_file_locate(&side->file, &error->line, &error->column);
    return error_locate(error, side->path, 0, 0);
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
    sized_list sizes = {.arena = invocation->arena};
    struct side old = {0}, new = {0};
    enum status status = read_sizes(invocation, &sizes);
    if (status == STATUS_OK) status = open_side(invocation, invocation->operands[0], &old);
    if (status == STATUS_OK) status = open_side(invocation, invocation->operands[1], &new);
    if (status == STATUS_OK) status = choose_knobs(invocation, &new, &old);
    if (status == STATUS_OK) status = choose_knobs(invocation, &old, &new);
    if (status == STATUS_OK) status = compile_side(invocation, &old);
    if (status == STATUS_OK) status = compile_side(invocation, &new);
    if (status != STATUS_OK) return status;

    struct plan plan =
        plan_deploy(invocation->arena, &old.knobs, &new.knobs, old.rules, new.rules, &sizes);
    vector_each (warning, &plan.warnings)
        config_file_locate(&new.file, &warning->line, &warning->column);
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
    .description =
        "It compiles the two sync configs and compares them as the service would. No\n"
        "storage is read, so it states what it assumed. Either file may be the config of a\n"
        "self-hosted service.\n",
    .example = "bucketsim plan live.yaml next.yaml --rows todos=2000000\n"
               "git show HEAD:sync.yaml | bucketsim plan - sync.yaml --set source=postgres\n",
    .flags = FLAGS({"rows", "TABLE=N", "The number of rows in a source table", true},
                   {"set", "KNOB=VALUE", "storage_version, source or event_equality", true}),
    .run = run};
