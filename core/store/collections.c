#include "core/store/collections.h"

#include "core/base/hex.h"

/* clang-format off */
const struct collection_info collection_table[COLLECTION_KINDS] = {
    [COLLECTION_BUCKET_DATA] = {"bucket_data", SUFFIX_STREAM_AND_ID, .id_fields = {"b", "o"}},
    [COLLECTION_BUCKET_STATE] = {"bucket_state", SUFFIX_STREAM, .id_fields = {"d", "b"},
        .index_count = 2, .indexes = {
        {INDEX_LAST_OP, "bucket_updates", {"last_op"}, .unique = true},
        {INDEX_NEXT_CHECK, "next_compact_check", {"next_compact_check"}, .partial = true}}},
    [COLLECTION_BUCKET_REPLACEMENTS] = {"bucket_replacements", SUFFIX_STREAM,
        .id_fields = {"d", "b"}},
    [COLLECTION_SOURCE_RECORDS] = {"source_records", SUFFIX_STREAM_AND_TABLE,
        .index_count = 1, .indexes = {
        {INDEX_PENDING_DELETE, "pending_delete", {"pending_delete"}, .partial = true}}},
    [COLLECTION_SOURCE_TABLE] = {"source_table", SUFFIX_STREAM,
        .index_count = 2, .indexes = {
        {INDEX_SOURCE_LOOKUP, "source_lookup",
            .fields = {"connection_id", "schema_name", "table_name", "relation_id"}},
        {INDEX_LATEST_DELETE, "latest_pending_delete", {"latest_pending_delete"},
            .partial = true}}},
    [COLLECTION_PARAMETER_INDEX] = {"parameter_index", SUFFIX_STREAM_AND_ID,
        .index_count = 1, .indexes = {
        {INDEX_LOOKUP, "lookup_op_id", {"lookup", "key", "_id"}, .last_descends = true}}},
    [COLLECTION_CUSTOM_CHECKPOINTS] = {"custom_checkpoint_requests", SUFFIX_STREAM_AND_ID,
        .index_count = 3, .indexes = {
        {INDEX_USER, "user_unique", {"user_id"}, .unique = true},
        {INDEX_OP_ID, "op_id", .fields = {"op_id"}},
        {INDEX_REQUESTED_AT, "checkpoint_requested_at", {"checkpoint_requested_at"},
            .partial = true}}},
    [COLLECTION_SYNC_RULES] = {.prefix = "sync_rules"},
    [COLLECTION_SYNC_CONFIG] = {.prefix = "sync_config"},
    [COLLECTION_OP_ID_SEQUENCE] = {.prefix = "op_id_sequence"},
    [COLLECTION_WRITE_CHECKPOINTS] = {"write_checkpoints",
        .index_count = 3, .indexes = {
        {INDEX_USER, "user_id", .fields = {"user_id"}},
        {INDEX_PROCESSED_AT, "processed_at_lsn", .fields = {"processed_at_lsn"}},
        {INDEX_REQUESTED_AT, "checkpoint_requested_at", {"checkpoint_requested_at"},
            .partial = true}}},
    [COLLECTION_LEGACY_CHECKPOINTS] = {"custom_write_checkpoints",
        .index_count = 3, .indexes = {
        {INDEX_USER, "user_sync_rule_unique", {"user_id", "sync_rules_id"}, .unique = true},
        {INDEX_OP_ID, "op_id", .fields = {"op_id"}},
        {INDEX_REQUESTED_AT, "checkpoint_requested_at", {"checkpoint_requested_at"},
            .partial = true}}},
};
/* clang-format on */

size_t collection_index_slot(enum collection_kind kind, enum index_name name)
{
    for (size_t slot = 0; slot < collection_table[kind].index_count; slot++)
        if (collection_table[kind].indexes[slot].name == name) return slot;
    UNREACHABLE();
}

static const char DIGITS[] = "0123456789abcdef";

static char *put_number(char *at, uint64_t number, unsigned base)
{
    size_t length = 1;
    for (uint64_t rest = number / base; rest; rest /= base) length++;
    *at++ = '_';
    for (size_t i = length; i--; number /= base) at[i] = DIGITS[number % base];
    return at + length;
}

struct text collection_name(const struct collection *collection, char name[COLLECTION_NAME_BYTES])
{
    const struct collection_info *info = &collection_table[collection->kind];
    char *at = name;
    for (const char *letter = info->prefix; *letter; letter++) *at++ = *letter;
    if (info->suffix != SUFFIX_NONE) at = put_number(at, (uint64_t)collection->stream, 10);
    if (info->suffix == SUFFIX_STREAM_AND_ID) at = put_number(at, (uint64_t)collection->id, 16);
    if (info->suffix == SUFFIX_STREAM_AND_TABLE) {
        *at++ = '_';
        at = hex_write(at, collection->table.bytes, OID_BYTES);
    }
    *at = '\0';
    return (struct text){name, (size_t)(at - name)};
}

/* Takes an underscore and the digits after it, as many as keep the number an int64. */
static int64_t take_number(struct text *rest, int base)
{
    if (!rest->data || rest->size == 0) return 0;
    int64_t number = 0;
    size_t end = 1;
    for (; end < rest->size; end++) {
        const char *digit = memchr(DIGITS, rest->data[end], (size_t)base);
        if (!digit || number > (INT64_MAX - (digit - DIGITS)) / base) break;
        number = number * base + (digit - DIGITS);
    }
    *rest = text_slice(*rest, end, rest->size);
    return number;
}

/* Parses leniently, then prints the result and accepts it only if that gives the same name. */
bool collection_parse(struct text name, struct collection *collection)
{
    for (enum collection_kind kind = 0; kind < COLLECTION_KINDS; kind++) {
        const struct collection_info *info = &collection_table[kind];
        if (!text_starts_with(name, text_of(info->prefix))) continue;
        struct text rest = text_slice(name, strlen(info->prefix), name.size);
        *collection = (struct collection){.kind = kind};
        if (info->suffix != SUFFIX_NONE) collection->stream = take_number(&rest, 10);
        if (info->suffix == SUFFIX_STREAM_AND_ID) collection->id = take_number(&rest, 16);
        if (info->suffix == SUFFIX_STREAM_AND_TABLE && rest.size)
            text_from_hex(text_slice(rest, 1, rest.size), (uint8_t *)collection->table.bytes,
                          OID_BYTES);
        char spelled[COLLECTION_NAME_BYTES];
        return text_equal(name, collection_name(collection, spelled));
    }
    return false;
}
