/* A scenario's outline: the setup, a few dozen random commands, and a final settle and sync. */
#include "sim/tools/explore/generator.h"

#include <inttypes.h>

#include "sim/tools/explore/emit.h"

enum { FEWEST_COMMANDS = 39, MOST_COMMANDS = 41, LONG_SCENARIO_COMMANDS = 150 };

int weighted(struct generator *gen, const int *weights, int count)
{
    int total = 0;
    for (int i = 0; i < count; i++) total += weights[i];
    int index = 0;
    for (int rest = between(gen, 1, total); (rest -= weights[index]) > 0;) index++;
    return index;
}

void command(struct generator *gen, const char *format, ...)
{
    gen->commands++;
    buffer_byte(gen->out, '\n');
    va_list arguments;
    va_start(arguments, format);
    buffer_vformat(gen->out, format, arguments);
    va_end(arguments);
}

void more(struct generator *gen, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    buffer_vformat(gen->out, format, arguments);
    va_end(arguments);
}

static void write_heading(struct generator *gen, uint64_t seed)
{
    more(gen, "# Seed %" PRIu64 ":", seed);
    for (enum feature feature = 0; feature < FEATURE_TOTAL; feature++) {
        if (!has(gen, feature)) continue;
        buffer_byte(gen->out, ' ');
        buffer_string(gen->out, feature_name(feature));
    }
    if (has(gen, FEATURE_RECHUNK)) more(gen, "\nprofile rechunk");
}

static void write_setup(struct generator *gen)
{
    set_first_knobs(gen);
    if (gen->team) team_set_knobs(gen);
    if (has(gen, FEATURE_HAND_MADE)) make_chunks_by_hand(gen);
    if (has(gen, FEATURE_CONFIGS)) {
        if (has(gen, FEATURE_BAD_CONFIGS) && !gen->slice) deploy_bad_configs(gen);
        write_first_config(gen);
        if (has(gen, FEATURE_CUSTOM_CHECKPOINTS))
            command(gen, "checkpoint-mode custom event=uploads");
        if (gen->slice) team_put_first_rows(gen);
        int rows = between(gen, -2, 4) + 2 * has(gen, FEATURE_DEPLOYS);
        while (rows-- > 0) change_one_row(gen);
        gen->uncommitted = 0;
        deploy_numbered(gen, 1);
    }
    if (has(gen, FEATURE_INSTANCES)) declare_instances(gen);
    if (has(gen, FEATURE_CLIENTS)) emit_add_client(gen);
}

/* Single rows and requests, at least 100 ms apart. */
static void load_steadily(struct generator *gen, int commands)
{
    int longest_gap_ms = chance(gen, 50) ? 150 : between(gen, 200, 3000);
    unsigned request_percent =
        has(gen, FEATURE_WRITE_CHECKPOINTS) ? (unsigned)between(gen, 20, 100) : 0;
    while (gen->commands < commands) {
        command(gen, "advance %d", between(gen, 100, longest_gap_ms));
        bool requests = chance(gen, request_percent);
        if (!requests || chance(gen, 80)) change_one_row(gen);
        if (requests) command(gen, "write-checkpoint k1");
    }
}

static void write_ending(struct generator *gen)
{
    gen->is_ending = true;
    emit_settle(gen);
    if (gen->needs_cleanup) emit_cleanup(gen);
    /* A new client downloads all that storage holds, including ops that the others got before
     * compaction. */
    if (gen->client_count < MOST_CLIENTS) emit_add_client(gen);
    for (int client = 0; client < gen->client_count; client++)
        if (gen->clients[client].is_behind) sync_client(gen, client);
    /* Requests to object storage show nowhere else. */
    if (has(gen, FEATURE_OBJECTS) && can(gen, CAN_COUNT_COSTS)) command(gen, "costs");
}

feature_set generate_scenario(uint64_t seed, const struct lacks *lacks, struct buffer *out)
{
    return generate_team_scenario(seed, lacks, NULL, out);
}

feature_set generate_team_scenario(uint64_t seed, const struct lacks *lacks,
                                   const struct team *team, struct buffer *out)
{
    struct random seeds = {seed};
    struct generator gen = {.random = random_fork(&seeds), .out = out, .team = team};
    if (lacks) gen.lacks = *lacks;
    choose_features(&gen);
    if (team) team_begin(&gen);
    choose_rows(&gen);
    choose_weights(&gen);
    choose_races(&gen);
    write_heading(&gen, seed);
    write_setup(&gen);

    int commands = between(&gen, FEWEST_COMMANDS, MOST_COMMANDS);
    if (chance(&gen, 1)) commands = LONG_SCENARIO_COMMANDS;
    if (has(&gen, FEATURE_BOUNDED_LAG)) load_steadily(&gen, commands);
    while (gen.commands < commands) emit_any(&gen);
    write_ending(&gen);
    buffer_byte(out, '\n');
    if (team) team_end(&gen);
    return gen.features;
}
