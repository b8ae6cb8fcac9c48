/* `layout`, `keep`, `read` and `sum`, each broken by hand. */
#include <stdlib.h>

#include "sim/check/invariants/layout.h"
#include "sim/check/notation.h"
#include "sim/check/stored.h"
#include "tests/support/tampering.h"

#define DATA "bucket_data_1_1"

/* [a@1 b@2] [a@3] [R(b)@4], at checkpoint 5. */
#define HISTORY                                                                                    \
    "put items a n=1\nput items b\ncommit\nput items a n=2\ncommit\ndelete items b\ncommit\n"

/* A document of stored ops, from words such as "M1 2 t3": op 1 as a MOVE, op 2 as it is, and
 * target 3. C2 is a CLEAR of the ops up to 2. */
static struct text build_document(struct arena *arena, struct documents stored, const char **words)
{
    struct buffer ops = {.arena = arena};
    size_t start = doc_begin(&ops), count = 0;
    int64_t first = 0, last = 0, checksum = 0;
    struct bson_item target = item_null(), has_clear = {0};
    while (**words && **words != '|') {
        char kind = **words, *end;
        int64_t id = strtoll(*words + (kind > '9'), &end, 10), sum = 0;
        *words = end + (*end == ' ');
        if (kind == 't') {
            target = item_i64(id);
            continue;
        }
        struct text op = {0};
        for (size_t i = 0; i < stored.count; i++) {
            struct doc_cursor each = doc_fields(doc_get(stored.items[i], "ops").bytes);
            while (doc_next(&each) && doc_integer(each.item.bytes, "o") <= id) {
                op = each.item.bytes;
                sum = (kind == 'C' ? sum : 0) + doc_integer(op, "checksum");
            }
        }
        if (kind == 'C') sum = (int32_t)(uint32_t)sum, has_clear = item_bool(true);
        if (kind > '9')
            op = document_from_json(arena, "{'o': 0, 'op': '%s'}", kind == 'C' ? "CLEAR" : "MOVE");
        op = document_with(arena, document_with(arena, op, "o", item_i64(id)), "checksum",
                           item_i64(sum));
        doc_put_element(&ops, count++, item_document(op));
        first = first ? first : id, last = id, checksum += sum;
    }
    *words += strspn(*words, "| ");

    struct text array = doc_end(&ops, start), document = stored.items[0];
    const struct {
        const char *path;
        struct bson_item value;
    } fields[] = {{"_id.o", item_i64(last)},
                  {"min_op", item_i64(first)},
                  {"checksum", item_i64(checksum)},
                  {"count", item_i32((int32_t)count)},
                  {"size", item_i32((int32_t)array.size)},
                  {"target_op", target},
                  {"has_clear_op", has_clear},
                  {"ops", item_array(array)}};
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        document = document_with(arena, document, fields[i].path, fields[i].value);
    return document;
}

/* Puts the documents of the argument, with | between them, in place of all that are stored. */
static void rewrite(struct tampered_run *run)
{
    struct collection data = tamper_collection(DATA);
    struct documents stored = tamper_read(run, DATA);
    struct transaction transaction = transaction_new(&run->arena);
    for (size_t i = 0; i < stored.count; i++)
        transaction_add(&transaction, WRITE_DELETE, &data, stored.items[i]);
    for (const char *words = run->tampering->argument; *words;)
        transaction_add(&transaction, WRITE_INSERT, &data,
                        build_document(&run->arena, stored, &words));
    tamper_apply(run, ACTIVITY_COMPACT, &transaction);
}

#define REWRITE(text, words) ((struct tampering){text "costs\n", rewrite, NULL, words})

Test(keep, allows_every_sound_rewrite)
{
    const char *sound[] = {"1 2 3 4",       "1 | 2 | 3 | 4", "M1 2 t3 | 3 4", "M1 M2 3 4 t4",
                           "C1 t3 | 2 3 4", "C2 t4 | 3 4",   "C2 3 4 t9"};
    for (size_t i = 0; i < COUNT_OF(sound); i++)
        expect_caught(REWRITE(HISTORY, sound[i]), INVARIANT_KEEP, NULL);
}

Test(keep, shows_a_lost_row_that_the_sum_hides)
{
    expect_caught(REWRITE(HISTORY, "1 2 M3 4 t3"), INVARIANT_KEEP,
                  "row a of items is lost: a@3 became a MOVE, but no later op replaces it\n"
                  "bucket:     global.1.1[]\n"
                  "before:     [a@1 b@2] [a@3] [R(b)@4]\n"
                  "after:      [a@1 b@2 M@3 R(b)@4]t3\n");
    expect_caught(REWRITE(HISTORY, "1 2 M3 4 t3"), INVARIANT_KEEP, "before and after: the same");
}

