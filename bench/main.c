/* The benchmarks behind docs/reference/performance.md. Run from the project's root:
 *
 *     build/bench build/bucketsim [SECTION...] [-- SHAPE...]
 *
 * It says of each target whether it is met, and fails only if a run does. */
#include <stdio.h>

#include "bench/shapes.h"
#include "bench/trial.h"
#include "sim/host/process_memory.h"
#include "sim/tools/sweep/sweep.h"

enum { ROUNDS = 5, SERVER_ROUNDS = 3, EXPLORE_RUNS = 2000 };

/* Writing and compacting W1 in the real service, as docs/reference/performance.md records it. */
#define SERVICE_W1_SECONDS (20.9 + 7.3)

struct bench {
    const char *program;
    char *const *shapes;
    struct arena arena;
};

static struct scenario checked(enum status status, const struct scenario *scenario,
                               const struct error *error)
{
    if (status == STATUS_OK) return *scenario;
    fprintf(stderr, "bench: %s\n", error->message);
    exit(1);
}

static struct scenario stock(struct bench *bench, const char *name)
{
    struct scenario scenario;
    struct error error;
    return checked(stock_workload(name, &bench->arena, &scenario, &error), &scenario, &error);
}

static struct scenario parsed(struct bench *bench, struct text text)
{
    struct scenario scenario;
    struct error error;
    return checked(scenario_parse("bench", text, &bench->arena, &scenario, &error), &scenario,
                   &error);
}

static void show_times(const char *what, const struct sample *sample, bool with_memory)
{
    printf("  %-26s %8.3f s wall %8.3f s CPU", what, sample->wall_seconds, sample->cpu_seconds);
    if (with_memory) printf(" %6.0f MiB", sample->peak_mib);
    printf("\n");
}

static void show_target(const char *what, double figure, const char *unit, double limit)
{
    printf("    %-42s %8.2f%-4s at most %g: %s\n", what, figure, unit, limit,
           figure <= limit ? "met" : "MISSED");
}

static void show_steps(const struct sample *sample)
{
    printf("    write %.3f s, compact %.3f s, read %.3f s\n", sample->step_seconds[TIMING_WRITE],
           sample->step_seconds[TIMING_COMPACT], sample->step_seconds[TIMING_READ]);
}

static void bench_workload(struct bench *bench, const char *name)
{
    struct scenario scenario = stock(bench, name);
    const struct task tasks[] = {{.kind = TASK_FLOOR, .scenario = scenario},
                                 {.scenario = scenario, .no_checks = true},
                                 {.scenario = scenario}};
    struct sample samples[COUNT_OF(tasks)];
    tasks_measure(tasks, COUNT_OF(tasks), ROUNDS, samples);
    printf("%s on SQLite\n", name);
    show_times("floor", &samples[0], false);
    show_times("no checks", &samples[1], true);
    show_steps(&samples[1]);
    show_target("CPU time over the floor's", samples[1].cpu_seconds / samples[0].cpu_seconds, "x",
                2.5);
    show_times("checks on", &samples[2], true);
    show_target("CPU time over the floor's", samples[2].cpu_seconds / samples[0].cpu_seconds, "x",
                4);
    show_target("wall time", samples[2].wall_seconds, " s", 5);
    show_target("peak memory", samples[2].peak_mib, " MiB", 400);
}

static void bench_sqlite(struct bench *bench)
{
    bench_workload(bench, "w1");
    bench_workload(bench, "w2");
}

