/* The benchmarks behind docs/reference/performance.md. Run from the project's root:
 *
 *     build/bench build/bucketsim [SECTION...] [-- SHAPE...]
 *
 * It says of each target whether it is met, and fails only if a run does. mk/bench.mk describes the
 * variables that it reads from the environment. */
#include <jansson.h>
#include <stdio.h>

#include "bench/shapes.h"
#include "bench/task.h"
#include "sim/host/environment.h"
#include "sim/host/files.h"
#include "sim/host/process_memory.h"
#include "sim/host/random.h"
#include "sim/tools/sweep/sweep.h"

#define SMALLEST_CASE TEXT("put items a\ncommit\ncompact\nread\n> op=1\n")

struct bench {
    const char *program;
    char *const *shapes;
    struct arena arena;
};

static struct scenario stock(struct bench *bench, const char *name)
{
    struct scenario scenario;
    struct error error;
    insist(stock_workload(name, &bench->arena, &scenario, &error), &error);
    return scenario;
}

static struct scenario parsed(struct bench *bench, struct text text)
{
    struct scenario scenario;
    struct error error;
    insist(scenario_parse("bench", text, &bench->arena, &scenario, &error), &error);
    return scenario;
}

static const char *path_beside_program(struct bench *bench, const char *suffix)
{
    return text_format(&bench->arena, "%s-%s", bench->program, suffix).data;
}

/* The rows and commits of W1's `generate` line. */
static void write_puts(struct buffer *out)
{
    enum { ROWS = 200000, ROW_BYTES = 200, OWNERS = 10, COMMIT_EVERY = 2000 };
    struct random random = {1};
    for (int row = 1; row <= ROWS; row++) {
        int owner = (row - 1) % OWNERS + 1;
        int letters =
            ROW_BYTES - snprintf(NULL, 0, "{'id':'r%08d','owner':'u%d','body':''}", row, owner);
        buffer_format(out, "put items r%08d owner=u%d body=", row, owner);
        while (letters-- > 0) buffer_byte(out, (char)random_between(&random, 'a', 'p'));
        buffer_string(out, row % COMMIT_EVERY ? "\n" : "\ncommit\n");
    }
}

/* W1 without its `>` lines, which keep rows from being printed, and ask for costs that the real
 * service does not count. `in_lines` gives it a `put` line for each row, as users write. */
static struct text bare_w1(struct bench *bench, bool in_lines, struct buffer *out)
{
    struct scenario w1 = stock(bench, "w1");
    struct text line;
    for (int number = 1; (line = scenario_line(&w1, number)).data; number++) {
        if (in_lines && text_starts_with(line, TEXT("generate ")))
            write_puts(out);
        else if (!text_starts_with(line, TEXT(">")))
            buffer_format(out, "%.*s\n", TEXT_ARGS(line));
    }
    return buffer_text(out);
}

