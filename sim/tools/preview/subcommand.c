/* `bucketsim preview`: evaluates a config on a team's tables once, and then asks for each user. */
#include <inttypes.h>

#include "core/base/number.h"
#include "sim/host/process.h"
#include "sim/host/terminal.h"
#include "sim/preview/data_warnings.h"
#include "sim/preview/row_search.h"
#include "sim/results/value.h"
#include "sim/tools/preview/preview.h"
#include "sim/world/source_db.h"

enum { USUALLY_SHOWN_USERS = 10, NEAR_LIMIT_PERCENT = 90 };

static enum status read_question(const struct invocation *invocation, struct question *question)
{
    const char *given = flag_value(invocation, "explain");
    if (!given) return STATUS_OK;
    const char *colon = strchr(given, ':');
    if (!colon || colon == given)
        return error_set(invocation->error, STATUS_BAD_INPUT, "--explain takes TABLE:ID, not '%s'",
                         given);
    question->table = text_copy(invocation->arena, (struct text){given, (size_t)(colon - given)});
    question->key = text_of(colon + 1);

    /* A key may be written with its type, as in a scenario: oid:... */
    struct bson_item key;
    struct error ignored;
    if (strchr(colon + 1, ':') &&
        key_parse(question->key, invocation->arena, &key, &ignored) == STATUS_OK)
        question->key = source_key_spelling(&(struct buffer){.arena = invocation->arena}, key);
    return STATUS_OK;
}

static double share_of_limits(const struct usage_counts *counts, const struct knobs *knobs)
{
    double buckets = (double)counts->buckets / (double)knobs->max_buckets;
    double lookups = (double)counts->lookup_results / (double)knobs->max_lookup_results;
    return buckets > lookups ? buckets : lookups;
}

static int compare_nearest_first(const void *a, const void *b)
{
    const struct previewed_user *left = a, *right = b;
    if (!left->usage.refused != !right->usage.refused) return left->usage.refused ? -1 : 1;
    if (left->share != right->share) return left->share > right->share ? -1 : 1;
    int order = compare_i64(right->usage.total.rows, left->usage.total.rows);
    return order ? order : text_compare(left->name, right->name);
}

static void count_users(struct preview *preview, struct arena *scratch, struct progress *progress)
{
    const struct question *question = &preview->question;
    const struct data_table *table = dataset_table(&preview->data.dataset, question->table);
    const struct source_row *row =
        table ? search_by_key(preview->index.space, table, question->key, scratch) : NULL;
    const text_list *names = &preview->data.users;
    vector_reserve(&preview->users, names->count);
    for (size_t i = 0; i < names->count && !interrupt_signal(); i++) {
        arena_reset(scratch);
        struct previewed_user user = {.name = names->items[i]};
        struct request request = team_data_request(&preview->data, user.name, scratch);
        user.usage = usage_of(&preview->index, &request, preview->arena, scratch);
        user.share = share_of_limits(&user.usage.total, &preview->index.knobs);
        user.gets_row = row && row_is_given(&preview->index, &request, table->name, row, scratch);
        preview->refused += user.usage.refused != NULL;
        vector_push(&preview->users, user);
        if (i) progress_show(progress, "User %zu of %zu", i, names->count);
    }
    vector_sort(&preview->users, compare_nearest_first);
}

/* An explanation may scan whole tables, so only those that will be printed are sought: the first
 * users who get the row, and the first who do not. */
static void explain_to_users(struct preview *preview, struct arena *scratch,
                             struct progress *progress)
{
    size_t explained[2] = {0};
    vector_each (user, &preview->users) {
        if (interrupt_signal() || explained[user->gets_row]++ >= preview->most_shown) continue;
        arena_reset(scratch);
        struct request request = team_data_request(&preview->data, user->name, scratch);
        struct question question = preview->question;
        question.request = &request;
        explanation_list found = explain_row(&preview->index, &question, scratch);
        user->explanations.arena = preview->arena;
        vector_each (each, &found) {
            struct text flags = {0};
            if (!user->gets_row)
                flags = preview_request_for_row(preview, each->stream, user->name, scratch);
            struct text detail = flags.data
                                     ? text_format(preview->arena, "%s; the row comes with %s",
                                                   each->detail.data, flags.data)
                                     : text_copy(preview->arena, each->detail);
            vector_push(&user->explanations, (struct explanation){.stream = each->stream,
                                                                  .synced = each->synced,
                                                                  .cause = each->cause,
                                                                  .detail = detail});
        }
        progress_show(progress, "Explaining: %zu users", explained[0] + explained[1]);
    }
}

