#include "sim/client/rows.h"

#include <limits.h>

#include "core/base/doc.h"
#include "core/base/faults.h"
#include "core/base/marks.h"

/* One PUT. It is live until a later op of its bucket replaces it, and is freed once it is neither
 * live nor shown. */
struct row_version {
    struct client_row *row;
    struct client_bucket *bucket;                   /* Null if it is no longer live. */
    struct row_version *next_of_row, **link_of_row; /* The second is what points to this. */
    struct row_version *next_of_bucket, *previous_of_bucket;
    int64_t op_id;
    struct text subkey, data;
    char bytes[];
};

static struct text row_key(struct client *client, struct text table, struct text id)
{
    client->key.size = 0;
    store_u32(buffer_extend(&client->key, sizeof(uint32_t)), (uint32_t)table.size);
    buffer_append(&client->key, table);
    buffer_append(&client->key, id);
    return buffer_text(&client->key);
}

const struct client_row *client_find_row(struct client *client, struct text table, struct text id)
{
    return map_get(&client->rows, row_key(client, table, id));
}

static struct client_row *row_of(struct client *client, const struct line_op *op)
{
    struct map_entry *entry =
        map_add(&client->rows, row_key(client, op->table, op->row_id), &client->arena);
    if (!entry->value) {
        size_t table_end = sizeof(uint32_t) + op->table.size;
        struct client_row *row = arena_new(&client->arena, struct client_row);
        row->table = text_slice(entry->key, sizeof(uint32_t), table_end);
        row->id = text_slice(entry->key, table_end, entry->key.size);
        entry->value = row;
        struct map_entry *last = map_add(&client->tables, row->table, NULL);
        row->previous_of_table = last->value;
        last->value = row;
        if (op->table.size > client->longest_table_with_slash &&
            memchr(op->table.data, '/', op->table.size))
            client->longest_table_with_slash = op->table.size;
    }
    return entry->value;
}

static void enqueue(struct client *client, struct client_row *row)
{
    if (!row->queued) vector_push(&client->queue, row);
    row->queued = true;
}

static struct map_entry *crowded_entry(struct client *client, const struct client_row *row,
                                       const struct client_bucket *bucket, struct text subkey)
{
    const void *owners[] = {row, bucket};
    client->key.size = 0;
    buffer_append(&client->key, (struct text){(const char *)owners, sizeof owners});
    buffer_append(&client->key, subkey);
    return map_add(&client->crowded, buffer_text(&client->key), &client->arena);
}

static void index_version(struct client *client, struct row_version *version)
{
    crowded_entry(client, version->row, version->bucket, version->subkey)->value = version;
}

/* A query that selects no id puts a whole table on one row, so a long list gets an index. */
static struct row_version *find_version(struct client *client, struct client_row *row,
                                        const struct client_bucket *bucket, struct text subkey)
{
    enum { MOST_PASSED_OVER = 16 };
    if (row->is_crowded) return crowded_entry(client, row, bucket, subkey)->value;
    size_t passed = 0;
    struct row_version *found = row->versions;
    for (; found && !(found->bucket == bucket && text_equal(found->subkey, subkey)); passed++)
        found = found->next_of_row;
    row->is_crowded = passed > MOST_PASSED_OVER;
    for (struct row_version *each = row->versions; each && row->is_crowded;
         each = each->next_of_row)
        index_version(client, each);
    return found;
}

/* PowerSync's client core joins table, id and subkey with slashes to find the PUT that an op
 * replaces. So an op for row `b/c` of table `a` also replaces one for row `c` of table `a/b`. */
static struct row_version *find_colliding(struct client *client, const struct client_bucket *bucket,
                                          const struct line_op *op)
{
    size_t longest = client->longest_table_with_slash;
    if (longest == 0) return NULL;

    struct buffer *joined = &client->joined;
    joined->size = 0;
    buffer_append(joined, op->table);
    buffer_byte(joined, '/');
    buffer_append(joined, op->row_id);
    struct text name = buffer_text(joined);
    for (size_t slash = 0; slash <= longest && slash < name.size; slash++) {
        if (name.data[slash] != '/' || slash == op->table.size) continue;
        struct client_row *other =
            map_get(&client->rows, row_key(client, text_slice(name, 0, slash),
                                           text_slice(name, slash + 1, name.size)));
        struct row_version *version =
            other ? find_version(client, other, bucket, op->subkey) : NULL;
        if (version) return version;
    }
    return NULL;
}

static struct row_version *find_replaced(struct client *client, const struct client_bucket *bucket,
                                         const struct line_op *op, struct client_row *row)
{
    struct row_version *version = find_version(client, row, bucket, op->subkey);
    if (version || !(version = find_colliding(client, bucket, op))) return version;
    row->has_collided = version->row->has_collided = true;
    return version;
}

static void retire(struct client *client, struct row_version *version)
{
    if (version->row->is_crowded)
        crowded_entry(client, version->row, version->bucket, version->subkey)->value = NULL;
    *version->link_of_row = version->next_of_row;
    if (version->next_of_row) version->next_of_row->link_of_row = version->link_of_row;

    struct row_version *next = version->next_of_bucket, *previous = version->previous_of_bucket;
    if (next) next->previous_of_bucket = previous;
    *(previous ? &previous->next_of_bucket : &version->bucket->versions) = next;

    version->bucket = NULL;
    if (version->row->shown != version) free(version);
}

static struct row_version *version_new(const struct line_op *op)
{
    size_t size = op->subkey.size + op->data.size;
    struct row_version *version = memory_grow(NULL, NULL, 0, sizeof *version + size);
    *version = (struct row_version){.op_id = op->id};
    version->subkey = (struct text){version->bytes, op->subkey.size};
    version->data = (struct text){version->bytes + op->subkey.size, op->data.size};
    text_write(version->bytes, op->subkey);
    text_write(version->bytes + op->subkey.size, op->data);
    return version;
}

