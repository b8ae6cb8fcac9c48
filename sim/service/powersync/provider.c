#include "sim/service/powersync/provider.h"

#include "backends/mongodb/lent.h"
#include "core/base/faults.h"
#include "sim/service/powersync/launch.h"
#include "sim/service/powersync/protocol.h"

#define USUAL_TIMEOUT_SECONDS 60.0
/* Loading the service takes seconds of CPU, which a busy machine can stretch to over a minute. */
#define START_TIMEOUT_SECONDS 300.0
/* A step may have the whole source log to write to MongoDB, or to replicate. */
#define SECONDS_PER_ENTRY 0.02

struct powersync {
    struct service_provider provider;
    struct powersync_options options;
    double timeout_seconds;
    struct lent_databases *databases;
    struct launch launch;
    struct subprocess child;
    json_t *reply; /* The latest. */

    /* The one instance, while a run has it open. */
    struct service_port port;
    struct service_setup setup;
    struct relay relay;
    int64_t jobs_started;
    /* A refusal's code must last, so the codes that the service has used are kept. */
    VECTOR(const char *) codes;
    struct arena arena;
};

struct port_job {
    int64_t id;
};

static struct powersync *service_of(struct service_port *port)
{
    return (struct powersync *)((char *)port - offsetof(struct powersync, port));
}

static enum status finding(struct error *error, const char *code)
{
    error->code = code;
    return error->status = STATUS_BROKEN;
}

/* Stops a child that has not answered, and says why. */
static enum status give_up(struct powersync *self, enum exchange exchange, double seconds,
                           struct error *error)
{
    struct buffer how = {.arena = &self->arena};
    subprocess_stop(&self->child, &how);
    if (exchange == EXCHANGE_INTERRUPTED)
        return error_set(error, STATUS_ENVIRONMENT, "interrupted");
    if (exchange == EXCHANGE_TOO_SLOW) {
        error_set(
            error, STATUS_BROKEN,
            "the service has not answered within %.0f s (BUCKETSIM_SERVICE_TIMEOUT sets that)",
            seconds);
        return finding(error, SERVICE_HANG);
    }
    error_set(error, STATUS_BROKEN, "the service's process %s", buffer_text(&how).data);
    return finding(error, SERVICE_DEATH);
}

/* Sends the requests that have gathered, of which the last has a reply. */
static enum status ask(struct powersync *self, double seconds, struct error *error)
{
    json_decref(self->reply);
    self->reply = NULL;
    enum exchange exchange = subprocess_exchange(&self->child, seconds);
    if (exchange != EXCHANGE_DONE) return give_up(self, exchange, seconds, error);

    json_error_t cause;
    self->reply =
        json_loadb(self->child.reply.data, self->child.reply.size, JSON_ALLOW_NUL, &cause);
    if (json_is_object(self->reply)) return STATUS_OK;
    subprocess_stop(&self->child, NULL);
    return error_set(error, STATUS_ENVIRONMENT,
                     "the service's adapter wrote a line that is no reply");
}

static const char *lasting_code(struct powersync *self, struct text code)
{
    vector_each (known, &self->codes)
        if (text_is(code, *known)) return *known;
    vector_push(&self->codes, text_format(&self->arena, "%.*s", TEXT_ARGS(code)).data);
    return *vector_last(&self->codes);
}

/* What the latest reply says went wrong, if anything did. */
static enum status failure(struct powersync *self, struct error *error)
{
    const json_t *failed = json_object_get(self->reply, "failure");
    if (!failed) return STATUS_OK;
    struct text kind = member_text(failed, "kind"), code = member_text(failed, "code");
    const char *message = member_text(failed, "message").data;
    if (!message) message = "no reason given";

    if (text_is(kind, "refused"))
        return error_refuse(error, lasting_code(self, code), "%s", message);
    if (text_is(kind, "input")) return error_set(error, STATUS_BAD_INPUT, "%s", message);
    if (text_is(kind, "lacks") && capability_named(code))
        return error_lacks(error, capability_name(capability_named(code)), message);
    if (!text_is(kind, "threw")) return error_set(error, STATUS_ENVIRONMENT, "%s", message);
    error_set(error, STATUS_BROKEN, "the service threw %s", message);
    return finding(error, SERVICE_ERROR);
}

/* Outside a step no scenario is to blame, so nothing that goes wrong is a finding. */
static enum status ask_between_runs(struct powersync *self, struct error *error)
{
    double seconds = self->timeout_seconds;
    enum status status =
        ask(self, seconds > START_TIMEOUT_SECONDS ? seconds : START_TIMEOUT_SECONDS, error);
    if (status == STATUS_OK) status = failure(self, error);
    if (status == STATUS_OK) return status;
    subprocess_stop(&self->child, NULL);
    return error_set(error, STATUS_ENVIRONMENT, "%s", error->message);
}

