#include "sim/tools/explore/explore.h"

#include <inttypes.h>
#include <sys/stat.h>

#include "core/base/json.h"
#include "sim/host/files.h"
#include "sim/host/process.h"
#include "sim/host/terminal.h"
#include "sim/report/text_report.h"

/* An earlier seed-N.scn may have been edited, or be the finding of another fault. Unless it is the
 * same file, this one becomes seed-N-2.scn, and so does the name in its comment. */
static void choose_free_name(struct exploration *exploration, struct arena *arena)
{
    const struct text text = exploration->shrunk.text, first_name = text_of(exploration->file);
    const char *mention = strstr(text.data, first_name.data);
    struct stat about;
    for (int copy = 2; lstat(exploration->file, &about) == 0 &&
                       !file_holds(exploration->file, exploration->shrunk.text);
         copy++) {
        exploration->file =
            text_format(arena, "seed-%" PRId64 "-%d.scn", exploration->search.seed, copy).data;
        if (mention)
            exploration->shrunk.text =
                text_format(arena, "%.*s%s%s", (int)(mention - text.data), text.data,
                            exploration->file, mention + first_name.size);
    }
}

static enum status shrink_failure(struct exploration *exploration, struct arena *arena,
                                  struct error *error)
{
    const struct seed_runner_options *seeds = &exploration->options.seeds;
    int64_t seed = exploration->search.seed;
    bool is_named = exploration->file != NULL;
    if (!is_named) exploration->file = text_format(arena, "seed-%" PRId64 ".scn", seed).data;

    struct buffer text = {.arena = arena};
    generate_scenario((uint64_t)seed, &text);
    struct scenario scenario;
    enum status status =
        scenario_parse(exploration->file, buffer_text(&text), arena, &scenario, error);
    if (status != STATUS_OK) return status;

    struct shrunk *shrunk = &exploration->shrunk;
    struct shrink_options options = {
        .backend = seeds->backend,
        .compare = seeds->compare,
        .run = {.faults = seeds->faults, .allowed = seeds->allowed},
        .out = exploration->file,
        .origin = text_format(arena, "Found by explore with seed %" PRId64 ".", seed).data,
        .runs_are_short = true,
        .shows_progress = true};
    status = shrink(&scenario, &options, arena, shrunk, error);
    if (status != STATUS_OK) return status;

    /* A failure that does not repeat depends on an earlier run, and is worth keeping all the more.
     */
    if (!shrunk->invariant.data) {
        shrunk->text = buffer_text(&text);
        shrunk->invariant = text_of(exploration->search.cause.code);
        shrunk->message = text_format(arena, "%s; it did not happen again in a fresh process",
                                      exploration->search.cause.message);
        shrunk->commands = shrunk->commands_before =
            (int64_t)scenario_count_commands(scenario.statements);
    }
    if (!is_named) choose_free_name(exploration, arena);
    return STATUS_OK;
}

enum status explore(struct exploration *exploration, struct arena *arena, struct error *error)
{
    double start = clock_seconds();
    enum status status = search(&exploration->options, &exploration->search, error);
    if (status == STATUS_OK && exploration->search.failed)
        status = shrink_failure(exploration, arena, error);
    exploration->seconds = clock_seconds() - start;
    return status;
}

static void write_failure(struct buffer *out, const struct exploration *exploration)
{
    const struct shrunk *shrunk = &exploration->shrunk;
    buffer_format(out, "Seed %" PRId64 " breaks %.*s, after ", exploration->search.seed,
                  TEXT_ARGS(shrunk->invariant));
    report_count(out, exploration->search.tally.runs, "run");
    buffer_format(out, " and %.2f s: ", exploration->search.seconds);
    terminal_safe(out, shrunk->message);
    buffer_format(out, "\nShrunk from %" PRId64 " commands to %" PRId64, shrunk->commands_before,
                  shrunk->commands);
    if (exploration->file) {
        buffer_string(out, ", in ");
        terminal_safe(out, text_of(exploration->file));
    }
    buffer_string(out, ":\n\n");
    terminal_safe_lines(out, shrunk->text);
}

static void write_coverage(struct buffer *out, const struct tally *tally)
{
    enum { COLUMNS = 3 };
    buffer_string(out, "\nRuns with each feature:");
    for (enum feature feature = 0; feature < FEATURE_TOTAL; feature++)
        buffer_format(out, "%s  %-18s %7" PRId64, feature % COLUMNS ? "" : "\n",
                      feature_name(feature), tally->feature_runs[feature]);

    size_t missed = 0;
    for (size_t mark = 0; mark < MARK_TOTAL; mark++) {
        if (tally->marks.hits[mark]) continue;
        if (missed++ == 0) buffer_string(out, "\n\nCoverage marks never hit:");
        buffer_format(out, "\n  %-28s %s", mark_table[mark].name, mark_table[mark].summary);
    }
    if (missed == 0) buffer_format(out, "\n\nAll %d coverage marks were hit.", MARK_TOTAL);
    buffer_byte(out, '\n');
}

void exploration_write_text(struct buffer *out, const struct exploration *exploration)
{
    const struct tally *tally = &exploration->search.tally;
    if (exploration->search.failed) {
        write_failure(out, exploration);
        return;
    }
    buffer_string(out, "Nothing broke in ");
    report_count(out, tally->runs, "run");
    buffer_format(out, " from seed %" PRId64 " (%.1f s).\n", exploration->options.first_seed,
                  exploration->search.seconds);
    if (tally->commands == 0) return;
    buffer_format(out, "Of %" PRId64 " commands, %.1f%% were refused or did nothing.\n",
                  tally->commands, 100 * (double)tally->wasted / (double)tally->commands);
    write_coverage(out, tally);
}

static void write_json_failure(struct buffer *out, const struct exploration *exploration)
{
    buffer_byte(out, '{');
    json_field_i64(out, "seed", exploration->search.seed);
    json_field_string(out, "invariant", exploration->shrunk.invariant);
    json_field_string(out, "file",
                      exploration->file ? text_of(exploration->file) : (struct text){0});
    json_field_i64(out, "commands", exploration->shrunk.commands);
    json_field_string(out, "message", exploration->shrunk.message);
    buffer_byte(out, '}');
}

void exploration_write_json(struct buffer *out, const struct exploration *exploration)
{
    const struct tally *tally = &exploration->search.tally;
    buffer_byte(out, '{');
    json_field_i64(out, "runs", tally->runs);
    json_field_i64(out, "commands", tally->commands);
    json_field_i64(out, "wasted_commands", tally->wasted);
    buffer_format(out,
                  ",\"seconds\":%.3f,\"search_seconds\":%.3f,\"failure\":", exploration->seconds,
                  exploration->search.seconds);
    if (exploration->search.failed)
        write_json_failure(out, exploration);
    else
        buffer_string(out, "null");

    buffer_string(out, ",\"features\":{");
    for (enum feature feature = 0; feature < FEATURE_TOTAL; feature++)
        json_field_i64(out, feature_name(feature), tally->feature_runs[feature]);
    buffer_string(out, "},\"marks\":{");
    for (size_t mark = 0; mark < MARK_TOTAL; mark++)
        json_field_i64(out, mark_table[mark].name, (int64_t)tally->marks.hits[mark]);
    buffer_string(out, "}}\n");
}
