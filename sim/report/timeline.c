#include "sim/report/timeline.h"

#include <inttypes.h>

#include "core/base/number.h"
#include "core/base/passwords.h"
#include "sim/check/notation.h"
#include "sim/host/embedded.h"
#include "sim/report/bucket_pictures.h"
#include "sim/report/escape.h"
#include "sim/report/lag_chart.h"
#include "sim/report/narration.h"

/* The page keeps only the first and last rows of a long run. */
enum { FIRST_ROWS = 300, LAST_ROWS = 1200, MOST_LANES = 12, MOST_RESULTS = 6, LINE_BYTES = 300 };

extern const struct embedded_files timeline_files;

struct timeline_row {
    int line; /* The command's line in the scenario, or 0 for a step. */
    struct buffer cells;
};

struct timeline {
    struct row_sink sink;
    struct timeline_watcher {
        struct listener listener;
        struct timeline *timeline;
    } watcher;
    const struct world *world; /* While the run lasts. */

    struct timeline_row rows[FIRST_ROWS + LAST_ROWS];
    size_t row_total;
    bool has_broken; /* Then the last row is the failing one. */

    struct arena arena;
    struct map lanes; /* To the lane's number. Actors beyond MOST_LANES share the last lane. */
    struct buffer titles[MOST_LANES];
    struct narrator narrator;
    struct buffer narration, words;
    size_t results;
    struct bucket_pictures pictures;
    struct lag_chart lag;
};

static struct timeline_row *row_at(struct timeline *timeline, size_t index)
{
    return &timeline
                ->rows[index < FIRST_ROWS ? index : FIRST_ROWS + (index - FIRST_ROWS) % LAST_ROWS];
}

static struct buffer *add_row(struct timeline *timeline, int line)
{
    struct timeline_row *row = row_at(timeline, timeline->row_total++);
    row->line = line;
    row->cells.size = 0;
    return &row->cells;
}

static void write_short(struct timeline *timeline, struct buffer *out, struct text text)
{
    timeline->words.size = 0;
    notation_text(&timeline->words, text, LINE_BYTES);
    escape_markup(out, buffer_text(&timeline->words));
}

static void see_command(struct row_sink *self, const struct statement *statement)
{
    struct timeline *timeline = (struct timeline *)self;
    if (timeline->has_broken) return;
    if (timeline->world) lag_chart_sample(&timeline->lag, timeline->world);
    struct buffer *cells = add_row(timeline, statement->line);
    buffer_format(cells, "<div><small>%4d</small>  ", statement->line);
    struct buffer copy = {0};
    write_short(timeline, cells, passwords_hidden(&copy, statement->text));
    buffer_free(&copy);
    buffer_string(cells, "</div>");
    timeline->results = 0;
}

static void see_result(struct row_sink *self, const struct statement *statement, struct row row)
{
    struct timeline *timeline = (struct timeline *)self;
    if (timeline->has_broken || timeline->results++ > MOST_RESULTS) return;
    struct buffer text = {0};
    if (timeline->results > MOST_RESULTS)
        buffer_string(&text, "...");
    else
        row_write_text(&text, row);
    struct buffer *cells = add_row(timeline, statement->line);
    buffer_string(cells, "<div><small>      &gt; ");
    write_short(timeline, cells, buffer_text(&text));
    buffer_string(cells, "</small></div>");
    buffer_free(&text);
}

/* Compactions and clients run side by side, so each has a lane. Other jobs share a lane per
 * activity. */
static size_t find_lane(struct timeline *timeline, struct run_event event)
{
    struct actor actor = {0};
    if (event_actor(&event, &actor)) {
        if (actor.activity != ACTIVITY_COMPACT && actor.activity != ACTIVITY_SYNC)
            actor.name = (struct text){0};
        event.actor = &actor;
    }
    /* The key is not the title, which gains the instance's name once there is a second one. */
    struct buffer *words = &timeline->words;
    words->size = 0;
    if (event.instance) buffer_format(words, "%zu", event.instance->index);
    if (event.actor) buffer_format(words, " %d %.*s", actor.activity, TEXT_ARGS(actor.name));
    bool is_new = !map_find(&timeline->lanes, buffer_text(words));
    if (is_new && timeline->lanes.count == MOST_LANES - 1) {
        timeline->titles[MOST_LANES - 1].size = 0;
        buffer_string(&timeline->titles[MOST_LANES - 1], "others");
        return MOST_LANES - 1;
    }
    struct map_entry *lane = map_add(&timeline->lanes, buffer_text(words), &timeline->arena);
    if (is_new) lane->number = (int64_t)timeline->lanes.count - 1;
    timeline->titles[lane->number].size = 0;
    narrate_actor(&timeline->titles[lane->number], &event);
    return (size_t)lane->number;
}

