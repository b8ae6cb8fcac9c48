/* Emits changes to the source. There are few keys and values, so that changes often hit the same
 * row or bucket. */
#include "sim/tools/explore/generator_state.h"

static const char *const table_names[TABLE_TOTAL] = {"items", "notes", "members", "checkpoints",
                                                     "notices"};

enum { PLAIN_KEYS = 7 };

static const char *const keys[] = {"a",
                                   "b",
                                   "c",
                                   "d",
                                   "e",
                                   "f",
                                   "g",
                                   "0",
                                   "\"\"",
                                   "7",
                                   "int32:-9",
                                   "\"é 🙂\"",
                                   "uuid:bfb2ef82-4bbf-57c6-91e9-e35da9c937f1",
                                   "oid:65f1c0ffee0123456789abcd",
                                   "9007199254740993"};

static const char *key_at(const struct generator *gen, int index)
{
    return keys[(gen->first_key + index) % (int)COUNT_OF(keys)];
}

void choose_rows(struct generator *gen)
{
    gen->key_count = between(gen, 2, PLAIN_KEYS);
    if (has(gen, FEATURE_ODD_KEYS))
        gen->first_key = between(gen, PLAIN_KEYS - 1, COUNT_OF(keys) - 1);
    gen->user_count = between(gen, 1, 3);
    gen->delete_percent = (unsigned)between(gen, 10, 40);
    gen->truncate_percent = (unsigned)between(gen, 4, 20);
    gen->repeat_percent = chance(gen, 40) ? (unsigned)between(gen, 20, 60) : 0;
    gen->table_weights[TABLE_ITEMS] = between(gen, 3, 6);
    gen->table_weights[TABLE_NOTES] = between(gen, has(gen, FEATURE_CONFIGS) ? 2 : 0, 4);
    gen->table_weights[TABLE_MEMBERS] = has(gen, FEATURE_LOOKUPS) ? between(gen, 2, 7) : 0;
    gen->table_weights[TABLE_CHECKPOINTS] = has(gen, FEATURE_EVENTS) ? between(gen, 1, 4) : 0;
}

/* A row is written as NAME=VALUE words, or as a JSON object. */
enum notation { AS_WORDS, AS_JSON };

static void add_name(struct generator *gen, enum notation notation, const char *name)
{
    more(gen, notation == AS_JSON ? ",\"%s\":" : " %s=", name);
}

static void add_text(struct generator *gen, enum notation notation, char letter, int most)
{
    more(gen, notation == AS_JSON ? "\"%c%d\"" : "%c%d", letter, between(gen, 1, most));
}

/* The columns that the grammar's queries read. Each is given with this chance. */
static void add_queried_columns(struct generator *gen, enum notation notation, unsigned percent)
{
    if (chance(gen, percent)) {
        add_name(gen, notation, "k");
        more(gen, "%d", between(gen, 0, 2));
        if (has(gen, FEATURE_ODD_KEYS) && chance(gen, 25)) more(gen, ".0");
    }
    if (chance(gen, percent)) {
        add_name(gen, notation, "owner");
        if (chance(gen, 4))
            more(gen, "null");
        else
            add_text(gen, notation, 'u', gen->user_count);
    }
    if (chance(gen, percent)) {
        add_name(gen, notation, "list");
        add_text(gen, notation, 'l', 2);
    }
    if (chance(gen, percent / 2)) {
        add_name(gen, notation, "tags");
        if (has(gen, FEATURE_RARE_SQL) && chance(gen, 20))
            draw_from_grammar(gen, "<awkward_tags>");
        else
            more(gen, "%s", ONE_OF(gen, "[]", "[\"u1\"]", "[\"u2\",\"u1\"]", "[\"u1\",\"u1\"]"));
    }
}

