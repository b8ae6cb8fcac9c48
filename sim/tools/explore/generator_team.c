/* Writes a team's own configs, rows and clients in place of the generator's. A scenario takes a
 * few rows that refer to each other, so that it stays short and needs no other file. */
#include "core/rules/compiled.h"
#include "sim/preview/sample.h"
#include "sim/results/value.h"
#include "sim/tools/explore/generator_state.h"
#include "sim/tools/explore/team.h"

enum { MOST_USERS = 3, WALK_STEPS = 6, FEWEST_ROWS = 6, MOST_ROWS = 20 };

/* The part of the team's data that one scenario uses. */
struct team_slice {
    struct arena arena;
    team_row_list rows;
    text_list users;
    size_t config;                           /* The one that was written last. */
    struct text subscriptions[MOST_CLIENTS]; /* Each client's latest, as STREAM {JSON}. */
};

#define ANY_OF(gen, vector) ((vector)->items[random_below(&(gen)->random, (vector)->count)])

/* The row has `id` at least, unless the table has no such column. */
static struct doc_cursor any_column(struct generator *gen, const struct team_row *row)
{
    struct doc_cursor field = doc_fields(row->source.row);
    for (int steps = between(gen, 0, (int)doc_count(row->source.row)); steps-- > 0;)
        doc_next(&field);
    return field;
}

/* Goes from a value to a row that has it, and on by one of that row's values, as a join would. */
static void walk_from(struct generator *gen, struct text value)
{
    struct team_slice *slice = gen->slice;
    for (int step = 0; step < WALK_STEPS; step++) {
        const team_row_list *linked = value.data ? map_get(&gen->team->rows_by_value, value) : NULL;
        if (!linked) linked = &ANY_OF(gen, &gen->team->tables);
        struct team_row *row = ANY_OF(gen, linked);
        vector_push(&slice->rows, row);
        struct text next = team_value_key(&slice->arena, any_column(gen, row).item);
        if (next.data && map_find(&gen->team->rows_by_value, next)) value = next;
    }
}

static void take_real_rows(struct generator *gen)
{
    struct team_slice *slice = gen->slice;
    for (int users = between(gen, 1, MOST_USERS); users > 0; users--) {
        vector_push(&slice->users, ANY_OF(gen, &gen->team->users));
        walk_from(gen, *vector_last(&slice->users));
    }
    walk_from(gen, (struct text){0});
}

/* Rows for the tables of a few queries. Spread over all of a large config, none would join. */
static void make_up_rows(struct generator *gen)
{
    struct team_slice *slice = gen->slice;
    struct arena *arena = &slice->arena;
    struct dataset dataset = {.tables.arena = arena};
    size_t words = (size_t)between(gen, 2, MOST_USERS);
    sample_tables(&gen->team->queries, words, &gen->random, &dataset);
    for (size_t i = 0; i < words; i++) vector_push(&slice->users, sample_word(i));
    for (size_t wanted = (size_t)between(gen, FEWEST_ROWS, MOST_ROWS);
         slice->rows.count < wanted;) {
        const struct stream_query *query = &ANY_OF(gen, &gen->team->queries);
        vector_each (table, &dataset.tables) {
            bool is_read = chance(gen, 2);
            vector_each (from, &query->tables)
                is_read |= table_pattern_matches(&(*from)->table, table->name);
            for (size_t i = 0; is_read && i < table->rows.count; i++) {
                struct team_row row = {table->name, table->rows.items[i]};
                vector_push(&slice->rows, arena_copy(arena, &row, sizeof row));
            }
        }
    }
}

static void set_feature(struct generator *gen, enum feature feature, bool is_on)
{
    gen->features = (gen->features & ~(UINT64_C(1) << feature)) | (feature_set)is_on << feature;
}

