/* The model behind the child-process protocol of sim/service/powersync/protocol.h. With this
 * program as $BUCKETSIM_ADAPTER, tests use --service without a checkout. The value of --service
 * then lists, with commas, what is wrong with the service: faults, `upstream` for every `live`
 * fault, `old` for a checkout without the lookup fence, and KNOB=VALUE for a limit that is not the
 * usual one. */
#include <stdio.h>

#include "core/base/faults.h"
#include "core/base/hash.h"
#include "core/base/json.h"
#include "core/rules/rules.h"
#include "sim/service/model/provider.h"
#include "sim/service/powersync/protocol.h"
#include "sim/world/world.h"
#include "tests/tools/served_events.h"

/* A job starts with its first step, because the source log is sent only before a step. */
struct served_job {
    struct job_request request;
    struct port_job *job;
};

struct server {
    struct listener listener;
    struct model_provider model;
    struct service_setup setup;
    struct service_port *port;
    struct source_db source;
    int64_t told_lsn; /* The parent has the source log up to here. */
    VECTOR(struct served_job) jobs;
    struct arena arena; /* For one run. */
    struct buffer events;
    bool is_in_step, is_old;
    struct error error;
};

/* The protocol takes events only within a step, and the model gives rows and some notices between
 * steps. So such an event gets a step of its own, and a new marker waits for a step. */
static bool see(struct listener *self, const struct run_event *event)
{
    static const struct actor nobody = {ACTIVITY_QUERY, .max_op = INT64_MAX, .finished = true};
    struct server *server = (struct server *)self;
    struct buffer *out = &server->events;
    for (; server->is_in_step && server->told_lsn < source_db_head(&server->source);
         server->told_lsn++) {
        json_element(out);
        buffer_string(out, "{\"event\":\"marker\"}");
    }
    bool needs_step = !server->is_in_step && event->kind != EVENT_STEP_BEGIN;
    if (needs_step)
        served_event_write(out, &(struct run_event){EVENT_STEP_BEGIN, .actor = &nobody});
    served_event_write(out, event);
    if (needs_step) served_event_write(out, &(struct run_event){EVENT_STEP_END, .actor = &nobody});
    if (event->kind == EVENT_STEP_BEGIN || event->kind == EVENT_STEP_END)
        server->is_in_step = event->kind == EVENT_STEP_BEGIN;
    return true;
}

static struct text member_bson(struct server *server, const json_t *object, const char *name)
{
    struct text hex = member_text(object, name);
    if (!hex.data) return hex;
    uint8_t *bytes = arena_alloc(&server->arena, hex.size / 2);
    REQUIRE(text_from_hex(hex, bytes, hex.size / 2));
    return (struct text){(const char *)bytes, hex.size / 2};
}

static void take_flaws(struct server *server, struct text list)
{
    struct context *context = &server->setup.context;
    char *words = (char *)text_copy(&server->arena, list).data;
    for (char *word = strtok(words, ","); word; word = strtok(NULL, ",")) {
        const char *sign = strchr(word, '=');
        enum fault fault;
        struct setting setting;
        if (sign) {
            REQUIRE(setting_parse((struct text){word, (size_t)(sign - word)}, text_of(sign + 1),
                                  &setting, &server->error) == STATUS_OK);
            knobs_set(&context->knobs, setting);
        } else if (fault_find(text_of(word), &fault, &server->error) == STATUS_OK) {
            context->faults |= fault_bit(fault);
        } else if (strcmp(word, "upstream") == 0) {
            context->faults |= faults_live();
        } else if (strcmp(word, "old") == 0) {
            context->faults |= fault_bit(FAULT_LOOKUP_FENCE_MISSING);
            server->is_old = true;
        }
    }
}

static void reply_to_open(const struct server *server, struct buffer *reply)
{
    if (server->is_old) buffer_string(reply, "\"faults\":[\"lookup-fence-missing\"],");
    buffer_string(reply, "\"capabilities\":[\"events\",\"model-refusals\"],\"knobs\":[");
    for (const struct knob *knob = knob_table; knob < knob_table + KNOB_TOTAL; knob++) {
        if (knob_is_time(knob)) continue;
        json_element(reply);
        json_quote(reply, text_of(knob->name));
    }
    buffer_byte(reply, ']');
}

static void end_job(struct server *server, struct served_job *job, enum job_state ending)
{
    if (server->port && job->job) server->port->methods->end(server->port, job->job, ending);
    job->job = NULL;
}

static void reset(struct server *server)
{
    vector_each (job, &server->jobs) end_job(server, job, JOB_KILLED);
    if (server->port) server->port->methods->close(server->port);
    source_db_free(&server->source);
    source_db_init(&server->source, server->setup.now_ms);
    arena_reset(&server->arena);
    server->jobs.count = server->events.size = 0;
    server->told_lsn = 0;
    struct service_provider *provider = &server->model.provider;
    REQUIRE(provider->open(provider, &server->setup, &server->port) == STATUS_OK);
}