static void bench_mongodb(struct bench *bench)
{
    const char *uri = getenv("BUCKETSIM_MONGODB_URI");
    if (!uri || !*uri) {
        printf("MongoDB is not measured: BUCKETSIM_MONGODB_URI is not set\n");
        return;
    }
    const struct task tasks[] = {
        {.scenario = stock(bench, "w1"), .backend = uri, .no_checks = true},
        {.scenario = stock(bench, "w2"), .backend = uri, .no_checks = true}};
    struct sample samples[COUNT_OF(tasks)];
    tasks_measure(tasks, COUNT_OF(tasks), SERVER_ROUNDS, samples);
    printf("On MongoDB, with no checks; CPU time and memory leave out the server's\n");
    show_times("w1", &samples[0], true);
    show_steps(&samples[0]);
    show_target("write and compact",
                samples[0].step_seconds[TIMING_WRITE] + samples[0].step_seconds[TIMING_COMPACT],
                " s", SERVICE_W1_SECONDS / 2);
    show_times("w2", &samples[1], true);
    show_steps(&samples[1]);
}

static void bench_small(struct bench *bench)
{
    const char *runs = text_format(&bench->arena, "%d", EXPLORE_RUNS).data;
    const struct task tasks[] = {
        {.kind = TASK_REUSED,
         .scenario = parsed(bench, TEXT("put items a\ncommit\ncompact\nread\n> op=1\n"))},
        {.kind = TASK_PROGRAM,
         .command = (const char *const[]){bench->program, "run", "scenarios", NULL}},
        {.scenario = parsed(bench, TEXT("repeat 4\ninstance i$i\nend\nset write_rate=10\n"
                                        "generate items during=1h rows=1000 bytes=50\nsettle\n"))},
        {.kind = TASK_PROGRAM,
         .command =
             (const char *const[]){bench->program, "explore", "--jobs", "1", "--runs", runs, NULL}},
    };
    struct sample samples[COUNT_OF(tasks)];
    tasks_measure(tasks, COUNT_OF(tasks), SERVER_ROUNDS, samples);
    printf("Small runs, with checks on\n");
    printf("  %-26s %8.3f ms wall %7.3f ms CPU\n", "write, commit, compact, read",
           1000 * samples[0].wall_seconds, 1000 * samples[0].cpu_seconds);
    show_target("wall time on a reused database", 1000 * samples[0].wall_seconds, " ms", 0.3);
    show_times("all of scenarios/", &samples[1], true);
    show_target("wall time", samples[1].wall_seconds, " s", 2);
    show_times("an hour with 4 instances", &samples[2], true);
    show_target("wall time at 10 writes a second", samples[2].wall_seconds, " s", 6);
    printf("  %-26s %8.0f runs a second of wall time, %.0f of CPU time\n", "explore on one core",
           EXPLORE_RUNS / samples[3].wall_seconds, EXPLORE_RUNS / samples[3].cpu_seconds);
    show_target("wall time of 700 runs", 700 * samples[3].wall_seconds / EXPLORE_RUNS, " s", 1);
}

static void bench_growth(struct bench *bench) { shapes_measure(bench->program, bench->shapes); }

int main(int count, char **words)
{
    static const struct {
        const char *name;
        void (*run)(struct bench *bench);
    } sections[] = {{"sqlite", bench_sqlite},
                    {"mongodb", bench_mongodb},
                    {"small", bench_small},
                    {"growth", bench_growth}};
    char *const *shapes = words + count;
    for (int word = 2; word < count; word++) {
        if (strcmp(words[word], "--") != 0) continue;
        shapes = words + word + 1;
        count = word;
    }
    bool wanted[COUNT_OF(sections)];
    int known = 0;
    for (size_t i = 0; i < COUNT_OF(sections); i++) {
        wanted[i] = count == 2;
        for (int word = 2; word < count; word++) {
            if (strcmp(words[word], sections[i].name) != 0) continue;
            wanted[i] = true;
            known++;
        }
    }
    if (known != count - 2) {
        fprintf(stderr,
                "usage: bench BUCKETSIM [sqlite] [mongodb] [small] [growth] [-- SHAPE...]\n");
        return 2;
    }
    heap_keep_freed_memory();
    struct bench bench = {.program = words[1], .shapes = shapes};
    for (size_t i = 0; i < COUNT_OF(sections); i++)
        if (wanted[i]) sections[i].run(&bench);
    arena_free(&bench.arena);
    return 0;
}
