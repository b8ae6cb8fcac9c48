/* Emits the commands of clients. */
#include "sim/tools/explore/emit.h"

static void describe_client(struct generator *gen, int client)
{
    if (gen->slice) {
        team_describe_client(gen, client);
        return;
    }
    int user = between(gen, 1, gen->user_count);
    if (has(gen, FEATURE_RARE_SQL)) {
        command(gen, "client k%d user=u%d", client + 1, user);
        draw_from_grammar(gen, " auth={<claims>,\"parameters\":{<claims>}} parameters={<claims>}");
        return;
    }
    command(gen, chance(gen, 90) ? "client k%d user=u%d" : "client k%d user=u%d auth={\"k\":1}",
            client + 1, user);
    if (has(gen, FEATURE_WRITE_CHECKPOINTS) && chance(gen, 30))
        more(gen, " client_id=d%d", between(gen, 1, 2));
    if (!has(gen, FEATURE_CONFIGS)) return;
    more(gen, " parameters={\"k\":%d", between(gen, 0, 2));
    if (has(gen, FEATURE_LEGACY_CONFIGS)) more(gen, ",\"list\":\"l%d\"", between(gen, 1, 2));
    more(gen, "}");
    if (has(gen, FEATURE_SUBSCRIPTIONS) && chance(gen, 25))
        more(gen, " defaults=%s", ONE_OF(gen, "false", "false", "true"));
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

/* Any other refusal is a finding. Whether this one is right is for the `limit` invariant to say.
 * A team's query may also fail on a claim that was made up for it. */
void allow_client_limits(struct generator *gen)
{
    if (!gen->limits_clients && !gen->slice) return;
    more(gen, "\n> no");
    if (gen->limits_clients) more(gen, " error!=too-many-buckets error!=too-many-lookup-results");
    if (gen->slice) more(gen, " error!=request-failed");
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
    gen->clients[client].is_behind = maybe_pause(gen, 1 << between(gen, 1, 3), client);
    allow_client_limits(gen);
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
    if (chance(gen, 15)) {
        command(gen, "connect k%d", client + 1);
        if (!has(gen, FEATURE_CONFIGS))
            more(gen, " {\"" DEFAULT_BUCKET "\":%d}", between(gen, 0, gen->changes));
        gen->clients[client].connected = true;
    } else if (gen->clients[client].connected && chance(gen, 80)) {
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
    interrupt_client(gen, client);
    if (gen->slice) {
        team_subscribe(gen, client);
        return;
    }
    int stream = pick_stream(gen), list = between(gen, 1, 2);
    bool leaves = gen->clients[client].subscribed[stream][list - 1];
    gen->clients[client].subscribed[stream][list - 1] = !leaves;
    command(gen, "%s k%d %s {\"list\":\"l%d\"}", leaves ? "unsubscribe" : "subscribe", client + 1,
            stream_name(stream), list);
    if (!leaves && chance(gen, 50)) more(gen, " priority=%d", between(gen, 0, 3));
}

void emit_write_checkpoint(struct generator *gen)
{
    command(gen, "write-checkpoint k%d", pick_client(gen) + 1);
    if (chance(gen, has(gen, FEATURE_SCHEDULE) ? 50 : 10))
        more(gen, " number=%d", between(gen, 1, 6));
    maybe_pause(gen, 1, NO_CLIENT);
    gen->uncommitted++;
}

void emit_upload(struct generator *gen)
{
    int client = between(gen, 0, gen->client_count - 1);
    command(gen, "upload k%d", client + 1);
    if (chance(gen, 10)) more(gen, " number=%d", between(gen, 1, 6));
    for (int rows = between(gen, 1, 2); rows > 0; rows--) change_one_row(gen);
    more(gen, "\nend");
    gen->clients[client].is_behind = true;
}

void emit_queue_checkpoint(struct generator *gen)
{
    /* Before edition 3, events are numbered in name order, so `audit` comes before `uploads`. */
    bool follows_audit = gen->config.dialect != DIALECT_EDITION_3 && gen->config.has_audit;
    int first = between(gen, 0, gen->user_count - 1);
    int users = chance(gen, 50) ? 1 : gen->user_count;
    for (int i = 0; i < users; i++) {
        command(gen, "queue-checkpoint u%d %d event_id=%d", 1 + (first + i) % gen->user_count,
                100 + ++gen->checkpoint_numbers, 1 + follows_audit);
        if (chance(gen, 35)) more(gen, " requested_at=%s", ONE_OF(gen, "0", "1m"));
        if (surely_serves(gen) && chance(gen, 20))
            more(gen, " to=%s", ONE_OF(gen, "newest", "served"));
    }
    gen->uncommitted++;
}

void emit_checkpoint_mode(struct generator *gen)
{
    gen->has_left_custom_mode = !gen->has_left_custom_mode;
    command(gen, "checkpoint-mode %s",
            gen->has_left_custom_mode ? "managed" : "custom event=uploads");
}

/* Looks at a user's write checkpoint without a connection. */
void emit_watch(struct generator *gen)
{
    int user = between(gen, 1, gen->user_count);
    if (has(gen, FEATURE_CUSTOM_CHECKPOINTS) && !gen->has_left_custom_mode && surely_serves(gen) &&
        chance(gen, 40)) {
        command(gen, "custom-checkpoint u%d", user);
    } else if (gen->is_watching) {
        command(gen, "watched w");
    } else {
        command(gen, "watch w u%d", user);
        gen->is_watching = true;
    }
}
