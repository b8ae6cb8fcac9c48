/* What the generator knows of the scenario that it is writing: just enough to keep its commands
 * valid, and most of them useful. */
#ifndef SIM_TOOLS_EXPLORE_GENERATOR_STATE_H
#define SIM_TOOLS_EXPLORE_GENERATOR_STATE_H

#include "core/rules/sql.h"
#include "sim/host/random.h"
#include "sim/tools/explore/generator.h"

enum table {
    TABLE_ITEMS,
    TABLE_NOTES,
    TABLE_MEMBERS,
    TABLE_CHECKPOINTS,
    TABLE_NOTICES,
    TABLE_TOTAL
};

enum {
    MOST_CLIENTS = 3,
    MOST_INSTANCES = 4,
    MOST_PAUSED = 3,
    STREAM_KINDS = 9,
    QUERY_PARTS = 2,
    MOST_EMITTERS = 48
};

/* The default config's bucket, and another of its definition that only `chunk` can fill. */
#define DEFAULT_BUCKET "global.1.1[]"
#define SIBLING_BUCKET "global.1.1[2]"

enum job_kind {
    JOB_SYNC,
    JOB_COMPACT,
    JOB_SNAPSHOT,
    JOB_REQUEST,
    JOB_COMMIT,
    JOB_CLEANUP,
    JOB_KINDS
};

/* A sync config, as the choices that it is made from. Its queries are drawn from the grammar, each
 * part by a seed of its own, so that an edit leaves the other parts as they were. */
struct config_plan {
    enum dialect dialect;
    bool is_reversed, has_audit;
    uint64_t heading_seed, upload_seed, audit_seed;
    struct stream_plan {
        bool present;
        uint64_t seeds[QUERY_PARTS];
        uint64_t retouch_seed; /* Unless 0, it chooses one word of the queries to change. */
        int priority;
        bool is_dormant; /* Nobody is subscribed to it by default. */
        bool has_twin;   /* Another stream gives the same buckets, at a priority of its own. */
        int twin_priority;
    } streams[STREAM_KINDS];
};

struct generated_client {
    int instance;
    bool connected, is_behind;
    bool subscribed[STREAM_KINDS][2]; /* To each stream, with each list. */
};

struct paused_job {
    int number;
    int client; /* The client, if the job is a `sync`; else NO_CLIENT. */
};

struct generator {
    struct random random;
    struct buffer *out;
    struct lacks lacks;
    const struct team *team;  /* Null unless the command line fixes some choices. */
    struct team_slice *slice; /* Null unless it names configs. */
    feature_set features;
    int commands;
    int weights[MOST_EMITTERS];
    bool was_set[KNOB_TOTAL];

    /* How this scenario arranges its races. */
    int rival_weights[MOST_EMITTERS], job_weights[JOB_KINDS];
    int most_rivals;
    unsigned step_percent; /* How often the paused job takes a step between two rivals. */
    unsigned settle_percent;
    unsigned contest_percent; /* How often a rival changes the row that was last changed. */
    int open_races;

    int table_weights[TABLE_TOTAL];
    int key_count, first_key, user_count;
    unsigned delete_percent, truncate_percent, repeat_percent;
    enum table last_table;
    int last_keys[TABLE_TOTAL];
    uint32_t live_keys[TABLE_TOTAL];
    int changes;                  /* The count so far, which a put writes to column `v`. */
    int uncommitted, uncompacted; /* Counts of changes. */
    int checkpoint_numbers;
    bool is_watching, has_left_custom_mode;

    struct generated_client clients[MOST_CLIENTS];
    int client_count;
    bool limits_clients; /* max_buckets or max_lookup_results has been lowered. */
    int instance_count, instance_in_use;

    struct config_plan config;
    int config_count;
    bool may_lack_active_config; /* The first deploy was held, and nothing has settled since. */
    bool is_held, needs_cleanup;
    bool is_at_rest; /* Nothing was deployed or declared since the last `settle`. */

    struct paused_job paused[MOST_PAUSED];
    int paused_count, job_count;
    bool has_short_steps[JOB_KINDS];
    bool pauses_next; /* Forces the next pausable command to pause. */
    bool is_ending;   /* No more commands may pause. */
};

static inline bool has(const struct generator *gen, enum feature feature)
{
    return gen->features >> feature & 1;
}

static inline bool can(const struct generator *gen, unsigned capabilities)
{
    return !(gen->lacks.capabilities & capabilities);
}

static inline bool by_hand(const struct generator *gen) { return !has(gen, FEATURE_INSTANCES); }

/* A later instance has no active config until it has taken a snapshot of its own. */
static inline bool surely_serves(const struct generator *gen)
{
    return !gen->may_lack_active_config && gen->instance_in_use == 0;
}

static inline bool chance(struct generator *gen, unsigned percent)
{
    return random_percent(&gen->random, percent);
}

static inline int between(struct generator *gen, int least, int most)
{
    return (int)random_between(&gen->random, least, most);
}

/* Picks an index with a chance in proportion to its weight. Some weight must be above 0. */
int weighted(struct generator *gen, const int *weights, int count);

/* Counts the texts before the first null. There must be at least one. */
static inline int count_texts(const char *const *texts, int most)
{
    int count = 1;
    while (count < most && texts[count]) count++;
    return count;
}

#define ONE_OF(gen, ...) random_pick(&(gen)->random, ((const char *const[]){__VA_ARGS__}))

/* command() starts a new line, and more() appends to that line. */
void command(struct generator *gen, const char *format, ...) PRINTF_LIKE(2);
void more(struct generator *gen, const char *format, ...) PRINTF_LIKE(2);

void choose_features(struct generator *gen);

/* generator_knobs.c */
bool can_set(const struct generator *gen, const char *name, const char *value);
void set_first_knobs(struct generator *gen);
void change_knobs(struct generator *gen);
void change_knob(struct generator *gen, const char *name); /* To one of its TINY() values. */
void shorten_steps(struct generator *gen, enum job_kind kind);
void declare_instances(struct generator *gen);
void add_instance(struct generator *gen);

/* generator_configs.c: each writes a `config` block, whose name is c1, c2 and so on. */
void write_first_config(struct generator *gen);
void write_edited_config(struct generator *gen);
void deploy_bad_configs(struct generator *gen); /* The service must refuse each. */
/* Appends a pattern of the query grammar, expanded. */
void draw_from_grammar(struct generator *gen, const char *pattern);
const char *stream_name(int kind);
int pick_stream(struct generator *gen); /* Mostly one that waits for a subscription. */

/* generator_yaml.c: writes the config that begins at `start` again, with the same meaning. */
void restyle_config(struct generator *gen, size_t start);

/* generator_team.c. The first three need `team`, and the rest `slice`. */
void team_begin(struct generator *gen); /* Once the features are chosen. */
void team_end(struct generator *gen);
void team_set_knobs(struct generator *gen);
void team_write_config(struct generator *gen);
void team_put_first_rows(struct generator *gen);
void team_change_row(struct generator *gen);
void team_describe_client(struct generator *gen, int client);
void team_subscribe(struct generator *gen, int client);

/* generator_rows.c */
void choose_rows(struct generator *gen);
void change_one_row(struct generator *gen);
void change_rows(struct generator *gen);
void change_every_table(struct generator *gen);
void turn_memberships(struct generator *gen); /* Ends them all, or if there is none, makes one. */
void generate_rows(struct generator *gen);
void make_chunks_by_hand(struct generator *gen);

#endif
