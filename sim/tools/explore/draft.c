#include "sim/tools/explore/draft.h"

#include <inttypes.h>

#include "sim/host/process.h"

static struct text take_lines(const char **at, size_t count)
{
    const char *start = *at;
    while (count-- > 0) *at += strcspn(*at, "\n") + 1;
    return text_between(start, *at);
}

/* In the printer's layout there are no comments or blank lines, so lines can be counted off. */
static void add_nodes(struct draft *draft, struct statements block, size_t depth, const char **at)
{
    for (size_t i = 0; i < block.count; i++) {
        const struct statement *statement = &block.items[i];
        struct node node = {.statement = statement, .span = take_lines(at, 1), .depth = depth};
        size_t index = draft->nodes.count;
        vector_push(&draft->nodes, node);
        if (statement->heredoc.data) {
            node.inside = (struct text){*at, statement->heredoc.size};
            *at += node.inside.size;
            take_lines(at, 1);
        }
        if (statement->is_block) {
            const char *start = *at;
            add_nodes(draft, statement->body, depth + 1, at);
            node.inside = text_between(start, *at);
            take_lines(at, 1);
        }
        node.expectations = take_lines(at, statement->expectation_count);
        node.span = text_between(node.span.data, *at);
        node.next = draft->nodes.count;
        draft->nodes.items[index] = node;
    }
}

void draft_adopt(struct draft *draft, struct text text)
{
    struct arena arena = {0};
    struct buffer printed = {.arena = &arena};
    struct scenario *scenario = &draft->scenario;
    struct error error;
    REQUIRE(scenario_parse(draft->probe.file, text, &arena, scenario, &error) == STATUS_OK);
    scenario_print(&printed, scenario->statements);
    if (scenario_parse(draft->probe.file, buffer_text(&printed), &arena, scenario, &error) !=
        STATUS_OK)
        draft->error = error; /* Indentation has taken it past the limit on size. */
    arena_free(&draft->arena);
    draft->arena = arena;

    const char *at = scenario->text.data;
    draft->nodes.count = 0;
    add_nodes(draft, scenario->statements, 0, &at);
    draft->commands = scenario_count_commands(scenario->statements);
    draft->adoptions++;
}

void draft_free(struct draft *draft)
{
    progress_clear(&draft->progress);
    arena_free(&draft->arena);
    arena_free(&draft->scratch);
    vector_free(&draft->nodes);
    vector_free(&draft->edits.list);
    buffer_free(&draft->candidate);
}

bool draft_is_final(const struct draft *draft)
{
    return draft->error.status != STATUS_OK || interrupt_signal();
}

static bool run_gives(struct draft *draft, uint64_t faults, enum status status,
                      struct verdict *verdict)
{
    probe_run(&draft->probe, buffer_text(&draft->candidate), faults, verdict);
    if (verdict->status == STATUS_ENVIRONMENT && !interrupt_signal()) draft->error = verdict->error;
    return verdict->status == status;
}

static bool candidate_fails_likewise(struct draft *draft, struct verdict *verdict)
{
    const struct verdict *failure = &draft->failure;
    if (!run_gives(draft, draft->probe.options->run.faults, STATUS_BROKEN, verdict) ||
        strcmp(verdict->invariant, failure->invariant) != 0)
        return false;
    struct verdict clean;
    if (draft->must_hold_without_faults) return run_gives(draft, 0, STATUS_OK, &clean);
    /* Almost any cut makes a `>` line fail, so there the very mismatch must stay. */
    return strcmp(failure->invariant, "expectation") != 0 ||
           strcmp(verdict->error.message, failure->error.message) == 0;
}

bool draft_try(struct draft *draft)
{
    bool is_worth_trying = draft->edits.list.count && !draft_is_final(draft);
    draft->candidate.size = 0;
    if (is_worth_trying) edits_apply(&draft->edits, draft->scenario.text, &draft->candidate);
    draft->edits.list.count = 0;
    arena_reset(&draft->scratch);
    struct text candidate = buffer_text(&draft->candidate);
    if (!is_worth_trying || text_equal(candidate, draft->scenario.text)) return false;

    uint64_t hash = hash_bytes(candidate);
    struct text key = {(const char *)&hash, sizeof hash};
    if (map_find(&draft->rejected, key)) return false;
    if (draft->probe.options->shows_progress)
        progress_show(&draft->progress, "shrinking: %zu commands after %" PRId64 " runs",
                      draft->commands, draft->probe.runs);

    struct verdict verdict;
    struct scenario parsed;
    if (scenario_parse(draft->probe.file, candidate, &draft->scratch, &parsed, &verdict.error) !=
            STATUS_OK ||
        !candidate_fails_likewise(draft, &verdict)) {
        map_add(&draft->rejected, key, draft->rejected.arena);
        return false;
    }
    draft->failure = verdict;
    draft_adopt(draft, candidate);
    return true;
}

bool draft_try_edit(struct draft *draft, struct text old, struct text new)
{
    edits_add(&draft->edits, old, new);
    return draft_try(draft);
}
