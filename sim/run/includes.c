#include "sim/run/includes.h"

#include "sim/host/files.h"
#include "sim/host/paths.h"
#include "sim/results/value.h"
#include "sim/run/bind.h"

enum { INCLUDE_MAX_DEPTH = 32, INCLUDE_MAX_COUNT = 10000 };

struct includer {
    const struct scenario *scenario;
    struct call blank;
    struct expansion *expansion;
    const char *open_files[INCLUDE_MAX_DEPTH + 1]; /* Resolved. The first is the scenario's own. */
    size_t depth, block_depth;
    size_t bytes, lines; /* Of all files together, which share one file's limits. */
};

typedef VECTOR(struct statement) statement_list;

static enum status reject(const struct includer *includer, const struct statement *statement,
                          const char *cause, int limit)
{
    struct error *error = includer->blank.error;
    if (limit)
        error_set(error, STATUS_BAD_INPUT, "this makes more than the limit of %d %s", limit, cause);
    else
        error_set(error, STATUS_BAD_INPUT, "%s", cause);
    return error_locate(error, statement_file(statement, includer->scenario->file), statement->line,
                        statement->column);
}

/* Such lines are arguments and no commands, whatever their first word. */
static bool has_own_lines(const struct statement *statement)
{
    const struct command *command = statement->body.count ? command_named(statement->name) : NULL;
    return command && command->body == BODY_LINES;
}

static bool holds_include(struct statements block)
{
    vector_each (statement, &block)
        if (text_is(statement->name, "include") ||
            (!has_own_lines(statement) && holds_include(statement->body)))
            return true;
    return false;
}

static size_t mark_as_included(struct statements block, const char *file)
{
    size_t lines = block.count;
    vector_each (statement, &block) {
        statement->included_from = file;
        lines += statement->expectation_count + mark_as_included(statement->body, file);
    }
    return lines;
}

/* An included file's claims are about its own run. Its profile is not dropped, unless the scenario
 * names the same one, as the commands would then do something else. */
static bool is_dropped(const struct includer *includer, const struct statement *header)
{
    struct text word = header->words.count == 1 ? header->words.items[0].value : TEXT("");
    if (text_is(header->name, "format")) return text_is(word, "1");
    if (!text_is(header->name, "profile")) return true;
    vector_each (own, &includer->scenario->statements)
        if (text_is(own->name, "profile") && own->words.count == 1)
            return text_equal(own->words.items[0].value, word);
    return false;
}

static enum status find_path(struct includer *includer, const struct statement *statement,
                             const char **path)
{
    static const struct parameter parameters[] = {{"FILE", TYPE_PATH, REQUIRED}, {0}};
    static const struct command form = {"include", "include FILE", .parameters = parameters};
    if (statement->expectation_count)
        return reject(includer, statement,
                      "`include` is not a command, so no `>` line may follow it", 0);
    struct call call = includer->blank;
    call.command = &form;
    enum status status = bind_statement(&call, statement, &(struct counters){0}, false);
    *path = call_text(&call, "FILE").data;
    return status;
}

static enum status expand_block(struct includer *includer, struct statements block,
                                statement_list *out);

static enum status include_file(struct includer *includer, const struct statement *statement,
                                statement_list *out)
{
    struct arena *arena = includer->blank.arena;
    struct error *error = includer->blank.error;
    const char *path = NULL;
    enum status status = find_path(includer, statement, &path);
    if (status != STATUS_OK) return status;
    const char *resolved = path_resolve(arena, path);
    if (!resolved) resolved = path;
    for (size_t i = 0; i <= includer->depth; i++)
        if (includer->open_files[i] && strcmp(includer->open_files[i], resolved) == 0)
            return reject(includer, statement,
                          text_format(arena, "a cycle: %s would include itself", path).data, 0);
    if (includer->depth == INCLUDE_MAX_DEPTH)
        return reject(includer, statement, "nested includes", INCLUDE_MAX_DEPTH);
    if (includer->expansion->files.count == INCLUDE_MAX_COUNT)
        return reject(includer, statement, "includes", INCLUDE_MAX_COUNT);
    if (path_is_special(path))
        return reject(includer, statement, "`include` takes a file, not a pipe or a device", 0);

    struct text text;
    status = file_read_text(path, SCENARIO_MAX_BYTES, arena, &text, error);
    if (status == STATUS_BAD_INPUT && !error->line)
        status =
            reject(includer, statement, text_format(arena, "%s: %s", path, error->message).data, 0);
    vector_push(&includer->expansion->files,
                (struct included_file){path, path_has_suffix(resolved, ".scn")});
    struct scenario included;
    if (status == STATUS_OK) status = scenario_parse(path, text, arena, &included, error);
    if (status != STATUS_OK) return status;
    includer->bytes += text.size;
    includer->lines += mark_as_included(included.statements, path);
    if (includer->bytes > SCENARIO_MAX_BYTES)
        return reject(includer, statement, "bytes in a scenario", SCENARIO_MAX_BYTES);
    if (includer->lines > SCENARIO_MAX_LINES)
        return reject(includer, statement, "lines of commands", SCENARIO_MAX_LINES);

    struct statements rest = included.statements;
    for (; rest.count && statement_is_header(rest.items); rest.items++, rest.count--)
        if (!is_dropped(includer, rest.items)) vector_push(out, *rest.items);
    includer->open_files[++includer->depth] = resolved;
    status = expand_block(includer, rest, out);
    includer->depth--;
    return status;
}

