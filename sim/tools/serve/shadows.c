#include "sim/tools/serve/shadows.h"

#include <inttypes.h>

static struct instance *in_use(const struct shadows *shadows)
{
    return shadows->simulation->session.world.in_use;
}

struct shadow *shadow_find(struct shadows *shadows, struct text user, struct text client_id,
                           bool must_be_idle)
{
    struct shadow *latest = NULL;
    vector_each (each, &shadows->all) {
        struct shadow *shadow = *each;
        if (must_be_idle && shadow->response) continue;
        if (shadow->connection->instance != in_use(shadows) || !text_equal(shadow->user, user) ||
            !text_equal(shadow->connection->client_id, client_id))
            continue;
        if (!latest || shadow->last_used > latest->last_used) latest = shadow;
    }
    if (latest) latest->last_used = ++shadows->uses;
    return latest;
}

static void retire(struct shadow *shadow)
{
    connection_retire(shadow->connection);
    arena_free(&shadow->identity);
    arena_free(&shadow->request);
}

/* The world and the checks keep a place for every client, so places are used again. Null if a new
 * place is needed. */
static struct shadow *find_spare(struct shadows *shadows)
{
    if (shadows->simulation->recording.path) return NULL;
    struct shadow *oldest = NULL;
    size_t idle = 0;
    vector_each (each, &shadows->all) {
        struct shadow *shadow = *each;
        if (shadow->response || shadow->connection->instance != in_use(shadows)) continue;
        idle++;
        if (!oldest || shadow->last_used < oldest->last_used) oldest = shadow;
    }
    if (!oldest || idle < SHADOWS_MAX_IDLE) return NULL;
    retire(oldest);
    return oldest;
}

static struct text free_name(struct shadows *shadows, struct text user, struct arena *arena)
{
    bool can_be_name =
        user.size && user.size <= NAME_MAX_BYTES / 2 && !memchr(user.data, '\0', user.size);
    struct text stem = can_be_name ? user : TEXT("sdk"), name = stem;
    while (connection_named(in_use(shadows), name))
        name = text_format(arena, "%.*s-%" PRId64, TEXT_ARGS(stem), ++shadows->namesakes + 1);
    return name;
}

struct shadow *shadow_new(struct shadows *shadows, struct text user, struct text client_id)
{
    struct shadow *shadow = find_spare(shadows);
    if (!shadow) {
        vector_reserve(&shadows->all, 1);
        shadow = heap_new(struct shadow);
        vector_push(&shadows->all, shadow);
    }
    shadow->user = text_copy(&shadow->identity, user);
    struct text name = free_name(shadows, shadow->user, &shadow->identity);
    if (shadow->connection)
        connection_rename(shadow->connection, name);
    else
        shadow->connection = connection_new(in_use(shadows), name);
    shadow->connection->client_id = text_copy(&shadow->identity, client_id);
    shadow->last_used = ++shadows->uses;
    return shadow;
}

enum status shadow_set_request(struct shadows *shadows, struct shadow *shadow,
                               const struct request *request)
{
    record_client(&shadows->simulation->recording, shadow->connection, shadow->user, request);
    connection_drop(shadow->connection);

    struct arena *arena = &shadow->request;
    arena_reset(arena);
    struct request_subscription *subscriptions =
        arena_array(arena, struct request_subscription, request->subscription_count);
    for (size_t i = 0; i < request->subscription_count; i++) {
        subscriptions[i] = request->subscriptions[i];
        subscriptions[i].stream = text_copy(arena, subscriptions[i].stream);
        subscriptions[i].parameters = text_copy(arena, subscriptions[i].parameters);
    }
    struct request kept = *request;
    kept.token = text_copy(arena, request->token);
    kept.connection = text_copy(arena, request->connection);
    kept.subscriptions = subscriptions;
    return connection_change(shadow->connection, shadow->user, &kept);
}

/* A replay's `settle` does not stop for a slow reader. A shadow that was left behind may therefore
 * have more rows in the replay, so its rows are only listed. */
void shadows_record_rows(struct shadows *shadows)
{
    vector_each (shadow, &shadows->all)
        record_rows(&shadows->simulation->recording, (*shadow)->connection,
                    !(*shadow)->peer.was_left_behind);
}

void shadows_free(struct shadows *shadows)
{
    vector_each (shadow, &shadows->all) {
        if ((*shadow)->connection) (*shadow)->connection->peer = NULL;
        arena_free(&(*shadow)->identity);
        arena_free(&(*shadow)->request);
        free(*shadow);
    }
    vector_free(&shadows->all);
}
