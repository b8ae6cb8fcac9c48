/* `load`: a run that starts from real storage. */
#include "sim/service/model/load.h"
#include "sim/run/command.h"

struct loading {
    struct import_listener listener;
    struct call *call;
};

static void adopt_row(struct import_listener *self, const struct loaded_row *row)
{
    source_db_adopt(&((struct loading *)self)->call->world->source, row);
}

static void yield_note(struct import_listener *self, const char *sentence)
{
    call_yield(((struct loading *)self)->call, item_string(text_of(sentence)));
}

static enum status run_load(struct call *call)
{
    struct world *world = call->world;
    if (world->has_deployed)
        return call_reject(call, NULL,
                           "load needs empty storage: put it before any command that deploys or "
                           "uses storage");

    struct instance *instance = world->in_use;
    struct actor actor = actor_new(world, ACTIVITY_LOAD);
    world->has_deployed = true;
    struct loading loading = {{adopt_row, yield_note}, call};
    step_begin(instance, &actor);
    enum status status =
        dump_load(&instance->context, call_text(call, "DUMP").data,
                  call_text(call, "database").data, world->now_ms, &loading.listener);
    instance_restart_jobs(instance);
    if (status_is_lost_write(status))
        status = call_reject(call, NULL, "a load cannot be made to fail: put `fail` after it");
    return step_end(instance, status);
}

const struct command load_commands[] = {
    {.name = "load",
     .usage = "load DUMP [database=NAME]",
     .summary = "Starts from the served stream of real storage, whose ops count as history",
     .parameters = PARAMETERS({"DUMP", TYPE_PATH, REQUIRED | MAY_BE_SERVER},
                              {"database", TYPE_NAME, OPTIONAL}),
     .fields = FIELDS("note"),
     .run = run_load},
    {0},
};