Test(keep, finds_each_unsound_rewrite)
{
    expect_caught(REWRITE(HISTORY, "2 3 4"), INVARIANT_KEEP, "a@1 has vanished");
    expect_caught(REWRITE(HISTORY, ""), INVARIANT_KEEP, "after:      no documents");
    expect_caught(REWRITE(HISTORY, "1 2 3 4 5"), INVARIANT_KEEP, "R(b)@5 has appeared");
    expect_caught(REWRITE(HISTORY, "C3 4 t4"), INVARIANT_KEEP, "a@3 went into a CLEAR");
    expect_caught(REWRITE(HISTORY, "1 2 3 M4 t4"), INVARIANT_KEEP,
                  "row b of items is never removed");
    expect_caught(
        STORED_CHANGE(HISTORY "costs\n", DATA, 1, "ops.0.data", "'{\\'id\\':\\'a\\',\\'n\\':7}'"),
        INVARIANT_KEEP, "the data of a@3 has changed");
}

Test(keep, holds_compaction_to_the_published_checkpoint)
{
    expect_caught(REWRITE("put items a\ncommit\nput items a\nflush\n", "M1 2 t2"), INVARIANT_KEEP,
                  "op 2, which replaces it, is above the horizon 1");
    expect_caught(REWRITE("put items a\ncommit\nput items a\nput items a\nflush\n", "1 M2 3 t3"),
                  INVARIANT_KEEP, "a@2 was changed, although it is above the horizon 1");
}

Test(layout, wants_the_target_of_every_move)
{
    expect_caught(REWRITE(HISTORY, "M1 2 3 4"), INVARIANT_LAYOUT, "op 1 gave way to op 3");
    expect_caught(REWRITE(HISTORY, "C2 t3 | 3 4"), INVARIANT_LAYOUT, "op 2 gave way to op 4");
    expect_caught(STORED_CHANGE(HISTORY "compact\ncosts\n", DATA, 0, "target_op", "null"),
                  INVARIANT_LAYOUT, "target_op is null");
}

Test(layout, finds_documents_out_of_order)
{
    expect_caught(REWRITE(HISTORY, "1 2 3 | 3 4"), INVARIANT_LAYOUT, "two documents overlap");
    expect_caught(REWRITE(HISTORY, "1 | C2 3 4 t4"), INVARIANT_LAYOUT,
                  "op 1 precedes the CLEAR at 2");
    expect_caught(REWRITE(HISTORY, "1 C2 3 4 t4"), INVARIANT_LAYOUT,
                  "op 1 precedes the CLEAR at 2");
    expect_caught(REWRITE(HISTORY, "2 1 3 4"), INVARIANT_LAYOUT, "do not rise: 1 follows 2");
}

