#include "tests/tools/served_events.h"

#include "core/base/json.h"

static void begin(struct buffer *out, const char *member, const char *word)
{
    json_element(out);
    buffer_byte(out, '{');
    json_field_string(out, member, text_of(word));
}

static void put_hex(struct buffer *out, const char *name, struct text bytes)
{
    json_key(out, name);
    buffer_byte(out, '"');
    buffer_hex(out, bytes);
    buffer_byte(out, '"');
}

static void put_collection(struct buffer *out, const struct collection *collection)
{
    char name[COLLECTION_NAME_BYTES];
    json_field_string(out, "collection", collection_name(collection, name));
}

static void put_place(struct buffer *out, int64_t stream, int64_t lsn)
{
    json_field_i64(out, "stream", stream);
    json_field_i64(out, "position", lsn);
}

static void write_actor(struct buffer *out, const struct actor *actor)
{
    static const char *const activities[] = {
        "replicate", "snapshot",         "compact",   "sync", "deploy",
        "cleanup",   "write-checkpoint", "hand-made", "load", "query"};
    begin(out, "event", "begin");
    json_field_string(out, "activity", text_of(activities[actor->activity]));
    json_field_string(out, "name", actor->name);
    json_field_i64(out, "serial", actor->serial);
    json_field_i64(out, "steps", actor->steps);
    json_field_i64(out, "max_op", actor->max_op);
}

static void write_transaction(struct buffer *out, const struct transaction *transaction)
{
    static const char *const kinds[] = {"insert", "replace", "delete"};
    begin(out, "event", "apply");
    buffer_string(out, ",\"writes\":[");
    vector_each (write, &transaction->writes) {
        begin(out, "kind", kinds[write->kind]);
        put_collection(out, &write->collection);
        put_hex(out, "document", write->document);
        buffer_byte(out, '}');
    }
    buffer_byte(out, ']');
}

static void write_row(struct buffer *out, struct row row)
{
    struct buffer values = {0};
    size_t start = doc_begin(&values);
    for (size_t i = 0; i < row.count; i++) {
        struct bson_item value = row.values[i];
        bool is_null =
            value.type == ITEM_MISSING || (value.type == ITEM_STRING && !value.bytes.data);
        doc_put_element(&values, i, is_null ? item_null() : value);
    }
    begin(out, "event", "row");
    put_hex(out, "values", doc_end(&values, start));
    buffer_free(&values);
}

static void write_bucket_read(struct buffer *out, const struct observed_bucket_read *read)
{
    json_element(out);
    buffer_byte(out, '{');
    json_field_string(out, "bucket", read->bucket);
    json_field_i64(out, "after", read->after);
    json_field_i64(out, "next_after", read->next_after);
    buffer_string(out, ",\"ops\":[");
    for (const struct observed_op *op = read->ops; op < read->ops + read->op_count; op++) {
        begin(out, "kind", (char[]){op->kind, '\0'});
        json_field_i64(out, "id", op->id);
        json_field_i64(out, "checksum", op->checksum);
        json_field_string(out, "table", op->table);
        json_field_string(out, "row_id", op->row_id);
        json_field_string(out, "subkey", op->subkey);
        json_field_string(out, "data", op->data);
        buffer_byte(out, '}');
    }
    buffer_string(out, "]}");
}

static void write_read(struct buffer *out, const struct observed_read *read)
{
    begin(out, "event", "read");
    json_field_i64(out, "stream", read->stream);
    json_field_i64(out, "until", read->checkpoint);
    json_field_bool(out, "more", read->more);
    buffer_string(out, ",\"buckets\":[");
    for (size_t i = 0; i < read->bucket_count; i++) write_bucket_read(out, &read->buckets[i]);
    buffer_byte(out, ']');
}

static void write_firing(struct buffer *out, const struct observed_event *fired)
{
    struct arena scratch = {0};
    begin(out, "event", "fired");
    put_place(out, fired->stream, fired->lsn);
    json_field_string(out, "name", fired->name);
    json_field_i64(out, "id", fired->id);
    json_field_string(out, "change", text_of(fired->change));
    json_field_string(out, "table", fired->table);
    put_hex(out, "key", DOCUMENT(&scratch, {"_id", fired->key}));
    if (fired->row.data) put_hex(out, "row", fired->row);
    arena_free(&scratch);
}

static bool write_notice(struct buffer *out, const struct notice *notice)
{
    switch (notice->kind) {
    case NOTICE_READ_CALL: write_read(out, &notice->read); return true;
    case NOTICE_EVENT_FIRED: write_firing(out, &notice->event); return true;
    case NOTICE_JOB_STARTED:
    case NOTICE_CHANGE_SAVED:
        begin(out, "event", notice->kind == NOTICE_JOB_STARTED ? "job-started" : "change-saved");
        put_place(out, notice->job.stream, notice->job.lsn);
        return true;
    case NOTICE_CUSTOM_QUEUED:
    case NOTICE_CUSTOM_READ:
        begin(out, "event", notice->kind == NOTICE_CUSTOM_READ ? "custom-read" : "custom-queued");
        json_field_i64(out, "stream", notice->custom.stream);
        json_field_i64(out, "id", notice->custom.event_id);
        json_field_string(out, "user", notice->custom.user);
        json_field_i64(out, "number", notice->custom.value);
        return true;
    default: return false;
    }
}

void served_event_write(struct buffer *out, const struct run_event *event)
{
    switch (event->kind) {
    case EVENT_STEP_BEGIN: write_actor(out, event->actor); break;
    case EVENT_APPLY: write_transaction(out, event->transaction); break;
    case EVENT_ROW: write_row(out, event->row); break;
    case EVENT_STEP_END:
        begin(out, "event", "end");
        json_field_bool(out, "finished", event->actor->finished);
        break;
    case EVENT_CREATE:
    case EVENT_DROP:
        begin(out, "event", event->kind == EVENT_CREATE ? "create" : "drop");
        put_collection(out, event->collection);
        break;
    case EVENT_SENT:
        begin(out, "event", "line");
        json_field_string(out, "text", event->sent->text);
        put_place(out, event->sent->origin.stream, event->sent->origin.lsn);
        put_hex(out, "config", (struct text){event->sent->origin.config.bytes, OID_BYTES});
        break;
    case EVENT_COMMIT:
        begin(out, "event", "commit");
        put_place(out, event->commit.stream, event->commit.lsn);
        json_field_i64(out, "cursor", event->commit.cursor);
        json_field_bool(out, "published", event->commit.published);
        json_field_bool(out, "is_served", event->commit.is_served);
        break;
    case EVENT_SUM:
        begin(out, "event", "sum");
        json_field_string(out, "bucket", event->sum.bucket);
        json_field_i64(out, "stream", event->sum.stream);
        json_field_i64(out, "after", event->sum.after);
        json_field_i64(out, "until", event->sum.until);
        json_field_i64(out, "checksum", event->sum.checksum);
        json_field_bool(out, "full", event->sum.full);
        break;
    case EVENT_REQUEST_STORED:
        begin(out, "event", "request-stored");
        json_field_string(out, "user", event->request->user);
        json_field_i64(out, "number", event->request->number);
        json_field_i64(out, "head", event->request->head);
        break;
    case EVENT_NOTICE:
        if (!write_notice(out, event->notice)) return;
        break;
    default: return;
    }
    buffer_byte(out, '}');
}
