/* How commands reach a service: they start its jobs, and may leave them paused under a name. */
#include <ctype.h>

#include "sim/run/engine.h"

struct named_job {
    struct job *job;
    job_rows *rows;
    const char *const *fields;
    const struct named_job *namesake; /* An earlier job of this name that was still paused. */
};

struct bson_item argument_word(const struct argument *argument)
{
    const char *word = argument->parameter->choices;
    for (int64_t i = 0; i < argument->value.integer; i++) word += strcspn(word, "|") + 1;
    return item_string(((struct text){word, strcspn(word, "|")}));
}

struct text call_arguments(const struct call *call)
{
    struct buffer out = {.arena = call->arena};
    size_t start = doc_begin(&out);
    for (size_t i = 0; i < call->argument_count; i++) {
        const struct argument *argument = &call->arguments[i];
        size_t name_at = out.size + 1;
        doc_put(&out, argument->parameter->name,
                argument->parameter->type == TYPE_CHOICE ? argument_word(argument)
                                                         : argument->value);
        for (char *letter = out.data + name_at; *letter; letter++) *letter = (char)tolower(*letter);
    }
    return doc_end(&out, start);
}

bool call_take_row(struct listener *self, const struct run_event *event)
{
    if (event->kind == EVENT_ROW) call_yield_row(((struct row_taker *)self)->call, event->row);
    return true;
}

enum status call_service(struct call *call, struct instance *instance, struct text arguments)
{
    struct row_taker taker = {{call_take_row}, call};
    return instance_run(instance, call->command->name, arguments, &taker.listener);
}

enum status call_pass_on(struct call *call)
{
    return call_service(call, call->world->in_use, call_arguments(call));
}

struct text call_job_name(const struct call *call)
{
    struct text given = call_text(call, "as");
    return given.data || !call_argument(call, "steps") ? given : text_of(call->command->name);
}

enum status call_start_job(struct call *call, struct text arguments, struct job **job)
{
    *job = job_new(call->world->in_use, call->command->name, call_job_name(call), sizeof **job);
    return job_start(*job, arguments);
}

static enum status go_on(struct call *call, const struct named_job *named)
{
    struct job *job = named->job;
    enum status status = job_run(job, call_integer(call, "steps", ALL_STEPS));
    if (job->state == JOB_RUNNING) world_remark(call->world, job, "is paused");
    call->fields = named->fields;
    if (status != STATUS_OK || (job->state != JOB_DONE && job->state != JOB_FAILED)) return status;
    vector_each (row, &job->rows) call_yield_row(call, *row);
    if (named->rows) named->rows(call, job);
    return STATUS_OK;
}

/* The newest job of that name that has not ended, or else one that has. */
static const struct named_job *job_named(const struct call *call, struct text name)
{
    const struct named_job *named = map_get(&call->engine->jobs, name);
    while (named && named->job->state != JOB_RUNNING && named->namesake) named = named->namesake;
    return named;
}

enum status call_run_job(struct call *call, struct job *job, job_rows *rows)
{
    job->is_commanded = true;
    struct named_job named = {job, rows, call->fields, NULL};
    if (!job->name.data) return go_on(call, &named);

    struct arena *arena = &call->world->arena;
    const struct named_job *earlier = job_named(call, job->name);
    if (earlier && earlier->job->state == JOB_RUNNING) named.namesake = earlier;
    struct named_job *kept = arena_copy(arena, &named, sizeof named);
    map_add(&call->engine->jobs, job->name, arena)->value = kept;
    return go_on(call, kept);
}

struct job *call_find_job(const struct call *call, struct text name)
{
    const struct named_job *named = job_named(call, name);
    return named ? named->job : NULL;
}

enum status call_resume_job(struct call *call, const struct argument *name)
{
    const struct named_job *named = job_named(call, name->value.bytes);
    if (!named)
        return call_reject(call, name, "no job is named '%.*s'; as=JOB names one",
                           TEXT_ARGS(name->value.bytes));
    return call_finds_job_ended(call, named->job) ? STATUS_OK : go_on(call, named);
}

bool call_finds_job_ended(struct call *call, const struct job *job)
{
    call->did_nothing = job->state != JOB_RUNNING;
    if (call->did_nothing)
        world_remark(call->world, job,
                     job->state == JOB_DONE     ? "does nothing: it finished"
                     : job->state == JOB_FAILED ? "does nothing: it failed"
                                                : "does nothing: it was killed");
    return call->did_nothing;
}
