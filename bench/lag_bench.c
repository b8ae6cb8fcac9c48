/* Judges the lag verdicts of short runs by runs 20 times as long, and times a search for a limit.
 *
 *     build/lag_bench build/bucketsim CASES SEED
 *
 * It fails if a verdict is contradicted. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "bench/task.h"
#include "sim/host/random.h"

enum { SHORT_SECONDS = 30, LONG_SECONDS = 20 * SHORT_SECONDS };

/* Both runs are judged by one rule, so the lag itself is a second witness. Lag that only just has
 * no bound grows with the root of the time, which is 4.5-fold here. */
#define GROWTH 4.0

struct tally {
    int verdicts[TREND_GROWS + 1];
    int contradicted, belied;
    double most_settling, least_growing; /* The long run's highest lag over the short run's. */
};

static double log_uniform(struct random *random, double least, double most)
{
    return least * pow(most / least, (double)random_between(random, 0, 1000) / 1000);
}

static void write_instance(struct buffer *out, struct random *random, int64_t number)
{
    static const char *const policies[] = {"current", "current", "own", "shared"};
    static const struct {
        const char *name;
        double least, most;
        unsigned percent;
    } costs[] = {{"read_ms", 0.2, 20, 100},     {"marker_ms", 2, 50, 100},
                 {"flush_ms", 20, 500, 100},    {"extra_flush_ms", 100, 3000, 40},
                 {"commit_ms", 1, 50, 100},     {"flush_row_ms", 0.05, 5, 40},
                 {"flush_mib_ms", 10, 1000, 30}};
    buffer_format(out, "instance i%" PRId64 " policy=%s", number,
                  policies[random_between(random, 0, COUNT_OF(policies) - 1)]);
    for (size_t i = 0; i < COUNT_OF(costs); i++)
        if (random_percent(random, costs[i].percent))
            buffer_format(out, " %s=%.2f", costs[i].name,
                          log_uniform(random, costs[i].least, costs[i].most));
    if (random_percent(random, 30))
        buffer_format(out, " flush_max_rows=%.0f", log_uniform(random, 50, 2000));
    buffer_byte(out, '\n');
}

static struct text draw_setting(struct random *random, struct arena *arena)
{
    struct buffer out = {.arena = arena};
    buffer_format(&out, "set write_rate=%.0f\n", log_uniform(random, 3, 300));
    for (int64_t i = random_between(random, 1, 3); i > 0; i--) write_instance(&out, random, i);
    return buffer_text(&out);
}

static struct measurement run_for(struct text setting, int seconds, struct arena *arena)
{
    struct text text = text_format(arena, "%sgenerate items during=%ds rows=50 bytes=60\nsettle\n",
                                   setting.data, seconds);
    struct scenario scenario;
    struct measurement measurement;
    struct run_outcome outcome;
    if (scenario_parse("lag", text, arena, &scenario, &outcome.error) == STATUS_OK &&
        measure(&scenario, &(struct measuring){.options.no_checks = true}, arena, &measurement,
                &outcome) == STATUS_OK)
        return measurement;
    fprintf(stderr, "lag_bench: %s\n%s", outcome.error.message, text.data);
    exit(1);
}

/* False if the short run's verdict is wrong. */
static bool judge(struct tally *tally, const struct figures *brief, const struct figures *lasting)
{
    enum trend trend = brief->outlook.trend;
    double growth = (double)lasting->lag.max_lag_ms / (double)brief->lag.max_lag_ms;
    tally->verdicts[trend]++;
    if (trend == TREND_UNKNOWN) return true;
    if (trend == TREND_SETTLES) tally->most_settling = fmax(tally->most_settling, growth);
    if (trend == TREND_GROWS) tally->least_growing = fmin(tally->least_growing, growth);
    bool is_contradicted =
        lasting->outlook.trend != TREND_UNKNOWN && lasting->outlook.trend != trend;
    bool is_belied = (growth > GROWTH) != (trend == TREND_GROWS);
    tally->contradicted += is_contradicted;
    tally->belied += is_belied;
    return !is_contradicted && !is_belied;
}

static bool bench_verdicts(int64_t cases, int64_t seed)
{
    struct random random = {(uint64_t)seed};
    struct tally tally = {.least_growing = INFINITY};
    for (int64_t i = 0; i < cases; i++) {
        struct arena arena = {0};
        struct text setting = draw_setting(&random, &arena);
        struct measurement brief = run_for(setting, SHORT_SECONDS, &arena);
        struct measurement lasting = run_for(setting, LONG_SECONDS, &arena);
        for (size_t j = 0; j < brief.instances.count; j++)
            if (!judge(&tally, &brief.instances.items[j], &lasting.instances.items[j]))
                printf("Wrong for %s in:\n%s", brief.instances.items[j].instance.data,
                       setting.data);
        arena_free(&arena);
    }
    const int *verdicts = tally.verdicts;
    int all = verdicts[TREND_SETTLES] + verdicts[TREND_GROWS] + verdicts[TREND_UNKNOWN];
    printf("%d instances in %" PRId64 " runs of %d s\n", all, cases, SHORT_SECONDS);
    printf("  settles: %d; 20 times as long, lag is at most %.1f times as high\n",
           verdicts[TREND_SETTLES], tally.most_settling);
    printf("  keeps growing: %d; lag is then at least %.1f times as high\n", verdicts[TREND_GROWS],
           tally.least_growing);
    printf("  too short to tell: %d, %.1f%% (target: at most 20%%)\n", verdicts[TREND_UNKNOWN],
           100.0 * verdicts[TREND_UNKNOWN] / all);
    printf("  contradicted by the long run's verdict: %d, and by its lag: %d (target: none)\n",
           tally.contradicted, tally.belied);
    return tally.contradicted + tally.belied == 0;
}

static void bench_search(const char *program, const char *folder, const char *max_lag)
{
    struct task task = {.kind = TASK_PROGRAM,
                        .command = (const char *const[]){program, "sweep", "lag", "--find-limit",
                                                         "write_rate", "--max-lag", max_lag,
                                                         "--out", folder, NULL}};
    struct sample sample;
    tasks_measure(&task, 1, 1, &sample);
    printf("The limit of write_rate for a lag of %s: %.1f s wall, %.1f s CPU (target: 30 s)\n",
           max_lag, sample.wall_seconds, sample.cpu_seconds);
}

int main(int count, char **words)
{
    int64_t cases, seed;
    if (count != 4 || !text_to_i64(text_of(words[2]), &cases) ||
        !text_to_i64(text_of(words[3]), &seed) || cases < 1) {
        fprintf(stderr, "usage: lag_bench BUCKETSIM CASES SEED\n");
        return 2;
    }
    bool is_right = bench_verdicts(cases, seed);
    struct arena arena = {0};
    const char *folder = text_format(&arena, "%s-report", words[0]).data;
    bench_search(words[1], folder, "10s");
    bench_search(words[1], folder, "1m");
    arena_free(&arena);
    return is_right ? 0 : 1;
}