static const char *write_w1_in_lines(struct bench *bench)
{
    const char *path = path_beside_program(bench, "w1.scn");
    struct buffer text = {0};
    struct error error;
    insist(file_write(path, bare_w1(bench, true, &text), &error), &error);
    buffer_free(&text);
    heap_release_freed_memory(); /* Or it would count in the peak of every task. */
    return path;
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

static void show_over_floor(const char *what, const struct sample *sample,
                            const struct sample *floor, double limit)
{
    show_times(what, sample, true);
    printf("    %-42s %8.2fx\n", "median CPU time over the floor's",
           sample->cpu_seconds / floor->cpu_seconds);
    show_target("least CPU time over the floor's",
                sample->least_cpu_seconds / floor->least_cpu_seconds, "x", limit);
}

/* `in_lines` is the path of the same workload written as `put` lines, or null. */
static void bench_workload(struct bench *bench, const char *name, const char *in_lines)
{
    enum { FLOOR, UNCHECKED, CHECKED, LINES_UNCHECKED, LINES_CHECKED, TASKS };
    struct scenario scenario = stock(bench, name);
    const char *const unchecked[] = {bench->program, "run", "--no-checks", in_lines, NULL};
    const char *const checked[] = {bench->program, "run", in_lines, NULL};
    const struct task tasks[TASKS] = {{.kind = TASK_FLOOR, .scenario = scenario},
                                      {.scenario = scenario, .no_checks = true},
                                      {.scenario = scenario},
                                      {.kind = TASK_PROGRAM, .command = unchecked},
                                      {.kind = TASK_PROGRAM, .command = checked}};
    struct sample samples[TASKS];
    tasks_measure(tasks, in_lines ? TASKS : LINES_UNCHECKED, rounds_or(9), samples);
    printf("%s on SQLite\n", name);
    show_times("floor", &samples[FLOOR], false);
    show_over_floor("no checks", &samples[UNCHECKED], &samples[FLOOR], 1.75);
    show_over_floor("checks on", &samples[CHECKED], &samples[FLOOR], 2.75);
    show_target("peak memory", samples[CHECKED].peak_mib, " MiB", 260);
    if (!in_lines) return;
    show_over_floor("put lines, no checks", &samples[LINES_UNCHECKED], &samples[FLOOR], 2.5);
    show_over_floor("put lines, checks on", &samples[LINES_CHECKED], &samples[FLOOR], 4);
}

static void bench_sqlite(struct bench *bench)
{
    bench_workload(bench, "w1", write_w1_in_lines(bench));
    bench_workload(bench, "w2", NULL);
}

/* `service` is null for the model. */
static void bench_on_server(struct bench *bench, const char *uri, const char *service)
{
    struct text text = bare_w1(bench, false, &(struct buffer){.arena = &bench->arena});
    struct task w1 = {
        .scenario = parsed(bench, text), .backend = uri, .service = service, .no_checks = true};
    struct task smallest = w1;
    smallest.kind = TASK_REUSED;
    smallest.scenario = parsed(bench, SMALLEST_CASE);
    smallest.runs = 10;
    struct sample samples[2];
    tasks_measure((struct task[]){w1, smallest}, COUNT_OF(samples), rounds_or(1), samples);
    printf("  %-17s %8.2f s %8.2f s %8.2f s %11.0f ms\n",
           service ? "the real service" : "bucketsim", samples[0].step_seconds[TIMING_WRITE],
           samples[0].step_seconds[TIMING_COMPACT], samples[0].step_seconds[TIMING_READ],
           1000 * samples[1].wall_seconds);
}

static void bench_mongodb(struct bench *bench)
{
    const char *uri = variable_or("BUCKETSIM_MONGODB_URI", NULL),
               *service = variable_or("POWERSYNC", NULL);
    if (!uri) {
        printf("MongoDB is not measured: BUCKETSIM_MONGODB_URI is not set\n");
        return;
    }
    printf("Wall time on MongoDB, with no checks\n  %-17s %10s %10s %10s %14s\n", "", "w1: write",
           "compact", "read", "smallest case");
    bench_on_server(bench, uri, NULL);
    if (service)
        bench_on_server(bench, uri, service);
    else
        printf("  the real service is not measured: POWERSYNC is not set\n");
}

static void bench_small(struct bench *bench)
{
    const struct task tasks[] = {
        {.kind = TASK_REUSED, .scenario = parsed(bench, SMALLEST_CASE), .runs = 2000},
        {.kind = TASK_PROGRAM,
         .command = (const char *const[]){bench->program, "run", "scenarios", NULL}},
        {.scenario = parsed(bench, TEXT("repeat 4\ninstance i$i\nend\nset write_rate=10\n"
                                        "generate items during=1h rows=1000 bytes=50\nsettle\n"))},
    };
    struct sample samples[COUNT_OF(tasks)];
    tasks_measure(tasks, COUNT_OF(tasks), rounds_or(1), samples);
    printf("Small runs, with checks on\n");
    printf("  %-26s %8.3f ms wall %7.3f ms CPU\n", "smallest case", 1000 * samples[0].wall_seconds,
           1000 * samples[0].cpu_seconds);
    show_target("wall time on a reused database", 1000 * samples[0].wall_seconds, " ms", 0.3);
    show_times("all of scenarios/", &samples[1], true);
    show_target("wall time", samples[1].wall_seconds, " s", 2);
    show_times("an hour with 4 instances", &samples[2], true);
    show_target("wall time at 10 writes a second", samples[2].wall_seconds, " s", 6);
}

/* Gives the commands that the search ran in a second of CPU time. */
static double show_search(const char *what, const struct task *task, const struct sample *sample)
{
    json_t *report = json_load_file(task->output, 0, NULL);
    double commands = json_number_value(json_object_get(report, "commands"));
    double runs = json_number_value(json_object_get(report, "runs"));
    json_decref(report);
    printf("  %-26s %8.0f commands and %.0f runs a second\n", what, commands / sample->cpu_seconds,
           runs / sample->cpu_seconds);
    return commands / sample->cpu_seconds;
}

static void bench_explore(struct bench *bench)
{
    const char *baseline = variable_or("BASELINE", NULL);
    const char *const ours[] = {bench->program, "explore",     "--json",
                                "--jobs=1",     "--runs=1000", NULL};
    const char *const theirs[] = {baseline, ours[1], ours[2], ours[3], ours[4], NULL};
    const struct task tasks[] = {
        {TASK_PROGRAM, .command = ours, .output = path_beside_program(bench, "explore.json")},
        {TASK_PROGRAM, .command = theirs, .output = path_beside_program(bench, "baseline.json")}};
    struct sample samples[COUNT_OF(tasks)];
    tasks_measure(tasks, baseline ? 2 : 1, rounds_or(3), samples);
    printf("explore, by CPU time\n");
    double rate = show_search("this build", &tasks[0], &samples[0]);
    if (baseline)
        show_target("a command's time over the baseline's",
                    show_search("baseline", &tasks[1], &samples[1]) / rate, "x", 1);
    else
        printf("  no other build is measured: BASELINE is not set\n");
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
                    {"explore", bench_explore},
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
        fprintf(
            stderr,
            "usage: bench BUCKETSIM [sqlite] [mongodb] [small] [explore] [growth] [-- SHAPE...]\n");
        return 2;
    }
    heap_keep_freed_memory();
    struct bench bench = {.program = words[1], .shapes = shapes};
    for (size_t i = 0; i < COUNT_OF(sections); i++)
        if (wanted[i]) sections[i].run(&bench);
    arena_free(&bench.arena);
    return 0;
}
