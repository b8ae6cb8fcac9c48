#include "sim/run/bind.h"

#include "sim/results/value.h"

/* The options that `pausable` and `resumes` add to a command. */
static const struct parameter pausing_parameters[] = {
    {"steps", TYPE_COUNT, OPTIONAL}, {"as", TYPE_NAME, OPTIONAL}, {0}};
static const struct parameter resuming_parameters[] = {{"steps", TYPE_COUNT, OPTIONAL}, {0}};

struct binder {
    struct call *call;
    const struct counters *counters;
    struct argument *arguments;
    const struct parameter *lists[2]; /* The command's own, and those of pausing. */
    const struct parameter *position; /* Where to look for the next positional parameter. */
    size_t column_bytes;
    struct map others; /* The names of columns or knobs, once there are many. */
};

static const struct parameter no_parameters[] = {{0}};

struct text counters_expand(const struct counters *counters, struct text word, struct arena *arena)
{
    if (!counters->depth || opens_json(word.data[0]) || !memchr(word.data, '$', word.size))
        return word;
    struct buffer out = {.arena = arena};
    size_t copied = 0;
    for (size_t at = 0; at + 1 < word.size; at++) {
        size_t level = (size_t)(word.data[at + 1] - 'i');
        if (word.data[at] != '$' || level > 'k' - 'i' || level >= counters->depth) continue;
        buffer_append(&out, text_slice(word, copied, at));
        buffer_i64(&out, counters->counts[counters->depth - 1 - level]);
        copied = at + 2;
    }
    if (copied == 0) return word;
    buffer_append(&out, text_slice(word, copied, word.size));
    return buffer_text(&out);
}

static bool has_stray_counter(const struct counters *counters, struct text word)
{
    if (counters->depth || opens_json(word.data[0]) || !memchr(word.data, '$', word.size))
        return false;
    for (size_t at = 0; at + 1 < word.size; at++)
        if (word.data[at] == '$' && word.data[at + 1] == 'i') return true;
    return false;
}

static bool is_positional(const struct parameter *parameter)
{
    return parameter->name[0] >= 'A' && parameter->name[0] <= 'Z';
}

static const struct parameter *next_positional(struct binder *binder)
{
    while (binder->position->name && !is_positional(binder->position)) binder->position++;
    return binder->position->name ? binder->position : NULL;
}

static const struct parameter *find_option(const struct binder *binder, struct text name)
{
    for (size_t i = 0; i < COUNT_OF(binder->lists); i++)
        for (const struct parameter *option = binder->lists[i]; option->name; option++)
            if (!is_positional(option) && text_is(name, option->name)) return option;
    return NULL;
}

static enum status reject_with_usage(const struct call *call, const char *cause, struct text word)
{
    return error_set(call->error, STATUS_BAD_INPUT, "%s%.*s; the form is `%s`", cause,
                     TEXT_ARGS(word), call->command->usage);
}

static enum status reject_option(const struct binder *binder, struct text name)
{
    const struct call *call = binder->call;
    VECTOR(const char *) names = {.arena = call->arena};
    for (size_t i = 0; i < COUNT_OF(binder->lists); i++)
        for (const struct parameter *option = binder->lists[i]; option->name; option++)
            if (!is_positional(option)) vector_push(&names, option->name);
    bool takes_knobs = call->command->others == OTHERS_ARE_KNOBS;
    const char *what = !takes_knobs ? "option" : names.count ? "option or knob" : "knob";
    for (size_t i = 0; takes_knobs && i < KNOB_TOTAL; i++) vector_push(&names, knob_table[i].name);

    const char *nearest = text_nearest(name, names.items, names.count, sizeof *names.items);
    error_unknown(call->error, what, name, nearest);
    if (nearest || takes_knobs) return STATUS_BAD_INPUT;
    return reject_with_usage(call, call->error->message, TEXT(""));
}

