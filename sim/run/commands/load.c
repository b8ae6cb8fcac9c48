/* `load`: a run that starts from real storage. */
#include "sim/run/command.h"

static bool take(struct listener *self, const struct run_event *event)
{
    struct world *world = ((struct row_taker *)self)->call->world;
    if (event->kind == EVENT_LOADED) source_db_adopt(&world->source, event->loaded);
    return call_take_row(self, event);
}

static enum status run_load(struct call *call)
{
    struct world *world = call->world;
    if (world->has_deployed)
        return call_reject(call, NULL,
                           "load needs empty storage: put it before any command that deploys or "
                           "uses storage");
    world->has_deployed = true;
    struct row_taker taker = {{take}, call};
    enum status status = instance_run(world->in_use, "load", call_arguments(call), &taker.listener);
    if (!status_is_lost_write(status)) return status;
    return call_reject(call, NULL, "a load cannot be made to fail: put `fail` after it");
}

const struct command load_commands[] = {
    {.name = "load",
     .usage = "load DUMP [database=NAME]",
     .summary = "Starts from the served stream of real storage, whose ops count as history",
     .parameters = PARAMETERS({"DUMP", TYPE_PATH, REQUIRED | MAY_BE_SERVER},
                              {"database", TYPE_NAME, OPTIONAL}),
     .fields = FIELDS("note"),
     .brings_real_data = true,
     .needs = CAN_LOAD,
     .run = run_load},
    {0},
};
