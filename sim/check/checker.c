/* Hands each sighting to the checks that it concerns. */
#include "sim/check/checker.h"

#include <inttypes.h>

#include "core/base/number.h"
#include "sim/check/audit.h"
#include "sim/check/buckets.h"
#include "sim/check/deploy.h"
#include "sim/check/lag.h"
#include "sim/check/invariants/once.h"
#include "sim/check/progress.h"
#include "sim/check/wire.h"
#include "sim/check/write_checkpoints.h"

struct checker {
    struct listener listener;
    struct violations violations;
    bool shows_loaded_data;
    bool closed; /* The failing step is over. */

    VECTOR(struct instance_model *) models;
    VECTOR(struct client_model *) clients;
    struct source_history source;
    struct query_plans plans;
    struct lag_range lag_range;
    struct wire_check wire;
    struct arena arena, scratch;
    struct buffer key;
};

static void add_model(struct checker *checker, struct instance *instance)
{
    REQUIRE(instance->index == checker->models.count);
    struct instance_model *model = arena_new(&checker->arena, struct instance_model);
    model->instance = instance;
    model->violations = &checker->violations;
    model->source = &checker->source;
    model->plans = &checker->plans;
    model->arena = model->streams.arena = model->configs.arena = &checker->arena;
    model->scratch = &checker->scratch;
    model->key = &checker->key;
    model->row_limit.low = INT64_MAX;
    checker->source.source = &instance->world->source;
    vector_push(&checker->models, model);
}

static struct client_model *client_of(struct checker *checker, const struct connection *connection)
{
    while (checker->clients.count <= connection->index) vector_push(&checker->clients, NULL);
    struct client_model **client = &checker->clients.items[connection->index];
    if (!*client) {
        *client = arena_new(&checker->arena, struct client_model);
        (*client)->connection = connection;
        (*client)->model = checker->models.items[connection->instance->index];
        (*client)->oracle.source = &checker->source;
        (*client)->oracle.plans = &checker->plans;
    }
    return *client;
}

static void see_step_begin(struct checker *checker, struct instance_model *model,
                           const struct actor *actor)
{
    model->steps++;
    if (actor->activity == ACTIVITY_LOAD)
        checker->violations.hides_data = !checker->shows_loaded_data;
    if (checker->source.source->last_change == 0) return;
    int64_t limit = model->instance->context.knobs.row_max_chars;
    model->row_limit.low = min_i64(model->row_limit.low, limit);
    model->row_limit.high = max_i64(model->row_limit.high, limit);
}

static void see_op_counter(struct instance_model *model, const struct write *write)
{
    if (!text_is(doc_get(write->document, "_id").bytes, "main")) return;
    int64_t counter = doc_integer(write->document, "op_id");
    if (counter < model->op_counter)
        violation_add(model->violations, INVARIANT_LAYOUT,
                      "the op id counter fell from %" PRId64 " to %" PRId64, model->op_counter,
                      counter);
    model->op_counter = counter;
}

static void see_transaction(struct instance_model *model, const struct actor *actor,
                            const struct transaction *transaction)
{
    /* After these two, the shadow no longer stands for storage. */
    if (violations_have(model->violations, INVARIANT_LAYOUT) ||
        violations_have(model->violations, INVARIANT_KEEP))
        return;
    vector_each (write, &transaction->writes) {
        switch (write->collection.kind) {
        case COLLECTION_SYNC_CONFIG: deploy_see_config(model, actor, write); break;
        case COLLECTION_SOURCE_TABLE: deploy_see_table(model, actor, write); break;
        case COLLECTION_OP_ID_SEQUENCE: see_op_counter(model, write); break;
        case COLLECTION_CUSTOM_CHECKPOINTS:
        case COLLECTION_LEGACY_CHECKPOINTS:
        case COLLECTION_WRITE_CHECKPOINTS: write_checkpoints_see_record(model, actor, write); break;
        default: break;
        }
    }
    buckets_see_transaction(model, actor, transaction);
    vector_each (write, &transaction->writes)
        if (write->collection.kind == COLLECTION_SYNC_RULES) deploy_see_stream(model, actor, write);
    deploy_see_stages(model, actor);
}

static void see_notice(struct instance_model *model, const struct notice *notice)
{
    if (notice->kind != NOTICE_CUSTOM_QUEUED)
        write_checkpoints_see_firing(model,
                                     notice->kind == NOTICE_EVENT_FIRED ? &notice->event : NULL);
    switch (notice->kind) {
    case NOTICE_READ_CALL: read_judge_call(model, &notice->read); break;
    case NOTICE_JOB_STARTED: once_see_job_start(model, notice->job.stream); break;
    case NOTICE_CHANGE_SAVED:
        once_see_change_saved(model, notice->job.stream, notice->job.lsn);
        break;
    case NOTICE_EVENT_FIRED: once_see_firing(model, &notice->event); break;
    case NOTICE_CUSTOM_QUEUED: write_checkpoints_see_queued(model, &notice->custom); break;
    case NOTICE_CUSTOM_READ: write_checkpoint_judge_read(model, &notice->custom); break;
    default: break;
    }
}

