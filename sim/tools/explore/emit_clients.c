/* Emits the commands of clients. */
#include "sim/tools/explore/emit.h"

static void describe_client(struct generator *gen, int client)
{
    command(gen, "client k%d user=u%d", client + 1, between(gen, 1, gen->user_count));
    if (has(gen, FEATURE_CONFIGS)) more(gen, " parameters={\"k\":%d}", between(gen, 0, 2));
}

void emit_add_client(struct generator *gen)
{
    gen->clients[gen->client_count++] =
        (struct generated_client){gen->instance_in_use, .is_behind = true};
    describe_client(gen, gen->client_count - 1);
}

static int pick_client(struct generator *gen)
{
    int client = between(gen, 0, gen->client_count - 1);
    for (int i = 0; i < gen->client_count && !gen->clients[client].is_behind; i++)
        client = (client + 1) % gen->client_count;
    return client;
}

void sync_client(struct generator *gen, int client)
{
    for (int i = 0; i < gen->paused_count; i++) {
        if (gen->paused[i].client != client) continue;
        resume_or_crash(gen, i);
        return;
    }
    command(gen, "sync k%d", client + 1);
    gen->clients[client].connected = true;
    gen->clients[client].is_behind = maybe_pause(gen, 8, client);
}

void emit_sync(struct generator *gen) { sync_client(gen, pick_client(gen)); }

static void interrupt_client(struct generator *gen, int client)
{
    gen->clients[client].is_behind = true;
    for (int i = gen->paused_count; i-- > 0;)
        if (gen->paused[i].client == client) forget_job(gen, i);
}

void emit_reconnect(struct generator *gen)
{
    int client = between(gen, 0, gen->client_count - 1);
    if (gen->clients[client].connected && chance(gen, 80)) {
        command(gen, "disconnect k%d", client + 1);
        gen->clients[client].connected = false;
    } else {
        use_instance(gen, gen->clients[client].instance);
        describe_client(gen, client);
    }
    interrupt_client(gen, client);
}

void emit_subscribe(struct generator *gen)
{
    int client = pick_client(gen);
    int list = between(gen, 1, 2);
    bool leaves = gen->clients[client].subscribed[list - 1];
    gen->clients[client].subscribed[list - 1] = !leaves;
    command(gen, "%s k%d picked {\"list\":\"l%d\"}", leaves ? "unsubscribe" : "subscribe",
            client + 1, list);
    if (!leaves && chance(gen, 50)) more(gen, " priority=%d", between(gen, 0, 3));
    interrupt_client(gen, client);
}

void emit_write_checkpoint(struct generator *gen)
{
    command(gen, "write-checkpoint k%d", pick_client(gen) + 1);
    if (chance(gen, 10)) more(gen, " number=%d", between(gen, 1, 6));
    maybe_pause(gen, 1, NO_CLIENT);
    gen->uncommitted++;
}

void emit_queue_checkpoint(struct generator *gen)
{
    /* A legacy config numbers its events in name order, so `audit` comes before `uploads`. */
    bool follows_audit = gen->config.is_legacy && gen->config.audit_variant >= 0;
    int first = between(gen, 0, gen->user_count - 1);
    int users = chance(gen, 50) ? 1 : gen->user_count;
    for (int i = 0; i < users; i++)
        command(gen, "queue-checkpoint u%d %d event_id=%d", 1 + (first + i) % gen->user_count,
                100 + ++gen->checkpoint_numbers, 1 + follows_audit);
    gen->uncommitted++;
}
