#include "bench/task.h"

#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "bench/floor.h"
#include "sim/host/environment.h"
#include "sim/host/process.h"
#include "sim/host/process_memory.h"
#include "sim/host/random.h"

static _Noreturn void give_up(const char *why)
{
    fprintf(stderr, "bench: %s\n", why);
    exit(1);
}

void insist(enum status status, const struct error *error)
{
    if (status == STATUS_OK) return;
    fprintf(stderr, "bench: %s%s%s\n", error->file, *error->file ? ": " : "", error->message);
    exit(1);
}

size_t rounds_or(size_t usual)
{
    long asked = strtol(variable_or("ROUNDS", "0"), NULL, 10);
    return asked > 0 ? (size_t)asked : usual;
}

/* The clocks and the peak memory of this process, or of the children that it has waited for. */
static struct sample usage_of(int whom)
{
    struct rusage usage;
    getrusage(whom, &usage);
#ifdef __APPLE__
    usage.ru_maxrss /= 1024; /* It counts bytes there, and KiB elsewhere. */
#endif
    return (struct sample){.wall_seconds = clock_seconds(),
                           .cpu_seconds =
                               (double)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
                               (double)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e6,
                           .peak_mib = (double)usage.ru_maxrss / 1024};
}

static struct sample usage_since(struct sample start, int whom, int runs)
{
    struct sample sample = usage_of(whom);
    sample.wall_seconds = (sample.wall_seconds - start.wall_seconds) / runs;
    sample.cpu_seconds = (sample.cpu_seconds - start.cpu_seconds) / runs;
    return sample;
}

static struct runner *open_runner(const struct task *task)
{
    struct runner *runner;
    struct error error;
    if (runner_open_service(task->service, task->backend, false, &runner, &error) != STATUS_OK)
        give_up(error.message);
    return runner;
}

static struct sample run_once(const struct task *task, struct listener *listener)
{
    struct arena arena = {0};
    struct measuring how = {.backend = task->backend,
                            .options = {.no_checks = task->no_checks, .listener = listener}};
    struct measurement measurement;
    struct run_outcome outcome;
    if (task->service) runner_time_service(how.service = open_runner(task));
    struct sample start = usage_of(RUSAGE_SELF);
    enum status status = measure(&task->scenario, &how, &arena, &measurement, &outcome);
    struct sample sample = usage_since(start, RUSAGE_SELF, 1);
    runner_close(how.service, &(struct error){0});
    if (status != STATUS_OK) give_up(outcome.error.message);
    memcpy(sample.step_seconds, measurement.seconds, sizeof sample.step_seconds);
    arena_free(&arena);
    return sample;
}

static struct sample run_floor(const struct task *task)
{
    struct floor *floor = floor_new();
    struct task recording = {.scenario = task->scenario, .no_checks = true};
    run_once(&recording, floor_listener(floor));
    heap_release_freed_memory(); /* Like a run, it must get its pages from the kernel. */
    struct sample start = usage_of(RUSAGE_SELF);
    floor_replay(floor);
    struct sample sample = usage_since(start, RUSAGE_SELF, 1);
    floor_free(floor);
    return sample;
}

static struct sample run_reused(const struct task *task)
{
    struct runner *runner = open_runner(task);
    struct run_outcome outcome;
    struct run_options options = {.no_checks = task->no_checks};
    enum status status = runner_run(runner, &task->scenario, &options, &outcome);
    struct sample start = usage_of(RUSAGE_SELF);
    for (int run = 0; run < task->runs && status == STATUS_OK; run++)
        status = runner_run(runner, &task->scenario, &options, &outcome);
    struct sample sample = usage_since(start, RUSAGE_SELF, task->runs);
    runner_close(runner, &(struct error){0});
    if (status != STATUS_OK) give_up(outcome.error.message);
    return sample;
}

static void await(pid_t child)
{
    int ending;
    if (child < 0 || waitpid(child, &ending, 0) != child || ending != 0) give_up("a task failed");
}

static struct sample run_program(const struct task *task)
{
    struct sample start = usage_of(RUSAGE_CHILDREN);
    pid_t child = fork();
    if (child == 0) {
        if (freopen(task->output ? task->output : "/dev/null", "w", stdout))
            execv(task->command[0], (char *const *)task->command);
        give_up("cannot run bucketsim");
    }
    await(child);
    return usage_since(start, RUSAGE_CHILDREN, 1);
}

static struct sample run_task(const struct task *task)
{
    switch (task->kind) {
    case TASK_RUN: return run_once(task, NULL);
    case TASK_FLOOR: return run_floor(task);
    case TASK_REUSED: return run_reused(task);
    case TASK_PROGRAM: break;
    }
    return run_program(task);
}

static struct sample run_apart(const struct task *task)
{
    int pipe_ends[2];
    struct sample sample;
    fflush(stdout);
    if (pipe(pipe_ends) != 0) give_up("cannot make a pipe");
    pid_t child = fork();
    if (child == 0) {
        sample = run_task(task);
        _exit(write(pipe_ends[1], &sample, sizeof sample) != sizeof sample);
    }
    await(child);
    if (read(pipe_ends[0], &sample, sizeof sample) != sizeof sample) give_up("a task gave nothing");
    close(pipe_ends[0]);
    close(pipe_ends[1]);
    return sample;
}

static double *figure(struct sample *sample, size_t which)
{
    double *figures[] = {&sample->wall_seconds, &sample->cpu_seconds, &sample->peak_mib};
    return which < TIMINGS ? &sample->step_seconds[which] : figures[which - TIMINGS];
}

/* On a virtual machine, what a page fault costs depends on the memory that the last process freed.
 * So no task should always follow the same one. */
static void shuffle(size_t *order, size_t count, struct random *random)
{
    for (size_t i = 0; i < count; i++) {
        size_t place = random_below(random, i + 1);
        order[i] = order[place];
        order[place] = i;
    }
}

void tasks_measure(const struct task *tasks, size_t count, size_t rounds, struct sample *medians)
{
    enum { FIGURES = TIMINGS + 3 };
    struct arena arena = {0};
    struct sample *samples = arena_array(&arena, struct sample, (count * rounds));
    double *values = arena_array(&arena, double, rounds);
    size_t *order = arena_array(&arena, size_t, count);
    struct random random = {1};
    for (size_t round = 0; round < rounds; round++) {
        shuffle(order, count, &random);
        for (size_t i = 0; i < count; i++)
            samples[round * count + order[i]] = run_apart(&tasks[order[i]]);
    }

    for (size_t task = 0; task < count; task++) {
        medians[task] = samples[task];
        for (size_t which = 0; which < FIGURES; which++) {
            for (size_t round = 0; round < rounds; round++)
                values[round] = *figure(&samples[round * count + task], which);
            struct spread spread = spread_of(values, rounds);
            double *median = figure(&medians[task], which);
            *median = spread.median;
            if (median == &medians[task].cpu_seconds)
                medians[task].least_cpu_seconds = spread.least;
        }
    }
    arena_free(&arena);
}
