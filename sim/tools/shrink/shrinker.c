#include "sim/tools/shrink/shrinker.h"

#include "core/base/faults.h"
#include <inttypes.h>

#include "sim/host/process.h"

static struct text take_lines(const char **at, size_t count)
{
    const char *start = *at;
    while (count-- > 0) *at += strcspn(*at, "\n") + 1;
    return text_between(start, *at);
}

/* In the printer's layout there are no comments or blank lines, so lines can be counted off. */
static void add_nodes(struct shrinker *shrinker, struct statements block, size_t depth,
                      const char **at)
{
    for (size_t i = 0; i < block.count; i++) {
        const struct statement *statement = &block.items[i];
        struct node node = {.statement = statement, .span = take_lines(at, 1), .depth = depth};
        size_t index = shrinker->nodes.count;
        vector_push(&shrinker->nodes, node);
        if (statement->heredoc.data) {
            node.inside = (struct text){*at, statement->heredoc.size};
            *at += node.inside.size;
            take_lines(at, 1);
        }
        if (statement->is_block) {
            const char *start = *at;
            add_nodes(shrinker, statement->body, depth + 1, at);
            node.inside = text_between(start, *at);
            take_lines(at, 1);
        }
        node.expectations = take_lines(at, statement->expectation_count);
        node.span = text_between(node.span.data, *at);
        node.next = shrinker->nodes.count;
        shrinker->nodes.items[index] = node;
    }
}

void shrinker_adopt(struct shrinker *shrinker, struct text text)
{
    struct arena arena = {0};
    struct buffer printed = {.arena = &arena};
    struct scenario *scenario = &shrinker->scenario;
    struct error error;
    REQUIRE(scenario_parse(shrinker->child_runner.file, text, &arena, scenario, &error) ==
            STATUS_OK);
    scenario_print(&printed, scenario->statements);
    if (scenario_parse(shrinker->child_runner.file, buffer_text(&printed), &arena, scenario,
                       &error) != STATUS_OK)
        shrinker->error = error; /* Indentation has taken it past the limit on size. */
    arena_free(&shrinker->arena);
    shrinker->arena = arena;

    const char *at = scenario->text.data;
    shrinker->nodes.count = 0;
    add_nodes(shrinker, scenario->statements, 0, &at);
    shrinker->commands = scenario_count_commands(scenario->statements);
    shrinker->adoptions++;
}

void shrinker_free(struct shrinker *shrinker)
{
    progress_clear(&shrinker->progress);
    arena_free(&shrinker->arena);
    arena_free(&shrinker->scratch);
    vector_free(&shrinker->nodes);
    vector_free(&shrinker->edits.list);
    buffer_free(&shrinker->candidate);
}

bool shrinker_must_stop(const struct shrinker *shrinker)
{
    return shrinker->error.status != STATUS_OK || interrupt_signal();
}

static bool run_gives(struct shrinker *shrinker, uint64_t faults, enum status status,
                      struct child_result *result)
{
    child_runner_run(&shrinker->child_runner, buffer_text(&shrinker->candidate), faults, result);
    if (result->status == STATUS_ENVIRONMENT && !interrupt_signal())
        shrinker->error = result->error;
    return result->status == status;
}

/* The service has all the `live` faults at once, and one can hide another: `endless-read` often
 * stops a download before `invalidation-forgotten` shows. So a scenario that is to be confirmed
 * there, once it fails likewise with all of them, must go on doing so. */
static bool stays_confirmable(struct shrinker *shrinker)
{
    const struct shrink_options *options = shrinker->child_runner.options;
    if (!options->confirmer) return true;
    struct child_result result;
    bool fails = run_gives(shrinker, options->run.faults | faults_live(), STATUS_BROKEN, &result) &&
                 strcmp(result.invariant, shrinker->failure.invariant) == 0;
    shrinker->fails_upstream |= fails;
    return fails || !shrinker->fails_upstream;
}

static bool candidate_fails_likewise(struct shrinker *shrinker, struct child_result *result)
{
    const struct child_result *failure = &shrinker->failure;
    if (!run_gives(shrinker, shrinker->child_runner.options->run.faults, STATUS_BROKEN, result) ||
        strcmp(result->invariant, failure->invariant) != 0)
        return false;
    /* A new failure of the service must not turn into a known one of the same invariant. */
    if (result->known != failure->known) return false;
    struct child_result clean;
    if (shrinker->must_hold_without_faults) return run_gives(shrinker, 0, STATUS_OK, &clean);
    /* Almost any edit makes some `>` line fail, so the message must stay the same too. */
    return strcmp(failure->invariant, "expectation") != 0 ||
           strcmp(result->error.message, failure->error.message) == 0;
}

bool shrinker_try(struct shrinker *shrinker)
{
    bool is_worth_trying = shrinker->edits.list.count && !shrinker_must_stop(shrinker);
    shrinker->candidate.size = 0;
    if (is_worth_trying)
        edits_apply(&shrinker->edits, shrinker->scenario.text, &shrinker->candidate);
    shrinker->edits.list.count = 0;
    arena_reset(&shrinker->scratch);
    struct text candidate = buffer_text(&shrinker->candidate);
    if (!is_worth_trying || text_equal(candidate, shrinker->scenario.text)) return false;

    uint64_t hash = hash_bytes(candidate);
    struct text key = {(const char *)&hash, sizeof hash};
    if (map_find(&shrinker->rejected, key)) return false;
    if (shrinker->child_runner.options->shows_progress)
        progress_show(&shrinker->progress, "shrinking: %zu commands after %" PRId64 " runs",
                      shrinker->commands, shrinker->child_runner.runs);

    struct child_result result;
    struct scenario parsed;
    if (scenario_parse(shrinker->child_runner.file, candidate, &shrinker->scratch, &parsed,
                       &result.error) != STATUS_OK ||
        !candidate_fails_likewise(shrinker, &result) || !stays_confirmable(shrinker)) {
        map_add(&shrinker->rejected, key, shrinker->rejected.arena);
        return false;
    }
    shrinker->failure = result;
    shrinker_adopt(shrinker, candidate);
    return true;
}

bool shrinker_try_edit(struct shrinker *shrinker, struct text old, struct text new)
{
    edits_add(&shrinker->edits, old, new);
    return shrinker_try(shrinker);
}
