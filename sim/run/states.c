/* What commands keep between calls. */
#include "sim/run/command.h"

void *call_state(struct call *call, const struct state_kind *kind)
{
    vector_each (state, &call->states->kept)
        if (state->kind == kind) return state->bytes;
    void *bytes = heap_zeroed(1, kind->size);
    vector_push(&call->states->kept, (struct kept_state){kind, bytes});
    return bytes;
}

enum status states_follow_command(struct call *call)
{
    enum status status = STATUS_OK;
    vector_each (state, &call->states->kept)
        if (status == STATUS_OK && state->kind->follow) status = state->kind->follow(state->bytes);
    return status;
}

struct map *call_map(struct call *call, const struct state_kind *kind)
{
    struct map *map = call_state(call, kind);
    map->arena = &call->world->arena;
    return map;
}

void states_close(struct states *states)
{
    for (size_t i = states->kept.count; i-- > 0;) {
        struct kept_state *state = &states->kept.items[i];
        if (state->kind->close) state->kind->close(state->bytes);
        free(state->bytes);
    }
    vector_free(&states->kept);
}
