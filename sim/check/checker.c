/* Hands each sighting to the checks that it concerns. */
#include "sim/check/checker.h"

#include <inttypes.h>

#include "core/base/number.h"
#include "sim/check/audit.h"
#include "sim/check/buckets.h"
#include "sim/check/deploy.h"
#include "sim/check/lag.h"
#include "sim/check/once.h"
#include "sim/check/progress.h"
#include "sim/check/write_checkpoints.h"

struct checker {
    struct witness witness;
    struct verdict verdict;
    bool shows_loaded_data;
    bool closed; /* The failing step is over. */

    VECTOR(struct shadow *) shadows;
    VECTOR(struct shadow_client *) clients;
    struct source_history source;
    struct query_plans plans;
    struct lag_range lag_range;
    struct arena arena, scratch;
    struct buffer key;
};

static void add_shadow(struct checker *checker, struct instance *instance)
{
    REQUIRE(instance->index == checker->shadows.count);
    struct shadow *shadow = arena_new(&checker->arena, struct shadow);
    shadow->instance = instance;
    shadow->verdict = &checker->verdict;
    shadow->source = &checker->source;
    shadow->plans = &checker->plans;
    shadow->arena = shadow->streams.arena = shadow->configs.arena = &checker->arena;
    shadow->scratch = &checker->scratch;
    shadow->key = &checker->key;
    shadow->row_limit.low = INT64_MAX;
    checker->source.source = &instance->world->source;
    vector_push(&checker->shadows, shadow);
}

static struct shadow_client *client_of(struct checker *checker, const struct connection *connection)
{
    while (checker->clients.count <= connection->index) vector_push(&checker->clients, NULL);
    struct shadow_client **client = &checker->clients.items[connection->index];
    if (!*client) {
        *client = arena_new(&checker->arena, struct shadow_client);
        (*client)->connection = connection;
        (*client)->shadow = checker->shadows.items[connection->instance->index];
        (*client)->oracle.source = &checker->source;
        (*client)->oracle.plans = &checker->plans;
    }
    return *client;
}

static void see_step_begin(struct checker *checker, struct shadow *shadow,
                           const struct actor *actor)
{
    shadow->steps++;
    if (actor->activity == ACTIVITY_LOAD) checker->verdict.hides_data = !checker->shows_loaded_data;
    if (checker->source.source->last_change == 0) return;
    int64_t limit = shadow->instance->context.knobs.row_max_chars;
    shadow->row_limit.low = min_i64(shadow->row_limit.low, limit);
    shadow->row_limit.high = max_i64(shadow->row_limit.high, limit);
}

static void see_op_counter(struct shadow *shadow, const struct write *write)
{
    if (!text_is(doc_get(write->document, "_id").bytes, "main")) return;
    int64_t counter = doc_integer(write->document, "op_id");
    if (counter < shadow->op_counter)
        verdict_break(shadow->verdict, INVARIANT_LAYOUT,
                      "the op id counter fell from %" PRId64 " to %" PRId64, shadow->op_counter,
                      counter);
    shadow->op_counter = counter;
}

static void see_transaction(struct shadow *shadow, const struct actor *actor,
                            const struct transaction *transaction)
{
    /* After these two, the shadow no longer stands for storage. */
    if (verdict_has(shadow->verdict, INVARIANT_LAYOUT) ||
        verdict_has(shadow->verdict, INVARIANT_KEEP))
        return;
    vector_each (write, &transaction->writes) {
        switch (write->collection.kind) {
        case COLLECTION_SYNC_CONFIG: deploy_see_config(shadow, actor, write); break;
        case COLLECTION_SOURCE_TABLE: deploy_see_table(shadow, actor, write); break;
        case COLLECTION_OP_ID_SEQUENCE: see_op_counter(shadow, write); break;
        case COLLECTION_CUSTOM_CHECKPOINTS:
        case COLLECTION_LEGACY_CHECKPOINTS:
        case COLLECTION_WRITE_CHECKPOINTS:
            write_checkpoints_see_record(shadow, actor, write);
            break;
        default: break;
        }
    }
    buckets_see_transaction(shadow, actor, transaction);
    vector_each (write, &transaction->writes)
        if (write->collection.kind == COLLECTION_SYNC_RULES)
            deploy_see_stream(shadow, actor, write);
    deploy_see_stages(shadow, actor);
}

static void see_notice(struct shadow *shadow, const struct notice *notice)
{
    if (notice->kind != NOTICE_CUSTOM_QUEUED)
        write_checkpoints_see_firing(shadow,
                                     notice->kind == NOTICE_EVENT_FIRED ? &notice->event : NULL);
    switch (notice->kind) {
    case NOTICE_READ_CALL: read_judge_call(shadow, &notice->read); break;
    case NOTICE_JOB_STARTED: once_see_job_start(shadow, notice->job.stream); break;
    case NOTICE_CHANGE_SAVED:
        once_see_change_saved(shadow, notice->job.stream, notice->job.position);
        break;
    case NOTICE_EVENT_FIRED: once_see_firing(shadow, &notice->event); break;
    case NOTICE_CUSTOM_QUEUED: write_checkpoints_see_queued(shadow, &notice->custom); break;
    case NOTICE_CUSTOM_READ: write_checkpoint_judge_read(shadow, &notice->custom); break;
    }
}

