#include <inttypes.h>
#include <unistd.h>

#include "core/base/passwords.h"
#include "core/base/vector.h"
#include "sim/tools/subcommand.h"

static const struct flag *find_flag(const struct subcommand *subcommand, struct text name)
{
    for (const struct flag *flag = subcommand->flags; flag && flag->name; flag++)
        if (text_is(name, flag->name)) return flag;
    return NULL;
}

/* The value is not echoed: it may be a URI with a password. */
static enum status reject_unknown(const struct subcommand *subcommand, struct text word,
                                  struct invocation *invocation)
{
    VECTOR(const char *) names = {.arena = invocation->arena};
    vector_push(&names, "--json");
    vector_push(&names, "--help");
    for (const struct flag *flag = subcommand->flags; flag && flag->name; flag++)
        vector_push(&names, text_format(invocation->arena, "--%s", flag->name).data);
    return error_unknown(invocation->error, "flag", word,
                         text_nearest(word, names.items, names.count, sizeof *names.items));
}

/* Reads the flag at `words[*at]`, and moves on to its value if that is a word of its own. */
static enum status parse_flag(const struct subcommand *subcommand, char *const *words, size_t count,
                              size_t *at, struct invocation *invocation, struct given_flag *given)
{
    const char *word = words[*at];
    struct text spelled = {word, strcspn(word, "=")};
    bool is_long = text_starts_with(spelled, TEXT("--"));
    const struct flag *flag =
        is_long ? find_flag(subcommand, text_slice(spelled, 2, spelled.size)) : NULL;
    if (text_is(spelled, "--json") || text_is(spelled, "--help"))
        return error_set(invocation->error, STATUS_BAD_INPUT, "%.*s takes no value",
                         TEXT_ARGS(spelled));
    if (!flag) return reject_unknown(subcommand, spelled, invocation);

    *given = (struct given_flag){flag, word[spelled.size] ? word + spelled.size + 1 : NULL};
    if (!flag->value && given->value)
        return error_set(invocation->error, STATUS_BAD_INPUT, "--%s takes no value", flag->name);
    if (flag->value && !given->value && *at + 1 < count && strncmp(words[*at + 1], "--", 2) != 0)
        given->value = words[++*at];
    if (flag->value && !(given->value && *given->value))
        return error_set(invocation->error, STATUS_BAD_INPUT, "--%s needs a value: --%s %s",
                         flag->name, flag->name, flag->value);
    if (flag->value && !flag->repeatable && flag_given(invocation, flag->name))
        return error_set(invocation->error, STATUS_BAD_INPUT, "--%s is given twice", flag->name);
    return STATUS_OK;
}

static bool is_uri(struct arena *arena, const char *word)
{
    bool has_password =
        !text_is(passwords_hidden(&(struct buffer){.arena = arena}, text_of(word)), word);
    return (has_password || names_server(word)) && access(word, F_OK) != 0;
}

static enum status check_operands(const struct subcommand *subcommand,
                                  const struct invocation *invocation)
{
    /* If a URI were taken for a file name, "no such file" would print its password. */
    for (size_t i = 0; i < invocation->operand_count && !strstr(subcommand->operands, "URI"); i++)
        if (is_uri(invocation->arena, invocation->operands[i]))
            return error_set(invocation->error, STATUS_BAD_INPUT,
                             "%s takes no URI without a flag before it", subcommand->name);
    if (invocation->operand_count < subcommand->least_operands)
        return error_set(invocation->error, STATUS_BAD_INPUT, "%s needs %s", subcommand->name,
                         subcommand->operands);
    if (invocation->operand_count > subcommand->most_operands)
        return error_set(invocation->error, STATUS_BAD_INPUT, "too many arguments: %s takes %s",
                         subcommand->name,
                         subcommand->most_operands ? subcommand->operands : "flags only");
    return STATUS_OK;
}

enum status invocation_parse(const struct subcommand *subcommand, char *const *words, size_t count,
                             struct invocation *invocation)
{
    const char **operands = arena_array(invocation->arena, const char *, count + 1);
    struct given_flag *flags = arena_array(invocation->arena, struct given_flag, count + 1);
    invocation->operands = operands;
    invocation->flags = flags;

    bool takes_flags = true;
    for (size_t at = 0; at < count && !invocation->help; at++) {
        struct text word = text_of(words[at]);
        if (!takes_flags || word.size < 2 || word.data[0] != '-') {
            operands[invocation->operand_count++] = word.data;
        } else if (text_is(word, "--")) {
            takes_flags = false;
        } else if (text_is(word, "--help") || text_is(word, "-h")) {
            invocation->help = true;
        } else if (text_is(word, "--json")) {
            invocation->json = true;
        } else {
            enum status status = parse_flag(subcommand, words, count, &at, invocation,
                                            &flags[invocation->flag_count]);
            if (status != STATUS_OK) return status;
            invocation->flag_count++;
        }
    }
    return invocation->help ? STATUS_OK : check_operands(subcommand, invocation);
}

static const struct given_flag *find_given(const struct invocation *invocation, const char *name,
                                           size_t index)
{
    for (size_t i = 0; i < invocation->flag_count; i++)
        if (strcmp(invocation->flags[i].flag->name, name) == 0 && index-- == 0)
            return &invocation->flags[i];
    return NULL;
}

bool flag_given(const struct invocation *invocation, const char *name)
{
    return find_given(invocation, name, 0) != NULL;
}

const char *flag_value_at(const struct invocation *invocation, const char *name, size_t index)
{
    const struct given_flag *given = find_given(invocation, name, index);
    return given ? given->value : NULL;
}

const char *flag_value(const struct invocation *invocation, const char *name)
{
    return flag_value_at(invocation, name, 0);
}

enum status flag_quantity(const struct invocation *invocation, const char *name,
                          enum knob_kind kind, int64_t least, int64_t *value)
{
    const char *given = flag_value(invocation, name);
    if (!given) return STATUS_OK;
    if (!quantity_parse(text_of(given), kind, value))
        return error_set(invocation->error, STATUS_BAD_INPUT, "--%s takes %s, not '%s'", name,
                         kind == KNOB_DURATION ? "a duration such as 30s" : "a whole number",
                         given);
    if (*value < least)
        return error_set(invocation->error, STATUS_BAD_INPUT, "--%s must be at least %" PRId64 "%s",
                         name, least, kind == KNOB_DURATION ? "ms" : "");
    return STATUS_OK;
}

enum status flag_run_options(const struct invocation *invocation, struct run_options *options)
{
    struct parsed_options parsed = {.arena = invocation->arena};
    enum status status = STATUS_OK;
    for (size_t i = 0; i < invocation->flag_count && status == STATUS_OK; i++) {
        const struct given_flag *given = &invocation->flags[i];
        const char *name = text_format(invocation->arena, "--%s", given->flag->name).data;
        status = run_option_parse(&parsed, name, given->value, invocation->error);
    }
    *options = parsed.run;
    return status;
}

enum status flag_check_service(const struct invocation *invocation, uint64_t faults)
{
    bool has_service = flag_given(invocation, "service");
    const char *compare = flag_value(invocation, "compare");
    if (has_service && faults)
        return error_set(invocation->error, STATUS_BAD_INPUT,
                         "a fault is a switch of the model, so --service takes none");
    if (!compare || has_service == (strcmp(compare, "model") == 0)) return STATUS_OK;
    return error_set(invocation->error, STATUS_BAD_INPUT,
                     has_service ? "with --service, --compare takes only `model`"
                                 : "--compare model needs --service DIR");
}