static bool lists(const json_t *reply, const char *list, const char *name)
{
    const json_t *names = json_object_get(reply, list);
    for (size_t i = 0; i < json_array_size(names); i++) {
        const char *listed = json_string_value(json_array_get(names, i));
        if (listed && strcmp(listed, name) == 0) return true;
    }
    return false;
}

static void note_what_it_lacks(struct lacks *lacks, const json_t *reply)
{
    lacks->capabilities = 0;
    for (unsigned bit = 1; bit & CAN_EVERYTHING; bit <<= 1)
        if (!lists(reply, "capabilities", capability_name(bit))) lacks->capabilities |= bit;
    /* The protocol has no way to ask when a job is due, or to read a dump's rows. */
    lacks->capabilities |= CAN_VIRTUAL_TIME | CAN_LOAD;
    for (size_t i = 0; i < KNOB_TOTAL; i++)
        lacks->knobs[i] = !lists(reply, "knobs", knob_table[i].name) &&
                          knob_table[i].offset != offsetof(struct knobs, settle_steps);
    lacks->fixes = 0;
    for (enum fault fault = 0; fault < FAULT_TOTAL; fault++)
        if (lists(reply, "faults", fault_table[fault].name)) lacks->fixes |= fault_bit(fault);
}

static enum status start_child(struct powersync *self, struct error *error)
{
    /* What an earlier process left may still be locked by its transaction. */
    enum status status = lent_databases_drop(self->databases, error);
    if (status == STATUS_OK) status = launch_adapter(&self->launch, &self->child, error);
    if (status == STATUS_OK) {
        protocol_open(&self->child.request, self->options.checkout, self->options.uri,
                      lent_database_name(self->databases, LENT_STORAGE),
                      lent_database_name(self->databases, LENT_SOURCE), self->options.keep);
        status = ask_between_runs(self, error);
    }
    launch_tidy(&self->launch);
    if (status == STATUS_OK) note_what_it_lacks(&self->provider.lacks, self->reply);
    return status;
}

static enum status start(struct service_port *port, const struct job_request *request,
                         struct port_job **job)
{
    struct powersync *self = service_of(port);
    int64_t id = ++self->jobs_started;
    if (self->child.id) protocol_start(&self->child.request, id, request);
    *job = heap_new(struct port_job);
    (*job)->id = id;
    return STATUS_OK;
}

static void send_source_log(struct powersync *self)
{
    struct source *source = self->setup.source;
    struct relay *relay = &self->relay;
    int64_t head = source->methods->head(source);
    while (relay->appended < head) {
        struct source_entry entry = source->methods->entry(source, ++relay->appended);
        protocol_append(&self->child.request, &relay->arena, &entry);
        arena_reset(&relay->arena);
    }
}

static enum job_progress progress_of(const json_t *reply)
{
    struct text progress = member_text(reply, "progress");
    if (text_is(progress, "made")) return PROGRESS_MADE;
    if (text_is(progress, "waits")) return PROGRESS_WAITS;
    return text_is(progress, "stalled") ? PROGRESS_STALLED : PROGRESS_DONE;
}

static enum status step(struct service_port *port, struct port_job *job,
                        enum job_progress *progress)
{
    struct powersync *self = service_of(port);
    struct error *error = self->setup.context.error;
    *progress = PROGRESS_DONE;
    if (!self->child.id)
        return error_set(error, STATUS_ENVIRONMENT, "the service's process is gone");

    send_source_log(self);
    protocol_step(&self->child.request, job->id, self->provider.keeps_time);
    double seconds = self->timeout_seconds + SECONDS_PER_ENTRY * (double)self->relay.appended;
    enum status status = ask(self, seconds, error);
    if (status != STATUS_OK) return status;

    const json_t *spent = json_object_get(self->reply, "spent");
    self->provider.spent.seconds += (double)member_integer(spent, "elapsed_us") / 1e6;
    self->provider.spent.processor_seconds += (double)member_integer(spent, "processor_us") / 1e6;
    status = relay_events(&self->relay, json_object_get(self->reply, "events"));
    if (status == STATUS_OK) status = failure(self, error);
    if (status == STATUS_OK) *progress = progress_of(self->reply);
    return self->relay.is_objected_to && status != STATUS_ENVIRONMENT ? STATUS_BROKEN : status;
}

