#include "sim/library/bucketsim.h"

#include <sqlite3.h>

#include "core/base/memory.h"
#include "core/base/utf8.h"
#include "sim/host/version.h"
#include "sim/report/listing.h"
#include "sim/report/text_report.h"

struct bucketsim {
    struct runner *runner; /* Opened when first needed. */
    struct buffer backend; /* Empty for the default. */
    struct parsed_options options;
    struct arena arena; /* For the options. */

    /* The results of the last call. */
    struct run_outcome outcome;
    struct json_listing listing;
    struct buffer report, json;
};

const char *bucketsim_version(void) { return VERSION_NUMBER; }

struct bucketsim *bucketsim_new(void)
{
    /* Once SQLite is initialised its process-wide settings are frozen, so the SQLite backend cannot
     * change those of the host program. */
    sqlite3_initialize();
    return calloc(1, sizeof(struct bucketsim));
}

static enum status close_runner(void *argument)
{
    struct bucketsim *sim = argument;
    return runner_close(sim->runner, &sim->outcome.error);
}

void bucketsim_free(struct bucketsim *sim)
{
    if (!sim) return;
    memory_guard(close_runner, sim, &sim->outcome.error);
    buffer_free(&sim->backend);

    arena_free(&sim->arena);
    buffer_free(&sim->report);
    buffer_free(&sim->json);
    free(sim);
}

/* The listing's callback is given only its buffer. That buffer is a member of the handle, so the
 * handle is found from its address. */
static void collect_json(struct buffer *out)
{
    struct bucketsim *sim =
        (struct bucketsim *)(void *)((char *)out - offsetof(struct bucketsim, listing.out));
    buffer_append(&sim->json, buffer_text(out));
    out->size = 0;
}

static void write_report(struct bucketsim *sim, const struct scenario *scenario)
{
    enum status status = sim->outcome.status;
    if (status == STATUS_BROKEN) {
        struct buffer rerun = {0};
        report_rerun(&rerun, scenario->file, &sim->options.run,
                     sim->backend.size ? buffer_text(&sim->backend).data : NULL, NULL, false);
        report_failure(&sim->report, &sim->outcome, scenario, buffer_text(&rerun), false);
        buffer_free(&rerun);
    } else if (status != STATUS_OK) {
        report_error(&sim->report, &sim->outcome.error, scenario, false);
    }
    buffer_text(&sim->report);
    buffer_text(&sim->json);
}

/* One call of the library: an option and its value, or a scenario's name and text. */
struct request {
    struct bucketsim *sim;
    const char *name, *text;
    bool is_run;
    struct arena arena;
};

/* Reports that memory ran out. The rows are left out, since they may be what filled it. */
static enum status report_exhaustion(void *argument)
{
    const struct request *request = argument;
    struct bucketsim *sim = request->sim;
    if (request->is_run) {
        error_locate(&sim->outcome.error, request->name, 0, 0);
        sim->listing = json_listing_new(collect_json, request->name);
        json_listing_close(&sim->listing, &sim->outcome, NULL);
    }
    write_report(sim, &(struct scenario){0});
    return STATUS_OK;
}

/* `work` stores its result in `sim->outcome`, and returns STATUS_OK. Any other status therefore
 * means that memory ran out. */
static enum bucketsim_status call_guarded(guarded_work *work, struct request request)
{
    struct bucketsim *sim = request.sim;
    struct error error;
    sim->outcome = (struct run_outcome){0};
    sim->report.size = sim->json.size = 0;
    enum status status = memory_guard(work, &request, &error);
    arena_free(&request.arena);
    if (status != STATUS_OK) {
        error.line = sim->outcome.error.line;
        sim->outcome = (struct run_outcome){.status = status, .error = error};
        buffer_free(&sim->listing.out);
        buffer_free(&sim->report);
        buffer_free(&sim->json);
        if (memory_guard(report_exhaustion, &request, &error) != STATUS_OK)
            sim->report.size = sim->json.size = 0;
    }
    switch (sim->outcome.status) {
    case STATUS_OK: return BUCKETSIM_OK;
    case STATUS_BROKEN: return BUCKETSIM_FAILED;
    case STATUS_BAD_INPUT: return BUCKETSIM_BAD_INPUT;
    default: return BUCKETSIM_ENVIRONMENT;
    }
}