static void put_row(struct generator *gen, enum table table, int key)
{
    enum notation notation =
        key < PLAIN_KEYS - gen->first_key && chance(gen, 3) ? AS_JSON : AS_WORDS;
    command(gen, "put %s %s", table_names[table], key_at(gen, key));
    if (notation == AS_JSON) more(gen, " {\"id\":\"%s\"", key_at(gen, key));
    add_name(gen, notation, "v");
    more(gen, "%d", gen->changes);
    if (has(gen, FEATURE_CONFIGS)) add_queried_columns(gen, notation, 99);
    if (has(gen, FEATURE_RARE_SQL) && notation == AS_WORDS && table == TABLE_ITEMS)
        draw_from_grammar(gen, "<awkward_columns>");
    if (table == TABLE_CHECKPOINTS) {
        add_name(gen, notation, "user_id");
        add_text(gen, notation, 'u', gen->user_count);
        gen->checkpoint_numbers += between(gen, -1, 4);
        add_name(gen, notation, "checkpoint");
        more(gen, "%d", 100 + gen->checkpoint_numbers);
    } else if (notation == AS_WORDS && chance(gen, 12)) {
        const char *letter = ONE_OF(gen, "x", "x", "é", "🙂");
        more(gen, " pad=\"%s\"*%d", letter, between(gen, 1, 150));
    }
    if (notation == AS_JSON) more(gen, "}");
}

/* One of the keys in the set, or -1 if there is none. */
static int key_among(struct generator *gen, uint32_t set)
{
    int start = between(gen, 0, gen->key_count - 1);
    for (int i = 0; i < gen->key_count; i++)
        if (set >> (start + i) % gen->key_count & 1) return (start + i) % gen->key_count;
    return -1;
}

static void change_row_of(struct generator *gen, enum table table, int any)
{
    if (gen->slice) {
        team_change_row(gen);
        return;
    }
    const char *name = table_names[table];
    uint32_t *live = &gen->live_keys[table];
    int used = *live >> any & 1 ? any : key_among(gen, *live);
    int unused = key_among(gen, ~*live);
    bool deletes = has(gen, FEATURE_DELETES) && used >= 0;
    gen->changes++;
    gen->uncommitted++;
    gen->last_table = table;
    gen->last_keys[table] = any;

    if (has(gen, FEATURE_TRUNCATES) && used >= 0 && chance(gen, gen->truncate_percent)) {
        command(gen, "truncate %s", name);
        *live = 0;
    } else if (deletes && chance(gen, gen->delete_percent)) {
        int key = chance(gen, 90) ? used : any;
        command(gen, "delete %s %s", name, key_at(gen, key));
        *live &= ~(UINT32_C(1) << key);
    } else if (deletes && unused >= 0 && chance(gen, 7)) {
        command(gen, "rekey %s %s %s", name, key_at(gen, used), key_at(gen, unused));
        *live ^= UINT32_C(1) << used | UINT32_C(1) << unused;
    } else if (used == any && chance(gen, 10)) {
        command(gen, "patch %s %s", name, key_at(gen, any));
        add_queried_columns(gen, AS_WORDS, 30);
    } else {
        put_row(gen, table, any);
        *live |= UINT32_C(1) << any;
    }
}

/* A paused job is most likely at work on the rows that were changed last. */
static int pick_key(struct generator *gen, enum table table)
{
    bool contests = gen->open_races > 0 && chance(gen, gen->contest_percent);
    return contests ? gen->last_keys[table] : between(gen, 0, gen->key_count - 1);
}

/* Sometimes changes the last row again, which gives that row a long history while other buckets
 * stay unchanged. */
void change_one_row(struct generator *gen)
{
    if (chance(gen, gen->repeat_percent)) {
        change_row_of(gen, gen->last_table, gen->last_keys[gen->last_table]);
        return;
    }
    enum table table = (enum table)weighted(gen, gen->table_weights, TABLE_TOTAL);
    change_row_of(gen, table, pick_key(gen, table));
}

void change_every_table(struct generator *gen)
{
    for (enum table table = 0; table < TABLE_TOTAL; table++)
        if (gen->table_weights[table]) change_row_of(gen, table, pick_key(gen, table));
}