static void end(struct service_port *port, struct port_job *job, enum job_state ending)
{
    struct powersync *self = service_of(port);
    int64_t id = job->id;
    free(job);
    if (self->child.id) protocol_end(&self->child.request, id, ending != JOB_DONE);
}

static void set(struct service_port *port, struct setting setting)
{
    struct powersync *self = service_of(port);
    if (self->child.id && !self->provider.lacks.knobs[setting.knob - knob_table])
        protocol_set(&self->child.request, setting);
}

static enum status due(struct service_port *port, struct due *next, bool *is_idle)
{
    (void)port, (void)is_idle;
    *next = (struct due){.time_ms = NEVER};
    return STATUS_OK;
}

static void close_port(struct service_port *port)
{
    struct powersync *self = service_of(port);
    storage_release(self->options.mirrors, port->storage);
    arena_free(&self->relay.arena);
    self->child.request.size = 0;
    port->storage = NULL;
}

/* A knob at its default is not sent, so that the checkout's own constant is what runs. */
static void send_knobs(struct powersync *self)
{
    for (const struct knob *knob = knob_table; knob < knob_table + KNOB_TOTAL; knob++) {
        int64_t value = knobs_get(&self->setup.context.knobs, knob);
        if (value != knob->usual) set(&self->port, (struct setting){knob, value});
    }
}

static enum status open_port(struct service_provider *provider, const struct service_setup *setup,
                             struct service_port **port)
{
    static const struct service_methods methods = {start, step, end, set, due, close_port};
    struct powersync *self = (struct powersync *)provider;
    struct error *error = setup->context.error;
    if (setup->index > 0) return error_lacks(error, capability_name(CAN_VIRTUAL_TIME), NULL);

    enum status status = self->child.id ? STATUS_OK : start_child(self, error);
    if (status != STATUS_OK) return status;
    lent_databases_hand_over(self->databases);
    protocol_reset(&self->child.request);
    status = ask_between_runs(self, error);
    struct backend *mirror = NULL;
    if (status == STATUS_OK) status = storage_acquire(self->options.mirrors, &mirror, error);
    if (status != STATUS_OK) return status;

    self->setup = *setup;
    self->port = (struct service_port){&methods, mirror};
    self->relay = (struct relay){.setup = &self->setup, .mirror = mirror};
    self->jobs_started = 0;
    provider->spent = (struct time_spent){0};
    send_knobs(self);
    *port = &self->port;
    return STATUS_OK;
}

static enum status read_timeout(double *seconds, struct error *error)
{
    const char *given = getenv("BUCKETSIM_SERVICE_TIMEOUT");
    char *rest = NULL;
    *seconds = given && *given ? strtod(given, &rest) : USUAL_TIMEOUT_SECONDS;
    if (*seconds > 0 && !(rest && *rest)) return STATUS_OK;
    return error_set(error, STATUS_BAD_INPUT,
                     "BUCKETSIM_SERVICE_TIMEOUT must be a number of seconds above 0, not '%s'",
                     given);
}

enum status powersync_open(const struct powersync_options *options,
                           struct service_provider **provider, struct error *error)
{
    if (!storage_spec_is_server(options->uri))
        return error_set(error, STATUS_BAD_INPUT,
                         "the real service needs a MongoDB replica set for its scratch databases: "
                         "give --backend mongodb://...");
    struct powersync *self = heap_new(struct powersync);
    self->provider.open = open_port;
    self->options = *options;
    self->codes.arena = &self->arena;
    enum status status = read_timeout(&self->timeout_seconds, error);
    if (status == STATUS_OK) status = lent_databases_open(options->uri, &self->databases, error);
    if (status == STATUS_OK) status = start_child(self, error);
    if (status == STATUS_OK)
        *provider = &self->provider;
    else
        powersync_close(&self->provider, &(struct error){0});
    return status;
}

enum status powersync_close(struct service_provider *provider, struct error *error)
{
    struct powersync *self = (struct powersync *)provider;
    subprocess_stop(&self->child, NULL);
    launch_tidy(&self->launch);
    if (self->databases && self->options.keep) lent_databases_keep(self->databases);
    enum status status = self->databases ? lent_databases_drop(self->databases, error) : STATUS_OK;
    lent_databases_close(self->databases);
    json_decref(self->reply);
    arena_free(&self->arena);
    free(self);
    return status;
}

const char *powersync_kept(const struct service_provider *provider, size_t index)
{
    const struct powersync *self = (const struct powersync *)provider;
    return self->options.keep && index < LENT_DATABASES ? lent_database_name(self->databases, index)
                                                        : NULL;
}