static enum status set_backend(struct bucketsim *sim, struct text spec, struct error *error)
{
    struct runner *runner;
    enum status status = runner_open(spec.data, false, &runner, error);
    if (status != STATUS_OK) return status;
    status = runner_close(sim->runner, error);
    sim->runner = runner;
    sim->backend.size = 0;
    buffer_append(&sim->backend, spec);
    return status;
}

static enum status set_option(struct bucketsim *sim, const char *name, const char *value,
                              struct error *error)
{
    static const char *const names[] = {"backend", "profile", "fault", "set", "no-checks", "allow"};
    sim->options.arena = &sim->arena;
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (strcmp(name, names[i]) != 0) continue;
        bool takes_value = strcmp(name, "no-checks") != 0;
        if (takes_value != (value != NULL))
            return error_set(error, STATUS_BAD_INPUT, "option '%s' takes %s value", name,
                             value ? "no" : "a");
        if (strcmp(name, "backend") == 0) return set_backend(sim, text_of(value), error);
        return run_option_parse(&sim->options, name, value, error);
    }
    return error_unknown(error, "option", text_of(name),
                         text_nearest(text_of(name), names, COUNT_OF(names), sizeof *names));
}

static enum status take_option(void *argument)
{
    const struct request *request = argument;
    struct bucketsim *sim = request->sim;
    sim->outcome.status = set_option(sim, request->name, request->text, &sim->outcome.error);
    write_report(sim, &(struct scenario){0});
    return STATUS_OK;
}

enum bucketsim_status bucketsim_option(struct bucketsim *sim, const char *name, const char *value)
{
    return call_guarded(take_option,
                        (struct request){.sim = sim, .name = name ? name : "", .text = value});
}

/* Gives text the same checks of size and encoding as a scenario file gets. */
static enum status parse_text(const char *name, struct text text, struct arena *arena,
                              struct scenario *scenario, struct error *error)
{
    if (text_starts_with(text, TEXT("\xef\xbb\xbf"))) text = text_slice(text, 3, text.size);
    size_t valid = utf8_valid_prefix(text);
    if (text.size > SCENARIO_MAX_BYTES)
        error_set(error, STATUS_BAD_INPUT, "the text is over %d MiB", SCENARIO_MAX_BYTES >> 20);
    else if (valid < text.size)
        error_set(error, STATUS_BAD_INPUT, "byte %zu of the text is not UTF-8", valid + 1);
    else
        return scenario_parse(name, text, arena, scenario, error);
    return error_locate(error, name, 0, 0);
}

/* Reads the file of that name unless a text is given. */
static enum status run(void *argument)
{
    struct request *request = argument;
    struct bucketsim *sim = request->sim;
    const char *name = request->name, *given = request->text;
    struct error *error = &sim->outcome.error;
    struct scenario scenario = {.file = name};
    enum status status = given ? parse_text(name, text_of(given), &request->arena, &scenario, error)
                               : scenario_load(name, &request->arena, &scenario, error);
    if (status == STATUS_OK && !sim->runner) status = runner_open(NULL, false, &sim->runner, error);
    sim->outcome.status = status;

    sim->listing = json_listing_new(collect_json, name);
    sim->options.run.sink = &sim->listing.sink;
    if (status == STATUS_OK) runner_run(sim->runner, &scenario, &sim->options.run, &sim->outcome);
    json_listing_close(&sim->listing, &sim->outcome, NULL);
    write_report(sim, &scenario);
    return STATUS_OK;
}

enum bucketsim_status bucketsim_run_file(struct bucketsim *sim, const char *path)
{
    return call_guarded(run, (struct request){sim, path ? path : "", NULL, .is_run = true});
}

enum bucketsim_status bucketsim_run_text(struct bucketsim *sim, const char *name, const char *text)
{
    return call_guarded(run,
                        (struct request){sim, name ? name : "-", text ? text : "", .is_run = true});
}

const char *bucketsim_report(const struct bucketsim *sim)
{
    return sim->report.size ? sim->report.data : "";
}

const char *bucketsim_json(const struct bucketsim *sim)
{
    return sim->json.size ? sim->json.data : "";
}

const char *bucketsim_invariant(const struct bucketsim *sim)
{
    return sim->outcome.status == STATUS_BROKEN ? sim->outcome.error.code : "";
}

int bucketsim_line(const struct bucketsim *sim)
{
    return sim->outcome.status == STATUS_OK ? 0 : sim->outcome.error.line;
}