/* A paragraph for each line. A second read of the same ops stands out, and marks recede. */
static void write_narration(struct buffer *out, const char *narration)
{
    for (const char *line = narration; *line;) {
        size_t size = strcspn(line, "\n");
        bool is_reread = strncmp(line, REREAD_WORDS, strlen(REREAD_WORDS)) == 0;
        bool is_mark = strncmp(line, "reaches ", strlen("reaches ")) == 0;
        buffer_string(out, is_reread ? "<p class=\"again\">"
                           : is_mark ? "<p class=\"mark\">"
                                     : "<p>");
        escape_markup(out, (struct text){line, size});
        buffer_string(out, "</p>");
        line += size + (line[size] != 0);
    }
}

static void add_step(struct timeline *timeline, const struct run_event *event)
{
    if (!timeline->narration.size && !event->world->broken) return;
    struct actor actor = {0};
    event_actor(event, &actor);

    size_t lane = find_lane(timeline, *event);
    struct buffer *cells = add_row(timeline, 0);
    int64_t elapsed_ms = event->world->now_ms - START_TIME_MS;
    buffer_string(cells, "<small>");
    if (actor.name.data) write_short(timeline, cells, actor.name);
    if (event_step(event)) buffer_format(cells, " <b>step %" PRId64 "</b>", event_step(event));
    if (elapsed_ms)
        buffer_format(cells, " %" PRId64 ".%03" PRId64 " s", elapsed_ms / 1000, elapsed_ms % 1000);
    buffer_format(cells, "</small><div class=\"act c%zu\" style=\"grid-column:%zu\">", lane % 6,
                  lane + 2);
    write_narration(cells, timeline->narration.size ? buffer_text(&timeline->narration).data
                                                    : "a step with no write\n");
    buffer_string(cells, "</div><div class=\"buckets\">");
    bucket_pictures_draw(&timeline->pictures, event->actor, cells);
    buffer_string(cells, "</div>");
    timeline->narration.size = 0;
    timeline->has_broken = event->world->broken;
}

static bool see_event(struct listener *self, const struct run_event *event)
{
    enum { NARRATION_BYTES = 4000 };
    struct timeline *timeline = ((struct timeline_watcher *)self)->timeline;
    if (timeline->has_broken) return true;
    timeline->world = event->world;
    lag_chart_sample(&timeline->lag, event->world);
    size_t told = timeline->narration.size;
    narrate(&timeline->narrator, &timeline->narration, event);
    if (told >= NARRATION_BYTES) timeline->narration.size = told;
    bucket_pictures_see(&timeline->pictures, event, &timeline->narrator.scans);
    if (event->kind == EVENT_STEP_END || !event->actor) add_step(timeline, event);
    return true;
}

struct timeline *timeline_new(void)
{
    struct timeline *timeline = heap_new(struct timeline);
    timeline->sink = (struct row_sink){.begin = see_command, .row = see_result};
    timeline->watcher = (struct timeline_watcher){{see_event}, timeline};
    timeline->lanes.arena = &timeline->arena;
    for (size_t i = 0; i < MOST_LANES; i++) timeline->titles[i].arena = &timeline->arena;
    return timeline;
}

void timeline_free(struct timeline *timeline)
{
    if (!timeline) return;
    for (size_t i = 0; i < COUNT_OF(timeline->rows); i++) buffer_free(&timeline->rows[i].cells);
    narrator_free(&timeline->narrator);
    buffer_free(&timeline->narration);
    buffer_free(&timeline->words);
    bucket_pictures_free(&timeline->pictures);
    lag_chart_free(&timeline->lag);
    arena_free(&timeline->arena);
    free(timeline);
}

struct row_sink *timeline_sink(struct timeline *timeline) { return &timeline->sink; }
struct listener *timeline_listener(struct timeline *timeline)
{
    return &timeline->watcher.listener;
}

