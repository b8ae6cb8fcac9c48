/* `generate`: many changes from one line, for workloads. All its arithmetic is on integers, so a
 * seed gives the same rows on every machine. */
#include "core/base/number.h"
#include "sim/host/process.h"
#include "sim/host/random.h"
#include "sim/run/command.h"
#include "sim/world/clock.h"
#include "sim/world/replication.h"

enum { MOST_ROWS = 100000000, MOST_ROW_BYTES = 15 << 20, USUAL_ROW_BYTES = 200, ID_DIGITS = 8 };

/* A run keeps every change, so these are what a large workstation can hold: see
 * docs/reference/limits.md. */
enum { MOST_CHANGES = 10000000 };
#define MOST_BYTES (INT64_C(2) << 30)

/* Where a table's generator has got to. The next `generate` on that table goes on from there. */
struct progress_of_table {
    struct random picks, filler; /* Separate, so that row sizes do not affect the picks. */
    int64_t seed;
    int64_t rows;  /* The highest row number so far. */
    int64_t turn;  /* For changes that go round the rows in order. */
    int64_t paced; /* Thousandths of a change that the clock has yet to wait for. */
};

struct generator {
    struct call *call;
    struct text table;
    struct progress_of_table *progress;
    int64_t rows, skew, deletes; /* With no rows, each change inserts a new one. */
    int64_t least_bytes, most_bytes, owners, commit_every, rate;
    struct buffer row;
};

static struct progress_of_table *progress_of(struct call *call, struct text table)
{
    static const struct state_kind kind = {.size = sizeof(struct map)};
    struct arena *arena = &call->world->arena;
    struct map *tables = call_map(call, &kind);
    struct map_entry *entry = map_add(tables, table, arena);
    bool is_new = !entry->value;
    if (is_new) entry->value = arena_new(arena, struct progress_of_table);

    struct progress_of_table *progress = entry->value;
    int64_t seed = call_integer(call, "seed", is_new ? 1 : progress->seed);
    if (is_new || seed != progress->seed) {
        struct random random = {(uint64_t)seed};
        progress->seed = seed;
        progress->picks = random_fork(&random);
        progress->filler = random_fork(&random);
    }
    return progress;
}

/* `skew` percent of the picks fall on the first (100 - `skew`) percent of the rows, and so on
 * within either part. */
static int64_t pick_skewed(struct random *random, int64_t rows, int64_t skew)
{
    if (skew == 50) return random_between(random, 1, rows);
    int64_t first = 1;
    while (rows > 1) {
        int64_t hot = max_i64(1, rows * (100 - skew) / 100);
        bool is_hot = random_percent(random, (unsigned)skew);
        first += is_hot ? 0 : hot;
        rows = is_hot ? hot : rows - hot;
    }
    return first;
}

static int64_t pick_row(struct generator *generator)
{
    struct progress_of_table *progress = generator->progress;
    int64_t row = !generator->rows ? progress->rows + 1
                  : generator->skew
                      ? pick_skewed(&progress->picks, generator->rows, generator->skew)
                      : progress->turn++ % generator->rows + 1;
    progress->rows = max_i64(progress->rows, row);
    return row;
}

/* Each doubling of the size is as likely as the next, so most rows are small and a few large. */
static int64_t pick_bytes(struct generator *generator)
{
    struct random *random = &generator->progress->filler;
    int64_t least = generator->least_bytes, doublings = 0;
    if (least == generator->most_bytes) return least;
    while (least << (doublings + 1) < generator->most_bytes) doublings++;
    least <<= random_between(random, 0, doublings);
    return random_between(random, least, min_i64(2 * least, generator->most_bytes));
}

/* A letter and a number of at least `digits` digits. It lies at the end of `room`. */
static struct text numbered(char letter, int64_t number, int digits, char room[24])
{
    char *at = room + 24;
    for (; number > 0 || digits > 0; number /= 10, digits--) *--at = (char)('0' + number % 10);
    *--at = letter;
    return (struct text){at, (size_t)(room + 24 - at)};
}

/* Random letters from a to p, which need no escaping and which a server cannot compress away. */
static void put_body(struct generator *generator, size_t size)
{
    struct buffer *row = &generator->row;
    doc_put(row, "body", item_string(TEXT("")));
    row->size--;
    store_u32(row->data + row->size - 4, (uint32_t)size + 1);
    buffer_reserve(row, size + 8);
    char *letters = buffer_extend(row, size);
    struct random filler = generator->progress->filler; /* A copy can stay in a register. */
    for (size_t at = 0; at < size; at += 8)
        store_u64(letters + at, (random_next(&filler) & 0x0f0f0f0f0f0f0f0fU) + 0x6161616161616161U);
    generator->progress->filler = filler;
    buffer_byte(row, '\0');
}

static enum status make_change(struct generator *generator)
{
    struct call *call = generator->call;
    char id_room[24], owner_room[24];
    int64_t number = pick_row(generator);
    struct bson_item id = item_string(numbered('r', number, ID_DIGITS, id_room));
    if (generator->deletes &&
        random_percent(&generator->progress->picks, (unsigned)generator->deletes))
        return source_db_delete(&call->world->source, generator->table, id, call->error);

