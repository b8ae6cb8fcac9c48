#include "sim/client/rows.h"

#include <limits.h>

#include "core/base/doc.h"
#include "core/base/faults.h"
#include "core/base/marks.h"

/* One PUT. It is live until a later op of its bucket replaces it, and is freed once it is neither
 * live nor shown. */
struct row_version {
    struct client_row *row;
    struct client_bucket *bucket; /* Null if it is no longer live. */
    struct row_version *next_of_row;
    struct row_version *next_of_bucket, *previous_of_bucket;
    int64_t op_id;
    bool applied; /* The version was live at a full completion. */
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
    }
    return entry->value;
}

static void enqueue(struct client *client, struct client_row *row)
{
    if (!row->queued) vector_push(&client->queue, row);
    row->queued = true;
}

static struct row_version *find_version(const struct client_row *row,
                                        const struct client_bucket *bucket, struct text subkey)
{
    struct row_version *version = row->versions;
    while (version && !(version->bucket == bucket && text_equal(version->subkey, subkey)))
        version = version->next_of_row;
    return version;
}

static void retire(struct row_version *version)
{
    struct row_version **link = &version->row->versions;
    while (*link != version) link = &(*link)->next_of_row;
    *link = version->next_of_row;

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
    struct row_version *superseded = find_version(row, bucket, op->subkey);
    if (superseded) retire(superseded);

    struct row_version *version = version_new(op);
    version->row = row;
    version->bucket = bucket;
    version->next_of_row = row->versions;
    version->next_of_bucket = bucket->versions;
    if (bucket->versions) bucket->versions->previous_of_bucket = version;
    row->versions = bucket->versions = version;
    enqueue(client, row);
}

void rows_remove(struct client *client, struct client_bucket *bucket, const struct line_op *op)
{
    struct client_row *row = map_get(&client->rows, row_key(client, op->table, op->row_id));
    struct row_version *version = row ? find_version(row, bucket, op->subkey) : NULL;
    if (!version) return;
    if (version->applied || !fault_on(client->context, FAULT_CLIENT_KEEPS_REMOVED_ROW))
        row->lost_version = true;
    enqueue(client, row);
    retire(version);
}

void rows_clear(struct client *client, struct client_bucket *bucket)
{
    for (struct row_version *version = bucket->versions, *next; version; version = next) {
        next = version->next_of_bucket;
        version->row->lost_version = true;
        enqueue(client, version->row);
        retire(version);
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

static void show(struct client *client, struct client_row *row, struct row_version *version)
{
    struct row_version *before = row->shown;
    if (before == version) return;
    if (!before || !version || !text_equal(before->data, version->data))
        vector_push(&client->changed, row);
    if (!before) client->visible_count++;
    if (!version) client->visible_count--;
    row->shown = version;
    row->data = version ? version->data : (struct text){0};
    if (before && !before->bucket) free(before);
}

static bool versions_differ(const struct client_row *row)
{
    for (const struct row_version *version = row->versions; version; version = version->next_of_row)
        if (!text_equal(version->data, row->versions->data)) return true;
    return false;
}

/* Two source rows may share a table and id. At a partial completion, the shown version may come
 * from a bucket that is not yet downloaded, and so may be stale. Such a row is queued, so that a
 * version from a completed bucket takes its place. */
static void enqueue_doubtful_rows(struct client *client)
{
    size_t kept = 0;
    vector_each (each, &client->contested) {
        struct client_row *row = *each;
        row->contested = versions_differ(row);
        if (!row->contested) continue;
        client->contested.items[kept++] = row;
        const struct client_bucket *source = row->shown ? row->shown->bucket : NULL;
        if (source && source->sum != source->announced.checksum) enqueue(client, row);
    }
    client->contested.count = kept;
}

void rows_publish_priority(struct client *client, int priority)
{
    enqueue_doubtful_rows(client);
    vector_each (row, &client->queue) {
        struct row_version *version = newest_version(*row, priority);
        if (version) show(client, *row, version);
    }
}

static void publish_row(struct client *client, struct client_row *row)
{
    for (struct row_version *version = row->versions; version; version = version->next_of_row)
        version->applied = true;
    if (row->versions || row->lost_version) show(client, row, newest_version(row, INT_MAX));
    row->queued = row->lost_version = false;

    if (!row->versions || !row->versions->next_of_row) return;
    mark_hit(client->context, MARK_ROW_HELD_TWICE);
    if (row->contested || !versions_differ(row)) return;
    row->contested = true;
    vector_push(&client->contested, row);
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
    vector_free(&client->queue);
    vector_free(&client->contested);
    vector_free(&client->changed);
    buffer_free(&client->key);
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
