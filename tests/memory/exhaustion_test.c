/* Memory runs out at one allocation after another of real scenarios. Each time the library must say
 * so, close all that it had opened without a crash, and then run the scenario as if nothing had
 * happened. The linker sends the allocators' calls through here: see mk/test.mk. */
#include <criterion/criterion.h>
#include <jansson.h>

#include "core/base/memory.h"
#include "sim/host/files.h"
#include "sim/library/bucketsim.h"

static long allocations, failing_allocation;

#define WRAP(name, parameters, ...)                                                                \
    void *__real_##name parameters;                                                                \
    void *__wrap_##name parameters                                                                 \
    {                                                                                              \
        if (++allocations == failing_allocation) memory_exhausted();                               \
        return __real_##name(__VA_ARGS__);                                                         \
    }

WRAP(arena_alloc, (struct arena * arena, size_t size), arena, size)
WRAP(arena_zeroed, (struct arena * arena, size_t count, size_t size), arena, count, size)
WRAP(arena_copy, (struct arena * arena, const void *bytes, size_t size), arena, bytes, size)
WRAP(memory_grow, (struct arena * arena, void *memory, size_t used, size_t size), arena, memory,
     used, size)
WRAP(heap_zeroed, (size_t count, size_t size), count, size)

static enum bucketsim_status run_failing_at(struct bucketsim *sim, const char *path, long which)
{
    allocations = 0;
    failing_allocation = which;
    enum bucketsim_status status = bucketsim_run_file(sim, path);
    failing_allocation = 0;
    return status;
}

static void expect_exhaustion(const struct bucketsim *sim, const char *path, long which)
{
    const char *report = bucketsim_report(sim);
    json_t *json = json_loads(bucketsim_json(sim), JSON_ALLOW_NUL, NULL);
    if (!strstr(report, path) || !strstr(report, "out of memory") ||
        !json_is_false(json_object_get(json, "ok")))
        cr_assert_fail("%s, allocation %ld: %s%s", path, which, report, bucketsim_json(sim));
    json_decref(json);
}

/* Fails `tries` allocations, spread evenly over the run. */
static void sweep(const char *path, long tries)
{
    struct bucketsim *sim = bucketsim_new();
    cr_assert_eq(run_failing_at(sim, path, 0), BUCKETSIM_OK, "%s", bucketsim_report(sim));
    char *rows = strdup(bucketsim_json(sim));
    run_failing_at(sim, path, 0); /* Later runs find their configs compiled, and allocate less. */
    long total = allocations, stride = total / tries + 1;
    for (long which = stride / 2 + 1; which <= total; which += stride) {
        if (run_failing_at(sim, path, which) == BUCKETSIM_ENVIRONMENT)
            expect_exhaustion(sim, path, which);
        else if (allocations >= which)
            cr_assert_fail("%s went on after allocation %ld had failed", path, which);
    }
    cr_assert_eq(run_failing_at(sim, path, 0), BUCKETSIM_OK, "%s", bucketsim_report(sim));
    cr_assert_str_eq(bucketsim_json(sim), rows);
    free(rows);
    bucketsim_free(sim);
}

/* Set BUCKETSIM_ALLOCATIONS to some hundreds after changing how anything is opened or closed. */
Test(exhaustion, any_allocation_of_a_scenario_may_fail, .timeout = 3600)
{
    const char *asked = getenv("BUCKETSIM_ALLOCATIONS");
    struct arena arena = {0};
    struct paths paths = {.list.arena = &arena};
    struct error error;
    cr_assert_eq(folder_list("scenarios", ".scn", &arena, &paths, &error), STATUS_OK);
    for (size_t i = 0; i < paths.list.count; i += asked ? 1 : 8)
        sweep(paths.list.items[i], asked ? strtol(asked, NULL, 10) : 20);
    arena_free(&arena);
}

Test(exhaustion, any_allocation_of_a_first_run_may_fail)
{
    static const char path[] = "scenarios/deploys/changed-event.scn";
    bool has_failed = true;
    for (long which = 1; has_failed; which += 1 + which / 25) {
        struct bucketsim *sim = bucketsim_new();
        has_failed = run_failing_at(sim, path, which) != BUCKETSIM_OK;
        if (has_failed) expect_exhaustion(sim, path, which);
        cr_assert(has_failed || (which > allocations && which > 100));
        bucketsim_free(sim);
    }
}
