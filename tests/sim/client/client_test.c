#include "sim/client/client.h"

#include <criterion/criterion.h>

/* Buckets are written without their reasons, which the client does not read. */
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"

static const struct context context;
static struct client *client;
static int64_t checkpoint;

static void open_client(void) { client = client_new(&context); }
static void close_client(void) { client_free(client); }

TestSuite(client, .init = open_client, .fini = close_client);

#define BUCKET(name, checksum, priority)                                                           \
    {                                                                                              \
        TEXT(name), checksum, 0, priority                                                          \
    }
#define announce(kind, op_id, ...)                                                                 \
    announce_buckets(kind, op_id, (struct line_bucket[]){__VA_ARGS__},                             \
                     sizeof((struct line_bucket[]){__VA_ARGS__}) / sizeof(struct line_bucket))

static enum line_effect announce_buckets(enum line_kind kind, int64_t op_id,
                                         const struct line_bucket *buckets, size_t count)
{
    checkpoint = op_id;
    struct sync_line line = {
        .kind = kind, .last_op_id = op_id, .buckets = buckets, .bucket_count = count};
    return client_receive(client, &line).effect;
}

static enum line_effect send_op(const char *bucket, struct line_op op)
{
    op.table = TEXT("items");
    struct sync_line line = {.kind = LINE_DATA,
                             .data = {.bucket = text_of(bucket), .ops = &op, .op_count = 1}};
    return client_receive(client, &line).effect;
}

/* An op's checksum is its id, and a row's subkey its id unless one is given. */
static void put_from(const char *bucket, int64_t id, const char *row, const char *subkey,
                     const char *data)
{
    send_op(bucket, (struct line_op){id, LINE_OP_PUT, id, .row_id = text_of(row),
                                     .subkey = text_of(subkey), .data = text_of(data)});
}

static void put(const char *bucket, int64_t id, const char *row, const char *data)
{
    put_from(bucket, id, row, row, data);
}

static void remove_from(const char *bucket, int64_t id, const char *row, const char *subkey)
{
    send_op(bucket, (struct line_op){id, LINE_OP_REMOVE, id, .row_id = text_of(row),
                                     .subkey = text_of(subkey)});
}

static struct line_outcome complete(void)
{
    return client_receive(client,
                          &(struct sync_line){.kind = LINE_COMPLETE, .last_op_id = checkpoint});
}

static struct line_outcome complete_priority(int priority)
{
    return client_receive(client, &(struct sync_line){.kind = LINE_PARTIAL_COMPLETE,
                                                      .last_op_id = checkpoint,
                                                      .priority = priority});
}

/* Null `data` is a row that is not visible. */
static bool shows(const char *id, const char *data)
{
    const struct client_row *row = client_find_row(client, TEXT("items"), text_of(id));
    if (!row || !row->data.data) return !data;
    return data && text_is(row->data, data);
}

static const struct client_bucket *bucket(const char *name)
{
    return map_get(&client->buckets, text_of(name));
}

Test(client, rows_show_only_at_a_completion_which_moves_the_position)
{
    announce(LINE_CHECKPOINT, 9, BUCKET("x", 3, 3));
    put("x", 1, "a", "one");
    put("x", 2, "a", "two");
    cr_expect(shows("a", NULL));
    cr_expect_eq(bucket("x")->after_op, 2);

    cr_expect_eq(complete().effect, EFFECT_COMPLETE);
    cr_expect(shows("a", "two"));
    cr_expect_eq(bucket("x")->after_op, 9);
    cr_expect_eq(client->visible_count, 1);
}

Test(client, a_completion_names_only_the_rows_that_look_different)
{
    announce(LINE_CHECKPOINT, 3, BUCKET("x", 6, 3));
    put("x", 1, "same", "one");
    put("x", 2, "changed", "one");
    put("x", 3, "untouched", "one");
    cr_expect_eq(complete().changed_count, 3);

    announce(LINE_CHECKPOINT_DIFF, 7, BUCKET("x", 28, 3));
    put("x", 4, "same", "one");
    put("x", 5, "changed", "two");
    put("x", 6, "fleeting", "one");
    remove_from("x", 7, "fleeting", "fleeting");
    struct line_outcome outcome = complete();
    cr_assert_eq(outcome.changed_count, 1);
    cr_expect(text_is(outcome.changed[0]->id, "changed"));
}

