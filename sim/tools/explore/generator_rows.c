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
    gen->table_weights[TABLE_MEMBERS] = has(gen, FEATURE_LOOKUPS) ? between(gen, 2, 4) : 0;
    gen->table_weights[TABLE_CHECKPOINTS] = has(gen, FEATURE_EVENTS) ? between(gen, 1, 4) : 0;
}

static void add_user(struct generator *gen, const char *column)
{
    if (chance(gen, 4))
        more(gen, " %s=null", column);
    else
        more(gen, " %s=u%d", column, between(gen, 1, gen->user_count));
}

static void add_columns(struct generator *gen, enum table table)
{
    more(gen, " v=%d", gen->changes);
    if (has(gen, FEATURE_CONFIGS)) {
        more(gen, " k=%d", between(gen, 0, 2));
        if (has(gen, FEATURE_ODD_KEYS) && chance(gen, 25)) more(gen, ".0");
        if (table == TABLE_ITEMS) add_user(gen, "owner");
        if (table == TABLE_MEMBERS) add_user(gen, "user_id");
        if (table == TABLE_NOTES || table == TABLE_MEMBERS)
            more(gen, " list=l%d", between(gen, 1, 2));
        if ((table == TABLE_ITEMS || table == TABLE_MEMBERS) && chance(gen, 45))
            more(gen, " tags=%s",
                 ONE_OF(gen, "[]", "[\"u1\"]", "[\"u2\",\"u1\"]", "[\"u1\",\"u1\"]"));
    }
    if (table == TABLE_CHECKPOINTS) {
        more(gen, " user_id=u%d", between(gen, 1, gen->user_count));
        gen->checkpoint_numbers += between(gen, -1, 4);
        more(gen, " checkpoint=%d", 100 + gen->checkpoint_numbers);
    } else if (chance(gen, 12)) {
        const char *letter = ONE_OF(gen, "x", "x", "é", "🙂");
        more(gen, " pad=\"%s\"*%d", letter, between(gen, 1, 150));
    }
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
    const char *name = table_names[table];
    uint32_t *live = &gen->live_keys[table];
    int used = *live >> any & 1 ? any : key_among(gen, *live);
    int unused = key_among(gen, ~*live);
    bool deletes = has(gen, FEATURE_DELETES) && used >= 0;
    gen->changes++;
    gen->uncommitted++;
    gen->last_table = table;
    gen->last_key = any;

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
    } else {
        command(gen, "put %s %s", name, key_at(gen, any));
        add_columns(gen, table);
        *live |= UINT32_C(1) << any;
    }
}

/* Sometimes changes the last row again, which gives that row a long history while other buckets
 * stay unchanged. */
void change_one_row(struct generator *gen)
{
    if (chance(gen, gen->repeat_percent)) {
        change_row_of(gen, gen->last_table, gen->last_key);
        return;
    }
    enum table table = (enum table)weighted(gen, gen->table_weights, TABLE_TOTAL);
    change_row_of(gen, table, key_among(gen, UINT32_MAX));
}

void change_every_table(struct generator *gen)
{
    for (enum table table = 0; table < TABLE_TOTAL; table++)
        if (gen->table_weights[table]) change_row_of(gen, table, key_among(gen, UINT32_MAX));
}

void change_rows(struct generator *gen)
{
    int count = between(gen, 1, 3);
    bool together = has(gen, FEATURE_TRANSACTIONS) && chance(gen, 40);
    if (together) command(gen, "transaction");
    for (int i = 0; i < count + together; i++) change_one_row(gen);
    if (together) more(gen, "\nend");
}

/* Emits chunks that the writer would never make: over the threshold, with gaps, with MOVEs. Op ids
 * rise from `op` in even steps. Returns the last op id. */
static int make_bucket_by_hand(struct generator *gen, const char *bucket, int op)
{
    for (int chunks = between(gen, 1, 3); chunks > 0; chunks--) {
        command(gen, "chunk %s", bucket);
        for (int ops = between(gen, 1, 4); ops > 0; ops--) {
            op += 2 * between(gen, 1, 2);
            const char *row = ONE_OF(gen, "p", "q", "r");
            if (chance(gen, 15))
                more(gen, "\n  %d MOVE checksum=%d", op, between(gen, 1, 99));
            else
                more(gen, "\n  %d %s table=made id=%s", op, chance(gen, 80) ? "PUT" : "REMOVE",
                     row);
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
