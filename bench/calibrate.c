/* Fits the charges of `sweep` to timings on $BUCKETSIM_MONGODB_URI, and tests the built-in charges
 * on workloads that have no part in the fit. Run from the project's root:
 *
 *     build/calibrate [fit] [WORKLOAD...]
 *
 * Times are the processor time of this process and the server together, so that other work on the
 * machine disturbs them little. Nothing else should use the server. */
#include <math.h>
#include <stdio.h>

#include "bench/fit.h"
#include "bench/task.h"
#include "sim/host/process_memory.h"
#include "sim/tools/sweep/sweep.h"

enum { VALUES = 4, LEAST_ROUNDS = 2, MOST_ROUNDS = 5 };

/* A workload gets rounds until it has taken this much processor time. */
#define PROBE_SECONDS 5.0
#define TEST_SECONDS 15.0
#define TARGET 0.10

#define FOLDER "bench/calibration/"
#define THRESHOLDS "chunk_bytes=16k,128k,1M,8M"

static struct arena arena;

/* One workload at each value of a knob. */
struct timed {
    struct sweep sweep;
    struct costs costs[VALUES];
    /* Values that give the same counts do the same work, so only the first of them is timed. */
    size_t timed_as[VALUES];
    struct spread times[VALUES];
    size_t rounds;
};

static struct measurement run_at(struct sweep *sweep, size_t index, bool on_server)
{
    struct measuring how = {.backend = on_server ? sweep->how.backend : NULL,
                            .options.no_checks = true,
                            .takes_processor_time = on_server};
    struct point point = {.values = {sweep->axes[0].values.items[index]}};
    struct measurement measurement;
    insist(sweep_measure(sweep, sweep->workloads.items, &point, how, &measurement),
           &sweep->failure.error);
    return measurement;
}

static void count_costs(struct timed *timed)
{
    for (size_t i = 0; i < VALUES; i++) {
        timed->costs[i] = run_at(&timed->sweep, i, false).instances.items[0].costs;
        size_t *first = &timed->timed_as[i];
        while (memcmp(&timed->costs[*first], &timed->costs[i], sizeof(struct costs)) != 0) ++*first;
    }
}

/* Each round starts from another value, so that a slow spell falls on all values alike. */
static void take_times(struct timed *timed, double budget)
{
    double samples[VALUES][MOST_ROUNDS], spent = 0;
    size_t round = 0;
    for (; round < LEAST_ROUNDS || (round < MOST_ROUNDS && spent < budget); round++) {
        for (size_t turn = 0; turn < VALUES; turn++) {
            size_t i = (turn + round) % VALUES;
            if (timed->timed_as[i] != i) continue;
            struct measurement run = run_at(&timed->sweep, i, true);
            double seconds = run.seconds[TIMING_PROCESSOR];
            spent += samples[i][round] = seconds > 0 ? seconds : run.seconds[TIMING_TOTAL];
        }
    }
    timed->rounds = round;
    for (size_t i = 0; i < VALUES; i++)
        timed->times[i] = spread_of(samples[timed->timed_as[i]], round);
}

static void time_workload(struct timed *timed, const char *name, const char *vary, double budget)
{
    struct error error;
    *timed = (struct timed){0};
    insist(sweep_begin(&timed->sweep, getenv("BUCKETSIM_MONGODB_URI"), &arena, &error), &error);
    insist(sweep_add_axis(&timed->sweep, vary, &error), &error);
    insist(sweep_add_workload(&timed->sweep, name, &error), &error);
    count_costs(timed);
    take_times(timed, budget);

    printf("%.*s, median of %zu:", TEXT_ARGS(timed->sweep.workloads.items[0].name), timed->rounds);
    for (size_t i = 0; i < VALUES; i++)
        printf("%s %s %.3f s", i ? "," : "", axis_spelling_at(timed->sweep.axes, i),
               timed->times[i].median);
    printf("\n");
}

