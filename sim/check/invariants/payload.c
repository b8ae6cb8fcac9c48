/* `state`, for custom checkpoints: only the checkpoint event queues one, and each firing queues
 * what the event's payload query gives for the row. */
#include <inttypes.h>

#include "core/rules/row_json.h"
#include "sim/check/check.h"
#include "sim/check/invariants/once.h"

/* What the event that is firing must queue: nothing if there is no user. */
struct owed_checkpoint {
    bool is_known;
    struct text user;
    int64_t value;
    bool is_other_event; /* The event that is firing is not the checkpoint event. */
};

static struct owed_checkpoint *owed_checkpoint_of(struct instance_model *model)
{
    static const struct state_type type = {.size = sizeof(struct owed_checkpoint)};
    return state_of(model, &model->states, &type);
}

struct row_scope {
    struct scalar_scope scope;
    struct text row;
};

static struct value column_of_row(struct scalar_scope *scope, const struct expr *column)
{
    return value_of_item(doc_field(((struct row_scope *)scope)->row, column->name));
}

/* Null if several payload queries read the table, because revisions of the service differ on which
 * of them count. */
static const struct select *only_payload(const struct config_event *event, struct text table)
{
    const struct select *found = NULL;
    vector_each (payload, &event->payloads) {
        if (!table_pattern_matches(&(*payload)->output->table, table)) continue;
        if (found) return NULL;
        found = *payload;
    }
    return found;
}

static struct text field_text(struct arena *arena, struct text payload, const char *name)
{
    struct value value = value_of_item(doc_field(payload, text_of(name)));
    return value_is_key(value) ? value_to_text(arena, value) : (struct text){0};
}

static struct owed_checkpoint work_out(struct instance_model *model, const struct select *select,
                                       struct text row)
{
    struct owed_checkpoint owed = {.is_known = true};
    if (!row.data) return owed;
    struct row_scope scope = {{.arena = model->scratch, .column = column_of_row}, row};
    if (!scalar_passes(&scope.scope, select->where)) {
        /* Later revisions of the service ignore a payload's filter in old config editions. */
        owed.is_known = !scope.scope.failure &&
                        model->instance->context.knobs.event_equality == EVENT_EQUALITY_DRAFT;
        return owed;
    }
    struct text payload = row_document(&scope.scope, select, row);
    if (scope.scope.failure) return owed;

    struct text user = field_text(model->scratch, payload, "user_id");
    struct text client = field_text(model->scratch, payload, "client_id");
    if (!user.data || !text_to_i64(field_text(model->scratch, payload, "checkpoint"), &owed.value))
        return owed;
    struct buffer name = {.arena = model->arena};
    buffer_append(&name, user);
    if (client.data) buffer_byte(&name, '/');
    buffer_append(&name, client);
    owed.user = buffer_text(&name);
    return owed;
}

/* `firing` is null if the last firing has ended and no other has begun. */
static void see_firing(struct instance_model *model, const struct observed_event *firing)
{
    struct owed_checkpoint *owed = owed_checkpoint_of(model);
    if (owed->user.data)
        violation_add(model->violations, INVARIANT_STATE,
                      "the event's payload gives custom checkpoint %" PRId64
                      " for user %s, but none was queued",
                      owed->value, quoted_name(model->violations, owed->user));
    *owed = (struct owed_checkpoint){
        .is_other_event = firing && !text_equal(firing->name, model->instance->checkpoint_event)};
    if (!firing || owed->is_other_event) return;

    const struct config_event *event = once_definition(model, firing);
    const struct select *select = event ? only_payload(event, firing->table) : NULL;
    if (select) *owed = work_out(model, select, firing->row);
}

static void see_queued(struct instance_model *model, const struct observed_checkpoint *queued)
{
    struct owed_checkpoint *owed = owed_checkpoint_of(model);
    if (owed->is_other_event)
        violation_add(model->violations, INVARIANT_STATE,
                      "custom checkpoint %" PRId64
                      " of user %s was written by an event that is not the checkpoint event",
                      queued->value, quoted_name(model->violations, queued->user));
    if (!owed->is_known) return;
    if (!owed->user.data || !text_equal(owed->user, queued->user) || owed->value != queued->value)
        violation_add(model->violations, INVARIANT_STATE,
                      "custom checkpoint %" PRId64
                      " of user %s is not what the event's payload gives",
                      queued->value, quoted_name(model->violations, queued->user));
    owed->user = (struct text){0};
}

static void see_step_end(struct instance_model *model, const struct run_event *event)
{
    (void)event;
    see_firing(model, NULL);
}

static void see_notice(struct instance_model *model, const struct run_event *event)
{
    const struct notice *notice = event->notice;
    if (notice->kind == NOTICE_CUSTOM_QUEUED)
        see_queued(model, &notice->custom);
    else
        see_firing(model, notice->kind == NOTICE_EVENT_FIRED ? &notice->event : NULL);
}

const struct check payload_check = {
    .name = "state of event payloads",
    .needs = EVIDENCE_TRANSACTIONS | EVIDENCE_NOTICES,
    .on = {[EVENT_STEP_END] = see_step_end, [EVENT_NOTICE] = see_notice},
};
