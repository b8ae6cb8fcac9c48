/* Changes to the source: few keys and few values, so that rows keep meeting each other. */
#include "sim/tools/explore/story.h"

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

static const char *key_at(const struct story *story, int index)
{
    return keys[(story->first_key + index) % (int)COUNT_OF(keys)];
}

void choose_rows(struct story *story)
{
    story->key_count = between(story, 2, PLAIN_KEYS);
    if (has(story, FEATURE_ODD_KEYS))
        story->first_key = between(story, PLAIN_KEYS - 1, COUNT_OF(keys) - 1);
    story->user_count = between(story, 1, 3);
    story->delete_percent = (unsigned)between(story, 10, 40);
    story->truncate_percent = (unsigned)between(story, 4, 20);
    story->repeat_percent = chance(story, 40) ? (unsigned)between(story, 20, 60) : 0;
    story->table_weights[TABLE_ITEMS] = between(story, 3, 6);
    story->table_weights[TABLE_NOTES] = between(story, has(story, FEATURE_CONFIGS) ? 2 : 0, 4);
    story->table_weights[TABLE_MEMBERS] = has(story, FEATURE_LOOKUPS) ? between(story, 2, 4) : 0;
    story->table_weights[TABLE_CHECKPOINTS] = has(story, FEATURE_EVENTS) ? between(story, 1, 4) : 0;
}

static void add_user(struct story *story, const char *column)
{
    if (chance(story, 4))
        more(story, " %s=null", column);
    else
        more(story, " %s=u%d", column, between(story, 1, story->user_count));
}

static void add_columns(struct story *story, enum table table)
{
    more(story, " v=%d", story->changes);
    if (has(story, FEATURE_CONFIGS)) {
        more(story, " k=%d", between(story, 0, 2));
        if (has(story, FEATURE_ODD_KEYS) && chance(story, 25)) more(story, ".0");
        if (table == TABLE_ITEMS) add_user(story, "owner");
        if (table == TABLE_MEMBERS) add_user(story, "user_id");
        if (table == TABLE_NOTES || table == TABLE_MEMBERS)
            more(story, " list=l%d", between(story, 1, 2));
        if ((table == TABLE_ITEMS || table == TABLE_MEMBERS) && chance(story, 45))
            more(story, " tags=%s",
                 ONE_OF(story, "[]", "[\"u1\"]", "[\"u2\",\"u1\"]", "[\"u1\",\"u1\"]"));
    }
    if (table == TABLE_CHECKPOINTS) {
        more(story, " user_id=u%d", between(story, 1, story->user_count));
        story->checkpoint_numbers += between(story, -1, 4);
        more(story, " checkpoint=%d", 100 + story->checkpoint_numbers);
    } else if (chance(story, 12)) {
        const char *letter = ONE_OF(story, "x", "x", "é", "🙂");
        more(story, " pad=\"%s\"*%d", letter, between(story, 1, 150));
    }
}

/* One of the keys in the set, or -1 if there is none. */
static int key_among(struct story *story, uint32_t set)
{
    int start = between(story, 0, story->key_count - 1);
    for (int i = 0; i < story->key_count; i++)
        if (set >> (start + i) % story->key_count & 1) return (start + i) % story->key_count;
    return -1;
}

static void change_row_of(struct story *story, enum table table, int any)
{
    const char *name = table_names[table];
    uint32_t *live = &story->live_keys[table];
    int used = *live >> any & 1 ? any : key_among(story, *live);
    int unused = key_among(story, ~*live);
    bool deletes = has(story, FEATURE_DELETES) && used >= 0;
    story->changes++;
    story->waiting++;
    story->last_table = table;
    story->last_key = any;

    if (has(story, FEATURE_TRUNCATES) && used >= 0 && chance(story, story->truncate_percent)) {
        command(story, "truncate %s", name);
        *live = 0;
    } else if (deletes && chance(story, story->delete_percent)) {
        int key = chance(story, 90) ? used : any;
        command(story, "delete %s %s", name, key_at(story, key));
        *live &= ~(UINT32_C(1) << key);
    } else if (deletes && unused >= 0 && chance(story, 7)) {
        command(story, "rekey %s %s %s", name, key_at(story, used), key_at(story, unused));
        *live ^= UINT32_C(1) << used | UINT32_C(1) << unused;
    } else {
        command(story, "put %s %s", name, key_at(story, any));
        add_columns(story, table);
        *live |= UINT32_C(1) << any;
    }
}

/* Going back to the last row gives it a long history, and leaves the other buckets quiet. */
void change_one_row(struct story *story)
{
    if (chance(story, story->repeat_percent)) {
        change_row_of(story, story->last_table, story->last_key);
        return;
    }
    enum table table = (enum table)weighted(story, story->table_weights, TABLE_TOTAL);
    change_row_of(story, table, key_among(story, UINT32_MAX));
}

void change_every_table(struct story *story)
{
    for (enum table table = 0; table < TABLE_TOTAL; table++)
        if (story->table_weights[table]) change_row_of(story, table, key_among(story, UINT32_MAX));
}

void change_rows(struct story *story)
{
    int count = between(story, 1, 3);
    bool together = has(story, FEATURE_TRANSACTIONS) && chance(story, 40);
    if (together) command(story, "transaction");
    for (int i = 0; i < count + together; i++) change_one_row(story);
    if (together) more(story, "\nend");
}

/* Documents that the writer would never make: over the threshold, with gaps, with MOVEs. The ids
 * rise from `op` in even steps. Gives the last. */
static int make_bucket_by_hand(struct story *story, const char *bucket, int op)
{
    for (int chunks = between(story, 1, 3); chunks > 0; chunks--) {
        command(story, "chunk %s", bucket);
        for (int ops = between(story, 1, 4); ops > 0; ops--) {
            op += 2 * between(story, 1, 2);
            const char *row = ONE_OF(story, "p", "q", "r");
            if (chance(story, 15))
                more(story, "\n  %d MOVE checksum=%d", op, between(story, 1, 99));
            else
                more(story, "\n  %d %s table=made id=%s", op, chance(story, 80) ? "PUT" : "REMOVE",
                     row);
        }
        more(story, "\nend");
    }
    return op;
}

/* One bucket has the odd ids and the other the even, so each has ops in the other's gaps. */
void make_chunks_by_hand(struct story *story)
{
    int last_odd = make_bucket_by_hand(story, DEFAULT_BUCKET, -1);
    int last_even = make_bucket_by_hand(story, SIBLING_BUCKET, 0);
    story->changes = story->uncompacted = last_odd > last_even ? last_odd : last_even;
}