Test(layout, finds_each_wrong_field)
{
    const char *const cases[][3] = {
        {"min_op", "2", "its min_op is 2, but its first op is 1"},
        {"count", "3", "its count is 3, but it holds 2 ops"},
        {"checksum", "7", "its checksum is 7, but"},
        {"size", "7", "its size is 7, but"},
        {"has_clear_op", "true", "holds no CLEAR"},
        {"ops", "[]", "it holds no ops"},
        {"ops.1.o", "3", "its key is 2, but its last op is 3"},
        {"ops.0.op", "'PATCH'", "of no known kind"},
        {"ops.0.row_id", "null", "a PUT of no row"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        expect_caught(STORED_CHANGE(HISTORY "costs\n", DATA, 0, cases[i][0], cases[i][1]),
                      INVARIANT_LAYOUT, cases[i][2]);
    expect_caught(STORED_CHANGE("profile rechunk\n" HISTORY "costs\n", DATA, 1, "size", "17"),
                  INVARIANT_LAYOUT, "its data is 16 characters long");
}

Test(layout, follows_last_op_and_the_counter)
{
    expect_caught(STORED_CHANGE(HISTORY "costs\n", "bucket_state_1", 0, "last_op", "3"),
                  INVARIANT_LAYOUT, "has fallen from 4 to 3");
    expect_caught(STORED_CHANGE(HISTORY "costs\n", "op_id_sequence", 0, "op_id", "2"),
                  INVARIANT_LAYOUT, "counter fell from 5 to 2");
}

/* Stores the bucket's last document again as the writer's op 9, with nothing else. */
static void append_copy(struct tampered_run *run)
{
    struct collection data = tamper_collection(DATA);
    const char *words = "9";
    struct text document = build_document(&run->arena, tamper_read(run, DATA), &words);
    const char *path = run->tampering->argument;
    if (path) document = document_with(&run->arena, document, path, item_string(TEXT("b")));
    struct transaction transaction = transaction_new(&run->arena);
    transaction_add(&transaction, WRITE_INSERT, &data, document);
    tamper_apply(run, ACTIVITY_REPLICATE, &transaction);
}

Test(sum, judges_what_the_writer_stores)
{
    struct tampering append = {"put items a\ncommit\ncosts\n", append_copy, NULL, NULL};
    expect_caught(append, INVARIANT_LAYOUT, "ends at op 9, but its state has last_op 1");
    append.argument = "ops.0.row_id";
    expect_caught(append, INVARIANT_SUM, "b@9, but its checksum is not the hash of its content");
    append.argument = "ops.0.source_key";
    expect_caught(append, INVARIANT_LAYOUT, "its subkey does not follow");
}

Test(sum, finds_a_wrong_sum_wherever_it_shows)
{
    expect_caught(STORED_CHANGE(HISTORY "compact\ncosts\n", "bucket_state_1", 0,
                                "compacted_state.checksum", "7"),
                  INVARIANT_SUM, "the sum saved by compaction over (0, 4] is wrong");
    expect_caught(STORED_CHANGE(HISTORY "costs\nchecksum\n", DATA, 1, .unseen = true),
                  INVARIANT_SUM, "the checksum of op 3 too little");
    expect_caught(
        STORED_CHANGE(HISTORY "client c\ncosts\nsync c\n", DATA, 1, "checksum", "7", true),
        INVARIANT_SUM, "the announced sum over (0, 5] is wrong");
}

Test(read, finds_what_storage_has_lost_or_changed)
{
    expect_caught(STORED_CHANGE(HISTORY "costs\nread\n", DATA, 1, .unseen = true), INVARIANT_READ,
                  "reading (0, 5], a@3 was skipped");
    expect_caught(STORED_CHANGE(HISTORY "costs\nread\n", DATA, 2, .unseen = true), INVARIANT_READ,
                  "R(b)@4 was never returned");
    expect_caught(STORED_CHANGE(HISTORY "costs\nread\n", DATA, 1, "ops.0.data", "'{}'", true),
                  INVARIANT_READ, "a@3 was not returned as it is stored");
    expect_caught(STORED_CHANGE(HISTORY "costs\nread\n", DATA, 1, "ops.0.o", "2", true),
                  INVARIANT_READ, "a@2 was returned twice");
}

static void hold_the_reader_back(struct tampered_run *run, const struct run_event *event)
{
    struct run_event copy = *event;
    struct notice notice;
    struct observed_bucket_read part;
    if (copy.kind == EVENT_NOTICE && copy.notice->kind == NOTICE_READ_CALL) {
        notice = *copy.notice;
        part = notice.read.buckets[0];
        part.next_after = 3;
        notice.read.buckets = &part;
        copy.notice = &notice;
    }
    tamper_show(run, &copy);
}

Test(read, follows_the_continuation)
{
    expect_caught((struct tampering){HISTORY "costs\nread\n", .filter = hold_the_reader_back},
                  INVARIANT_READ, "R(b)@4 will be returned again");
}

static uint32_t checksum_of(struct text document, size_t index, struct hasher *hasher)
{
    struct arena arena = {0};
    const struct stored_op *op = &stored_document_read(document, &arena).ops[index];
    char room[SUBKEY_MAX_BYTES];
    struct text subkey = op->op.kind == 'R' ? stored_op_derive_subkey(op, hasher, room) : TEXT("");
    uint32_t checksum = stored_op_checksum(op, subkey, hasher);
    arena_free(&arena);
    return checksum;
}

/* The checksums are test vectors of the real service. */
Test(layout, recomputes_op_checksums)
{
    struct arena arena = {0};
    struct hasher *hasher = hasher_new();
    struct text document = document_from_json(
        &arena,
        "{'ops': [{'o': 1, 'op': 'PUT', 'table': 'items', 'row_id': 'a', 'checksum': 1433097278,"
        " 'data': '{\\'id\\':\\'a\\'}'},"
        " {'o': 2, 'op': 'REMOVE', 'source_table': {'$oid': '000000000000000000000001'},"
        " 'source_key': 1, 'checksum': 3580830781},"
        " {'o': 3, 'op': 'REMOVE', 'source_table': {'$oid': '000000000000000000000001'},"
        " 'source_key': {'$uuid': 'bfb2ef82-4bbf-57c6-91e9-e35da9c937f1'}, 'checksum': "
        "4154547176}]}");
    cr_expect_eq(checksum_of(document, 0, hasher), 1433097278);
    cr_expect_eq(checksum_of(document, 1, hasher), 3580830781);
    cr_expect_eq(checksum_of(document, 2, hasher), 4154547176);
    document = document_with(&arena, document, "ops.1.source_key", item_i64(1));
    cr_expect_eq(checksum_of(document, 1, hasher), 160197756);
    hasher_free(hasher);
    arena_free(&arena);
}

Test(notation, leaves_out_what_is_far_from_the_focus)
{
    struct stored_op ops[20] = {0};
    for (int i = 0; i < 20; i++) ops[i].op = (struct observed_op){.id = i + 1, .kind = 'M'};
    ops[9].op = (struct observed_op){.id = 10, .kind = 'R', .row_id = TEXT("\x1b[2Jé")};
    struct buffer out = {0};
    notation_documents(
        &out, &(struct stored_document){.key = 20, .target = 21, .ops = ops, .op_count = 20}, 1,
        10);
    cr_expect_str_eq(buffer_text(&out).data,
                     "[M@1 ... M@8 M@9 R(\\x1b[2Jé)@10 M@11 M@12 ... M@20]t21");
    buffer_free(&out);
}

/* The checks are shown a lower threshold than the writer uses. */
static void lower_the_threshold(struct tampered_run *run, const struct run_event *event)
{
    struct knobs *knobs = &run->world->in_use->context.knobs, actual = *knobs;
    knobs->chunk_bytes = *(const int64_t *)run->tampering->argument;
    tamper_show(run, event);
    *knobs = actual;
}

/* Each op is 191 bytes, and its key 78 + 12 + 1. */
Test(layout, holds_the_writer_to_the_threshold)
{
    struct tampering lowered = {"commit\nput items a\nput items b\ncosts\ncommit\n", NULL,
                                lower_the_threshold, &(int64_t){564}};
    expect_caught(lowered, INVARIANT_LAYOUT, NULL);
    lowered.argument = &(int64_t){563};
    expect_caught(lowered, INVARIANT_LAYOUT, "ops that weigh 564 into one document");
}

/* What a second compaction would do if it wrote back what it had read before the first. */
static void compact_and_undo(struct tampered_run *run)
{
    struct collection data = tamper_collection(DATA);
    struct documents stale = tamper_read(run, DATA);
    rewrite(run);
    struct documents stored = tamper_read(run, DATA);
    struct transaction transaction = transaction_new(&run->arena);
    vector_each (document, &stored) transaction_add(&transaction, WRITE_DELETE, &data, *document);
    vector_each (document, &stale) transaction_add(&transaction, WRITE_INSERT, &data, *document);
    tamper_apply(run, ACTIVITY_COMPACT, &transaction);
}

Test(layout, finds_ops_that_come_back)
{
    expect_caught((struct tampering){HISTORY "costs\n", compact_and_undo, NULL, "M1 2 3 4 t3"},
                  INVARIANT_LAYOUT, "a@1 is stored again");
    expect_caught((struct tampering){HISTORY "costs\n", compact_and_undo, NULL, "C2 3 4 t4"},
                  INVARIANT_LAYOUT, "a@1 is stored again");
}

/* The first op of each merged document gets other data of the same length. */
static void spoil_the_first_op(struct tampered_run *run, const struct run_event *event)
{
    struct run_event copy = *event;
    struct transaction spoilt = transaction_new(&run->arena);
    if (event->kind == EVENT_APPLY) {
        vector_each (write, &event->transaction->writes) {
            struct text document = write->document;
            if (doc_integer(document, "count") > 200 && doc_get(document, "ops").bytes.data)
                document = document_with(&run->arena, document, "ops.0.data",
                                         item_string(TEXT("{\"id\":\"r0\"}")));
            transaction_add(&spoilt, write->kind, &write->collection, document);
        }
        copy.transaction = &spoilt;
    }
    tamper_show(run, &copy);
}

Test(keep, sees_a_change_in_the_old_part_of_a_document_that_grows)
{
    const char *scenario = "repeat 200\nput items r$i\nend\ncommit\n"
                           "repeat 3\nput items s$i\ncommit\ncompact mode=chunks\nend\n"
                           "costs\nput items t\ncommit\ncompact mode=chunks\n";
    expect_caught((struct tampering){scenario, .filter = spoil_the_first_op}, INVARIANT_KEEP,
                  "the row or the data of");
}
