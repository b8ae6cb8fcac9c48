#include "sim/check/model/instance_model.h"

#include "core/base/number.h"
#include "sim/check/check.h"

struct owned_state {
    const struct state_type *type;
    void *state;
    struct owned_state *next;
};

void *state_of(const struct instance_model *model, struct owned_state **states,
               const struct state_type *type)
{
    /* An instance has some thirty states, and every event asks for a few. */
    struct owned_state **recent = NULL;
    if (states == &model->states) {
        recent = &model->recent_states[(uintptr_t)type / sizeof *type % RECENT_STATES];
        if (*recent && (*recent)->type == type) return (*recent)->state;
    }
    for (struct owned_state *each = *states; each; each = each->next) {
        if (each->type != type) continue;
        if (recent) *recent = each;
        return each->state;
    }
    struct owned_state added = {type, arena_zeroed(model->arena, 1, type->size), *states};
    *states = arena_copy(model->arena, &added, sizeof added);
    if (type->free) vector_push(&model->run->all_states, *states);
    return added.state;
}

void states_zero(struct owned_state *states)
{
    for (; states; states = states->next) memset(states->state, 0, states->type->size);
}

void states_free(struct run_model *run)
{
    vector_each (each, &run->all_states) (*each)->type->free((*each)->state);
}

static void begin_step(struct instance_model *model)
{
    model->steps++;
    model->has_loaded |= model->actor->activity == ACTIVITY_LOAD;
    if (model->source->source->last_change == 0) return;
    int64_t limit = model->instance->context.knobs.row_max_chars;
    model->row_limit.low = min_i64(model->row_limit.low, limit);
    model->row_limit.high = max_i64(model->row_limit.high, limit);
}

static void see_transaction(struct instance_model *model, const struct transaction *transaction)
{
    model->stages_changed = false;
    /* Once `layout` or `keep` is broken, the histories no longer match storage. */
    if (violations_have(model->violations, INVARIANT_LAYOUT) ||
        violations_have(model->violations, INVARIANT_KEEP))
        return;
    vector_each (write, &transaction->writes) {
        enum collection_kind kind = write->collection.kind;
        if (kind == COLLECTION_SYNC_CONFIG) model_write_config(model, write);
        if (kind == COLLECTION_SOURCE_TABLE) model_write_table(model, write);
        if (kind == COLLECTION_OP_ID_SEQUENCE &&
            text_is(doc_get(write->document, "_id").bytes, "main"))
            model->op_counter = doc_integer(write->document, "op_id");
        TELL_CHECKS(model, written, model, write);
    }
    model_edit_buckets(model, transaction);
    model_write_streams(model, transaction);
}

void model_see(struct instance_model *model, const struct run_event *event)
{
    model->actor = event->actor;
    switch (event->kind) {
    case EVENT_STEP_BEGIN: begin_step(model); break;
    case EVENT_APPLY: see_transaction(model, event->transaction); break;
    case EVENT_DROP:
        model_drop_tables(model, event->collection);
        model_drop_buckets(model, event->collection);
        break;
    case EVENT_CONNECT: model_client(model, event->connection)->config = NULL; break;
    case EVENT_LINE: model_see_line(model_client(model, event->line.connection), event); break;
    default: break;
    }
    model_see_job(model, event);
    vector_each (handler, &model->run->on[event->kind]) (*handler)(model, event);

    if (event->kind != EVENT_REST || !model->served || model->served->published.count == 0) return;
    vector_each (client, &model->run->clients)
        if (*client && (*client)->model == model && connection_must_settle((*client)->connection))
            TELL_CHECKS(model, client_settled, *client);
}

void model_free(struct instance_model *model)
{
    vector_each (stream, &model->streams)
        map_each (entry, &(*stream)->buckets) history_free(entry->value);
    vector_each (config, &model->configs) vector_free(&(*config)->published);
}

struct stream_model *model_stream(struct instance_model *model, int64_t id)
{
    for (size_t i = model->streams.count; i-- > 0;)
        if (model->streams.items[i]->id == id) return model->streams.items[i];
    struct arena *arena = model->arena;
    struct stream_model *stream = arena_new(arena, struct stream_model);
    stream->id = id;
    stream->resume_lsn = stream->flushed_lsn = -1;
    stream->configs.arena = stream->tables.arena = stream->buckets.arena = arena;
    stream->unfinished_tables.arena = stream->newest_tables.arena = arena;
    stream->of_unlisted = (struct published_checkpoint){.op = -1, .lsn = -1};
    vector_push(&model->streams, stream);
    return stream;
}

struct config_model *model_config(struct instance_model *model, struct text id)
{
    struct map_entry *entry = map_add(&model->configs_by_id, id, model->arena);
    if (entry->value) return entry->value;
    struct config_model *config = entry->value = arena_new(model->arena, struct config_model);
    config->id = entry->key;
    config->no_checkpoint_before = -1;
    config->number = model->configs.count + 1;
    for (enum id_kind kind = 0; kind < ID_KINDS; kind++)
        config->mapping[kind].arena = config->by_id[kind].arena = config->by_name[kind].arena =
            model->arena;
    vector_push(&model->configs, config);
    return config;
}

struct history *model_bucket(struct instance_model *model, int64_t stream, struct text name)
{
    struct map_entry *entry = map_add(&model_stream(model, stream)->buckets, name, model->arena);
    if (!entry->value) {
        struct history *history = entry->value = arena_new(model->arena, struct history);
        history->name = entry->key;
        history->stream = model_stream(model, stream);
    }
    return entry->value;
}

