/* A scenario's outline: a setting, a few dozen moves, and a quiet ending. */
#include "sim/tools/explore/generator.h"

#include <inttypes.h>

#include "sim/tools/explore/moves.h"

enum { FEWEST_COMMANDS = 39, MOST_COMMANDS = 41, LONG_STORY_COMMANDS = 150 };

int weighted(struct story *story, const int *weights, int count)
{
    int total = 0;
    for (int i = 0; i < count; i++) total += weights[i];
    int index = 0;
    for (int rest = between(story, 1, total); (rest -= weights[index]) > 0;) index++;
    return index;
}

void command(struct story *story, const char *format, ...)
{
    story->commands++;
    buffer_byte(story->out, '\n');
    va_list arguments;
    va_start(arguments, format);
    buffer_vformat(story->out, format, arguments);
    va_end(arguments);
}

void more(struct story *story, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    buffer_vformat(story->out, format, arguments);
    va_end(arguments);
}

static void write_heading(struct story *story, uint64_t seed)
{
    more(story, "# Seed %" PRIu64 ":", seed);
    for (enum feature feature = 0; feature < FEATURE_TOTAL; feature++) {
        if (!has(story, feature)) continue;
        buffer_byte(story->out, ' ');
        buffer_string(story->out, feature_name(feature));
    }
    if (has(story, FEATURE_RECHUNK)) more(story, "\nprofile rechunk");
}

static void set_the_scene(struct story *story)
{
    set_first_knobs(story);
    if (has(story, FEATURE_HAND_MADE)) make_chunks_by_hand(story);
    if (has(story, FEATURE_CONFIGS)) {
        write_first_config(story);
        if (has(story, FEATURE_CUSTOM_CHECKPOINTS))
            command(story, "checkpoint-mode custom event=uploads");
        int rows = between(story, -2, 4) + 2 * has(story, FEATURE_DEPLOYS);
        while (rows-- > 0) change_one_row(story);
        story->waiting = 0;
        deploy_numbered(story, 1);
    }
    if (has(story, FEATURE_INSTANCES)) declare_instances(story);
    if (has(story, FEATURE_CLIENTS)) move_add_client(story);
}

/* Single rows and requests, at least 100 ms apart. */
static void load_steadily(struct story *story, int commands)
{
    int longest_gap_ms = chance(story, 50) ? 150 : between(story, 200, 3000);
    unsigned request_percent =
        has(story, FEATURE_WRITE_CHECKPOINTS) ? (unsigned)between(story, 20, 100) : 0;
    while (story->commands < commands) {
        command(story, "advance %d", between(story, 100, longest_gap_ms));
        bool requests = chance(story, request_percent);
        if (!requests || chance(story, 80)) change_one_row(story);
        if (requests) command(story, "write-checkpoint k1");
    }
}

static void end_quietly(struct story *story)
{
    story->is_ending = true;
    move_settle(story);
    if (story->needs_cleanup) move_cleanup(story);
    /* A newcomer sees what storage holds now, whatever the others were sent before. */
    if (story->client_count < MOST_CLIENTS) move_add_client(story);
    for (int client = 0; client < story->client_count; client++)
        if (story->clients[client].is_behind) sync_client(story, client);
}

uint32_t generate_scenario(uint64_t seed, struct buffer *out)
{
    struct random seeds = {seed};
    struct story story = {.random = random_fork(&seeds), .out = out};
    choose_features(&story);
    choose_rows(&story);
    choose_weights(&story);
    write_heading(&story, seed);
    set_the_scene(&story);

    int commands = between(&story, FEWEST_COMMANDS, MOST_COMMANDS);
    if (chance(&story, 1)) commands = LONG_STORY_COMMANDS;
    if (has(&story, FEATURE_BOUNDED_LAG)) load_steadily(&story, commands);
    while (story.commands < commands) make_a_move(&story);
    end_quietly(&story);
    buffer_byte(out, '\n');
    return story.features;
}