    struct text owner = numbered('u', (number - 1) % generator->owners + 1, 1, owner_room);
    size_t fixed = strlen("{'id':'','owner':'','body':''}") + id.bytes.size + owner.size;
    struct buffer *row = &generator->row;
    row->size = 0;
    size_t start = doc_begin(row);
    doc_put(row, "id", id);
    doc_put(row, "owner", item_string(owner));
    put_body(generator, max_size((size_t)pick_bytes(generator), fixed) - fixed);
    return source_db_put(&call->world->source, generator->table, id, doc_end(row, start),
                         call->error);
}

static enum status wait_for_turn(struct generator *generator)
{
    int64_t *paced = &generator->progress->paced;
    *paced += 1000;
    int64_t wait_ms = *paced / generator->rate;
    *paced %= generator->rate;
    enum status status = world_begin_command(generator->call->world, false);
    return status == STATUS_OK && wait_ms ? clock_advance(generator->call->world, wait_ms) : status;
}

static enum status commit(struct world *world)
{
    enum status status = world_begin_command(world, true);
    return status == STATUS_OK ? commit_all(world->in_use) : status;
}

static enum status check_size(struct call *call, int64_t changes)
{
    int64_t bytes = call_integer(call, "max_bytes", call_integer(call, "bytes", USUAL_ROW_BYTES));
    if (changes <= MOST_CHANGES && changes * bytes <= MOST_BYTES) return STATUS_OK;
    return call_reject(call, NULL, "one generate makes at most %d changes, and 2 GiB of rows",
                       MOST_CHANGES);
}

static enum status check_generate(struct call *call)
{
    if (!call_argument(call, "changes") == !call_argument(call, "during"))
        return call_reject(call, NULL, "give either changes=N or during=DURATION");
    static const char *const picking[] = {"skew", "deletes"};
    for (size_t i = 0; i < COUNT_OF(picking); i++)
        if (call_argument(call, picking[i]) && !call_argument(call, "rows"))
            return call_reject(call, call_argument(call, picking[i]),
                               "%s= needs rows=N, the rows to choose among", picking[i]);
    if (call_integer(call, "max_bytes", INT64_MAX) < call_integer(call, "bytes", USUAL_ROW_BYTES))
        return call_reject(call, call_argument(call, "max_bytes"), "max_bytes is below bytes");
    return check_size(call, call_integer(call, "changes", 0));
}

static enum status count_changes(const struct generator *generator, int64_t *changes)
{
    struct call *call = generator->call;
    const struct argument *during = call_argument(call, "during");
    if (during && !generator->rate)
        return call_reject(call, during, "during= needs a rate: set write_rate first");
    if (generator->commit_every && call->world->in_use->replication)
        return call_reject(call, call_argument(call, "commit_every"),
                           "an instance commits by itself: set write_rate instead");
    int64_t thousandths = INT64_MAX;
    if (during && during->value.integer <= INT64_MAX / generator->rate)
        thousandths = during->value.integer * generator->rate;
    *changes = call_integer(call, "changes", thousandths / 1000);
    return check_size(call, *changes);
}

static enum status run_generate(struct call *call)
{
    int64_t bytes = call_integer(call, "bytes", USUAL_ROW_BYTES), changes = 0;
    struct generator generator = {.call = call,
                                  .table = call_text(call, "TABLE"),
                                  .progress = progress_of(call, call_text(call, "TABLE")),
                                  .rows = call_integer(call, "rows", 0),
                                  .skew = call_integer(call, "skew", 0),
                                  .deletes = call_integer(call, "deletes", 0),
                                  .least_bytes = bytes,
                                  .most_bytes = call_integer(call, "max_bytes", bytes),
                                  .owners = call_integer(call, "owners", 1),
                                  .commit_every = call_integer(call, "commit_every", 0),
                                  .rate = call->world->in_use->context.knobs.write_rate,
                                  .row.arena = call->arena};
    enum status status = check_generate(call);
    if (status == STATUS_OK) status = count_changes(&generator, &changes);
    for (int64_t made = 1; made <= changes && status == STATUS_OK; made++) {
        if (interrupt_signal()) return STATUS_BROKEN;
        if (generator.rate) status = wait_for_turn(&generator);
        if (status == STATUS_OK) status = make_change(&generator);
        bool commits =
            generator.commit_every && (made % generator.commit_every == 0 || made == changes);
        if (status == STATUS_OK && commits) status = commit(call->world);
    }
    call->did_nothing = changes == 0;
    return status;
}

const struct command generate_commands[] = {
    {.name = "generate",
     .usage = "generate TABLE changes=N|during=DURATION [rows=N] [skew=PERCENT] [deletes=PERCENT] "
              "[bytes=200] [max_bytes=N] [owners=1] [commit_every=N] [seed=1]",
     .summary = "Makes many changes to a table, from a seed",
     .parameters = PARAMETERS(
         {"TABLE", TYPE_NAME, REQUIRED}, {"changes", TYPE_COUNT, .most = MOST_CHANGES},
         {"during", TYPE_DURATION}, {"rows", TYPE_COUNT, .least = 1, .most = MOST_ROWS},
         {"skew", TYPE_COUNT, .least = 50, .most = 99}, {"deletes", TYPE_COUNT, .most = 100},
         {"bytes", TYPE_COUNT, .least = 1, .most = MOST_ROW_BYTES},
         {"max_bytes", TYPE_COUNT, .least = 1, .most = MOST_ROW_BYTES},
         {"owners", TYPE_COUNT, .least = 1}, {"commit_every", TYPE_COUNT, .least = 1},
         {"seed", TYPE_COUNT}),
     .check = check_generate,
     .run = run_generate},
    {0},
};