Test(client, a_failed_checksum_deletes_that_bucket_and_shows_nothing_new)
{
    announce(LINE_CHECKPOINT, 1, BUCKET("x", 1, 3), BUCKET("y", 0, 3));
    put("x", 1, "a", "one");
    complete();

    announce(LINE_CHECKPOINT_DIFF, 3, BUCKET("x", 100, 3), BUCKET("y", 3, 3));
    put("x", 2, "a", "two");
    put("y", 3, "b", "one");
    struct line_outcome outcome = complete();
    cr_assert_eq(outcome.effect, EFFECT_CHECKSUM_FAILED);
    cr_assert_eq(outcome.failure_count, 1);
    cr_expect_eq(outcome.failures[0].announced, 100);
    cr_expect_eq(outcome.failures[0].sum, 3);
    cr_expect(shows("a", "one") && shows("b", NULL));
    cr_expect_null(bucket("x"));
    cr_expect_eq(bucket("y")->after_op, 3);

    client_connect(client);
    announce(LINE_CHECKPOINT, 4, BUCKET("x", 4, 3), BUCKET("y", 3, 3));
    put("x", 4, "c", "one");
    cr_expect_eq(complete().effect, EFFECT_COMPLETE);
    cr_expect(shows("a", NULL) && shows("b", "one") && shows("c", "one"));
}

Test(client, a_clear_sets_the_sum_which_wraps)
{
    announce(LINE_CHECKPOINT, 3, BUCKET("x", 1, 3));
    put("x", 1, "a", "one");
    send_op("x", (struct line_op){.id = 2, .kind = LINE_OP_CLEAR, .checksum = -2});
    put("x", 3, "b", "one");
    cr_expect_eq(complete().effect, EFFECT_COMPLETE);
    cr_expect(shows("a", NULL) && shows("b", "one"));
}

Test(client, a_bucket_that_a_checkpoint_leaves_out_is_deleted)
{
    announce(LINE_CHECKPOINT, 3, BUCKET("x", 3, 3), BUCKET("y", 3, 3));
    put("x", 1, "a", "one");
    put("x", 2, "b", "one");
    put("y", 3, "b", "one");
    complete();

    announce(LINE_CHECKPOINT, 3, BUCKET("y", 3, 3));
    cr_expect(shows("a", "one"));
    complete();
    cr_expect(shows("a", NULL) && shows("b", "one"));
    cr_expect_null(bucket("x"));
}

Test(client, two_source_rows_with_one_id_are_removed_apart)
{
    announce(LINE_CHECKPOINT, 2, BUCKET("x", 3, 3));
    put_from("x", 1, "a", "first", "one");
    put_from("x", 2, "a", "second", "two");
    complete();
    cr_expect(shows("a", "two"));

    announce(LINE_CHECKPOINT_DIFF, 3, BUCKET("x", 6, 3));
    remove_from("x", 3, "a", "second");
    complete();
    cr_expect(shows("a", "one"));
}

Test(client, a_partial_completion_validates_and_shows_its_priorities_only)
{
    announce(LINE_CHECKPOINT, 5, BUCKET("high", 1, 0), BUCKET("low", 7, 3));
    put("high", 1, "a", "one");
    put("low", 2, "b", "one");
    cr_expect_eq(complete_priority(1).effect, EFFECT_PARTLY_COMPLETE);
    cr_expect(shows("a", "one") && shows("b", NULL));
    cr_expect_eq(bucket("high")->after_op, 5);
    cr_expect_eq(bucket("low")->after_op, 2);
    cr_expect_not(client->completed.exists);
}

Test(client, a_partial_completion_leaves_a_row_that_has_no_new_put_in_its_buckets)
{
    announce(LINE_CHECKPOINT, 2, BUCKET("high", 1, 0), BUCKET("low", 2, 3));
    put_from("high", 1, "a", "first", "one");
    put_from("low", 2, "a", "second", "two");
    complete();

    announce(LINE_CHECKPOINT_DIFF, 4, BUCKET("high", 4, 0), BUCKET("low", 6, 3));
    put("high", 3, "b", "one");
    remove_from("low", 4, "a", "second");
    complete_priority(0);
    cr_expect(shows("a", "two"));
    complete();
    cr_expect(shows("a", "one"));
}

Test(client, a_version_shown_at_a_partial_completion_outlasts_the_full_one)
{
    announce(LINE_CHECKPOINT, 2, BUCKET("low", 2, 3));
    put("low", 2, "a", "newer");
    complete();

    announce(LINE_CHECKPOINT_DIFF, 2, BUCKET("high", 1, 0));
    put("high", 1, "a", "older");
    complete_priority(0);
    complete();
    cr_expect(shows("a", "older"));
}

Test(client, lines_out_of_place_change_nothing)
{
    struct line_op op = {.id = 1, .kind = LINE_OP_MOVE, .checksum = 1};
    cr_expect_eq(complete().effect, EFFECT_REJECTED);
    cr_expect_eq(send_op("x", op), EFFECT_REJECTED);
    cr_expect_eq(announce(LINE_CHECKPOINT_DIFF, 1, BUCKET("x", 1, 3)), EFFECT_REJECTED);

    announce(LINE_CHECKPOINT, 1, BUCKET("x", 0, 3));
    cr_expect_eq(send_op("y", op), EFFECT_REJECTED);
    checkpoint = 2;
    cr_expect_eq(complete().effect, EFFECT_REJECTED);
    checkpoint = 1;
    cr_expect_eq(complete().effect, EFFECT_COMPLETE);
    cr_expect_eq(complete().effect, EFFECT_REJECTED);
}