void team_begin(struct generator *gen)
{
    /* These write the generator's own tables, or shape its own configs. */
    static const enum feature never[] = {
        FEATURE_ODD_KEYS,   FEATURE_BURSTS, FEATURE_HAND_MADE,          FEATURE_LEGACY_CONFIGS,
        FEATURE_PRIORITIES, FEATURE_EVENTS, FEATURE_CUSTOM_CHECKPOINTS, FEATURE_BOUNDED_LAG};
    static const enum feature always[] = {FEATURE_CONFIGS, FEATURE_CLIENTS, FEATURE_LOOKUPS};
    if (gen->team->has_profile)
        set_feature(gen, FEATURE_RECHUNK, gen->team->profile == PROFILE_RECHUNK);
    vector_each (setting, &gen->team->settings) gen->lacks.knobs[setting->knob - knob_table] = true;
    if (gen->team->configs.count == 0) return;
    for (size_t i = 0; i < COUNT_OF(never); i++) set_feature(gen, never[i], false);
    for (size_t i = 0; i < COUNT_OF(always); i++) set_feature(gen, always[i], true);
    set_feature(gen, FEATURE_DEPLOYS, chance(gen, gen->team->configs.count > 1 ? 85 : 25));
    struct team_slice *slice = gen->slice = heap_new(struct team_slice);
    slice->rows.arena = slice->users.arena = &slice->arena;
    (gen->team->tables.count ? take_real_rows : make_up_rows)(gen);
}

void team_end(struct generator *gen)
{
    if (gen->slice) arena_free(&gen->slice->arena);
    free(gen->slice);
}

void team_set_knobs(struct generator *gen)
{
    vector_each (setting, &gen->team->settings) {
        command(gen, "set ");
        setting_write(gen->out, *setting);
    }
    gen->limits_clients |= gen->team->settings.count > 0;
}

static void add_name(struct generator *gen, struct text name)
{
    buffer_byte(gen->out, ' ');
    value_write(gen->out, item_string(name));
}

/* Mostly in the order given, as a team deploys them, but also back, as in a rollback. */
void team_write_config(struct generator *gen)
{
    struct team_slice *slice = gen->slice;
    size_t count = gen->team->configs.count;
    slice->config = chance(gen, 25) ? (size_t)random_below(&gen->random, count)
                                    : (gen->config_count ? slice->config + 1 : 0) % count;
    struct text yaml = gen->team->configs.items[slice->config].rules->config->text;
    command(gen, "config c%d <<END_OF_CONFIG\n", ++gen->config_count);
    buffer_append(gen->out, yaml);
    more(gen, "%sEND_OF_CONFIG", text_ends_with(yaml, TEXT("\n")) ? "" : "\n");
}

static void name_row(struct generator *gen, const char *verb, const struct team_row *row)
{
    command(gen, "%s", verb);
    add_name(gen, row->table);
    buffer_byte(gen->out, ' ');
    key_write(gen->out, row->source.key);
    gen->changes++;
    gen->uncommitted++;
}

/* With a `donor`, one column takes its value from that row, which may move the row to another
 * bucket. The column `revision` makes each version differ. */
static void put_row(struct generator *gen, const struct team_row *row, const struct team_row *donor)
{
    struct doc_cursor taken = donor ? any_column(gen, donor) : (struct doc_cursor){0};
    struct buffer columns = {.arena = &gen->slice->arena};
    size_t start = doc_begin(&columns);
    for (struct doc_cursor field = doc_fields(row->source.row); doc_next(&field);) {
        bool is_taken = text_equal(field.name, taken.name) && !text_is(field.name, "id");
        if (!text_is(field.name, "revision"))
            doc_put_named(&columns, field.name, is_taken ? taken.item : field.item);
    }
    struct bson_item own = doc_get(row->source.row, "revision");
    doc_put(&columns, "revision", own.type == ITEM_MISSING ? item_i64(gen->changes) : own);
    name_row(gen, "put", row);
    buffer_byte(gen->out, ' ');
    item_write_json(gen->out, item_document(doc_end(&columns, start)));
}

