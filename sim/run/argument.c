/* The types of arguments, and access to them. */
#define _DEFAULT_SOURCE /* For timegm(). NOLINT(bugprone-reserved-identifier) */
#include <inttypes.h>
#include <time.h>

#include "core/base/faults.h"
#include "sim/host/paths.h"
#include "sim/results/value.h"
#include "sim/run/bind.h"

static enum status reject_type(const struct call *call, const struct argument *argument,
                               const char *wanted)
{
    return error_set(call->error, STATUS_BAD_INPUT, "%.*s takes %s, not '%.*s'",
                     TEXT_ARGS(argument->name), wanted, TEXT_ARGS(argument->written));
}

/* A quoted word's contents, or else the word as it stands. */
static enum status convert_text(const struct call *call, struct argument *argument)
{
    struct text word = argument->written;
    if (word.data[0] == '"' || text_starts_with(word, TEXT("\u201c")))
        return value_parse(word, call->arena, &argument->value, call->error);
    argument->value = item_string(word);
    return STATUS_OK;
}

static enum status convert_name(const struct call *call, struct argument *argument)
{
    struct text name = argument->value.bytes;
    if (argument->written.data[0] == '{' || argument->written.data[0] == '[')
        return reject_type(call, argument, "a name");
    if (name.size == 0 || name.size > NAME_MAX_BYTES || memchr(name.data, '\0', name.size))
        return error_set(call->error, STATUS_BAD_INPUT, "%.*s must have 1 to %d bytes, and no NUL",
                         TEXT_ARGS(argument->name), NAME_MAX_BYTES);

    argument->value.bytes = name = text_copy(call->arena, name);
    if (!argument_is_path(argument) || name.data[0] == '/' || names_server(name.data))
        return STATUS_OK;
    struct text folder = path_folder(call->file ? call->file : "");
    if (!folder.size && text_is(name, "-")) folder = TEXT("./"); /* Not standard input. */
    argument->value.bytes = text_format(call->arena, "%.*s%s", TEXT_ARGS(folder), name.data);
    return STATUS_OK;
}

static enum status convert_choice(const struct call *call, struct argument *argument,
                                  const char *choices)
{
    struct text word = argument->value.bytes;
    struct buffer list = {.arena = call->arena};
    argument->value = item_i64(0);
    for (const char *at = choices; *at; argument->value.integer++) {
        struct text choice = {at, strcspn(at, "|")};
        if (text_equal(word, choice)) return STATUS_OK;
        at += choice.size + (at[choice.size] == '|');
        if (list.size) buffer_string(&list, *at ? ", " : " or ");
        buffer_append(&list, choice);
    }
    return error_set(call->error, STATUS_BAD_INPUT, "expected %s, not '%.*s'",
                     buffer_text(&list).data, TEXT_ARGS(word));
}

/* 2026-01-01, 2026-01-01T00:00:05Z or 2026-01-01T00:00:05.250Z. The zone is UTC even with no Z. */
static bool parse_instant(struct text text, int64_t *time_ms)
{
    enum { DATE_SIZE = 10, SECONDS_SIZE = 19, MILLISECONDS_SIZE = 23 };
    char given[] = "0000-00-00T00:00:00.000", printed[sizeof given];
    if (text.size > SECONDS_SIZE && text_ends_with(text, TEXT("Z"))) text.size--;
    if (text.size != DATE_SIZE && text.size != SECONDS_SIZE && text.size != MILLISECONDS_SIZE)
        return false;
    text_write(given, text);

    struct tm parts = {0};
    const char *rest = strptime(given, "%Y-%m-%dT%H:%M:%S.", &parts);
    if (!rest || strspn(rest, "0123456789") != 3) return false;
    *time_ms = timegm(&parts) * INT64_C(1000) + strtol(rest, NULL, 10);
    /* strptime() accepts February 30 and timegm() moves it to March, so compare the spellings. */
    size_t size = strftime(printed, sizeof printed, "%Y-%m-%dT%H:%M:%S.", &parts);
    return *time_ms >= 0 && size > SECONDS_SIZE && memcmp(printed, given, size) == 0;
}

static bool parse_time(struct text text, int64_t *time_ms)
{
    const int64_t latest_ms = INT64_C(253402300799999); /* The end of the year 9999. */
    if (!quantity_parse(text, KNOB_DURATION, time_ms)) return parse_instant(text, time_ms);
    if (*time_ms > latest_ms - START_TIME_MS) return false;
    *time_ms += START_TIME_MS;
    return true;
}