void turn_memberships(struct generator *gen)
{
    uint32_t *live = &gen->live_keys[TABLE_MEMBERS];
    if (!*live || gen->slice) {
        change_row_of(gen, TABLE_MEMBERS, pick_key(gen, TABLE_MEMBERS));
        return;
    }
    for (int key; (key = key_among(gen, *live)) >= 0; *live &= ~(UINT32_C(1) << key)) {
        command(gen, "delete %s %s", table_names[TABLE_MEMBERS], key_at(gen, key));
        gen->changes++;
        gen->uncommitted++;
    }
}

void change_rows(struct generator *gen)
{
    int count = between(gen, 1, gen->open_races ? 2 : 3);
    bool together = has(gen, FEATURE_TRANSACTIONS) && chance(gen, 40);
    if (together) command(gen, "transaction");
    for (int i = 0; i < count + together; i++) change_one_row(gen);
    if (together) more(gen, "\nend");
}

/* A burst of changes to rows of their own, which may take time or commit as it goes. */
void generate_rows(struct generator *gen)
{
    int changes = between(gen, 2, 8);
    bool takes_time =
        can(gen, CAN_VIRTUAL_TIME) && can_set(gen, "write_rate", "50") && chance(gen, 30);
    if (takes_time) command(gen, "set write_rate=50");
    command(gen, takes_time ? "generate items during=%d" : "generate items changes=%d",
            takes_time ? changes * 20 : changes);
    more(gen, " owners=%d bytes=40 seed=%d", gen->user_count, between(gen, 1, 99));
    if (chance(gen, 30)) more(gen, " max_bytes=400");
    if (chance(gen, 75)) {
        more(gen, " rows=%d", between(gen, 1, 4));
        if (chance(gen, 40)) more(gen, " skew=80");
        if (has(gen, FEATURE_DELETES)) more(gen, " deletes=%u", gen->delete_percent);
    }
    if (by_hand(gen) && chance(gen, 40)) more(gen, " commit_every=%d", between(gen, 1, 3));
    gen->changes += changes;
    gen->uncommitted += changes;
}

static void make_op_by_hand(struct generator *gen, int op)
{
    const char *row = ONE_OF(gen, "p", "q", "r");
    if (chance(gen, 15)) {
        more(gen, "\n  %d MOVE checksum=%d", op, between(gen, 1, 99));
        return;
    }
    bool puts = chance(gen, 80);
    more(gen, "\n  %d %s table=made id=%s", op, puts ? "PUT" : "REMOVE", row);
    if (chance(gen, 10)) more(gen, " key=%s", ONE_OF(gen, "p", "7"));
    if (puts && chance(gen, 15)) more(gen, " data={\"op\":%d}", op);
}

/* Emits chunks that the writer would never make: over the threshold, with gaps, with MOVEs. Op ids
 * rise from `op` in even steps. Returns the last op id. */
static int make_bucket_by_hand(struct generator *gen, const char *bucket, int op)
{
    bool begins_cleared = chance(gen, 15);
    for (int chunks = between(gen, 1, 3); chunks > 0; chunks--) {
        command(gen, "chunk %s", bucket);
        if (begins_cleared) {
            op += 2;
            more(gen, " target=%d\n  %d CLEAR checksum=%d", op + 2, op, between(gen, -99, 99));
            begins_cleared = false;
        }
        for (int ops = between(gen, 1, 4); ops > 0; ops--) {
            op += 2 * between(gen, 1, 2);
            make_op_by_hand(gen, op);
        }
        more(gen, "\nend");
    }
    return op;
}

/* One bucket has the odd ids and the other the even, so each has ops in the other's gaps. */
void make_chunks_by_hand(struct generator *gen)
{
    int last_odd = make_bucket_by_hand(gen, DEFAULT_BUCKET, -1);
    int last_even = make_bucket_by_hand(gen, SIBLING_BUCKET, 0);
    gen->changes = gen->uncompacted = last_odd > last_even ? last_odd : last_even;
}