static enum status bind_knob(const struct binder *binder, struct argument *argument)
{
    const struct call *call = binder->call;
    const struct knob *knob;
    if (knob_find(argument->name, &knob, call->error) != STATUS_OK)
        return reject_option(binder, argument->name);
    argument->value = item_string(argument->written);
    if (argument->written.data[0] == '"') {
        enum status status =
            value_parse(argument->written, call->arena, &argument->value, call->error);
        if (status != STATUS_OK) return status;
    }
    return setting_parse(argument->name, argument->value.bytes, &argument->setting, call->error);
}

static enum status bind_column(struct binder *binder, struct text word, struct argument *argument)
{
    const struct call *call = binder->call;
    struct bson_item name =
        item_string(counters_expand(binder->counters, argument->name, call->arena));
    enum status status = STATUS_OK;
    if (name.bytes.data[0] == '"')
        status = value_parse(name.bytes, call->arena, &name, call->error);
    if (status != STATUS_OK) return status;
    if (memchr(name.bytes.data, '\0', name.bytes.size))
        return error_set(call->error, STATUS_BAD_INPUT, "a column's name cannot hold a NUL");
    argument->name = name.bytes;

    status = argument_convert(call, word, argument);
    binder->column_bytes += argument->value.bytes.size;
    if (status != STATUS_OK || binder->column_bytes <= VALUE_MAX_BYTES) return status;
    return error_set(call->error, STATUS_BAD_INPUT, "a row may have at most %d bytes",
                     VALUE_MAX_BYTES);
}

static bool is_given_twice(struct binder *binder, const struct argument *argument)
{
    enum { MOST_UNINDEXED = 16 };
    const struct call *call = binder->call;
    const struct argument *end = argument;
    if (!argument->parameter && call->argument_count >= MOST_UNINDEXED) {
        if (map_add(&binder->others, argument->name, NULL)->number++) return true;
        end = call->arguments + MOST_UNINDEXED;
    }
    if (argument->parameter && argument->parameter->flags & REPEATED) return false;
    for (const struct argument *earlier = call->arguments; earlier < end; earlier++)
        if (earlier->parameter == argument->parameter && text_equal(earlier->name, argument->name))
            return true;
    return false;
}

static enum status bind_word(struct binder *binder, const struct word *word,
                             struct argument *argument)
{
    const struct call *call = binder->call;
    const struct parameter *positional = next_positional(binder);
    const struct parameter *parameter = word->name.data ? find_option(binder, word->name) : NULL;
    /* A definition's name, and so a bucket's, may hold an `=`. */
    bool is_bucket = !parameter && positional && positional->type == TYPE_BUCKET &&
                     text_ends_with(word->value, TEXT("]"));
    /* So may a URI, in its options or its password. */
    bool is_uri = !parameter && positional && positional->flags & MAY_BE_SERVER &&
                  word->name.data && memchr(word->name.data, ':', word->name.size);
    struct text value = word->value;
    if (!word->name.data || is_bucket || is_uri) {
        value = word_text(word);
        if (!positional && text_ends_with(value, TEXT("\"]")) && value.data[0] != '"' &&
            !memchr(value.data, '[', value.size))
            return error_set(call->error, STATUS_BAD_INPUT,
                             "write a bucket name that holds a blank as a JSON string, in quotes");
        if (!positional) return reject_with_usage(call, "one word too many: ", value);
        parameter = positional;
        if (!(parameter->flags & REPEATED)) binder->position++;
    }
    if (!is_bucket && has_stray_counter(binder->counters, value))
        return error_set(call->error, STATUS_BAD_INPUT,
                         "$i has no meaning outside `repeat`; quote the word to keep it as text");

    *argument = (struct argument){.parameter = parameter,
                                  .name = parameter ? text_of(parameter->name) : word->name,
                                  .written = counters_expand(binder->counters, value, call->arena),
                                  .column = word->column};
    enum status status;
    if (parameter)
        status = argument_convert(call, value, argument);
    else if (call->command->others == OTHERS_ARE_KNOBS)
        status = bind_knob(binder, argument);
    else if (call->command->others == OTHERS_ARE_COLUMNS)
        status = bind_column(binder, value, argument);
    else
        status = reject_option(binder, word->name);

