#include "sim/check/shadow.h"

#include "core/base/number.h"

void shadow_free(struct shadow *shadow)
{
    vector_each (stream, &shadow->streams)
        map_each (entry, &(*stream)->buckets) history_free(entry->value);
    vector_each (config, &shadow->configs) vector_free(&(*config)->publications);
}

struct shadow_stream *shadow_stream(struct shadow *shadow, int64_t id)
{
    for (size_t i = shadow->streams.count; i-- > 0;)
        if (shadow->streams.items[i]->id == id) return shadow->streams.items[i];
    struct arena *arena = shadow->arena;
    struct shadow_stream *stream = arena_new(arena, struct shadow_stream);
    stream->id = id;
    stream->configs.arena = stream->collections.arena = stream->events.arena = arena;
    stream->tables.arena = stream->buckets.arena = arena;
    vector_push(&shadow->streams, stream);
    return stream;
}

struct shadow_config *shadow_config(struct shadow *shadow, struct text id)
{
    for (size_t i = shadow->configs.count; i-- > 0;)
        if (text_equal(shadow->configs.items[i]->id, id)) return shadow->configs.items[i];
    struct shadow_config *config = arena_new(shadow->arena, struct shadow_config);
    config->id = text_copy(shadow->arena, id);
    config->number = shadow->configs.count + 1;
    for (enum id_kind kind = 0; kind < ID_KINDS; kind++)
        config->mapping[kind].arena = shadow->arena;
    vector_push(&shadow->configs, config);
    return config;
}

struct history *shadow_bucket(struct shadow *shadow, int64_t stream, struct text name)
{
    struct map_entry *entry = map_add(&shadow_stream(shadow, stream)->buckets, name, shadow->arena);
    if (!entry->value) {
        struct history *history = entry->value = arena_new(shadow->arena, struct history);
        history->name = entry->key;
    }
    return entry->value;
}

struct publication config_checkpoint(const struct shadow_config *config)
{
    if (config->publications.count == 0) return (struct publication){.op = -1, .position = -1};
    return *vector_last(&config->publications);
}

struct publication stream_checkpoint(const struct shadow_stream *stream)
{
    struct publication highest = {.op = -1, .position = -1};
    vector_each (config, &stream->configs) {
        struct publication checkpoint = config_checkpoint(*config);
        highest.op = max_i64(highest.op, checkpoint.op);
        highest.position = max_i64(highest.position, checkpoint.position);
    }
    return highest;
}

const struct named_id *config_find_id(const struct shadow_config *config, enum id_kind kind,
                                      int64_t id)
{
    vector_each (named, &config->mapping[kind])
        if (named->id == id) return named;
    return NULL;
}

const struct named_id *config_find_name(const struct shadow_config *config, enum id_kind kind,
                                        struct text name)
{
    vector_each (named, &config->mapping[kind])
        if (text_equal(named->name, name)) return named;
    return NULL;
}

const struct shadow_config *stream_live_user(const struct shadow_stream *stream, enum id_kind kind,
                                             int64_t id)
{
    vector_each (config, &stream->configs)
        if (config_is_live(*config) && config_find_id(*config, kind, id)) return *config;
    return NULL;
}

bool stream_lists_id(const struct shadow_stream *stream, enum id_kind kind, int64_t id)
{
    vector_each (config, &stream->configs)
        if ((*config)->stage != CONFIG_UNLISTED && config_find_id(*config, kind, id)) return true;
    return false;
}

bool table_has_id(const struct shadow_table *table, enum id_kind kind, int64_t id)
{
    vector_each (member, &table->ids[kind])
        if (*member == id) return true;
    return false;
}

bool table_serves(const struct shadow_table *table, const struct shadow_config *config)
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

int64_t stored_id(struct item item)
{
    return item.type == ITEM_STRING ? hex_number(item.bytes) : -1;
}

int64_t stored_position(struct item item)
{
    enum { HALF = 8 };
    if (item.type != ITEM_STRING || item.bytes.size != 2 * HALF + 1) return -1;
    int64_t high = hex_number(text_slice(item.bytes, 0, HALF));
    int64_t low = hex_number(text_slice(item.bytes, HALF + 1, item.bytes.size));
    return high < 0 || high > INT32_MAX || low < 0 ? -1 : high << 32 | low;
}
