/* `announce`, row by row: a row comes at the highest priority of the queries that give it. `state`
 * sees a wrong priority only if the row is missing at a partial completion, which takes a race. */
#include "sim/check/invariants/state.h"

static bool may_come_at(const struct wanted_row *row, int priority)
{
    for (const struct expected_version *each = row->versions; each; each = each->next)
        if (each->answer != ANSWER_NO && each->priority <= priority) return true;
    return false;
}

int held_priority(const struct client_row *held)
{
    int priority = PRIORITY_LOWEST;
    while (priority > PRIORITY_HIGHEST && client_newest_data(held, priority - 1).data) priority--;
    return priority;
}

void announce_judge_row(struct client_model *client, const struct wanted_row *row,
                        const struct client_row *held)
{
    const struct stream_model *stream = client->config->stream;
    if (stream->has_injected_ops || stream->loaded) return;
    int priority = held_priority(held);
    bool is_late = priority > PRIORITY_HIGHEST && wanted_row_duty(row, priority - 1);
    if (!is_late && may_come_at(row, priority)) return;

    struct violations *violations = client->model->violations;
    violation_add(violations, INVARIANT_ANNOUNCE,
                  "client %s has row %s of %s at priority %d, but its queries give it a %s one",
                  client_name(client), quoted_name(violations, row->id),
                  quoted_name(violations, row->table), priority, is_late ? "higher" : "lower");
}