bool model_knows_bucket(struct instance_model *model, int64_t stream, struct text name)
{
    return map_get(&model_stream(model, stream)->buckets, name) != NULL;
}

struct published_checkpoint config_checkpoint(const struct config_model *config)
{
    if (config->published.count == 0) return (struct published_checkpoint){.op = -1, .lsn = -1};
    return *vector_last(&config->published);
}

struct published_checkpoint stream_checkpoint(const struct stream_model *stream)
{
    struct published_checkpoint highest = stream->of_unlisted;
    vector_each (config, &stream->configs) {
        struct published_checkpoint checkpoint = config_checkpoint(*config);
        highest.op = max_i64(highest.op, checkpoint.op);
        highest.lsn = max_i64(highest.lsn, checkpoint.lsn);
    }
    return highest;
}

const struct named_id *config_find_id(const struct config_model *config, enum id_kind kind,
                                      int64_t id)
{
    return map_get(&config->by_id[kind], (struct text){(const char *)&id, sizeof id});
}

const struct named_id *config_find_name(const struct config_model *config, enum id_kind kind,
                                        struct text name)
{
    return map_get(&config->by_name[kind], name);
}

/* A name is NAME.STREAM.ID[...], with both numbers in hexadecimal. */
static bool is_bucket_of(struct text bucket, const struct named_id *definition, int64_t stream)
{
    if (!text_starts_with(bucket, definition->name)) return false;
    const int64_t numbers[] = {stream, definition->id};
    size_t at = definition->name.size;
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        if (at == bucket.size || bucket.data[at] != '.') return false;
        size_t start = ++at;
        while (at < bucket.size && bucket.data[at] != '.' && bucket.data[at] != '[') at++;
        if (stored_id(item_string(text_slice(bucket, start, at))) != numbers[i]) return false;
    }
    return at < bucket.size && bucket.data[at] == '[';
}

/* A definition's name may hold dots itself, so try the text before each dot. */
const struct named_id *config_definition_of(const struct config_model *config, struct text bucket)
{
    for (size_t at = 0; at < bucket.size; at++) {
        if (bucket.data[at] != '.') continue;
        const struct named_id *definition =
            config_find_name(config, BUCKET_IDS, text_slice(bucket, 0, at));
        if (definition && is_bucket_of(bucket, definition, config->stream->id)) return definition;
    }
    return NULL;
}

const struct config_model *stream_live_user(const struct stream_model *stream, enum id_kind kind,
                                            int64_t id)
{
    vector_each (config, &stream->configs)
        if (config_is_live(*config) && config_find_id(*config, kind, id)) return *config;
    return NULL;
}

static bool has_live_id(const struct table_model *table, enum id_kind kind)
{
    vector_each (id, &table->ids[kind])
        if (stream_live_user(table->stream, kind, *id)) return true;
    return false;
}

bool table_keeps_live_rows(const struct table_model *table)
{
    return has_live_id(table, BUCKET_IDS) || has_live_id(table, LOOKUP_IDS);
}

bool table_is_live(const struct table_model *table)
{
    return table_keeps_live_rows(table) || has_live_id(table, EVENT_IDS);
}

bool stream_lists_id(const struct stream_model *stream, enum id_kind kind, int64_t id)
{
    vector_each (config, &stream->configs)
        if ((*config)->stage != CONFIG_UNLISTED && config_find_id(*config, kind, id)) return true;
    return false;
}

int ids_ascending(const void *a, const void *b)
{
    return compare_i64(*(const int64_t *)a, *(const int64_t *)b);
}

bool table_has_id(const struct table_model *table, enum id_kind kind, int64_t id)
{
    size_t count = table->ids[kind].count;
    return count && bsearch(&id, table->ids[kind].items, count, sizeof id, ids_ascending);
}

bool table_serves(const struct table_model *table, const struct config_model *config)
{
    for (enum id_kind kind = 0; kind < ID_KINDS; kind++)
        vector_each (member, &table->ids[kind])
            if (config_find_id(config, kind, *member)) return true;
    return false;
}

const char *id_kind_name(enum id_kind kind)
{
    static const char *const names[ID_KINDS] = {"bucket", "lookup", "event"};
    return names[kind];
}

static int64_t hex_number(struct text digits)
{
    enum { MAX_DIGITS = 15 };
    if (!digits.data || digits.size == 0 || digits.size > MAX_DIGITS) return -1;
    int64_t number = 0;
    for (size_t i = 0; i < digits.size; i++) {
        int digit = (uint8_t)digits.data[i], letter = digit | 0x20;
        if (digit >= '0' && digit <= '9')
            number = number * 16 + digit - '0';
        else if (letter >= 'a' && letter <= 'f')
            number = number * 16 + letter - 'a' + 10;
        else
            return -1;
    }
    return number;
}

int64_t stored_id(struct bson_item item)
{
    return item.type == ITEM_STRING ? hex_number(item.bytes) : -1;
}

int64_t stored_lsn(struct bson_item item)
{
    enum { HALF = 8 };
    if (item.type != ITEM_STRING || item.bytes.size != 2 * HALF + 1) return -1;
    int64_t high = hex_number(text_slice(item.bytes, 0, HALF));
    int64_t low = hex_number(text_slice(item.bytes, HALF + 1, item.bytes.size));
    return high < 0 || high > INT32_MAX || low < 0 ? -1 : high << 32 | low;
}