/* Each probe varies one term far more than the others. */
static void fit(void)
{
    static const char *const probes[][2] = {
        {FOLDER "documents.scn", "chunk_bytes=500,1k,4k,64k"},
        {FOLDER "bytes-written.scn", "chunk_bytes=256k,1M,2M,4M"},
        {FOLDER "bytes-read.scn", "chunk_bytes=64k,900k,1700k,4M"},
        {FOLDER "read-calls.scn", "read_limit=1,2,6,300"},
        {FOLDER "transactions.scn", "flush_max_rows=3,6,20,200"},
    };
    struct observation observations[COUNT_OF(probes) * VALUES];
    for (size_t probe = 0; probe < COUNT_OF(probes); probe++) {
        struct timed timed;
        time_workload(&timed, probes[probe][0], probes[probe][1], PROBE_SECONDS);
        for (size_t i = 0; i < VALUES; i++) {
            const struct costs *costs = &timed.costs[i];
            observations[probe * VALUES + i] = (struct observation){
                {(double)costs->written_bytes, (double)costs->read_bytes, (double)costs->documents,
                 (double)costs->reads, (double)costs->writes},
                timed.times[i].median};
        }
    }
    double prices[TERMS];
    fit_prices(observations, COUNT_OF(observations), VALUES, prices);

    static const char *const names[TERMS] = {"byte written", "byte read", "document", "read call",
                                             "transaction"};
    const double built_in[TERMS] = {1, fitted_charges.byte_read, fitted_charges.document,
                                    fitted_charges.read, fitted_charges.write};
    printf("  %-12s %12s %12s  in sim/tools/sweep/charges.c\n", "", "nanoseconds", "charge");
    for (size_t term = 0; term < TERMS; term++)
        printf("  %-12s %12.1f %12.2f  %g\n", names[term], prices[term] * 1e9,
               prices[term] / prices[TERM_BYTE_WRITTEN], built_in[term]);
}

/* The work is scaled to the workload's mean time, since only ratios decide a choice. */
static double largest_error(const struct timed *timed, const double *work)
{
    double scale = 0, largest = 0;
    for (size_t i = 0; i < VALUES; i++) scale += timed->times[i].median / work[i] / VALUES;
    for (size_t i = 0; i < VALUES; i++)
        largest = fmax(largest, fabs(scale * work[i] / timed->times[i].median - 1));
    return largest;
}

static void test(const char *name)
{
    struct timed timed;
    time_workload(&timed, name, THRESHOLDS, TEST_SECONDS);
    double work[VALUES];
    size_t chosen = 0, fastest = 0;
    for (size_t i = 0; i < VALUES; i++) {
        work[i] = (double)work_bytes(&timed.costs[i], &fitted_charges);
        if (work[i] < work[chosen]) chosen = i;
        if (timed.times[i].median < timed.times[fastest].median) fastest = i;
    }
    double above = timed.times[chosen].median / timed.times[fastest].median - 1;
    double noise = spreads_noise(timed.times, VALUES, timed.rounds);
    printf("  chosen %s, fastest %s; %.0f%% above it, noise %.0f%%: %s. Largest error %.0f%%\n",
           axis_spelling_at(timed.sweep.axes, chosen), axis_spelling_at(timed.sweep.axes, fastest),
           100 * above, 100 * noise, above <= fmax(TARGET, noise) ? "met" : "MISSED",
           100 * largest_error(&timed, work));
}

int main(int count, char **words)
{
    static const char *const usual[] = {
        "fit",           "bulk-load",  "trickle",         "hot-rows",
        "small-buckets", "large-rows", FOLDER "chat.scn", FOLDER "feed.scn"};
    if (!getenv("BUCKETSIM_MONGODB_URI")) {
        fprintf(stderr, "calibrate: set BUCKETSIM_MONGODB_URI, or run `make calibrate`\n");
        return 2;
    }
    heap_keep_freed_memory();
    setvbuf(stdout, NULL, _IOLBF, 0);
    for (size_t i = 0; i < (count > 1 ? (size_t)count - 1 : COUNT_OF(usual)); i++) {
        const char *name = count > 1 ? words[i + 1] : usual[i];
        if (strcmp(name, "fit") == 0)
            fit();
        else
            test(name);
    }
    arena_free(&arena);
    return 0;
}
