#include "sim/run/states.h"

#include "sim/run/command.h"

void *call_state(struct call *call, const void *key, size_t size, void (*close)(void *state))
{
    vector_each (state, &call->states->kept)
        if (state->key == key) return state->bytes;
    void *bytes = heap_zeroed(1, size);
    vector_push(&call->states->kept, (struct kept_state){key, bytes, close});
    return bytes;
}

void states_close(struct states *states)
{
    for (size_t i = states->kept.count; i-- > 0;) {
        struct kept_state *state = &states->kept.items[i];
        if (state->close) state->close(state->bytes);
        free(state->bytes);
    }
    vector_free(&states->kept);
}
