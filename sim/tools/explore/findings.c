/* Shrinks what a search has found, and saves it. */
#include <inttypes.h>
#include <sys/stat.h>

#include "sim/host/files.h"
#include "sim/host/terminal.h"
#include "sim/tools/explore/exploration.h"

enum status exploration_scenario(const struct exploration *exploration, int64_t seed,
                                 struct scenario *scenario, struct error *error)
{
    struct arena *arena = exploration->arena;
    struct buffer text = {.arena = arena};
    generate_team_scenario((uint64_t)seed, &exploration->options.seeds.lacks,
                           exploration->options.seeds.team, &text);
    return scenario_parse(text_format(arena, "seed-%" PRId64 ".scn", seed).data, buffer_text(&text),
                          arena, scenario, error);
}

enum status finding_shrink(struct finding *finding, const struct scenario *scenario,
                           struct shrink_options options, struct arena *arena, struct error *error)
{
    options.out = finding->file;
    options.origin =
        text_format(arena, "Found by explore with seed %" PRId64 ".", finding->seed).data;
    options.runs_are_short = options.shows_progress = true;
    return shrink(scenario, &options, arena, &finding->shrunk, error);
}

enum status exploration_shrink_failure(struct exploration *exploration, struct error *error)
{
    const struct seed_runner_options *seeds = &exploration->options.seeds;
    struct arena *arena = exploration->arena;
    struct finding *failure = &exploration->failure;
    struct scenario scenario;
    enum status status =
        exploration_scenario(exploration, exploration->search.seed, &scenario, error);
    if (status != STATUS_OK) return status;

    failure->seed = exploration->search.seed;
    failure->file = exploration->out ? exploration->out : scenario.file;
    struct shrunk *shrunk = &failure->shrunk;
    struct shrink_options options = {.backend = seeds->backend,
                                     .service = seeds->service,
                                     .compare = seeds->compare,
                                     .run = seeds->run};
    if (exploration->shrinks) status = finding_shrink(failure, &scenario, options, arena, error);
    /* A crash, or a difference between two backends, may need the known faults to show. */
    if (status == STATUS_OK && exploration->shrinks && !shrunk->invariant.data &&
        seeds->known_faults && !seeds->service) {
        options.run.faults |= seeds->known_faults;
        status = finding_shrink(failure, &scenario, options, arena, error);
    }
    if (status != STATUS_OK || shrunk->invariant.data) return status;

    /* A failure that does not repeat in a fresh process depends on state left by an earlier run.
     * That is a bug too, so keep the scenario unshrunk. */
    shrunk->text = scenario.text;
    shrunk->invariant = text_of(exploration->search.cause.code);
    shrunk->message =
        text_format(arena, "%s%s", exploration->search.cause.message,
                    exploration->shrinks ? "; it did not happen again in a fresh process" : "");
    shrunk->commands = shrunk->commands_before =
        (int64_t)scenario_count_commands(scenario.statements);
    return STATUS_OK;
}

/* Also corrects the finding's rerun line. */
static void rename_finding(struct finding *finding, const char *file, struct arena *arena)
{
    struct buffer old = {.arena = arena}, new = {.arena = arena};
    shell_word(&old, text_of(finding->file));
    finding->file = file;
    const char *text = finding->shrunk.text.data, *rerun = strstr(text, "# To rerun: ");
    const char *mention = rerun ? strstr(rerun, buffer_text(&old).data) : NULL;
    if (!mention) return;
    buffer_append(&new, (struct text){text, (size_t)(mention - text)});
    shell_word(&new, text_of(file));
    buffer_string(&new, mention + old.size);
    finding->shrunk.text = buffer_text(&new);
}

/* An existing seed-N.scn may have been edited, or found with another fault. Unless its text is the
 * same, the finding goes to seed-N-2.scn, or -3, and so on. */
static void choose_free_name(struct finding *finding, struct arena *arena)
{
    struct text stem = {finding->file, strlen(finding->file) - strlen(".scn")};
    struct stat about;
    for (int copy = 2;
         lstat(finding->file, &about) == 0 && !file_holds(finding->file, finding->shrunk.text);
         copy++)
        rename_finding(finding, text_format(arena, "%.*s-%d.scn", TEXT_ARGS(stem), copy).data,
                       arena);
}

static void save(const struct exploration *exploration, struct finding *finding,
                 enum status *status, struct error *error)
{
    if (exploration->out && finding == exploration_failure(exploration))
        rename_finding(finding, exploration->out, exploration->arena);
    else
        choose_free_name(finding, exploration->arena);
    if (file_write(finding->file, finding->shrunk.text, error) == STATUS_OK) return;
    finding->file = NULL;
    *status = error->status;
}

enum status exploration_save(struct exploration *exploration, struct error *error)
{
    enum status status = STATUS_OK;
    if (exploration->search.failed) save(exploration, &exploration->failure, &status, error);
    vector_each (finding, &exploration->confirmed) save(exploration, finding, &status, error);
    return status;
}
