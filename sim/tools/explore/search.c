#define _DEFAULT_SOURCE /* For MAP_ANONYMOUS. NOLINT(bugprone-reserved-identifier) */
#include "sim/tools/explore/search.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "backends/storage.h"
#include "core/base/memory.h"
#include "sim/host/process.h"
#include "sim/host/process_memory.h"
#include "sim/host/terminal.h"

/* A run takes about a millisecond on SQLite, and a second on MongoDB. */
enum { POLL_MS = 100, HANG_SECONDS = 10, HANG_SECONDS_ON_A_SERVER = 300, NO_RUN = -1 };

struct worker {
    _Atomic int64_t run; /* The current run, counted from the first seed; or NO_RUN. */
    _Atomic int64_t runs_done;
    struct tally tally;
    struct error error; /* Why it stopped early, if it did. */

    /* Only the parent uses these. */
    pid_t pid;
    bool was_interrupted;
    int64_t run_last_seen;
    double last_seen_at;
};

/* Memory that the parent and the workers share. Runs are handed out in order, and a failure only
 * lowers `end_run`, so the lowest failing seed is found whatever the number of workers. */
struct shared {
    _Atomic int64_t next_run, end_run;
    struct worker workers[];
};

static void lower_end(struct shared *shared, int64_t run)
{
    int64_t end = shared->end_run;
    while (run < end && !atomic_compare_exchange_weak(&shared->end_run, &end, run)) continue;
}

struct worker_task {
    const struct search_options *options;
    struct shared *shared;
    struct worker *self;
    pid_t parent;
    struct seed_runner seeds;
    struct error error;
};

static enum status take_runs(void *argument)
{
    struct worker_task *task = argument;
    struct worker *self = task->self;
    enum status status = seed_runner_start(&task->seeds, &task->options->seeds, &task->error);
    while (status == STATUS_OK && !interrupt_signal() && getppid() == task->parent) {
        int64_t run = task->shared->next_run++;
        if (run >= task->shared->end_run) break;
        self->run = run;
        status = seed_runner_run(&task->seeds, (uint64_t)(task->options->first_seed + run),
                                 &self->tally, &task->error);
        self->runs_done++;
        if (status == STATUS_OK) self->run = NO_RUN;
    }
    return status;
}

static void run_worker(const struct search_options *options, struct shared *shared,
                       struct worker *self, pid_t parent)
{
    struct worker_task task = {
        .options = options, .shared = shared, .self = self, .parent = parent};
    /* Node would inherit the cap, and a share may be too little for it. */
    if (!options->seeds.service) memory_cap_share(options->jobs);
    enum status status = memory_guard(take_runs, &task, &task.error);
    if (status != STATUS_OK && !interrupt_signal()) {
        self->error = task.error;
        lower_end(shared, status == STATUS_BROKEN ? self->run : 0);
    }
    if (seed_runner_stop(&task.seeds, &task.error) != STATUS_OK && self->error.status == STATUS_OK)
        self->error = task.error;
}

/* Records the error of a worker that crashed or hung, and so could not record its own. */
static void record_death(struct shared *shared, struct worker *worker, const char *code,
                         const char *message)
{
    if (worker->error.status != STATUS_OK) return;
    bool in_a_run = worker->run != NO_RUN;
    error_set(&worker->error, in_a_run ? STATUS_BROKEN : STATUS_ENVIRONMENT, "%s", message);
    worker->error.code = code;
    lower_end(shared, in_a_run ? worker->run : 0);
}

/* Returns whether the worker is still running. */
static bool check_worker(const struct search_options *options, struct shared *shared,
                         struct worker *worker, int wait_flags)
{
    if (worker->pid <= 0) return false;
    int ending;
    if (waitpid(worker->pid, &ending, wait_flags) == worker->pid) {
        if (!WIFEXITED(ending) || (WEXITSTATUS(ending) != 0 && !interrupt_signal())) {
            record_death(shared, worker, "crash", "a worker crashed");
            storage_drop_orphans(options->seeds.backend, worker->pid);
            storage_drop_orphans(options->seeds.compare, worker->pid);
        }
        worker->pid = 0;
        return false;
    }
    /* Pass the signal on: Ctrl-C reaches the workers too, but `kill` does not. */
    if (interrupt_signal() && !worker->was_interrupted)
        worker->was_interrupted = kill(worker->pid, SIGTERM) == 0;
    bool is_slow = storage_spec_is_server(options->seeds.backend) ||
                   storage_spec_is_server(options->seeds.compare);
    int64_t run = worker->run;
    if (run == NO_RUN || run != worker->run_last_seen) {
        worker->run_last_seen = run;
        worker->last_seen_at = clock_seconds();
    } else if (clock_seconds() - worker->last_seen_at >
               (is_slow ? HANG_SECONDS_ON_A_SERVER : HANG_SECONDS)) {
        record_death(shared, worker, "hang", "a worker hung");
        kill(worker->pid, SIGKILL);
    }
    return true;
}

