#include "core/deploy/deploy.h"

#include "core/base/marks.h"
#include "core/catalog/sequence.h"
#include "core/deploy/assign.h"

enum { CONFIG_FIRST_BYTE = 0xcc };

/* A live config and its replication stream. `stream` is null if there is no such config. */
struct placed_config {
    struct replication_stream *stream;
    struct stored_config config;
};

/* Storage as a deploy finds it, and the one transaction that changes it. */
struct deploy {
    struct context *context;
    struct arena *arena;
    struct replication_streams streams;
    struct placed_config served, processing;
    struct transaction transaction;
};

static enum status deploy_begin(struct deploy *deploy, struct context *context, struct arena *arena)
{
    *deploy =
        (struct deploy){.context = context, .arena = arena, .transaction = transaction_new(arena)};
    enum status status = streams_load_current(context, arena, &deploy->streams);
    vector_each (stream, &deploy->streams) {
        vector_each (entry, &stream->configs) {
            if (status != STATUS_OK || !state_is_live(entry->state)) continue;
            struct placed_config *place =
                entry->state == STATE_PROCESSING ? &deploy->processing : &deploy->served;
            place->stream = stream;
            status = config_load(context, &entry->id, arena, &place->config);
        }
    }
    return status;
}

static const struct placed_config *newest_live(const struct deploy *deploy)
{
    return deploy->processing.stream ? &deploy->processing : &deploy->served;
}

static bool can_join(const struct deploy *deploy, const struct rules *rules)
{
    const struct placed_config *served = &deploy->served;
    return served->stream && served->stream->state == STATE_ACTIVE &&
           !deploy_why_full(&deploy->context->knobs, &served->config, rules);
}

static struct deployment nothing_deployed(const struct deploy *deploy)
{
    const struct placed_config *newest = newest_live(deploy);
    bool incremental = deploy->processing.stream ? newest->stream->state == STATE_ACTIVE
                                                 : can_join(deploy, newest->config.rules);
    return (struct deployment){newest->config.id, newest->stream->id, incremental, false};
}

static void stop_processing(struct deploy *deploy)
{
    struct replication_stream *stream = deploy->processing.stream;
    if (!stream) return;
    mark_hit(deploy->context, MARK_DEPLOY_OVERTAKEN);
    if (stream->state == STATE_PROCESSING) stream_stop(stream);
    stream_entry(stream, &deploy->processing.config.id)->state = STATE_STOP;
    stream_put(stream, deploy->arena, &deploy->transaction);
}

static enum status new_stream(struct deploy *deploy, int64_t storage_version,
                              struct replication_stream *stream)
{
    struct catalog_counters counters;
    enum status status = catalog_counters_load(deploy->context, deploy->arena, &counters);
    if (status != STATUS_OK) return status;
    if (counters.streams >= INT32_MAX)
        return error_set(deploy->context->error, STATUS_BAD_INPUT,
                         "the stored counter of replication streams cannot rise any further");
    counters.streams++;
    catalog_counters_put(counters, deploy->arena, &deploy->transaction);

    *stream = stream_empty(counters.streams, deploy->arena);
    stream->state = STATE_PROCESSING;
    stream->storage_version = storage_version;
    stream->slot_name = text_format(deploy->arena, "powersync_%d_0000", (int)stream->id);
    return STATUS_OK;
}

static struct stored_configs history_of(const struct stored_configs *all, int64_t stream,
                                        struct arena *arena)
{
    struct stored_configs history = {arena_array(arena, struct stored_config, all->count), 0};
    vector_each (config, all)
        if (config->stream == stream) history.items[history.count++] = *config;
    return history;
}

/* Gives the config its id and its mappings. Like the service, an incremental deploy reads every
 * config that there ever was, so as to give out no id twice. */
static enum status identify(struct deploy *deploy, bool incremental, struct stored_config *config)
{
    struct stored_configs all;
    enum status status = (incremental ? configs_load_history
                                      : configs_load_newest)(deploy->context, deploy->arena, &all);
    if (status != STATUS_OK) return status;
    config->id = oid_after(all.count ? vector_last(&all)->id : oid_numbered(CONFIG_FIRST_BYTE, 0));
    struct stored_configs history = history_of(&all, config->stream, deploy->arena);
    deploy_assign_ids(&deploy->context->knobs, config->rules,
                      incremental ? &deploy->served.config : NULL, &history, deploy->arena,
                      config->mappings);
    return STATUS_OK;
}

