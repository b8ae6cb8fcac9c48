#include "sim/run/transcript.h"

#include "core/base/faults.h"
#include "core/base/number.h"
#include "sim/results/value.h"
#include "sim/run/command.h"
#include "sim/world/connection.h"
#include "sim/world/world.h"

static void add_line(struct transcript *self, enum view view, const struct statement *statement,
                     struct buffer *text)
{
    vector_push(&self->views[view],
                (struct transcript_line){self->commands, statement, buffer_text(text)});
}

static bool is_among(struct text word, const char *const *words)
{
    while (*words && !text_is(word, *words)) words++;
    return *words != NULL;
}

static bool is_pausing(const struct statement *statement)
{
    for (size_t i = 0; i < statement->words.count; i++)
        if (text_is(statement->words.items[i].name, "steps")) return true;
    return false;
}

static void add_fields(struct transcript *self, enum view view, const struct statement *statement,
                       struct row row, const char *const *omitted)
{
    struct buffer text = {.arena = &self->arena};
    for (size_t i = 0; i < row.count; i++) {
        if (is_among(text_of(row.names[i]), omitted)) continue;
        if (text.size) buffer_byte(&text, ' ');
        row_write_text(&text, (struct row){&row.names[i], &row.values[i], 1});
    }
    add_line(self, view, statement, &text);
}

static void see_row(struct row_sink *sink, const struct statement *statement, struct row row)
{
    const struct command *command = command_named(statement->name);
    struct transcript *self = (struct transcript *)sink;
    add_fields(self, VIEW_OF_ROWS, statement, row, (const char *const[]){"message", NULL});
    if (command && command->yields_client_view && !is_pausing(statement))
        add_fields(self, VIEW_OF_CLIENTS, statement, row,
                   (const char *const[]){"message", "checkpoint", "ops", NULL});
}

static int compare_lines(const void *a, const void *b)
{
    return text_compare(((const struct transcript_line *)a)->text,
                        ((const struct transcript_line *)b)->text);
}

static void add_client(struct transcript *self, const struct statement *statement,
                       const struct connection *connection)
{
    const struct client *client = connection->client;
    size_t first = self->views[VIEW_OF_CLIENTS].count;
    map_each (entry, &client->rows) {
        const struct client_row *row = entry->value;
        if (!row->data.data) continue;
        struct buffer text = {.arena = &self->arena};
        buffer_format(&text, "client %.*s row %.*s of %.*s as ", TEXT_ARGS(connection->name),
                      TEXT_ARGS(row->id), TEXT_ARGS(row->table));
        row_write_value(&text, item_string(row->data));
        add_line(self, VIEW_OF_CLIENTS, statement, &text);
    }
    /* The client keeps its rows in the order of arrival, which follows op ids. */
    size_t count = self->views[VIEW_OF_CLIENTS].count - first;
    if (count)
        qsort(self->views[VIEW_OF_CLIENTS].items + first, count, sizeof(struct transcript_line),
              compare_lines);
    if (!client->completed.has_write_checkpoint) return;
    struct buffer text = {.arena = &self->arena};
    buffer_format(&text, "client %.*s write checkpoint ", TEXT_ARGS(connection->name));
    buffer_i64(&text, client->completed.write_checkpoint);
    add_line(self, VIEW_OF_CLIENTS, statement, &text);
}

static bool has_caught_up(const struct transcript *self, const struct connection *connection,
                          const struct statement *statement)
{
    const struct command *command = command_named(statement->name);
    if (!command || !connection->stream) return false;
    return command->catches_up == CATCHES_UP_ALL ||
           (command->catches_up == CATCHES_UP_ONE && !is_pausing(statement) &&
            text_equal(connection->name, self->syncing));
}

static void end_command(struct row_sink *sink, const struct statement *statement)
{
    struct transcript *self = (struct transcript *)sink;
    for (size_t i = 0; self->world && i < self->world->connections.count; i++)
        if (has_caught_up(self, self->world->connections.items[i], statement))
            add_client(self, statement, self->world->connections.items[i]);
    self->commands++;
}