static void see_commit(struct checker *checker, struct shadow *shadow,
                       const struct sighting *sighting)
{
    if (sighting->commit.position > sighting->commit.cursor)
        verdict_break(shadow->verdict, INVARIANT_STATE,
                      "a commit was made at position %" PRId64
                      ", but the log had been read only to position %" PRId64,
                      sighting->commit.position, sighting->commit.cursor);
    if (!sighting->commit.blocked)
        lag_judge(&checker->lag_range, shadow, sighting->commit.position);
}

static void see_in_instance(struct checker *checker, struct shadow *shadow,
                            const struct sighting *sighting)
{
    const struct actor *actor = sighting->actor;
    switch (sighting->kind) {
    case SAW_INSTANCE:
    case SAW_KNOBS:
        lag_see_instance(&checker->lag_range, shadow);
        write_checkpoints_see_mode(shadow);
        break;
    case SAW_STEP_BEGIN: see_step_begin(checker, shadow, actor); break;
    case SAW_STEP_END:
        write_checkpoints_see_firing(shadow, NULL);
        if (actor->activity == ACTIVITY_CLEANUP) deploy_see_cleanup_step(shadow, actor);
        break;
    case SAW_APPLY: see_transaction(shadow, actor, sighting->transaction); break;
    case SAW_CREATE: deploy_see_create(shadow, actor, sighting->collection); break;
    case SAW_DROP:
        deploy_see_drop(shadow, sighting->collection);
        buckets_see_drop(shadow, sighting->collection);
        break;
    case SAW_NOTICE: see_notice(shadow, sighting->notice); break;
    case SAW_SUM: sum_judge_query(shadow, sighting); break;
    case SAW_COMMIT: see_commit(checker, shadow, sighting); break;
    case SAW_CLIENT: client_of(checker, sighting->connection)->aimed_at = NULL; break;
    case SAW_CONNECT: client_see_connect(client_of(checker, sighting->connection)); break;
    case SAW_LINE:
        client_see_line(client_of(checker, sighting->line.connection), sighting->line.line,
                        sighting->line.outcome);
        break;
    case SAW_REQUEST_STORED:
    case SAW_REQUEST_RETURNED:
    case SAW_ACKNOWLEDGED: write_checkpoints_see_request(shadow, sighting); break;
    case SAW_REST:
        audit_checkpoints(shadow);
        progress_judge_instance(shadow);
        vector_each (client, &checker->clients)
            if (*client && (*client)->shadow == shadow) progress_judge_client(*client);
        break;
    case SAW_END:
        lag_judge(&checker->lag_range, shadow, checker->source.source->last_change);
        break;
    default: break;
    }
}

static void show_to(struct checker *checker, struct shadow *shadow, const struct sighting *sighting)
{
    struct verdict *verdict = &checker->verdict;
    size_t known = verdict->count;
    see_in_instance(checker, shadow, sighting);
    arena_reset(&checker->scratch);
    for (; checker->shadows.count > 1 && known < verdict->count; known++) {
        verdict->open = &verdict->found[known];
        verdict_show(verdict, "instance", "%s", verdict_name(verdict, shadow->instance->name));
    }
    verdict->open = NULL;
}

static bool see(struct witness *self, const struct sighting *sighting)
{
    struct checker *checker = (struct checker *)self;
    if (checker->closed) return false;
    if (sighting->kind == SAW_INSTANCE) add_shadow(checker, sighting->instance);
    if (sighting->kind == SAW_DISTURBANCE) checker->lag_range.left = true;
    if (sighting->kind == SAW_NO_REST)
        verdict_break(&checker->verdict, INVARIANT_PROGRESS,
                      "the run does not come to rest within settle_steps: %s", sighting->stuck);

    if (sighting->instance)
        show_to(checker, checker->shadows.items[sighting->instance->index], sighting);
    else
        vector_each (shadow, &checker->shadows) show_to(checker, *shadow, sighting);

    if (checker->verdict.count == 0) return true;
    checker->closed = sighting->kind == SAW_STEP_END || !sighting->actor;
    return false;
}

struct checker *checker_new(bool shows_loaded_data)
{
    struct checker *checker = heap_new(struct checker);
    checker->witness.see = see;
    checker->shows_loaded_data = shows_loaded_data;
    checker->shadows.arena = checker->clients.arena = &checker->arena;
    checker->source.arena = checker->plans.by_select.arena = &checker->arena;
    return checker;
}

void checker_free(struct checker *checker)
{
    if (!checker) return;
    vector_each (client, &checker->clients)
        if (*client) oracle_free(&(*client)->oracle);
    vector_each (shadow, &checker->shadows) {
        vector_each (config, &(*shadow)->configs) audit_free((*config)->audit);
        shadow_free(*shadow);
    }
    source_history_free(&checker->source);
    buffer_free(&checker->key);
    arena_free(&checker->verdict.arena);
    arena_free(&checker->scratch);
    arena_free(&checker->arena);
    free(checker);
}

struct witness *checker_witness(struct checker *checker) { return &checker->witness; }

size_t checker_violations(const struct checker *checker, const struct violation **violations)
{
    *violations = checker->verdict.found;
    return checker->verdict.count;
}