/* Creates the config's collections after storing the config. The other order could orphan them in a
 * crash; in this order, the replication job creates any that are missing. */
static enum status deploy_finish(struct deploy *deploy, struct stored_config *config)
{
    enum status status = STATUS_OK;
    if (!deploy->streams.count)
        status =
            configs_create_collections(deploy->context, &(struct stored_configs){0}, deploy->arena);
    if (status == STATUS_OK) status = store_apply(deploy->context, &deploy->transaction);
    if (status != STATUS_OK) return status;
    return configs_create_collections(deploy->context, &(struct stored_configs){config, 1},
                                      deploy->arena);
}

static enum status add_config(struct deploy *deploy, const struct deploy_request *request,
                              const struct rules *rules, struct deployment *deployment)
{
    struct stored_config config = {.storage_version =
                                       deploy_storage_version(&deploy->context->knobs, rules),
                                   .created_ms = request->now_ms,
                                   .yaml = rules->config->text,
                                   .rules = rules};
    stop_processing(deploy);

    bool incremental = !request->full && can_join(deploy, rules);
    struct replication_stream fresh = {0};
    struct replication_stream *stream = incremental ? deploy->served.stream : &fresh;
    enum status status =
        incremental ? STATUS_OK : new_stream(deploy, config.storage_version, stream);
    if (status != STATUS_OK) return status;
    config.stream = stream->id;
    status = identify(deploy, incremental, &config);
    if (status != STATUS_OK) return status;

    vector_push(&stream->configs, config_entry_new(config.id, STATE_PROCESSING));
    config_put(&config, deploy->arena, &deploy->transaction);
    stream_put(stream, deploy->arena, &deploy->transaction);
    *deployment = (struct deployment){config.id, config.stream, incremental, true};
    return deploy_finish(deploy, &config);
}

enum status deploy_config(struct context *context, const struct deploy_request *request,
                          struct arena *scratch, struct deployment *deployment)
{
    *deployment = (struct deployment){0};
    const struct rules *rules = NULL;
    struct deploy deploy;
    enum status status = rules_load(context, request->yaml, &rules);
    if (status == STATUS_OK)
        status = rules_check_events(rules, (enum event_mode)context->knobs.event_equality,
                                    context->error);
    if (status == STATUS_OK) status = deploy_begin(&deploy, context, scratch);
    if (status != STATUS_OK) return status;

    const struct placed_config *newest = newest_live(&deploy);
    if (request->full || !newest->stream || !text_equal(newest->config.yaml, rules->config->text))
        return add_config(&deploy, request, rules, deployment);
    *deployment = nothing_deployed(&deploy);
    return STATUS_OK;
}

enum status deploy_after_lost_position(struct context *context, int64_t now_ms,
                                       struct arena *scratch, struct deployment *deployment)
{
    *deployment = (struct deployment){0};
    struct deploy deploy;
    enum status status = deploy_begin(&deploy, context, scratch);
    if (status != STATUS_OK) return status;
    struct replication_stream *lost = deploy.served.stream;
    if (!lost || (lost->state != STATE_ACTIVE && !deploy.processing.stream))
        return error_refuse(context->error, "no-active-config", "no replication stream is active");

    const struct placed_config *newest = newest_live(&deploy);
    struct deploy_request again = {.yaml = newest->config.yaml, .now_ms = now_ms, .full = true};
    /* An errored stream has no job, so the position that is lost now is its replacement's. */
    if (lost->state != STATE_ACTIVE)
        return add_config(&deploy, &again, newest->config.rules, deployment);

    lost->state = stream_entry(lost, &deploy.served.config.id)->state = STATE_ERRORED;
    lost->fatal_error = TEXT("The source no longer has the position to resume from");
    lost->fatal_error_ms = now_ms;

    /* If the lost stream also holds the processing config, stop_processing() writes it. */
    if (deploy.processing.stream != lost) stream_put(lost, scratch, &deploy.transaction);
    if (newest->stream != lost) {
        *deployment = nothing_deployed(&deploy);
        return store_apply(context, &deploy.transaction);
    }
    return add_config(&deploy, &again, newest->config.rules, deployment);
}