void rows_put(struct client *client, struct client_bucket *bucket, const struct line_op *op)
{
    struct client_row *row = row_of(client, op);
    struct row_version *superseded = find_replaced(client, bucket, op, row);
    if (superseded) retire(client, superseded);

    struct row_version *version = version_new(op);
    version->row = row;
    version->bucket = bucket;
    version->next_of_row = row->versions;
    version->link_of_row = &row->versions;
    if (row->versions) row->versions->link_of_row = &version->next_of_row;
    version->next_of_bucket = bucket->versions;
    if (bucket->versions) bucket->versions->previous_of_bucket = version;
    row->versions = bucket->versions = version;
    enqueue(client, row);
    if (row->is_crowded) index_version(client, version);
}

static bool is_new(const struct row_version *version)
{
    return version->op_id > version->bucket->applied_op;
}

void rows_remove(struct client *client, struct client_bucket *bucket, const struct line_op *op)
{
    struct client_row *row = row_of(client, op);
    struct row_version *version = find_replaced(client, bucket, op, row);
    if (!version) return;
    /* No row is shown from a bucket that has never been applied, so none needs a second look. */
    if (bucket->applied_op &&
        !(is_new(version) && fault_on(client->context, FAULT_CLIENT_KEEPS_REMOVED_ROW)))
        row->lost_version = true;
    enqueue(client, row);
    retire(client, version);
}

void rows_clear(struct client *client, struct client_bucket *bucket)
{
    for (struct row_version *version = bucket->versions, *next; version; version = next) {
        next = version->next_of_bucket;
        version->row->lost_version = true;
        enqueue(client, version->row);
        retire(client, version);
    }
}

/* Of several versions the client shows the one with the highest op id. */
static struct row_version *newest_version(const struct client_row *row, int priority)
{
    struct row_version *newest = NULL;
    for (struct row_version *version = row->versions; version; version = version->next_of_row) {
        if (version->bucket->announced.priority > priority) continue;
        if (!newest || version->op_id > newest->op_id) newest = version;
    }
    return newest;
}

struct text client_newest_data(const struct client_row *row, int priority)
{
    const struct row_version *newest = newest_version(row, priority);
    return newest ? newest->data : (struct text){0};
}

struct text client_other_data(const struct client_row *row)
{
    for (const struct row_version *version = row->versions; version; version = version->next_of_row)
        if (row->shown && !text_equal(version->data, row->data)) return version->data;
    return (struct text){0};
}

static void show(struct client *client, struct client_row *row, struct row_version *version)
{
    struct row_version *before = row->shown;
    if (before == version) return;
    if (!before || !version || !text_equal(before->data, version->data)) {
        vector_push(&client->changed, row);
        client->changes_shown++;
    }
    if (!before) client->visible_count++;
    if (!version) client->visible_count--;
    row->shown = version;
    row->data = version ? version->data : (struct text){0};
    if (before && !before->bucket) free(before);
}

static bool has_new_version(const struct client_row *row, int priority)
{
    for (const struct row_version *version = row->versions; version; version = version->next_of_row)
        if (version->bucket->announced.priority <= priority && is_new(version)) return true;
    return false;
}

void rows_publish_priority(struct client *client, int priority)
{
    vector_each (row, &client->queue)
        if (has_new_version(*row, priority)) show(client, *row, newest_version(*row, priority));
}

static void publish_row(struct client *client, struct client_row *row)
{
    if (row->lost_version || has_new_version(row, INT_MAX))
        show(client, row, newest_version(row, INT_MAX));
    row->queued = row->lost_version = false;
    if (!row->versions || !row->versions->next_of_row) return;
    mark_hit(client->context, MARK_ROW_HELD_TWICE);
    if (client_other_data(row).data) client->latest_held_twice = row;
}

void rows_publish_all(struct client *client)
{
    vector_each (row, &client->queue) publish_row(client, *row);
    client->queue.count = 0;
}

void rows_free(struct client *client)
{
    map_each (entry, &client->rows) {
        struct client_row *row = entry->value;
        if (!row) continue;
        if (row->shown && !row->shown->bucket) free(row->shown);
        for (struct row_version *version = row->versions, *next; version; version = next) {
            next = version->next_of_row;
            free(version);
        }
    }
    map_free(&client->rows);
    map_free(&client->tables);
    map_free(&client->crowded);
    vector_free(&client->queue);
    vector_free(&client->changed);
    buffer_free(&client->key);
    buffer_free(&client->joined);
}

static int compare_rows(const void *a, const void *b)
{
    const struct client_row *left = *(const struct client_row *const *)a;
    const struct client_row *right = *(const struct client_row *const *)b;
    int order = text_compare(left->table, right->table);
    return order ? order : text_compare(left->id, right->id);
}

client_row_list client_visible_rows(const struct client *client, struct arena *arena)
{
    client_row_list rows = {.arena = arena};
    vector_reserve(&rows, client->visible_count);
    map_each (entry, &client->rows) {
        const struct client_row *row = entry->value;
        if (row->data.data) vector_push(&rows, row);
    }
    vector_sort(&rows, compare_rows);
    return rows;
}

client_row_list client_table_rows(const struct client *client, struct text table,
                                  struct arena *arena)
{
    client_row_list rows = {.arena = arena};
    for (const struct client_row *row = map_get(&client->tables, table); row;
         row = row->previous_of_table)
        if (row->data.data) vector_push(&rows, row);
    vector_sort(&rows, compare_rows);
    return rows;
}
