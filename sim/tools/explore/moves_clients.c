/* What clients do. */
#include "sim/tools/explore/moves.h"

static void describe_client(struct story *story, int client)
{
    command(story, "client k%d user=u%d", client + 1, between(story, 1, story->user_count));
    if (has(story, FEATURE_CONFIGS)) more(story, " parameters={\"k\":%d}", between(story, 0, 2));
}

void move_add_client(struct story *story)
{
    story->clients[story->client_count++] =
        (struct story_client){story->instance_in_use, .is_behind = true};
    describe_client(story, story->client_count - 1);
}

static int a_client(struct story *story)
{
    int client = between(story, 0, story->client_count - 1);
    for (int i = 0; i < story->client_count && !story->clients[client].is_behind; i++)
        client = (client + 1) % story->client_count;
    return client;
}

void sync_client(struct story *story, int client)
{
    for (int i = 0; i < story->paused_count; i++) {
        if (story->paused[i].client != client) continue;
        go_on_with(story, i);
        return;
    }
    command(story, "sync k%d", client + 1);
    story->clients[client].connected = true;
    story->clients[client].is_behind = maybe_pause(story, 8, client);
}

void move_sync(struct story *story) { sync_client(story, a_client(story)); }

static void interrupt_client(struct story *story, int client)
{
    story->clients[client].is_behind = true;
    for (int i = story->paused_count; i-- > 0;)
        if (story->paused[i].client == client) forget_job(story, i);
}

void move_reconnect(struct story *story)
{
    int client = between(story, 0, story->client_count - 1);
    if (story->clients[client].connected && chance(story, 80)) {
        command(story, "disconnect k%d", client + 1);
        story->clients[client].connected = false;
    } else {
        use_instance(story, story->clients[client].instance);
        describe_client(story, client);
    }
    interrupt_client(story, client);
}

void move_subscribe(struct story *story)
{
    int client = a_client(story);
    int list = between(story, 1, 2);
    bool leaves = story->clients[client].subscribed[list - 1];
    story->clients[client].subscribed[list - 1] = !leaves;
    command(story, "%s k%d picked {\"list\":\"l%d\"}", leaves ? "unsubscribe" : "subscribe",
            client + 1, list);
    if (!leaves && chance(story, 50)) more(story, " priority=%d", between(story, 0, 3));
    interrupt_client(story, client);
}

void move_write_checkpoint(struct story *story)
{
    command(story, "write-checkpoint k%d", a_client(story) + 1);
    if (chance(story, 10)) more(story, " number=%d", between(story, 1, 6));
    maybe_pause(story, 1, NO_CLIENT);
    story->waiting++;
}

void move_queue_checkpoint(struct story *story)
{
    /* A legacy config numbers its events by name. */
    bool follows_audit = story->config.is_legacy && story->config.audit_variant >= 0;
    int first = between(story, 0, story->user_count - 1);
    int users = chance(story, 50) ? 1 : story->user_count;
    for (int i = 0; i < users; i++)
        command(story, "queue-checkpoint u%d %d event_id=%d", 1 + (first + i) % story->user_count,
                100 + ++story->checkpoint_numbers, 1 + follows_audit);
    story->waiting++;
}