static void see_commit(struct checker *checker, struct instance_model *model,
                       const struct run_event *event)
{
    if (event->commit.lsn > event->commit.cursor)
        violation_add(model->violations, INVARIANT_STATE,
                      "a commit was made at position %" PRId64
                      ", but the log had been read only to position %" PRId64,
                      event->commit.lsn, event->commit.cursor);
    if (event->commit.published) lag_judge(&checker->lag_range, model, event->commit.lsn);
}

static void see_in_instance(struct checker *checker, struct instance_model *model,
                            const struct run_event *event)
{
    const struct actor *actor = event->actor;
    switch (event->kind) {
    case EVENT_INSTANCE:
    case EVENT_KNOBS:
        lag_see_instance(&checker->lag_range, model);
        write_checkpoints_see_mode(model);
        break;
    case EVENT_STEP_BEGIN: see_step_begin(checker, model, actor); break;
    case EVENT_STEP_END:
        write_checkpoints_see_firing(model, NULL);
        if (actor->activity == ACTIVITY_CLEANUP) deploy_see_cleanup_step(model, actor);
        break;
    case EVENT_APPLY: see_transaction(model, actor, event->transaction); break;
    case EVENT_CREATE: deploy_see_create(model, actor, event->collection); break;
    case EVENT_DROP:
        deploy_see_drop(model, event->collection);
        buckets_see_drop(model, event->collection);
        break;
    case EVENT_NOTICE: see_notice(model, event->notice); break;
    case EVENT_SUM: sum_judge_query(model, event); break;
    case EVENT_COMMIT: see_commit(checker, model, event); break;
    case EVENT_CLIENT: client_of(checker, event->connection)->aimed_at = NULL; break;
    case EVENT_CONNECT: client_see_connect(client_of(checker, event->connection)); break;
    case EVENT_LINE:
        client_see_line(client_of(checker, event->line.connection), event->line.line,
                        event->line.outcome, event->line.origin);
        break;
    case EVENT_REQUEST_STORED:
    case EVENT_REQUEST_RETURNED:
    case EVENT_ACKNOWLEDGED: write_checkpoints_see_request(model, event); break;
    case EVENT_REST:
        audit_checkpoints(model);
        progress_judge_instance(model);
        vector_each (client, &checker->clients)
            if (*client && (*client)->model == model) progress_judge_client(*client);
        break;
    case EVENT_END:
        lag_judge(&checker->lag_range, model, checker->source.source->last_change);
        break;
    default: break;
    }
}

static void show_to(struct checker *checker, struct instance_model *model,
                    const struct run_event *event)
{
    struct violations *violations = &checker->violations;
    size_t known = violations->count;
    wire_see(&checker->wire, model, event);
    see_in_instance(checker, model, event);
    arena_reset(&checker->scratch);
    for (; checker->models.count > 1 && known < violations->count; known++) {
        violations->open = &violations->found[known];
        violation_show(violations, "instance", "%s",
                       quoted_name(violations, model->instance->name));
    }
    violations->open = NULL;
}

static bool see(struct listener *self, const struct run_event *event)
{
    struct checker *checker = (struct checker *)self;
    if (checker->closed) return false;
    if (event->kind == EVENT_INSTANCE) add_model(checker, event->instance);
    if (event->kind == EVENT_DISTURBANCE) checker->lag_range.left = true;
    if (event->kind == EVENT_NO_REST)
        violation_add(&checker->violations, INVARIANT_PROGRESS,
                      "the run does not come to rest within settle_steps: %s", event->stuck);

    if (event->instance)
        show_to(checker, checker->models.items[event->instance->index], event);
    else
        vector_each (model, &checker->models) show_to(checker, *model, event);

    if (checker->violations.count == 0) return true;
    checker->closed = event->kind == EVENT_STEP_END || !event->actor;
    return false;
}

struct checker *checker_new(bool shows_loaded_data)
{
    struct checker *checker = heap_new(struct checker);
    checker->listener.see = see;
    checker->shows_loaded_data = shows_loaded_data;
    checker->models.arena = checker->clients.arena = &checker->arena;
    checker->source.arena = checker->plans.by_select.arena = &checker->arena;
    return checker;
}

void checker_free(struct checker *checker)
{
    if (!checker) return;
    vector_each (client, &checker->clients)
        if (*client) oracle_free(&(*client)->oracle);
    vector_each (model, &checker->models) {
        vector_each (config, &(*model)->configs) audit_free((*config)->audit);
        model_free(*model);
    }
    source_history_free(&checker->source);
    buffer_free(&checker->key);
    arena_free(&checker->violations.arena);
    arena_free(&checker->scratch);
    arena_free(&checker->arena);
    free(checker);
}

struct listener *checker_listener(struct checker *checker) { return &checker->listener; }

size_t checker_violations(const struct checker *checker, const struct violation **violations)
{
    *violations = checker->violations.found;
    return checker->violations.count;
}
