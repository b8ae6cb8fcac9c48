#include "backends/mongodb/query.h"

#include <math.h>

#include "core/base/number.h"
#include "core/store/key.h"

enum { RANGES_PER_FILTER = 100 };

static const struct index_info ID_INDEX = {INDEX_KEY, "_id_", {"_id"}, .unique = true};
static const struct bson_item LEAST = {.type = ITEM_MIN_KEY}, GREATEST = {.type = ITEM_MAX_KEY};

/* name: {key: item} */
static void put_nested(struct buffer *out, const char *name, const char *key, struct bson_item item)
{
    size_t inner = doc_begin_field(out, name, ITEM_DOCUMENT);
    doc_put(out, key, item);
    doc_end(out, inner);
}

/* An _id, with `padding` for the parts that the key lacks. */
static struct bson_item id_of(struct arena *arena, enum collection_kind kind, const struct key *key,
                              struct bson_item padding)
{
    const char *const *fields = collection_table[kind].id_fields;
    if (!fields[0]) return key->parts[0];
    struct buffer out = {.arena = arena};
    size_t id = doc_begin(&out);
    for (size_t i = 0; i < 2; i++)
        doc_put(&out, fields[i], i < key->count ? key->parts[i] : padding);
    return item_document(doc_end(&out, id));
}

struct text filter_by_keys(struct arena *arena, enum collection_kind kind, const struct key *keys,
                           size_t count)
{
    struct buffer out = {.arena = arena};
    size_t filter = doc_begin(&out), id = doc_begin_field(&out, "_id", ITEM_DOCUMENT);
    size_t list = doc_begin_field(&out, "$in", ITEM_ARRAY);
    for (size_t i = 0; i < count; i++)
        doc_put_element(&out, i, id_of(arena, kind, &keys[i], LEAST));
    doc_end(&out, list);
    doc_end(&out, id);
    return doc_end(&out, filter);
}

static bool starts_after_low(const struct key_range *range)
{
    return range->low.count && range->low_open;
}

static bool ends_after_high(const struct key_range *range)
{
    return !range->high.count || !range->high_open;
}

struct text filter_by_ranges(struct arena *arena, const struct scan *scan,
                             const struct key_range *ranges, size_t count)
{
    enum collection_kind kind = scan->collection.kind;
    struct buffer out = {.arena = arena};
    size_t filter = doc_begin(&out), branches = doc_begin_field(&out, "$or", ITEM_ARRAY);
    for (size_t i = 0; i < count; i++) {
        bool after_low = starts_after_low(&ranges[i]), after_high = ends_after_high(&ranges[i]);
        size_t branch = doc_begin_element(&out, i, ITEM_DOCUMENT);
        size_t id = doc_begin_field(&out, "_id", ITEM_DOCUMENT);
        doc_put(&out, after_low ? "$gt" : "$gte",
                id_of(arena, kind, &ranges[i].low, after_low ? GREATEST : LEAST));
        doc_put(&out, after_high ? "$lte" : "$lt",
                id_of(arena, kind, &ranges[i].high, after_high ? GREATEST : LEAST));
        doc_end(&out, id);
        if (scan->bounds_min_op) put_nested(&out, "min_op", "$lte", item_i64(scan->max_min_op));
        doc_end(&out, branch);
    }
    doc_end(&out, branches);
    return doc_end(&out, filter);
}

/* The least number above this one. That is the next double below 2^53, where doubles lie closer
 * together than integers, and the next integer from there to 2^63. */
static struct bson_item next_number(struct bson_item number)
{
    double real = number.type == ITEM_DOUBLE ? number.real : (double)number.integer;
    if (isnan(real)) return item_real(-INFINITY);
    if (real == INFINITY) return item_string(TEXT(""));
    bool is_int64 = number.type != ITEM_DOUBLE || (real >= -0x1p63 && real < 0x1p63);
    if (!is_int64 || fabs(real) < 0x1p53) return item_real(nextafter(real, INFINITY));
    int64_t whole = item_integer(number);
    return whole == INT64_MAX ? item_real(0x1p63) : item_i64(whole + 1);
}

