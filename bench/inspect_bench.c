/* Generates dumps, and measures `bucketsim inspect` on each: speed and peak memory.
 *
 *     inspect_bench BUCKETSIM [MEGABYTES [SHAPE]]
 *
 * A dump lies in $TMPDIR while it is measured. The exit status is 1 if a target is missed. */
#include <stdio.h>
#include <unistd.h>

#include "bench/task.h"
#include "core/base/hash.h"
#include "core/bucket/chunk.h"
#include "sim/host/environment.h"
#include "sim/host/files.h"

enum { USUAL_MEGABYTES = 2000, ROW_BYTES = 200, LEAST_MB_PER_SECOND = 100, MOST_MIB = 300 };

/* Buckets take turns at being written, as they do in real storage. */
static const struct shape {
    const char *name;
    int64_t buckets, rows_per_bucket;
    size_t ops_per_document; /* 0 is storage version 1. */
} shapes[] = {
    {"mixed", 1000, 2000, 100},       {"one-bucket", 1, 20000, 2000},
    {"all-live", 1, INT64_MAX, 2000}, {"small-buckets", 100000, 20, 5},
    {"single-ops", 1000, 2000, 0},
};

struct generator {
    const struct shape *shape;
    struct context context;
    struct arena arena;
    int64_t last_op;
};

static struct op next_op(struct generator *generator, int64_t row)
{
    struct arena *arena = &generator->arena;
    struct hasher *hasher = generator->context.hasher;
    struct op op = {.id = ++generator->last_op,
                    .kind = OP_PUT,
                    .source_table = TEXT("source table"),
                    .source_key = item_i64(row),
                    .table = TEXT("items"),
                    .row_id = text_format(arena, "%lld", (long long)row)};
    op.data = text_format(arena, "{\"v\":\"%0*lld\"}", ROW_BYTES - 8, (long long)op.id);
    op.subkey =
        subkey_make(hasher, op.source_table, op.source_key, arena_new(arena, struct subkey));
    op.checksum = put_checksum(hasher, op.table, op.row_id, op.data);
    op_encode(&generator->context, &op, arena);
    return op;
}

static struct text single_op_document(struct arena *arena, struct text bucket, const struct op *op)
{
    struct buffer out = {.arena = arena};
    size_t start = doc_begin(&out), id = doc_begin_field(&out, "_id", ITEM_DOCUMENT);
    doc_put(&out, "g", item_i32(1));
    doc_put(&out, "b", item_string(bucket));
    doc_put(&out, "o", item_i64(op->id));
    doc_end(&out, id);
    for (struct doc_cursor field = doc_fields(op->encoded); doc_next(&field);)
        if (!text_is(field.name, "o")) doc_put_named(&out, field.name, field.item);
    return doc_end(&out, start);
}

static struct text next_document(struct generator *generator, int64_t turn)
{
    const struct shape *shape = generator->shape;
    struct arena *arena = &generator->arena;
    arena_reset(arena);
    struct text bucket =
        text_format(arena, "by_user%s[%lld]", shape->ops_per_document ? ".1.1" : "",
                    (long long)(turn % shape->buckets));
    size_t count = shape->ops_per_document ? shape->ops_per_document : 1;
    int64_t written = turn / shape->buckets * (int64_t)count;
    struct op *ops = arena_array(arena, struct op, count);

    /* Row 0 is written once, and so blocks the CLEAR. */
    for (size_t i = 0; i < count; i++, written++)
        ops[i] = next_op(generator, written ? 1 + written % shape->rows_per_bucket : 0);
    if (!shape->ops_per_document) return single_op_document(arena, bucket, ops);
    return chunk_build(&generator->context, bucket, ops, count, NO_TARGET, arena).document;
}

static bool generate(const struct shape *shape, int64_t bytes, FILE *file)
{
    struct generator generator = {
        shape, {.knobs = knobs_default(), .hasher = hasher_new()}, {0}, 0};
    for (int64_t turn = 0; bytes > 0 && !ferror(file); turn++) {
        struct text document = next_document(&generator, turn);
        bytes -= (int64_t)fwrite(document.data, 1, document.size, file);
    }
    hasher_free(generator.context.hasher);
    arena_free(&generator.arena);
    return fflush(file) == 0 && bytes <= 0;
}

static struct buffer dump_path;

/* Also called at exit, so that a failure leaves no gigabytes behind. */
static void remove_dump(void)
{
    if (dump_path.size) unlink(dump_path.data);
    dump_path.size = 0;
}

static bool meets_targets(const char *program, const struct shape *shape, int64_t megabytes)
{
    buffer_format(&dump_path, "%s/inspect-bench-XXXXXX", temporary_folder());
    const char *command[] = {program, "inspect", buffer_text(&dump_path).data, NULL};
    int descriptor = mkstemp(dump_path.data);
    FILE *file = descriptor < 0 ? NULL : fdopen(descriptor, "w");
    struct error error;
    if (!file || !generate(shape, megabytes * 1000000, file) || fclose(file) != 0)
        insist(file_error(&error, "write", dump_path.data), &error);

    struct sample sample;
    tasks_measure(&(struct task){TASK_PROGRAM, .command = command}, 1, 1, &sample);
    remove_dump();
    double speed = (double)megabytes / sample.wall_seconds;
    bool met = speed >= LEAST_MB_PER_SECOND && sample.peak_mib < MOST_MIB;
    printf("%-14s %5lld MB %6.0f MB/s %6.0f MB/s of CPU time %5.0f MiB%s\n", shape->name,
           (long long)megabytes, speed, (double)megabytes / sample.cpu_seconds, sample.peak_mib,
           met ? "" : "  missed");
    return met;
}

int main(int count, char **arguments)
{
    int64_t megabytes = USUAL_MEGABYTES;
    bool has_size = count < 3 || text_to_i64(text_of(arguments[2]), &megabytes);
    if (count < 2 || !has_size || megabytes < 1 || megabytes > INT32_MAX) {
        (void)fprintf(stderr, "usage: inspect_bench BUCKETSIM [MEGABYTES [SHAPE]]\n");
        return 2;
    }

    REQUIRE(atexit(remove_dump) == 0);
    bool met = true;
    for (size_t i = 0; i < COUNT_OF(shapes); i++)
        if (count < 4 || strcmp(arguments[3], shapes[i].name) == 0)
            met &= meets_targets(arguments[1], &shapes[i], megabytes);
    return met ? 0 : 1;
}