    if (status != STATUS_OK || !is_given_twice(binder, argument)) return status;
    return error_set(call->error, STATUS_BAD_INPUT, "%.*s is given twice",
                     TEXT_ARGS(argument->name));
}

/* A word after a URI may be the rest of a password with a blank, so errors must not quote it. */
static bool follows_uri(const struct call *call)
{
    if (call->argument_count == 0) return false;
    const struct argument *last = &call->arguments[call->argument_count - 1];
    return argument_is_path(last) && strchr(last->value.bytes.data, ':');
}

static enum status bind_words(struct binder *binder, struct words words)
{
    struct call *call = binder->call;
    for (size_t i = 0; i < words.count; i++) {
        const struct word *word = &words.items[i];
        if (bind_word(binder, word, &binder->arguments[call->argument_count]) != STATUS_OK) {
            if (follows_uri(call))
                reject_with_usage(call, "this word cannot follow a URI", TEXT(""));
            return error_locate(call->error, call->file, call->line, word->column);
        }
        call->argument_count++;
    }
    return STATUS_OK;
}

static enum status check_complete(const struct binder *binder, const struct statement *statement)
{
    const struct call *call = binder->call;
    const struct command *command = call->command;
    for (const struct parameter *parameter = binder->lists[0]; parameter->name; parameter++)
        if (parameter->flags & REQUIRED && !call_argument(call, parameter->name))
            return reject_with_usage(call, "missing ", text_of(parameter->name));
    if (command->others == OTHERS_ARE_KNOBS && call->argument_count == 0)
        return reject_with_usage(call, "missing ", TEXT("KNOB=VALUE"));
    if (statement->heredoc.data && command->body != BODY_HEREDOC)
        return reject_with_usage(call, "no heredoc goes with ", statement->name);
    return STATUS_OK;
}

enum status bind_statement(struct call *call, const struct statement *statement,
                           const struct counters *counters, bool name_is_argument)
{
    const struct command *command = call->command;
    struct binder binder = {
        .call = call,
        .counters = counters,
        .others.arena = call->arena,
        .arguments =
            arena_alloc(call->arena, (statement->words.count + 1) * sizeof(struct argument)),
        .lists = {command->parameters ? command->parameters : no_parameters, no_parameters}};
    if (command->pausable) binder.lists[1] = pausing_parameters;
    if (command->resumes) binder.lists[1] = resuming_parameters;
    binder.position = binder.lists[0];

    if (statement->included_from) {
        call->including_file = call->file;
        call->file = statement->included_from;
    }
    call->line = statement->line;
    call->column = statement->column;
    call->heredoc = statement->heredoc;
    call->arguments = binder.arguments;
    call->argument_count = 0;

    struct word name = {.value = statement->name, .column = statement->column};
    enum status status = bind_words(&binder, (struct words){&name, name_is_argument});
    if (status == STATUS_OK) status = bind_words(&binder, statement->words);
    if (status == STATUS_OK) status = check_complete(&binder, statement);
    if (status == STATUS_OK) status = access_check_call(call);
    return status == STATUS_OK ? status
                               : error_locate(call->error, call->file, call->line, call->column);
}

enum status bind_repeat(const struct call *outer, const struct statement *statement,
                        const struct counters *counters, int64_t *times)
{
    static const struct parameter parameters[] = {{"N", TYPE_COUNT, REQUIRED}, {0}};
    static const struct command repeat = {"repeat", "repeat N", .parameters = parameters};
    struct arena arena = {0};
    struct call call = {
        .command = &repeat, .arena = &arena, .error = outer->error, .file = outer->file};
    enum status status = bind_statement(&call, statement, counters, false);
    *times = status == STATUS_OK ? call_integer(&call, "N", 0) : 0;
    arena_free(&arena);
    return status;
}