/* Adds one to a copy of the bytes. False if they were all ones, and are now all zeros. */
static bool increment(struct buffer *out, struct text bytes)
{
    buffer_append(out, bytes);
    for (size_t i = bytes.size; i--;)
        if ((out->data[i] = (char)((uint8_t)out->data[i] + 1))) return true;
    return false;
}

/* The least value that sorts after this one. */
static struct bson_item next_value(struct arena *arena, struct bson_item item)
{
    struct buffer out = {.arena = arena};
    switch (item.type) {
    case ITEM_MIN_KEY: return item_null();
    case ITEM_NULL: return item_real(NAN);
    case ITEM_INT32:
    case ITEM_INT64:
    case ITEM_DOUBLE: return next_number(item);
    case ITEM_BOOL: return item.integer ? item_date(INT64_MIN) : item_bool(true);
    case ITEM_DATE: return item.integer == INT64_MAX ? GREATEST : item_date(item.integer + 1);
    case ITEM_STRING:
        buffer_append(&out, item.bytes);
        buffer_byte(&out, '\0');
        break;
    case ITEM_DOCUMENT:
        buffer_append(&out, text_slice(item.bytes, 0, item.bytes.size - 1));
        doc_put(&out, "\1", LEAST); /* The driver refuses an empty name. */
        doc_end(&out, 0);
        break;
    case ITEM_BINARY:
        if (!increment(&out, item.bytes) && ++item.subtype == 0) buffer_byte(&out, '\0');
        break;
    case ITEM_OID:
        if (!increment(&out, item.bytes)) return item_bool(false);
        break;
    default: return GREATEST;
    }
    item.bytes = buffer_text(&out);
    return item;
}

/* The op id before this one. The only descending index field holds op ids. */
static struct bson_item previous_op_id(struct bson_item id)
{
    int64_t number = item_integer(id);
    return number == INT64_MIN ? LEAST : item_i64(number - 1);
}

static bool descends(const struct index_info *index, size_t position)
{
    return index->last_descends && !index->fields[position + 1];
}

/* The index position of the first entry that begins with `bound`, or with `after`, the position
 * just past the last such entry. */
static struct bson_item index_place(struct arena *arena, const struct index_info *index,
                                    const struct key *bound, bool after)
{
    struct buffer out = {.arena = arena};
    size_t place = doc_begin(&out);
    for (size_t i = 0; index->fields[i]; i++) {
        struct bson_item part = after != descends(index, i) ? GREATEST : LEAST;
        if (i < bound->count) part = bound->parts[i];
        if (i < bound->count && after && !index->fields[i + 1])
            part = descends(index, i) ? previous_op_id(part) : next_value(arena, part);
        doc_put(&out, index->fields[i], part);
    }
    return item_document(doc_end(&out, place));
}

static void put_order(struct buffer *out, const char *name, const struct index_info *index,
                      int direction, bool breaks_ties)
{
    size_t order = doc_begin_field(out, name, ITEM_DOCUMENT);
    for (size_t i = 0; index->fields[i]; i++) {
        doc_put(out, index->fields[i], item_i32(descends(index, i) ? -direction : direction));
        if (strcmp(index->fields[i], "_id") == 0) breaks_ties = false;
    }
    if (breaks_ties) doc_put(out, "_id", item_i32(direction));
    doc_end(out, order);
}

/* The filter of a partial index. For any other index it is empty. */
static struct text partial_filter(struct arena *arena, const struct index_info *index)
{
    struct buffer out = {.arena = arena};
    size_t filter = doc_begin(&out);
    if (index->partial) put_nested(&out, index->fields[0], "$exists", item_bool(true));
    return doc_end(&out, filter);
}

static bool is_filtered(const struct scan *scan)
{
    return scan->index == INDEX_KEY && collection_table[scan->collection.kind].id_fields[0];
}

size_t key_bytes(const struct key *key)
{
    size_t bytes = 0;
    for (size_t i = 0; i < key->count; i++) bytes += item_size(key->parts[i]);
    return bytes;
}

