#include "sim/tools/serve/recording.h"

#include <inttypes.h>
#include <stdio.h>

#include "core/base/passwords.h"
#include "core/rules/limits.h"
#include "sim/host/files.h"
#include "sim/host/paths.h"
#include "sim/report/text_report.h"
#include "sim/results/value.h"
#include "sim/run/bind.h"
#include "sim/run/file_kinds.h"

#define FIRST_LINE "# Recorded by `bucketsim serve`.\n"
#define HEREDOC_TAG "END_OF_CONFIG"

static bool may_replace(const char *path)
{
    if (path_is_special(path)) return true;
    char start[sizeof FIRST_LINE] = "";
    FILE *file = fopen(path, "rb");
    if (!file) return true;
    size_t size = fread(start, 1, sizeof start - 1, file);
    fclose(file);
    return size == 0 || strcmp(start, FIRST_LINE) == 0;
}

enum status recording_open(struct recording *recording, const char *path,
                           const struct run_options *options, enum profile profile,
                           struct error *error)
{
    if (!may_replace(path)) {
        error_set(error, STATUS_BAD_INPUT, "this is not a recording, so --record leaves it alone");
        return error_locate(error, path, 0, 0);
    }
    struct buffer *out = &recording->unsaved;
    buffer_string(out, FIRST_LINE "# Replay it with: ");
    report_rerun(out, path,
                 &(struct run_options){.faults = options->faults, .allowed = options->allowed},
                 NULL, NULL, false);
    buffer_format(out, "\nprofile %s\n", profile_name(profile));
    for (size_t i = 0; i < options->setting_count; i++) {
        buffer_string(out, "set ");
        setting_write(out, options->settings[i]);
        buffer_byte(out, '\n');
    }
    enum status status = file_write(path, buffer_text(out), error);
    out->size = 0;
    if (status == STATUS_OK) recording->path = path;
    return status;
}

enum status recording_save(struct recording *recording, struct error *error)
{
    if (recording->unsaved.size == 0) return STATUS_OK;
    enum status status = file_append(recording->path, buffer_text(&recording->unsaved), error);
    recording->unsaved.size = 0;
    return status;
}

void recording_free(struct recording *recording)
{
    buffer_free(&recording->unsaved);
    buffer_free(&recording->hang_ups);
}

/* The config's text takes the place of `file=`, so that later edits do not change the replay. */
static bool inline_config(struct statement *statement, const char *path, struct arena *arena)
{
    struct text yaml;
    struct error ignored;
    if (!text_is(statement->name, "config") ||
        file_read_text(path, YAML_MAX_BYTES, arena, &yaml, &ignored) != STATUS_OK ||
        !text_is_sync_config(yaml) || strstr(yaml.data, HEREDOC_TAG))
        return false;
    statement->heredoc_tag = TEXT(HEREDOC_TAG);
    statement->heredoc =
        text_ends_with(yaml, TEXT("\n")) ? yaml : text_format(arena, "%s\n", yaml.data);
    return true;
}

static const struct argument *path_at(const struct call *call, int column)
{
    for (size_t i = 0; i < call->argument_count; i++)
        if (call->arguments[i].column == column && argument_is_path(&call->arguments[i]))
            return &call->arguments[i];
    return NULL;
}

/* A path is relative to its scenario's folder, and the recording may lie in another. A `save=` is
 * left out, because a replay would add to the capture. */
static void detach_from_folder(struct statement *statement, const char *file, struct arena *arena)
{
    struct statement *body =
        arena_copy(arena, statement->body.items, statement->body.count * sizeof *body);
    statement->body.items = body;
    vector_each (inner, &statement->body) detach_from_folder(inner, file, arena);

    struct error ignored;
    struct call call = {.arena = arena, .error = &ignored, .file = file};
    if (statement->is_block || command_find(statement->name, &call.command, &ignored) != STATUS_OK)
        return;
    bind_statement(&call, statement, &(struct counters){0}, false);

    struct words kept = {arena_array(arena, struct word, statement->words.count), 0};
    vector_each (word, &statement->words) {
        const struct argument *argument = path_at(&call, word->column);
        const char *path = argument ? argument->value.bytes.data : NULL;
        if (path && names_server(path)) path = NULL;
        if (path &&
            (argument->parameter->flags & IS_CAPTURE || inline_config(statement, path, arena)))
            continue;
        kept.items[kept.count++] = *word;
        if (!path || !(path = path_resolve(arena, path))) continue;
        struct buffer quoted = {.arena = arena};
        value_write_quoted(&quoted, text_of(path));
        kept.items[kept.count - 1].value = buffer_text(&quoted);
    }
    statement->words = kept;
}