static enum status expand_body(struct includer *includer, struct statement *block)
{
    if (includer->block_depth == SCENARIO_MAX_DEPTH)
        return reject(includer, block, "nested blocks", SCENARIO_MAX_DEPTH);
    statement_list body = {.arena = includer->blank.arena};
    includer->block_depth++;
    enum status status = expand_block(includer, block->body, &body);
    includer->block_depth--;
    block->body = (struct statements){body.items, body.count};
    return status;
}

static enum status expand_block(struct includer *includer, struct statements block,
                                statement_list *out)
{
    enum status status = STATUS_OK;
    for (size_t i = 0; i < block.count && status == STATUS_OK; i++) {
        if (text_is(block.items[i].name, "include")) {
            status = include_file(includer, &block.items[i], out);
            continue;
        }
        vector_push(out, block.items[i]);
        if (block.items[i].is_block) status = expand_body(includer, vector_last(out));
    }
    return status;
}

enum status includes_expand(const struct scenario *scenario, struct allowances allowed,
                            struct arena *arena, struct expansion *expansion, struct error *error)
{
    *expansion = (struct expansion){scenario->statements, {.arena = arena}};
    if (!holds_include(scenario->statements)) return STATUS_OK;
    struct includer includer = {
        scenario,
        {.arena = arena, .error = error, .file = scenario->file, .allowed = allowed},
        expansion,
        {scenario->file ? path_resolve(arena, scenario->file) : NULL},
        .bytes = scenario->text.size};
    statement_list all = {.arena = arena};
    enum status status = expand_block(&includer, scenario->statements, &all);
    if (status == STATUS_OK) expansion->statements = (struct statements){all.items, all.count};
    if (status != STATUS_OK) includes_hide_quotes(expansion, error);
    return status;
}

void includes_hide_quotes(const struct expansion *expansion, struct error *error)
{
    vector_each (file, &expansion->files) {
        /* The error holds only the start of a very long path. */
        if (file->may_be_quoted || error->status == STATUS_ENVIRONMENT ||
            strncmp(error->file, file->path, sizeof error->file - 1) != 0)
            continue;
        int line = error->line;
        error_set(error, STATUS_BAD_INPUT,
                  "this is not a valid line of a scenario; if the file is one, name it .scn to be "
                  "told why");
        error_locate(error, file->path, line, 0);
        return;
    }
}

static void anchor_path(const struct call *call, const struct argument *path, struct word *word)
{
    struct buffer absolute = {.arena = call->arena};
    const char *folder =
        path_resolve(call->arena, text_copy(call->arena, path_folder(call->file)).data);
    struct text given = path->value.bytes;
    if (!folder || names_server(given.data) || !text_starts_with(given, path_folder(call->file)) ||
        text_starts_with(word->value, TEXT("/")) || text_starts_with(word->value, TEXT("\"/")))
        return;
    /* A counter such as $i counts only in a word without quotes. */
    if (!text_equal(path->written, word->value))
        buffer_format(&absolute, "%s/%.*s", folder, TEXT_ARGS(word->value));
    else
        value_write(&absolute, item_string(text_format(call->arena, "%s/%s", folder,
                                                       given.data + path_folder(call->file).size)));
    word->value = buffer_text(&absolute);
}

static void anchor_block(const struct call *blank, struct statements block,
                         struct counters counters)
{
    vector_each (statement, &block) {
        struct counters inner = counters;
        if (text_is(statement->name, "repeat")) inner.counts[inner.depth++] = 1;
        if (statement->is_block) anchor_block(blank, statement->body, inner);
        struct call call = *blank;
        if (!statement->included_from ||
            command_find(statement->name, &call.command, call.error) != STATUS_OK)
            continue;
        bind_statement(&call, statement, &counters, false);
        for (size_t i = 0; i < call.argument_count; i++)
            if (argument_is_path(&call.arguments[i]))
                anchor_path(&call, &call.arguments[i], &statement->words.items[i]);
    }
}

void includes_anchor_paths(const struct scenario *scenario, struct allowances allowed,
                           struct statements statements, struct arena *arena)
{
    struct error ignored;
    struct call blank = {
        .arena = arena, .error = &ignored, .file = scenario->file, .allowed = allowed};
    anchor_block(&blank, statements, (struct counters){0});
}
