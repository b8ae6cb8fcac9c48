/* Event delivery, and the reference handler that turns one event into custom checkpoints. */
#include "core/base/observer.h"
#include "core/replicate/job.h"
#include "core/rules/value.h"

void writer_queue_checkpoint(struct writer *writer, const struct custom_checkpoint *checkpoint)
{
    custom_queue_add(&writer->checkpoints, checkpoint);

    struct notice notice = {
        .kind = NOTICE_CUSTOM_QUEUED,
        .custom = {.stream = writer->options.stream,
                   .user = checkpoint->user,
                   .value = checkpoint->number},
    };
    if (!config_is_legacy(writer->configs.items))
        definition_from_hex(checkpoint->event_id, &notice.custom.event_id);
    observer_notify(writer->context, &notice);
}

static struct text column_as_text(struct arena *arena, struct text payload, const char *name)
{
    struct value value = value_of_item(doc_field(payload, text_of(name)));
    return value_is_key(value) ? value_to_text(arena, value) : (struct text){0};
}

/* A payload without a user or an integer checkpoint is ignored. */
static void handle_payload(struct writer *writer, const struct reader *event, struct text payload)
{
    struct arena *arena = &writer->evaluation.arena;
    struct text user = column_as_text(arena, payload, "user_id");
    struct text client = column_as_text(arena, payload, "client_id");
    struct text digits = column_as_text(arena, payload, "checkpoint");

    struct custom_checkpoint checkpoint = {.event_id = event->hex};
    if (!user.data || !text_to_i64(digits, &checkpoint.number)) return;
    checkpoint.user = checkpoint_user_name(arena, user, client);
    writer_queue_checkpoint(writer, &checkpoint);
}

static void handle_event(struct writer *writer, const struct reader *event,
                         const struct change *change)
{
    const struct text *wanted = writer->options.checkpoint_event;
    if (!wanted || !wanted->data || !text_equal(*wanted, event->definition->name)) return;
    if (change->kind == ENTRY_DELETE) return;

    enum event_mode mode = (enum event_mode)writer->context->knobs.event_equality;
    evaluate_event(&writer->evaluation, event->definition, mode, change->route->table, change->row);
    writer_note_evaluation(writer);
    vector_each (payload, &writer->evaluation.payloads) handle_payload(writer, event, *payload);
    evaluation_reset(&writer->evaluation);
}

static const char *change_name(enum entry_kind kind)
{
    return kind == ENTRY_INSERT ? "insert" : kind == ENTRY_UPDATE ? "update" : "delete";
}

void events_fire(struct writer *writer, const struct readers *events, const struct change *change)
{
    vector_each (event, events) {
        struct notice notice = {
            .kind = NOTICE_EVENT_FIRED,
            .event = {.stream = writer->options.stream,
                      .name = event->definition->name,
                      .id = config_is_legacy(writer->configs.items) ? 0 : event->id,
                      .lsn = change->lsn,
                      .change = change_name(change->kind),
                      .table = change->route->table,
                      .key = change->key,
                      .row = change->row},
        };
        observer_notify(writer->context, &notice);
        handle_event(writer, event, change);
    }
}
