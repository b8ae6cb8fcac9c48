/* Each kind of event in a reply has a function here, and an entry in the table at the end. */
#include "sim/service/powersync/protocol.h"

static enum status malformed(const struct relay *relay, const char *what)
{
    return error_set(relay->setup->context.error, STATUS_ENVIRONMENT,
                     "the service's adapter reported %s", what);
}

static enum status emit(struct relay *relay, struct run_event event)
{
    struct listener *listener = relay->setup->listener;
    event.actor = &relay->actor;
    relay->is_objected_to |= !listener->see(listener, &event);
    return STATUS_OK;
}

static enum status notify(struct relay *relay, struct notice notice)
{
    return emit(relay, (struct run_event){EVENT_NOTICE, .notice = &notice});
}

/* No value if the member is missing, or is not a sound document. */
static struct text member_document(struct relay *relay, const json_t *object, const char *name)
{
    struct text hex = member_text(object, name);
    uint8_t *bytes = arena_alloc(&relay->arena, hex.size / 2 + 1);
    struct text document = {(const char *)bytes, hex.size / 2};
    size_t offset;
    bool is_sound = hex.data && text_from_hex(hex, bytes, document.size) &&
                    doc_check(document, &offset, &(struct error){0}) == STATUS_OK;
    return is_sound ? document : (struct text){0};
}

/* The index of the member's word among these, or `count`. */
static size_t member_choice(const json_t *object, const char *name, const char *const *words,
                            size_t count)
{
    size_t index = 0;
    while (index < count && !text_is(member_text(object, name), words[index])) index++;
    return index;
}

static enum status begin_step(struct relay *relay, const json_t *event)
{
    /* In the order of enum activity. */
    static const char *const activities[] = {
        "replicate", "snapshot",         "compact",   "sync", "deploy",
        "cleanup",   "write-checkpoint", "hand-made", "load", "query"};
    size_t activity = member_choice(event, "activity", activities, COUNT_OF(activities));
    if (activity == COUNT_OF(activities)) return malformed(relay, "an unknown activity");
    bool has_max_op = json_object_get(event, "max_op") != NULL;
    relay->actor =
        (struct actor){.activity = (enum activity)activity,
                       .name = member_text(event, "name"),
                       .serial = member_integer(event, "serial"),
                       .steps = member_integer(event, "steps"),
                       .max_op = has_max_op ? member_integer(event, "max_op") : INT64_MAX};
    relay->is_in_step = true;
    return emit(relay, (struct run_event){.kind = EVENT_STEP_BEGIN});
}

static enum status end_step(struct relay *relay, const json_t *event)
{
    relay->actor.finished = member_is_true(event, "finished");
    relay->is_in_step = false;
    return emit(relay, (struct run_event){.kind = EVENT_STEP_END});
}

/* Writes to a collection that bucketsim does not know are passed over. */
static enum status apply(struct relay *relay, const json_t *event)
{
    static const char *const kinds[] = {"insert", "replace", "delete"}; /* As in enum write_kind. */
    const json_t *writes = json_object_get(event, "writes");
    struct transaction transaction = {.writes.arena = &relay->arena};
    for (size_t i = 0; i < json_array_size(writes); i++) {
        const json_t *given = json_array_get(writes, i);
        size_t kind = member_choice(given, "kind", kinds, COUNT_OF(kinds));
        struct write write = {(enum write_kind)kind,
                              .document = member_document(relay, given, "document")};
        if (kind == COUNT_OF(kinds) || doc_get(write.document, "_id").type == ITEM_MISSING)
            return malformed(relay, "a malformed write");
        if (collection_parse(member_text(given, "collection"), &write.collection))
            vector_push(&transaction.writes, write);
    }
    if (transaction.writes.count == 0) return STATUS_OK;

    struct error *error = relay->setup->context.error;
    if (relay->mirror->methods->apply(relay->mirror, &transaction, error) != STATUS_OK)
        return error_set(error, STATUS_ENVIRONMENT, "cannot follow a write of the service: %s",
                         error->message);
    return emit(relay, (struct run_event){EVENT_APPLY, .transaction = &transaction});
}