/* These belong to the setup, and do not count towards the scenario's length. */
void team_put_first_rows(struct generator *gen)
{
    int commands = gen->commands;
    vector_each (row, &gen->slice->rows)
        if (chance(gen, 70)) put_row(gen, *row, NULL);
    gen->commands = commands;
}

void team_change_row(struct generator *gen)
{
    const struct team_row *row = ANY_OF(gen, &gen->slice->rows), *donor = NULL;
    if (has(gen, FEATURE_DELETES) && chance(gen, gen->delete_percent)) {
        name_row(gen, "delete", row);
    } else if (has(gen, FEATURE_TRUNCATES) && chance(gen, gen->truncate_percent)) {
        command(gen, "truncate");
        add_name(gen, row->table);
        gen->uncommitted++;
    } else {
        vector_each (other, &gen->slice->rows)
            if (text_equal((*other)->table, row->table) && chance(gen, 40)) donor = *other;
        put_row(gen, row, donor);
    }
}

/* With real rows, a parameter takes a value that some row has, best of all under that name. */
static void add_parameters(struct generator *gen, struct buffer *out, enum parameters source,
                           struct text stream)
{
    struct team_slice *slice = gen->slice;
    struct text words = sample_parameters(&gen->team->queries, source, stream, slice->users.count,
                                          &gen->random, &slice->arena);
    struct buffer object = {.arena = &slice->arena};
    size_t start = doc_begin(&object);
    for (struct doc_cursor name = doc_fields(words); doc_next(&name);) {
        struct bson_item value = name.item;
        if (gen->team->tables.count) value = any_column(gen, ANY_OF(gen, &slice->rows)).item;
        vector_each (row, &slice->rows) {
            struct bson_item namesake = doc_field((*row)->source.row, name.name);
            if (item_has_value(namesake) && chance(gen, 50)) value = namesake;
        }
        if (!item_has_value(value)) value = item_null();
        if (name.item.type == ITEM_ARRAY && value.type != ITEM_ARRAY)
            value = sample_array_of(&slice->arena, value);
        doc_put_named(&object, name.name, value);
    }
    item_write_json(out, item_document(doc_end(&object, start)));
}

static void subscribe(struct generator *gen, int client, struct text stream)
{
    struct buffer words = {.arena = &gen->slice->arena};
    value_write(&words, item_string(stream));
    buffer_byte(&words, ' ');
    add_parameters(gen, &words, PARAMETERS_SUBSCRIPTION, stream);
    gen->slice->subscriptions[client] = buffer_text(&words);
    command(gen, "subscribe k%d %s", client + 1, words.data);
}

/* Some apps have no stream with auto_subscribe, so a client takes a few others from the start. */
void team_describe_client(struct generator *gen, int client)
{
    command(gen, "client k%d user=", client + 1);
    value_write_quoted(gen->out, ANY_OF(gen, &gen->slice->users));
    more(gen, " auth=");
    add_parameters(gen, gen->out, PARAMETERS_AUTH, (struct text){0});
    more(gen, " parameters=");
    add_parameters(gen, gen->out, PARAMETERS_CONNECTION, (struct text){0});
    const struct rules *rules = gen->team->configs.items[gen->slice->config].rules;
    for (int tries = 0; tries < 3 && rules->streams.count; tries++) {
        const struct stream_definition *stream = ANY_OF(gen, &rules->streams);
        if (!stream->auto_subscribe) subscribe(gen, client, stream->name);
    }
}

void team_subscribe(struct generator *gen, int client)
{
    struct text *latest = &gen->slice->subscriptions[client];
    if (latest->data && chance(gen, 35)) {
        command(gen, "unsubscribe k%d %s", client + 1, latest->data);
        *latest = (struct text){0};
        return;
    }
    subscribe(gen, client, ANY_OF(gen, &gen->team->queries).stream);
}