static void warn_of_users(struct preview *preview)
{
    struct map given = {.arena = preview->arena};
    const struct previewed_user *nearest = NULL;
    int64_t near = 0;
    vector_each (user, &preview->users) {
        vector_each (stream, &user->usage.streams)
            map_add(&given, stream->name, NULL)->number += stream->rows;
        if (!user->usage.refused && user->share * 100 >= NEAR_LIMIT_PERCENT && near++ == 0)
            nearest = user;
    }
    vector_each (reach, &preview->reaches)
        if (!reach->is_sample) map_add(&given, reach->stream, NULL)->number += reach->most_rows;
    if (preview->data.has_data)
        warn_of_idle_streams(&preview->index, &preview->queries, &given, &preview->warnings);
    if (!nearest) return;
    const struct knobs *knobs = &preview->index.knobs;
    struct text message = text_format(
        preview->arena,
        "%" PRId64 " user%s near a limit, past which the service refuses to sync: %.*s has %" PRId64
        " of %" PRId64 " buckets, and %" PRId64 " of %" PRId64 " lookup results",
        near, near == 1 ? " is" : "s are", TEXT_ARGS(nearest->name), nearest->usage.total.buckets,
        knobs->max_buckets, nearest->usage.total.lookup_results, knobs->max_lookup_results);
    vector_push(&preview->warnings, (struct config_warning){.message = message});
}

static void gather_warnings(struct preview *preview, bool shows_data)
{
    warning_list *warnings = &preview->warnings;
    const struct rules *rules = preview->config.rules;
    const struct request *asks = &preview->data.asks;
    vector_each (warning, &rules->warnings) vector_push(warnings, *warning);
    for (size_t i = 0; i < asks->subscription_count; i++)
        warn_of_subscription(rules, &asks->subscriptions[i], warnings);
    if (preview->data.has_data)
        warn_of_data(&preview->index, &preview->queries, shows_data, warnings);
    else
        warn_of_unlike_columns(&preview->queries, warnings);
    struct request request = team_data_request(&preview->data, TEXT(STAND_IN_USER), preview->arena);
    if (preview->users.count) warn_of_request(&preview->queries, &request, warnings);
    warn_of_users(preview);
    vector_each (warning, warnings)
        config_file_locate(&preview->config.file, &warning->line, &warning->column);
}

static enum status open_preview(const struct invocation *invocation, struct preview *preview)
{
    struct config_operand *config = &preview->config;
    enum status status = read_question(invocation, &preview->question);
    if (status == STATUS_OK)
        status = config_operand_open(invocation, invocation->operands[0], config);
    if (status == STATUS_OK) status = config_operand_compile(invocation, config, config);
    if (status == STATUS_OK) status = team_data_read(invocation, config, 1, &preview->data);
    if (status == STATUS_OK)
        status = team_data_index(invocation, &preview->data, config, &preview->index);
    return status;
}

static enum status run(const struct invocation *invocation)
{
    struct arena *arena = invocation->arena, scratch = {0};
    bool shows_all =
        invocation->json || flag_given(invocation, "all") || flag_given(invocation, "user");
    struct preview preview = {.arena = arena,
                              .warnings.arena = arena,
                              .users.arena = arena,
                              .reaches.arena = arena,
                              .most_shown = shows_all ? SIZE_MAX : USUALLY_SHOWN_USERS};
    enum status status = open_preview(invocation, &preview);
    if (status != STATUS_OK) return status;

    struct progress progress = {0};
    preview.queries = config_queries(arena, preview.config.rules->config);
    count_users(&preview, &scratch, &progress);
    preview.search = request_search_new(arena, preview.data.users.count);
    if (preview.question.table.data)
        explain_to_users(&preview, &scratch, &progress);
    else if (preview.data.has_data)
        preview_find_reach(&preview, &scratch, &progress);
    progress_clear(&progress);
    arena_free(&scratch);
    if (interrupt_signal()) return error_set(invocation->error, STATUS_ENVIRONMENT, "interrupted");

    gather_warnings(&preview, flag_given(invocation, "show-data"));
    (invocation->json ? preview_print_json : preview_print_text)(&preview);
    return preview.refused ? STATUS_BROKEN : STATUS_OK;
}

const struct subcommand preview_subcommand = {
    .name = "preview",
    .operands = "CONFIG",
    .least_operands = 1,
    .most_operands = 1,
    .summary = "Check a sync config, and say what each user would get from your data",
    .description =
        "It gives what the real service would, and lists the users nearest a limit first.\n"
        "The users are the values of the columns that the config compares with the user's\n"
        "id. The exit status is 1 if the service would refuse one of them.\n",
    .example = "bucketsim preview sync.yaml --data tables/\n"
               "bucketsim preview sync.yaml --data app.db --user ann --explain todos:17\n",
    .flags =
        FLAGS(TEAM_DATA_FLAGS, {"explain", "TABLE:ID", "Say why each user gets this row, or not"},
              {"all", NULL, "List every user, and not just the first 10"},
              {"show-data", NULL, "Let warnings name a row's key"},
              {"set", "KNOB=VALUE", "max_buckets, max_lookup_results, source, ...", true}),
    .run = run};
