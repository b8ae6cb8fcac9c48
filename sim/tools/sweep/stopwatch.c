#include "sim/tools/sweep/stopwatch.h"

#include <math.h>

#include "backends/mongodb/sizes.h"
#include "sim/host/process.h"
#include "sim/world/world.h"

static bool is_timed(enum activity activity)
{
    return activity != ACTIVITY_DEPLOY && activity != ACTIVITY_LOAD;
}

static void add(struct stopwatch *watch, enum activity activity, struct time_spent spent)
{
    if (!is_timed(activity)) return;
    enum timing timing = TIMING_WRITE;
    if (activity == ACTIVITY_COMPACT || activity == ACTIVITY_CLEANUP) timing = TIMING_COMPACT;
    if (activity == ACTIVITY_SYNC || activity == ACTIVITY_QUERY) timing = TIMING_READ;
    watch->seconds[timing] += spent.seconds;
    watch->seconds[TIMING_TOTAL] += spent.seconds;
    watch->seconds[TIMING_PROCESSOR] += spent.processor_seconds;
}

/* The real service's events arrive after its step, so it keeps the time itself. */
static void see_real_service(struct stopwatch *watch, const struct run_event *event)
{
    struct time_spent total = event->world->services->spent;
    if (event->kind != EVENT_STEP_BEGIN) return;
    add(watch, event->actor->activity,
        (struct time_spent){total.seconds - watch->elapsed_before,
                            total.processor_seconds - watch->processor_before});
    watch->elapsed_before = total.seconds;
    watch->processor_before = total.processor_seconds;
}

static double server_seconds(const struct world *world)
{
    return mongodb_processor_seconds(world->instances.items[0]->context.backend);
}

/* Between the model's steps the server is idle, so it is asked only before the first and after the
 * last. */
static void see_model(struct stopwatch *watch, const struct run_event *event)
{
    if (event->kind == EVENT_STEP_BEGIN) {
        if (watch->asks_server && !watch->has_begun && is_timed(event->actor->activity)) {
            watch->server_before = server_seconds(event->world);
            watch->has_begun = true;
        }
        if (watch->asks_server) watch->processor_before = clock_processor_seconds();
        watch->elapsed_before = clock_seconds();
    } else if (event->kind == EVENT_STEP_END) {
        struct time_spent spent = {.seconds = clock_seconds() - watch->elapsed_before};
        if (watch->asks_server)
            spent.processor_seconds = clock_processor_seconds() - watch->processor_before;
        add(watch, event->actor->activity, spent);
    } else if (event->kind == EVENT_END && watch->has_begun) {
        double server = server_seconds(event->world), *total = &watch->seconds[TIMING_PROCESSOR];
        *total =
            server > 0 && watch->server_before > 0 ? *total + server - watch->server_before : 0;
    }
}

void stopwatch_see(struct stopwatch *watch, const struct run_event *event)
{
    (event->world->services->keeps_time ? see_real_service : see_model)(watch, event);
}

static int compare_samples(const void *a, const void *b)
{
    double first = *(const double *)a, second = *(const double *)b;
    return (first > second) - (first < second);
}

struct spread spread_of(double *samples, size_t count)
{
    REQUIRE(count > 0);
    qsort(samples, count, sizeof *samples, compare_samples);
    double mean = 0, squares = 0;
    for (size_t i = 0; i < count; i++) mean += samples[i] / (double)count;
    for (size_t i = 0; i < count; i++) squares += (samples[i] - mean) * (samples[i] - mean);
    return (struct spread){(samples[(count - 1) / 2] + samples[count / 2]) / 2, samples[0],
                           samples[count - 1],
                           count > 1 && mean > 0 ? sqrt(squares / (double)(count - 1)) / mean : 0};
}

/* The 95% confidence interval of a difference, by the pooled deviation. The series approximates
 * Student's t, which is well above 2 for the few timings of a sweep. A median of more than two
 * timings errs about a fifth more than their mean. */
double spreads_noise(const struct spread *spreads, size_t count, size_t repeats)
{
    if (repeats < 2) return 0;
    double freedom = (double)(count * (repeats - 1)), variance = 0;
    double t = 1.96 + 2.4 / freedom + 3.5 / (freedom * freedom);
    for (size_t i = 0; i < count; i++)
        variance += spreads[i].deviation * spreads[i].deviation / (double)count;
    return t * (repeats > 2 ? 1.2 : 1) * sqrt(2 * variance / (double)repeats);
}