static enum status change_source(struct server *server, const json_t *entry)
{
    struct source_db *source = &server->source;
    struct text kind = member_text(entry, "kind"), table = member_text(entry, "table");
    if (text_is(kind, "truncate")) {
        source_db_truncate(source, table);
        return STATUS_OK;
    }
    struct bson_item key = doc_get(member_bson(server, entry, "key"), "_id");
    struct text row = member_bson(server, entry, "row");
    struct text old_key = member_bson(server, entry, "old_key");
    if (text_is(kind, "delete")) return source_db_delete(source, table, key, &server->error);
    if (!old_key.data) return source_db_put(source, table, key, row, &server->error);
    return source_db_rekey(source, table, doc_get(old_key, "_id"), key, row, &server->error);
}

static void append(struct server *server, const json_t *entry)
{
    struct source_db *source = &server->source;
    if (text_is(member_text(entry, "kind"), "marker")) {
        source->port.methods->write_marker(&source->port, ENTRY_STANDALONE_MARKER, 0, &(int64_t){0},
                                           &server->error);
    } else {
        if (!source->transaction_depth) source_db_begin(source);
        REQUIRE(change_source(server, entry) == STATUS_OK);
        if (member_is_true(entry, "ends_transaction")) source_db_end(source);
    }
    server->told_lsn = source_db_head(source);
}

static void start(struct server *server, const json_t *request)
{
    struct text name = member_text(request, "name");
    struct job_request job = {text_copy(&server->arena, member_text(request, "job")).data,
                              name.data ? text_copy(&server->arena, name) : name,
                              member_bson(server, request, "arguments")};
    vector_push(&server->jobs, (struct served_job){job, NULL});
}

static void step(struct server *server, struct served_job *job, struct buffer *reply)
{
    const struct service_methods *methods = server->port->methods;
    enum job_progress progress = PROGRESS_DONE;
    enum status status =
        job->job ? STATUS_OK : methods->start(server->port, &job->request, &job->job);
    if (status == STATUS_OK) status = methods->step(server->port, job->job, &progress);
    buffer_format(reply, "\"events\":[%s],\"progress\":\"%s\"", buffer_text(&server->events).data,
                  progress == PROGRESS_MADE      ? "made"
                  : progress == PROGRESS_WAITS   ? "waits"
                  : progress == PROGRESS_STALLED ? "stalled"
                                                 : "done");
    server->events.size = 0;
    if (status == STATUS_OK) return;
    buffer_format(reply, ",\"failure\":{\"kind\":\"%s\"",
                  status == STATUS_REFUSED     ? "refused"
                  : status == STATUS_BAD_INPUT ? "input"
                                               : "threw");
    json_field_string(reply, "code", text_of(server->error.code ? server->error.code : ""));
    json_field_string(reply, "message", text_of(server->error.message));
    buffer_byte(reply, '}');
}

/* Returns whether the request has a reply. Jobs are numbered from 1 in each run. */
static bool answer(struct server *server, const json_t *request, struct buffer *reply)
{
    struct text op = member_text(request, "op");
    int64_t id = member_integer(request, "id");
    REQUIRE(server->port || text_is(op, "open") || text_is(op, "reset"));
    if (text_is(op, "open")) {
        take_flaws(server, member_text(request, "checkout"));
        reply_to_open(server, reply);
    } else if (text_is(op, "set")) {
        struct setting setting = {.value = member_integer(request, "value")};
        REQUIRE(knob_find(member_text(request, "knob"), &setting.knob, &server->error) ==
                STATUS_OK);
        server->port->methods->set(server->port, setting);
    } else if (text_is(op, "reset")) {
        reset(server);
    } else if (text_is(op, "append")) {
        append(server, json_object_get(request, "entry"));
    } else if (text_is(op, "start")) {
        start(server, request);
    } else if (text_is(op, "step")) {
        if (member_is_true(request, "timed"))
            buffer_string(reply, "\"spent\":{\"elapsed_us\":1000,\"processor_us\":3000},");
        step(server, &server->jobs.items[id - 1], reply);
    } else {
        end_job(server, &server->jobs.items[id - 1],
                member_is_true(request, "killed") ? JOB_KILLED : JOB_DONE);
    }
    return text_is(op, "open") || text_is(op, "reset") || text_is(op, "step");
}

int main(void)
{
    static const int64_t now_ms = START_TIME_MS;
    static struct server server = {.listener = {see}};
    static struct buffer reply;
    struct storage *storage;
    REQUIRE(storage_open("sqlite", false, &storage, &server.error) == STATUS_OK);
    server.model = model_provider_of(storage);
    server.setup = (struct service_setup){.context = {.knobs = knobs_default(),
                                                      .hasher = hasher_new(),
                                                      .rules_cache = rules_cache_new(),
                                                      .error = &server.error},
                                          .source = &server.source.port,
                                          .now_ms = &now_ms,
                                          .listener = &server.listener};
    source_db_init(&server.source, &now_ms);

    for (json_t *request;
         (request = json_loadf(stdin, JSON_DISABLE_EOF_CHECK | JSON_ALLOW_NUL, NULL));
         json_decref(request)) {
        reply.size = 0;
        if (!answer(&server, request, &reply)) continue;
        printf("{%s}\n", buffer_text(&reply).data);
        fflush(stdout);
    }
    return 0;
}