size_t query_max_ranges(const struct scan *scan)
{
    size_t largest = 1;
    for (size_t i = 0; i < scan->range_count; i++)
        largest =
            max_size(largest, key_bytes(&scan->ranges[i].low) + key_bytes(&scan->ranges[i].high));
    return min_size(is_filtered(scan) ? RANGES_PER_FILTER : 1, QUERY_MAX_KEY_BYTES / largest);
}

/* $gt and $lt match values of one type only. Where a field may hold several types, the range is
 * given instead as the options `min` and `max`, which are positions in the index. */
bool query_for_scan(struct arena *arena, const struct scan *scan, const struct key_range *ranges,
                    size_t count, size_t limit, struct query *query)
{
    if (scan->index == INDEX_NATURAL) {
        struct text natural = DOCUMENT(arena, {"$natural", item_i32(1)});
        query->filter = partial_filter(arena, &ID_INDEX);
        query->options = DOCUMENT(arena, {"hint", item_document(natural)});
        return true;
    }
    enum collection_kind kind = scan->collection.kind;
    const struct index_info *index =
        scan->index == INDEX_KEY
            ? &ID_INDEX
            : &collection_table[kind].indexes[collection_index_slot(kind, scan->index)];
    struct buffer out = {.arena = arena};
    size_t options = doc_begin(&out);
    if (is_filtered(scan)) {
        query->filter = filter_by_ranges(arena, scan, ranges, count);
    } else {
        struct buffer encoded = {.arena = arena};
        struct encoded_range bounds = key_encode_range(&encoded, index, ranges);
        struct bson_item min = index_place(arena, index, &ranges->low, starts_after_low(ranges));
        struct bson_item max = index_place(arena, index, &ranges->high, ends_after_high(ranges));
        if (text_compare(bounds.low, bounds.high) >= 0 || key_compare_parts(min, max) == 0)
            return false;
        query->filter = partial_filter(arena, index);
        doc_put(&out, "min", min);
        doc_put(&out, "max", max);
    }
    doc_put(&out, "hint", item_string(text_of(index->label)));
    put_order(&out, "sort", index, scan->descending ? -1 : 1, !index->unique);
    if (limit && limit <= INT32_MAX) doc_put(&out, "limit", item_i64((int64_t)limit));
    if (scan->without_ops) put_nested(&out, "projection", "ops", item_i32(0));
    query->options = doc_end(&out, options);
    return true;
}

struct text pipeline_for_sums(struct arena *arena, struct text filter, bool by_bucket)
{
    static const struct {
        const char *name, *accumulator, *field;
    } totals[] = {
        {"checksum", "$sum", "$checksum"}, {"count", "$sum", "$count"},
        {"size", "$sum", "$size"},         {"first_op", "$min", "$min_op"},
        {"last_op", "$max", "$_id.o"},     {"has_clear_op", "$max", "$has_clear_op"},
    };
    struct buffer out = {.arena = arena};
    size_t pipeline = doc_begin(&out);
    put_nested(&out, "0", "$match", item_document(filter));
    size_t stage = doc_begin_element(&out, 1, ITEM_DOCUMENT);
    size_t group = doc_begin_field(&out, "$group", ITEM_DOCUMENT);
    doc_put(&out, "_id", by_bucket ? item_string(TEXT("$_id.b")) : item_null());
    put_nested(&out, "documents", "$sum", item_i32(1));
    for (size_t i = 0; i < COUNT_OF(totals); i++)
        put_nested(&out, totals[i].name, totals[i].accumulator,
                   item_string(text_of(totals[i].field)));
    doc_end(&out, group);
    doc_end(&out, stage);
    return doc_end(&out, pipeline);
}

void put_index_definition(struct buffer *out, const struct index_info *index)
{
    put_order(out, "key", index, 1, false);
    doc_put(out, "name", item_string(text_of(index->label)));
    if (index->unique) doc_put(out, "unique", item_bool(true));
    if (index->partial)
        doc_put(out, "partialFilterExpression", item_document(partial_filter(out->arena, index)));
}