/* The index of the row that the page shows after this one. */
static size_t next_kept(const struct timeline *timeline, size_t index)
{
    bool is_cut = index + 1 == FIRST_ROWS && timeline->row_total > FIRST_ROWS + LAST_ROWS;
    return is_cut ? timeline->row_total - LAST_ROWS : index + 1;
}

/* The step that broke an invariant, or else the last row of the command at or above the line. */
static size_t find_failing_row(struct timeline *timeline, const struct run_outcome *outcome)
{
    size_t found = SIZE_MAX;
    int nearest = 1;
    if (timeline->has_broken) return timeline->row_total - 1;
    for (size_t i = 0; i < timeline->row_total && outcome->status != STATUS_OK;
         i = next_kept(timeline, i)) {
        int line = row_at(timeline, i)->line;
        if (line < nearest || line > outcome->error.line) continue;
        nearest = line;
        found = i;
    }
    return found;
}

static void write_rows(struct timeline *timeline, const struct run_outcome *outcome, size_t failing,
                       struct buffer *out)
{
    size_t lane_count = timeline->lanes.count + (timeline->titles[MOST_LANES - 1].size > 0);
    buffer_format(out, "<main style=\"--lanes:%zu\">\n<div class=\"row head\"><div>scenario</div>",
                  max_size(lane_count, 1));
    for (size_t i = 0; i < lane_count; i++) {
        buffer_string(out, "<div>");
        escape_markup(out, buffer_text(&timeline->titles[i]));
        buffer_string(out, "</div>");
    }
    buffer_string(out, "<div class=\"buckets\">documents after the step, by op id</div></div>\n");

    for (size_t i = 0; i < timeline->row_total; i = next_kept(timeline, i)) {
        struct timeline_row *row = row_at(timeline, i);
        buffer_format(out, "<div class=\"row %s%s\">", row->line ? "command" : "step",
                      i == failing ? " failing\" id=\"failure" : "");
        buffer_append(out, buffer_text(&row->cells));
        if (i == failing) {
            buffer_format(out, "<strong>Fails here (%s): ", outcome_failure_name(outcome));
            escape_markup(out, text_of(outcome->error.message));
            buffer_string(out, "</strong>");
        }
        buffer_string(out, "</div>\n");
        if (next_kept(timeline, i) > i + 1)
            buffer_format(out, "<div class=\"gap\">%zu rows are left out</div>\n",
                          next_kept(timeline, i) - i - 1);
    }
    buffer_string(out, "</main>\n");
}

static void write_head(const struct timeline *timeline, const char *file, struct buffer *out)
{
    buffer_string(out, "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
                       "<meta http-equiv=\"Content-Security-Policy\" "
                       "content=\"default-src 'none'; style-src 'unsafe-inline'\">\n<title>");
    escape_markup(out, text_of(file));
    buffer_string(out, " - bucketsim</title>\n<style>\n");
    buffer_append(out, timeline_files.items[0].contents);
    bucket_pictures_write_scales(&timeline->pictures, out);
    buffer_string(out, "</style>\n</head>\n");
}

void timeline_write(struct timeline *timeline, const char *file, const struct run_outcome *outcome,
                    struct text report, struct buffer *out)
{
    size_t failing = find_failing_row(timeline, outcome);
    write_head(timeline, file, out);
    buffer_string(out, "<body>\n<h1>");
    escape_markup(out, text_of(file));
    buffer_string(out,
                  outcome->status == STATUS_OK ? "</h1>\n<pre>" : "</h1>\n<pre class=\"bad\">");
    escape_markup(out, report);
    buffer_string(out, "</pre>\n");
    if (failing != SIZE_MAX)
        buffer_string(out, "<p><a href=\"#failure\">Go to the failing step</a></p>\n");
    lag_chart_write(&timeline->lag, out);

    buffer_string(out, "<h2>Steps</h2>\n<p class=\"legend\">");
    for (const char *kind = "PRMC"; *kind; kind++)
        buffer_format(out, "<span><i class=\"swatch %s\"></i>%s</span>", kind_name(*kind),
                      kind_name(*kind));
    buffer_string(out, "<span><i class=\"swatch new\"></i>just written</span>"
                       "<span><i class=\"swatch read\"></i>just read</span>"
                       "<span><i class=\"swatch again\"></i>read a second time by one scan</span>"
                       "<span><i class=\"swatch cursor\"></i>where the scan goes on</span></p>\n");
    write_rows(timeline, outcome, failing, out);
    buffer_string(out, "</body>\n</html>\n");
}
