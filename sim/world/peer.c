#include "sim/world/peer.h"

#include "core/bucket/name.h"
#include "core/catalog/stream.h"
#include "sim/world/connection.h"
#include "sim/world/world.h"

struct refill {
    struct listener taker;
    struct client *client;
    struct client_bucket *bucket;
};

static bool take_op(struct listener *self, const struct run_event *event)
{
    enum { OP = 1, KIND, TABLE, ID, SUBKEY, CHECKSUM, DATA }; /* The fields of `read`. */
    if (event->kind != EVENT_ROW) return true;
    const struct refill *refill = (struct refill *)self;
    const struct bson_item *values = event->row.values;
    struct line_op op = {.id = values[OP].integer,
                         .kind = LINE_OP_PUT,
                         .checksum = values[CHECKSUM].integer,
                         .table = values[TABLE].bytes,
                         .row_id = values[ID].bytes,
                         .subkey = values[SUBKEY].bytes,
                         .data = values[DATA].bytes};
    while (op.kind < LINE_OP_CLEAR && !text_is(values[KIND].bytes, line_op_kind_name(op.kind)))
        op.kind++;
    client_refill(refill->client, refill->bucket, &op);
    return true;
}

static enum status refill_bucket(struct connection *connection, const struct served *served,
                                 struct text name, int64_t after_op, struct arena *arena)
{
    struct refill refill = {
        {take_op}, connection->client, client_reset_bucket(connection->client, name, after_op)};
    /* The first checkpoint deletes a bucket of an earlier stream. */
    struct bucket_id id;
    if (after_op == 0 || !bucket_name_parse(name, &id) || id.stream < served->stream)
        return STATUS_OK;
    if (id.stream > served->stream || after_op > served->config.checkpoint) {
        connection->is_ahead = true;
        return STATUS_OK;
    }
    struct text bucket =
        DOCUMENT(arena, {"name", item_string(name)}, {"stream", item_i64(id.stream)},
                 {"definition", item_i64(id.definition)}, {"after", item_i64(0)});
    struct text arguments =
        DOCUMENT(arena, {"buckets", item_array(DOCUMENT(arena, {"0", item_document(bucket)}))},
                 {"until", item_i64(after_op)});
    return instance_run(connection->instance, "read", arguments, &refill.taker);
}

static enum status move_buckets(struct connection *connection, struct text positions,
                                struct arena *arena)
{
    struct client *client = connection->client;
    struct map wanted = {.arena = arena};
    for (struct doc_cursor each = doc_fields(positions); doc_next(&each);)
        map_add(&wanted, each.name, NULL)->number = each.item.integer;
    map_each (entry, &client->buckets)
        if (connection->is_ahead || !map_find(&wanted, entry->key))
            client_delete_bucket(client, entry->value);
    connection->is_ahead = false;

    struct served served;
    enum status status = served_load(&connection->instance->context, arena, &served);
    map_each (entry, &wanted) {
        const struct client_bucket *held = client_held_bucket(client, entry->key);
        if (status == STATUS_OK && (!held || held->after_op != entry->number))
            status = refill_bucket(connection, &served, entry->key, entry->number, arena);
    }
    return status;
}

enum status connection_resume(struct connection *connection, struct text positions,
                              struct peer *peer)
{
    connection_drop(connection);
    arena_reset(&connection->line_arena);
    enum status status = move_buckets(connection, positions, &connection->line_arena);
    if (status == STATUS_OK) status = connection_open(connection);
    connection->is_remote = status == STATUS_OK;
    if (status != STATUS_OK || !peer) return status;

    const struct map_entry *hold = map_find(&connection->instance->world->holds, connection->user);
    peer->steps_left = hold ? hold->number : ALL_STEPS;
    connection->peer = peer;
    return STATUS_OK;
}

enum status peer_stream(struct connection *connection, int64_t *steps, bool *is_caught_up)
{
    struct peer *peer = connection->peer;
    world_renew_steps(connection->instance->world);
    enum status status = STATUS_OK;
    *steps = 0;
    *is_caught_up = false;
    while (status == STATUS_OK && connection->peer && !peer->is_backed_up && peer->steps_left) {
        bool idle = false;
        status = connection_step(connection, &idle);
        *is_caught_up = idle && connection->peer;
        if (*is_caught_up) break;
        ++*steps;
        peer->steps_left--;
    }
    if (*is_caught_up) peer->was_left_behind = false;
    return status;
}

void peers_hold(struct world *world, struct text user, int64_t steps)
{
    map_add(&world->holds, user, &world->arena)->number = steps;
    vector_each (connection, &world->connections)
        if ((*connection)->peer && text_equal((*connection)->user, user))
            (*connection)->peer->steps_left = steps;
}

void peers_release_all(struct world *world)
{
    map_clear(&world->holds);
    vector_each (connection, &world->connections)
        if ((*connection)->peer) (*connection)->peer->steps_left = ALL_STEPS;
}
