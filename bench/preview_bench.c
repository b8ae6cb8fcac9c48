/* Measures `bucketsim preview` on a million rows, for a thousand users and for ten thousand.
 *
 *     preview_bench BUCKETSIM
 *
 * The tables lie in $TMPDIR while they are measured. The exit status is 1 if a target is missed.
 * Targets are judged by processor time, which other work on the machine disturbs least. */
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "bench/task.h"
#include "sim/host/environment.h"
#include "sim/host/files.h"
#include "sim/host/random.h"

enum { ROWS = 1000000, LISTS = 20000, LISTS_PER_USER = 10, FEW_USERS = 1000, MANY_USERS = 10000 };
enum { MOST_SECONDS = 30, MOST_MIB = 2048, MOST_RATIO = 12, ROUNDS = 1 };

/* Each row lies in two buckets, and a tenth of them also in a bucket that every user has. */
static const char config[] =
    "config: {edition: 3}\n"
    "streams:\n"
    "  todos:\n"
    "    auto_subscribe: true\n"
    "    queries:\n"
    "      - SELECT * FROM todos WHERE owner = auth.user_id()\n"
    "      - SELECT * FROM todos WHERE is_public = true\n"
    "      - SELECT * FROM todos WHERE list_id IN\n"
    "          (SELECT list_id FROM members WHERE user_id = auth.user_id())\n";

/* Writes the text, and empties it. */
static const char *save(struct arena *arena, const char *folder, const char *name, int users,
                        struct buffer *text)
{
    const char *path = text_format(arena, "%s/%d/%s", folder, users, name).data;
    struct error error;
    insist(file_write(path, buffer_text(text), &error), &error);
    buffer_free(text);
    return path;
}

static struct sample try_users(struct arena *arena, const char *program, const char *folder,
                               int users)
{
    struct random random = {1};
    struct buffer text = {0};
    const char *tables = text_format(arena, "%s/%d", folder, users).data, *files[3];
    mkdir(tables, 0700);
    buffer_string(&text, config);
    files[0] = save(arena, folder, "sync.yaml", users, &text);
    buffer_string(&text, "id,list_id,owner,is_public,title\n");
    for (int row = 1; row <= ROWS; row++)
        buffer_format(&text, "%d,%d,user-%d,%c,Remember to do the thing numbered %d\n", row,
                      (int)random_below(&random, LISTS), row % users,
                      random_percent(&random, 10) ? 't' : 'f', row);
    files[1] = save(arena, folder, "todos.csv", users, &text);
    buffer_string(&text, "id,list_id,user_id\n");
    for (int row = 1; row <= users * LISTS_PER_USER; row++)
        buffer_format(&text, "%d,%d,user-%d\n", row, (int)random_below(&random, LISTS),
                      row % users);
    files[2] = save(arena, folder, "members.csv", users, &text);

    const char *command[] = {program, "preview", files[0], "--data", tables, "--json", NULL};
    struct sample sample;
    tasks_measure(&(struct task){TASK_PROGRAM, .command = command}, 1, ROUNDS, &sample);
    printf("%6d users %6.1f s %6.1f s of CPU time %6.0f MiB\n", users, sample.wall_seconds,
           sample.cpu_seconds, sample.peak_mib);
    (void)fflush(stdout);
    for (size_t i = 0; i < COUNT_OF(files); i++) unlink(files[i]);
    rmdir(tables);
    return sample;
}

int main(int count, char **arguments)
{
    struct arena arena = {0};
    struct buffer folder = {.arena = &arena};
    buffer_format(&folder, "%s/preview-bench-XXXXXX", temporary_folder());
    if (count != 2 || !buffer_text(&folder).data || !mkdtemp(folder.data)) {
        (void)fprintf(stderr, "usage: preview_bench BUCKETSIM, with a writable $TMPDIR\n");
        return 2;
    }
    struct sample few = try_users(&arena, arguments[1], folder.data, FEW_USERS);
    struct sample many = try_users(&arena, arguments[1], folder.data, MANY_USERS);
    rmdir(folder.data);
    arena_free(&arena);
    double ratio = many.cpu_seconds / few.cpu_seconds;
    bool met = many.cpu_seconds <= MOST_SECONDS && many.peak_mib <= MOST_MIB && ratio <= MOST_RATIO;
    printf("Ten times the users cost %.1f times as much%s\n", ratio,
           met ? "" : "; a target is missed");
    return met ? 0 : 1;
}