static enum status convert_number(const struct call *call, struct argument *argument)
{
    const struct parameter *parameter = argument->parameter;
    struct text word = argument->value.bytes;
    argument->value = item_i64(0);
    int64_t *number = &argument->value.integer;

    if (parameter->type == TYPE_INTEGER && !text_to_i64(word, number))
        return reject_type(call, argument, "an integer of at most 64 bits");
    if (parameter->type == TYPE_COUNT && !quantity_parse(word, KNOB_SIZE, number))
        return reject_type(call, argument, "a whole number from 0");
    if (parameter->type == TYPE_DURATION && !quantity_parse(word, KNOB_DURATION, number))
        return reject_type(call, argument, "a duration such as 500ms, 2s or 5m");
    if (parameter->type == TYPE_TIME && !parse_time(word, number))
        return reject_type(call, argument,
                           "a time such as 2026-01-01T00:00:05Z, or 5s from the start");

    if ((parameter->least || parameter->most) && *number < parameter->least)
        return error_set(call->error, STATUS_BAD_INPUT, "%s must be at least %" PRId64,
                         parameter->name, parameter->least);
    if (parameter->most && *number > parameter->most)
        return error_set(call->error, STATUS_BAD_INPUT, "%s must be at most %" PRId64 "%s",
                         parameter->name, parameter->most,
                         parameter->type == TYPE_DURATION ? "ms" : "");
    return STATUS_OK;
}

static enum status convert_fault(const struct call *call, struct argument *argument)
{
    enum fault fault = 0;
    enum status status = fault_find(argument->value.bytes, &fault, call->error);
    argument->value = item_i64(fault);
    return status;
}

/* `$i` alone is a number, but a longer word such as 1$i stays a string even if it expands to
 * digits. */
static bool stays_string(struct text written, struct text expanded)
{
    bool is_real;
    return written.data != expanded.data && written.size > 2 && word_is_number(expanded, &is_real);
}

enum status word_value(struct text written, struct text expanded, struct arena *arena,
                       struct bson_item *value, struct error *error)
{
    if (!stays_string(written, expanded)) return value_parse(expanded, arena, value, error);
    *value = item_string(expanded);
    return STATUS_OK;
}

enum status argument_convert(const struct call *call, struct text word, struct argument *argument)
{
    enum parameter_type type = argument->parameter ? argument->parameter->type : TYPE_VALUE;
    if (type == TYPE_KEY && !stays_string(word, argument->written))
        return key_parse(argument->written, call->arena, &argument->value, call->error);
    if (type == TYPE_OBJECT && word.data[0] != '{')
        return reject_type(call, argument, "a JSON object");
    if (type == TYPE_KEY || type == TYPE_VALUE || type == TYPE_OBJECT)
        return word_value(word, argument->written, call->arena, &argument->value, call->error);

    enum status status = convert_text(call, argument);
    if (status != STATUS_OK) return status;
    switch (type) {
    case TYPE_TEXT:
    case TYPE_BUCKET: return STATUS_OK;
    case TYPE_NAME:
    case TYPE_PATH: return convert_name(call, argument);
    case TYPE_BOOL: return convert_choice(call, argument, "false|true");
    case TYPE_CHOICE: return convert_choice(call, argument, argument->parameter->choices);
    case TYPE_FAULT: return convert_fault(call, argument);
    default: return convert_number(call, argument);
    }
}

const struct argument *call_argument(const struct call *call, const char *name)
{
    for (size_t i = 0; i < call->argument_count; i++) {
        const struct parameter *parameter = call->arguments[i].parameter;
        if (parameter && parameter->name[0] == name[0] && strcmp(parameter->name, name) == 0)
            return &call->arguments[i];
    }
    return NULL;
}

struct bson_item call_item(const struct call *call, const char *name)
{
    const struct argument *argument = call_argument(call, name);
    return argument ? argument->value : (struct bson_item){0};
}

struct text call_text(const struct call *call, const char *name)
{
    return call_item(call, name).bytes;
}

int64_t call_integer(const struct call *call, const char *name, int64_t otherwise)
{
    const struct argument *argument = call_argument(call, name);
    return argument ? argument->value.integer : otherwise;
}

enum status call_reject(const struct call *call, const struct argument *argument,
                        const char *format, ...)
{
    struct buffer message = {.arena = call->arena};
    va_list arguments;
    va_start(arguments, format);
    buffer_vformat(&message, format, arguments);
    va_end(arguments);
    error_set(call->error, STATUS_BAD_INPUT, "%s", buffer_text(&message).data);
    return error_locate(call->error, call->file, call->line,
                        argument ? argument->column : call->column);
}
