#include "core/rules/config_reader.h"

static const struct node nothing = {.kind = NODE_MAP};

const struct node *entry_as(struct reader *reader, struct entry entry, enum node_kind kind)
{
    if (!entry.key) return &nothing;
    if (entry.value->kind == kind) return entry.value;
    if (entry.value->kind == NODE_SCALAR && strstr(entry.value->text.data, "\xc2\xa0"))
        refuse_node(&reader->diagnosis, entry.value,
                    "this holds a no-break space, which YAML does not take for a blank");
    refuse_node(&reader->diagnosis, entry.value->type == SCALAR_NULL ? entry.key : entry.value,
                "'%s' must be a %s", entry.key->text.data, kind == NODE_MAP ? "map" : "list");
    return &nothing;
}

bool reader_next_entry(const struct reader *reader, const struct node *map, size_t *index,
                       struct entry *entry)
{
    if (reader->diagnosis.failed || *index >= map->children.count) return false;
    *entry = (struct entry){map->children.items[*index], map->children.items[*index + 1]};
    *index += 2;
    return true;
}

void reader_sort_keys(struct reader *reader, const struct node *map, const char *const *names,
                      size_t count, struct entry *found)
{
    memset(found, 0, count * sizeof *found);
    struct entry entry;
    for (size_t at = 0; reader_next_entry(reader, map, &at, &entry);) {
        size_t i = 0;
        while (i < count && !text_is(entry.key->text, names[i])) i++;
        if (i < count) {
            found[i] = entry;
            continue;
        }
        struct error unknown;
        error_unknown(&unknown, "key", entry.key->text,
                      text_nearest(entry.key->text, names, count, sizeof *names));
        refuse_node(&reader->diagnosis, entry.key, "%s", unknown.message);
    }
}

bool entry_bool(struct reader *reader, struct entry entry, bool otherwise)
{
    if (!entry.value) return otherwise;
    if (entry.value->type == SCALAR_BOOL) return entry.value->number != 0;
    refuse_node(&reader->diagnosis, entry.value, "'%s' must be true or false, without quotes",
                entry.key->text.data);
    return otherwise;
}

int entry_int(struct reader *reader, struct entry entry, int least, int most, int otherwise)
{
    if (!entry.value) return otherwise;
    for (int choice = least; choice <= most && entry.value->type == SCALAR_NUMBER; choice++)
        if (entry.value->number == choice) return choice;
    refuse_node(&reader->diagnosis, entry.value,
                "'%s' must be a number from %d to %d, without quotes", entry.key->text.data, least,
                most);
    return otherwise;
}

static struct text read_precision(struct reader *reader, struct entry entry, bool iso8601)
{
    static const char *const choices[] = {"seconds", "milliseconds", "microseconds", "nanoseconds"};
    if (!iso8601)
        refuse_node(&reader->diagnosis, entry.key,
                    "'timestamp_max_precision' needs 'timestamps_iso8601'");
    for (size_t i = 0; i < COUNT_OF(choices); i++)
        if (text_is(entry.value->text, choices[i])) return entry.value->text;
    refuse_node(&reader->diagnosis, entry.value,
                "the precision must be seconds, milliseconds, microseconds or nanoseconds");
    return TEXT("");
}

static void refuse_later_options(struct reader *reader, const struct node *options)
{
    struct entry entry;
    for (size_t at = 0; reader_next_entry(reader, options, &at, &entry);) {
        if (!text_is(entry.key->text, "source_table_options")) continue;
        refuse_node(&reader->diagnosis, entry.key,
                    "'source_table_options' is not supported: it came with service 1.27.1, which "
                    "is later than the one that bucketsim models");
        reader->diagnosis.error->code = "unsupported";
    }
}

void config_read_options(struct reader *reader, struct entry section)
{
    enum { EDITION, STORAGE, TYPES, FIXED_JSON, PRECISION, ISO8601, ENGINE, VERSIONED, KEYS };
    static const char *const names[KEYS] = {"edition",
                                            "storage_version",
                                            "custom_postgres_types",
                                            "fixed_json_extract",
                                            "timestamp_max_precision",
                                            "timestamps_iso8601",
                                            "unstable_sqlite_expression_engine",
                                            "versioned_bucket_ids"};
    struct config *config = reader->config;
    struct entry keys[KEYS];
    refuse_later_options(reader, entry_as(reader, section, NODE_MAP));
    reader_sort_keys(reader, entry_as(reader, section, NODE_MAP), names, KEYS, keys);
    config->edition = entry_int(reader, keys[EDITION], 1, 3, 1);
    config->storage_version = entry_int(reader, keys[STORAGE], 2, 4, 0);
    if (config->storage_version == 3)
        warn_node(&reader->diagnosis, config->text, keys[STORAGE].key,
                  "storage version 3 is unstable: a later service may drop it");
    reader->fixed_json = entry_bool(reader, keys[FIXED_JSON], config->edition >= 2);
    bool iso8601 = entry_bool(reader, keys[ISO8601], config->edition >= 2);
    config->sqlite_engine = entry_bool(reader, keys[ENGINE], false);
    if (config->sqlite_engine) {
        if (config->edition < 3)
            refuse_node(&reader->diagnosis, keys[ENGINE].key, "'%s' needs edition 3",
                        names[ENGINE]);
        if (!reader->fixed_json)
            refuse_node(&reader->diagnosis, keys[ENGINE].key, "'%s' needs 'fixed_json_extract'",
                        names[ENGINE]);
        warn_node(&reader->diagnosis, config->text, keys[ENGINE].key,
                  "%s is not simulated: a row that meets a function, a cast or a NOT is refused",
                  names[ENGINE]);
    }
    for (size_t i = TYPES; i < KEYS; i++) {
        if (!keys[i].key) continue;
        struct text value = i == PRECISION
                                ? read_precision(reader, keys[i], iso8601)
                                : text_of(entry_bool(reader, keys[i], false) ? "true" : "false");
        vector_push(&config->options, (struct config_option){text_of(names[i]), value});
    }
}