static bool see_event(struct listener *listener, const struct run_event *event)
{
    struct transcript *self =
        (struct transcript *)((char *)listener - offsetof(struct transcript, listener));
    self->world = event->world;
    if (event->kind == EVENT_STEP_BEGIN && event->actor->activity == ACTIVITY_SYNC)
        self->syncing = text_copy(&self->arena, event->actor->name);
    return !self->next_listener || self->next_listener->see(self->next_listener, event);
}

void transcript_open(struct transcript *transcript, struct run_options *options)
{
    *transcript =
        (struct transcript){.sink = {.row = see_row, .end = end_command, .next = options->sink},
                            .listener = {see_event},
                            .next_listener = options->recorder};
    for (enum view view = 0; view < VIEW_TOTAL; view++)
        transcript->views[view].arena = &transcript->arena;
    options->sink = &transcript->sink;
    options->recorder = &transcript->listener;
}

void transcript_close(struct transcript *transcript) { arena_free(&transcript->arena); }

static struct transcript_line line_at(const struct transcript *transcript, enum view view,
                                      size_t index)
{
    if (index < transcript->views[view].count) return transcript->views[view].items[index];
    return (struct transcript_line){.command = INT64_MAX};
}

/* The real service gives only the last fields of `costs`, those of objects. */
static bool agree(struct transcript_line a, struct transcript_line b)
{
    if (a.command != b.command) return false;
    return text_starts_with(a.text, TEXT("object_puts=")) ? text_ends_with(b.text, a.text)
                                                          : text_equal(a.text, b.text);
}

struct difference transcripts_compare(const struct transcript *first,
                                      const struct transcript *second, enum view view,
                                      struct arena *arena)
{
    for (size_t i = 0; i < first->views[view].count || i < second->views[view].count; i++) {
        struct transcript_line a = line_at(first, view, i), b = line_at(second, view, i);
        if (agree(a, b)) continue;
        return (struct difference){
            a.command <= b.command ? a.statement : b.statement,
            a.command <= b.command ? text_copy(arena, a.text) : TEXT("nothing"),
            b.command <= a.command ? text_copy(arena, b.text) : TEXT("nothing")};
    }
    return (struct difference){0};
}

static void fail_by(struct difference difference, const struct scenario *scenario,
                    struct run_outcome *outcome)
{
    enum { SHOWN_BYTES = 400 };
    error_set(&outcome->error, STATUS_BROKEN, "the service gives %.*s, but the model gives %.*s",
              (int)min_i64((int64_t)difference.first.size, SHOWN_BYTES), difference.first.data,
              (int)min_i64((int64_t)difference.second.size, SHOWN_BYTES), difference.second.data);
    error_locate(&outcome->error, statement_file(difference.statement, scenario->file),
                 difference.statement->line, difference.statement->column);
    outcome_fail_as(outcome, "compare");
}

enum status compare_with_model(struct runner *model, const struct lacks *lacks,
                               const struct scenario *scenario, struct run_options options,
                               const struct transcript *of_service, struct arena *arena,
                               struct run_outcome *outcome, struct difference *layout)
{
    /* The model must reach the end even where a known fault breaks an invariant. */
    options.faults = lacks_known_faults(lacks);
    options.no_checks = options.no_expectations = options.no_saving = true;
    options.sink = NULL;
    options.listener = options.recorder = NULL;
    options.updated = NULL;
    struct transcript of_model;
    struct run_outcome modelled;
    transcript_open(&of_model, &options);
    enum status status = runner_run(model, scenario, &options, &modelled);

    struct difference seen = transcripts_compare(of_service, &of_model, VIEW_OF_CLIENTS, arena);
    *layout = (struct difference){0};
    if (status == STATUS_ENVIRONMENT) {
        outcome->status = status;
        outcome->error = modelled.error;
    } else if (status != STATUS_OK) {
        error_set(&outcome->error, STATUS_BROKEN, "the service goes on, but the model stops: %s",
                  modelled.error.message);
        error_locate(&outcome->error, modelled.error.file, modelled.error.line,
                     modelled.error.column);
        outcome_fail_as(outcome, "compare");
    } else if (seen.statement) {
        fail_by(seen, scenario, outcome);
    } else {
        *layout = transcripts_compare(of_service, &of_model, VIEW_OF_ROWS, arena);
    }
    transcript_close(&of_model);
    return outcome->status;
}