static enum status create_or_drop(struct relay *relay, const json_t *event)
{
    struct collection collection;
    if (!collection_parse(member_text(event, "collection"), &collection)) return STATUS_OK;
    bool creates = text_is(member_text(event, "event"), "create");
    const struct backend_methods *methods = relay->mirror->methods;
    enum status status = (creates ? methods->create : methods->drop)(relay->mirror, &collection,
                                                                     relay->setup->context.error);
    if (status != STATUS_OK) return status;
    return emit(relay,
                (struct run_event){creates ? EVENT_CREATE : EVENT_DROP, .collection = &collection});
}

static enum status add_marker(struct relay *relay, const json_t *event)
{
    (void)event;
    struct source *source = relay->setup->source;
    return source->methods->write_marker(source, ENTRY_STANDALONE_MARKER, 0, &relay->appended,
                                         relay->setup->context.error);
}

static enum status give_row(struct relay *relay, const json_t *event)
{
    struct text document = member_document(relay, event, "values");
    if (!document.data) return malformed(relay, "a malformed row");
    VECTOR(struct bson_item) values = {.arena = &relay->arena};
    for (struct doc_cursor value = doc_fields(document); doc_next(&value);)
        vector_push(&values, value.item);
    return emit(relay, (struct run_event){EVENT_ROW, .row = {NULL, values.items, values.count}});
}

static enum status send_line(struct relay *relay, const json_t *event)
{
    struct sent_line sent = {
        member_text(event, "text"),
        {member_integer(event, "stream"), .lsn = member_integer(event, "position")}};
    if (!text_from_hex(member_text(event, "config"), (uint8_t *)sent.origin.config.bytes,
                       OID_BYTES))
        return malformed(relay, "a line of no config");
    return emit(relay, (struct run_event){EVENT_SENT, .sent = &sent});
}

static enum status see_commit(struct relay *relay, const json_t *event)
{
    struct observed_commit commit = {.stream = member_integer(event, "stream"),
                                     .lsn = member_integer(event, "position"),
                                     .cursor = member_integer(event, "cursor"),
                                     .published = member_is_true(event, "published"),
                                     .is_served = member_is_true(event, "is_served")};
    if (commit.lsn > relay->appended) return malformed(relay, "a commit beyond the source log");
    return emit(relay, (struct run_event){EVENT_COMMIT, .commit = commit});
}

static enum status see_sum(struct relay *relay, const json_t *event)
{
    return emit(relay,
                (struct run_event){EVENT_SUM, .sum = {.bucket = member_text(event, "bucket"),
                                                      .stream = member_integer(event, "stream"),
                                                      .after = member_integer(event, "after"),
                                                      .until = member_integer(event, "until"),
                                                      .checksum = member_integer(event, "checksum"),
                                                      .full = member_is_true(event, "full")}});
}

static enum status see_request(struct relay *relay, const json_t *event)
{
    struct checkpoint_request request = {member_text(event, "user"),
                                         member_integer(event, "number"),
                                         member_integer(event, "head"), *relay->setup->now_ms};
    return emit(relay, (struct run_event){EVENT_REQUEST_STORED, .request = &request});
}

static struct observed_bucket_read bucket_read_of(struct relay *relay, const json_t *bucket)
{
    const json_t *given = json_object_get(bucket, "ops");
    struct observed_op *ops =
        arena_array(&relay->arena, struct observed_op, json_array_size(given));
    for (size_t i = 0; i < json_array_size(given); i++) {
        const json_t *op = json_array_get(given, i);
        struct text kind = member_text(op, "kind");
        ops[i] = (struct observed_op){member_integer(op, "id"),      member_integer(op, "checksum"),
                                      *(kind.data ? kind.data : ""), member_text(op, "table"),
                                      member_text(op, "row_id"),     member_text(op, "subkey"),
                                      member_text(op, "data")};
    }
    return (struct observed_bucket_read){
        member_text(bucket, "bucket"), member_integer(bucket, "after"),
        member_integer(bucket, "next_after"), ops, json_array_size(given)};
}

