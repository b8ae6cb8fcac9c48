#include "core/base/json.h"
#include "sim/service/powersync/protocol.h"

static void begin(struct buffer *out, const char *op)
{
    buffer_byte(out, '{');
    json_field_string(out, "op", text_of(op));
}

static void end(struct buffer *out) { buffer_string(out, "}\n"); }

static void put_document(struct buffer *out, const char *name, struct text document)
{
    json_key(out, name);
    buffer_byte(out, '"');
    buffer_hex(out, document.data ? document : TEXT("\5\0\0\0\0"));
    buffer_byte(out, '"');
}

void protocol_open(struct buffer *out, const char *checkout, const char *uri, const char *storage,
                   const char *source, bool keep)
{
    begin(out, "open");
    json_field_string(out, "checkout", text_of(checkout));
    json_field_string(out, "uri", text_of(uri));
    json_field_string(out, "storage", text_of(storage));
    json_field_string(out, "source", text_of(source));
    json_field_bool(out, "keep", keep);
    end(out);
}

void protocol_reset(struct buffer *out)
{
    begin(out, "reset");
    end(out);
}

void protocol_step(struct buffer *out, int64_t id, bool is_timed)
{
    begin(out, "step");
    json_field_i64(out, "id", id);
    if (is_timed) buffer_string(out, ",\"timed\":true");
    end(out);
}

void protocol_start(struct buffer *out, int64_t id, const struct job_request *job)
{
    begin(out, "start");
    json_field_i64(out, "id", id);
    json_field_string(out, "job", text_of(job->job));
    if (job->name.data) json_field_string(out, "name", job->name);
    put_document(out, "arguments", job->arguments);
    end(out);
}

void protocol_end(struct buffer *out, int64_t id, bool killed)
{
    begin(out, "end");
    json_field_i64(out, "id", id);
    json_field_bool(out, "killed", killed);
    end(out);
}

void protocol_set(struct buffer *out, struct setting setting)
{
    begin(out, "set");
    json_field_string(out, "knob", text_of(setting.knob->name));
    json_field_i64(out, "value", setting.value);
    end(out);
}

static const char *kind_of(const struct source_entry *entry)
{
    switch (entry->kind) {
    case ENTRY_INSERT: return "insert";
    case ENTRY_UPDATE: return "update";
    case ENTRY_DELETE: return "delete";
    case ENTRY_TRUNCATE: return "truncate";
    default: return "marker";
    }
}

void protocol_append(struct buffer *out, struct arena *scratch, const struct source_entry *entry)
{
    begin(out, "append");
    json_key(out, "entry");
    buffer_byte(out, '{');
    json_field_string(out, "kind", text_of(kind_of(entry)));
    if (!entry_is_marker(entry)) {
        json_field_string(out, "table", entry->table);
        json_field_bool(out, "ends_transaction", entry->ends_transaction);
    }
    if (entry->key.type != ITEM_MISSING)
        put_document(out, "key", DOCUMENT(scratch, {"_id", entry->key}));
    if (entry->old_key.type != ITEM_MISSING)
        put_document(out, "old_key", DOCUMENT(scratch, {"_id", entry->old_key}));
    if (entry->row.data) put_document(out, "row", entry->row);
    buffer_byte(out, '}');
    end(out);
}