/* A block that failed may have run in part. It is recorded as it stands, and fails alike. */
void record_command(struct recording *recording, const struct statement *statement,
                    const char *file, const struct run_outcome *outcome, const char *refusal)
{
    if (!recording->path || (outcome->status == STATUS_BAD_INPUT && !statement->is_block)) return;
    if (text_is(statement->name, "connections")) return; /* A replay has no real connections. */
    bool was_unexpected =
        outcome_breaks(outcome, "expectation") && (!statement->is_block || refusal);
    struct arena scratch = {0};
    struct statement copy = *statement;
    detach_from_folder(&copy, file, &scratch);
    if (was_unexpected) copy.expectation_count = 0;

    struct buffer text = {.arena = &scratch}, masked = {.arena = &scratch};
    scenario_print(&text, (struct statements){&copy, 1});
    /* Only `load` takes a URI, whose password does not belong in a file that gets passed around. */
    buffer_append(&recording->unsaved, text_is(copy.name, "load")
                                           ? passwords_hidden(&masked, buffer_text(&text))
                                           : buffer_text(&text));
    if (was_unexpected && refusal) record_refusal(recording, refusal);
    arena_free(&scratch);
}

static void begin_line(struct buffer *out, const char *command, const struct connection *connection)
{
    buffer_format(out, "%s ", command);
    value_write(out, item_string(connection->name));
}

static void write_option(struct buffer *out, const char *name, struct text value)
{
    buffer_format(out, " %s=", name);
    value_write(out, item_string(value));
}

static void write_subscriptions(struct buffer *out, const struct connection *connection,
                                const struct request *request, bool subscribes)
{
    for (size_t i = 0; i < request->subscription_count; i++) {
        const struct request_subscription *each = &request->subscriptions[i];
        begin_line(out, subscribes ? "subscribe" : "unsubscribe", connection);
        buffer_byte(out, ' ');
        value_write(out, item_string(each->stream));
        buffer_format(out, " %.*s", TEXT_ARGS(each->parameters));
        if (subscribes && each->priority != PRIORITY_OF_STREAM)
            buffer_format(out, " priority=%d", each->priority);
        buffer_byte(out, '\n');
    }
}

/* `client` takes the subject from user=, and refuses one among the claims that is not a string. */
static void write_claims(struct buffer *out, struct text token)
{
    struct arena scratch = {0};
    struct bson_item claims = {0};
    REQUIRE(value_parse(token, &scratch, &claims, &(struct error){0}) == STATUS_OK);
    struct buffer others = {.arena = &scratch};
    size_t start = doc_begin(&others);
    for (struct doc_cursor claim = doc_fields(claims.bytes); doc_next(&claim);)
        if (!text_is(claim.name, "sub")) doc_put_named(&others, claim.name, claim.item);
    buffer_string(out, " auth=");
    item_write_json(out, item_document(doc_end(&others, start)));
    arena_free(&scratch);
}

void record_client(struct recording *recording, const struct connection *connection,
                   struct text user, const struct request *request)
{
    if (!recording->path) return;
    struct buffer *out = &recording->unsaved;
    begin_line(out, "client", connection);
    write_option(out, "user", user);
    if (connection->client_id.data) write_option(out, "client_id", connection->client_id);
    write_claims(out, request->token);
    if (request->connection.data)
        buffer_format(out, " parameters=%.*s", TEXT_ARGS(request->connection));
    if (request->skips_defaults != connection->request.skips_defaults)
        buffer_format(out, " defaults=%s", request->skips_defaults ? "false" : "true");
    buffer_byte(out, '\n');
    write_subscriptions(out, connection, &connection->request, false);
    write_subscriptions(out, connection, request, true);
}

void record_connect(struct recording *recording, const struct connection *connection,
                    struct text positions)
{
    if (!recording->path) return;
    begin_line(&recording->unsaved, "connect", connection);
    buffer_byte(&recording->unsaved, ' ');
    item_write_json(&recording->unsaved, item_document(positions));
    buffer_byte(&recording->unsaved, '\n');
}

void record_steps(struct recording *recording, const struct connection *connection, int64_t steps,
                  bool is_caught_up)
{
    if (!recording->path || steps == 0) return;
    struct buffer *out = &recording->unsaved;
    begin_line(out, "sync", connection);
    if (!is_caught_up) buffer_format(out, " steps=%" PRId64, steps);
    buffer_byte(out, '\n');
}

void record_refusal(struct recording *recording, const char *code)
{
    if (recording->path) buffer_format(&recording->unsaved, "> error=%s\n", code);
}

void record_hang_up(struct recording *recording, const struct connection *connection)
{
    if (!recording->path) return;
    begin_line(&recording->hang_ups, "disconnect", connection);
    buffer_byte(&recording->hang_ups, '\n');
}

void record_end_of_action(struct recording *recording)
{
    buffer_append(&recording->unsaved, buffer_text(&recording->hang_ups));
    recording->hang_ups.size = 0;
}

void record_rows(struct recording *recording, const struct connection *connection,
                 bool expects_them)
{
    static const char *const fields[] = {"table", "id", "data"};
    if (!recording->path) return;
    struct buffer *out = &recording->unsaved;
    begin_line(out, "rows", connection);
    buffer_byte(out, '\n');
    if (!expects_them) return;

    struct arena scratch = {0};
    client_row_list rows = client_visible_rows(connection->client, &scratch);
    if (rows.count == 0) buffer_string(out, "> none\n");
    vector_each (row, &rows) {
        const struct bson_item values[] = {item_string((*row)->table), item_string((*row)->id),
                                           item_string((*row)->data)};
        buffer_string(out, "> ");
        row_write_text(out, (struct row){fields, values, COUNT_OF(fields)});
        buffer_byte(out, '\n');
    }
    arena_free(&scratch);
}