static enum status see_read(struct relay *relay, const json_t *event)
{
    const json_t *given = json_object_get(event, "buckets");
    VECTOR(struct observed_bucket_read) buckets = {.arena = &relay->arena};
    for (size_t i = 0; i < json_array_size(given); i++)
        vector_push(&buckets, bucket_read_of(relay, json_array_get(given, i)));
    struct observed_read read = {member_integer(event, "stream"), member_integer(event, "until"),
                                 buckets.items, buckets.count,
                                 .more = member_is_true(event, "more")};
    return notify(relay, (struct notice){NOTICE_READ_CALL, .read = read});
}

static enum status see_job(struct relay *relay, const json_t *event)
{
    bool starts = text_is(member_text(event, "event"), "job-started");
    return notify(relay, (struct notice){starts ? NOTICE_JOB_STARTED : NOTICE_CHANGE_SAVED,
                                         .job = {member_integer(event, "stream"),
                                                 member_integer(event, "position")}});
}

static enum status see_firing(struct relay *relay, const json_t *event)
{
    static const char *const changes[] = {"insert", "update", "delete"};
    size_t change = member_choice(event, "change", changes, COUNT_OF(changes));
    if (change == COUNT_OF(changes)) return malformed(relay, "an event for an unknown change");
    struct observed_event fired = {.stream = member_integer(event, "stream"),
                                   .name = member_text(event, "name"),
                                   .id = member_integer(event, "id"),
                                   .lsn = member_integer(event, "position"),
                                   .change = changes[change],
                                   .table = member_text(event, "table"),
                                   .key = doc_get(member_document(relay, event, "key"), "_id"),
                                   .row = member_document(relay, event, "row")};
    return notify(relay, (struct notice){NOTICE_EVENT_FIRED, .event = fired});
}

static enum status see_custom_checkpoint(struct relay *relay, const json_t *event)
{
    bool is_read = text_is(member_text(event, "event"), "custom-read");
    struct observed_checkpoint custom = {member_integer(event, "stream"),
                                         member_integer(event, "id"), member_text(event, "user"),
                                         member_integer(event, "number")};
    return notify(relay, (struct notice){is_read ? NOTICE_CUSTOM_READ : NOTICE_CUSTOM_QUEUED,
                                         .custom = custom});
}

static const struct event_form {
    const char *name;
    enum status (*relay)(struct relay *relay, const json_t *event);
} forms[] = {
    {"begin", begin_step},
    {"end", end_step},
    {"apply", apply},
    {"create", create_or_drop},
    {"drop", create_or_drop},
    {"marker", add_marker},
    {"row", give_row},
    {"line", send_line},
    {"commit", see_commit},
    {"sum", see_sum},
    {"request-stored", see_request},
    {"read", see_read},
    {"job-started", see_job},
    {"change-saved", see_job},
    {"fired", see_firing},
    {"custom-queued", see_custom_checkpoint},
    {"custom-read", see_custom_checkpoint},
};

static enum status relay_event(struct relay *relay, const json_t *event)
{
    for (const struct event_form *form = forms; form < forms + COUNT_OF(forms); form++) {
        if (!text_is(member_text(event, "event"), form->name)) continue;
        if (relay->is_in_step == (form->relay == begin_step))
            return malformed(relay, "an event outside a step, or one step within another");
        return form->relay(relay, event);
    }
    return malformed(relay, "an unknown event");
}

enum status relay_events(struct relay *relay, const json_t *events)
{
    enum status status = STATUS_OK;
    relay->is_objected_to = false;
    for (size_t i = 0; i < json_array_size(events) && status == STATUS_OK; i++) {
        status = relay_event(relay, json_array_get(events, i));
        arena_reset(&relay->arena);
    }
    if (relay->is_in_step) end_step(relay, NULL);
    return status;
}