/* Waits for the workers. Each holds the pipe's write end, so poll() returns at once when the last
 * worker exits. */
static void supervise(const struct search_options *options, struct shared *shared, int pipe_end)
{
    struct progress progress = {0};
    double start = clock_seconds();
    for (bool running = true; running;) {
        bool all_gone = poll(&(struct pollfd){.fd = pipe_end, .events = POLLIN}, 1, POLL_MS) > 0;
        double seconds = clock_seconds() - start;
        if (interrupt_signal() || seconds * 1000 >= (double)options->time_ms)
            lower_end(shared, shared->next_run);

        running = false;
        int64_t runs = 0;
        for (int i = 0; i < options->jobs; i++) {
            running |= check_worker(options, shared, &shared->workers[i], all_gone ? 0 : WNOHANG);
            runs += shared->workers[i].runs_done;
        }
        progress_show(&progress, "%" PRId64 " runs in %.0f s, %.0f a second", runs, seconds,
                      (double)runs / seconds);
    }
    progress_clear(&progress);
}

static enum status run_workers(const struct search_options *options, struct shared *shared,
                               struct error *error)
{
    int ends[2];
    if (pipe(ends) != 0)
        return error_set(error, STATUS_ENVIRONMENT, "cannot make a pipe: %s", strerror(errno));
    enum status status = STATUS_OK;
    pid_t parent = getpid();
    fflush(NULL);
    for (int i = 0; i < options->jobs && status == STATUS_OK; i++) {
        struct worker *worker = &shared->workers[i];
        worker->run = worker->run_last_seen = NO_RUN;
        pid_t pid = fork();
        if (pid == 0) {
            run_worker(options, shared, worker, parent);
            exit(0); /* Not _exit(): the leak checker and the coverage counters run at exit. */
        }
        worker->pid = pid;
        if (pid > 0) continue;
        status = error_set(error, STATUS_ENVIRONMENT, "cannot start a worker: %s", strerror(errno));
        lower_end(shared, 0);
    }
    close(ends[1]);
    supervise(options, shared, ends[0]);
    close(ends[0]);
    return status;
}

static enum status collect_results(const struct search_options *options,
                                   const struct shared *shared, struct search_result *result,
                                   struct error *error)
{
    for (int i = 0; i < options->jobs; i++) {
        const struct worker *worker = &shared->workers[i];
        tally_add(&result->tally, &worker->tally);
        if (worker->error.status == STATUS_OK) continue;
        int64_t seed = options->first_seed + worker->run;
        if (worker->error.status != STATUS_BROKEN) {
            *error = worker->error;
            if (worker->run != NO_RUN)
                snprintf(error->file, sizeof error->file, "seed %" PRId64, seed);
            return error->status;
        }
        if (result->failed && result->seed < seed) continue;
        result->failed = true;
        result->seed = seed;
        result->cause = worker->error;
    }
    return STATUS_OK;
}

enum status search(const struct search_options *options, struct search_result *result,
                   struct error *error)
{
    *result = (struct search_result){0};
    size_t size = sizeof(struct shared) + (size_t)options->jobs * sizeof(struct worker);
    struct shared *shared =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED)
        return error_set(error, STATUS_ENVIRONMENT, "cannot share memory with workers: %s",
                         strerror(errno));
    shared->end_run = options->runs;

    double start = clock_seconds();
    enum status status = run_workers(options, shared, error);
    result->seconds = clock_seconds() - start;
    if (status == STATUS_OK) status = collect_results(options, shared, result, error);
    munmap(shared, size);
    return status;
}
