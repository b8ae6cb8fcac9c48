/* A subcommand is a file, sim/tools/NAME/subcommand.c, that defines NAME_subcommand: its flags, its
 * help and its function. sim/cli/subcommands.def lists the names. */
#ifndef SIM_TOOLS_SUBCOMMAND_H
#define SIM_TOOLS_SUBCOMMAND_H

#include "core/base/knobs.h"
#include "sim/run/run.h"

/* Given as `--name VALUE` or `--name=VALUE`. Every subcommand also has --help and --json. */
struct flag {
    const char *name;  /* Without the dashes. */
    const char *value; /* What the help calls it, "FILE"; null if the flag takes none. */
    const char *summary;
    bool repeatable;
};

/* A table may leave out a flag's last members. FLAGS() adds the entry that ends the list. */
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"
#define FLAGS(...) ((const struct flag[]){__VA_ARGS__, {0}})

#define UPSTREAM_FLAG                                                                              \
    {                                                                                              \
        "upstream", NULL, "Switch on every `live` fault, to behave as PowerSync does"              \
    }

#define SERVICE_FLAG                                                                               \
    {                                                                                              \
        "service", "DIR", "Run on the real service, from this built checkout"                      \
    }

/* Every subcommand that runs a scenario has this flag. */
#define ALLOW_FLAG                                                                                 \
    {                                                                                              \
        "allow", "PATH|URI", "Let scenarios name this file, folder or server too", true            \
    }

struct given_flag {
    const struct flag *flag;
    const char *value;
};

struct invocation {
    const char *const *operands;
    size_t operand_count;
    const struct given_flag *flags;
    size_t flag_count;
    bool json, help;
    struct arena *arena; /* Lasts until the program ends. */
    struct error *error;
};

struct subcommand {
    const char *name;
    const char *operands; /* "OLD.yaml NEW.yaml" */
    size_t least_operands, most_operands;
    const char *summary;     /* One line, for the list of subcommands. */
    const char *description; /* Whole lines of at most 80 columns. May be null. */
    const char *example;     /* Lines that begin "bucketsim ". */
    const struct flag *flags;

    /* The status becomes the exit status. Unless that is 0 or 1, the error is printed, if it has a
     * message. A failure to write standard output, and Ctrl-C, are dealt with afterwards. */
    enum status (*run)(const struct invocation *invocation);
};

/* Checks the words after the subcommand's name against its table. */
enum status invocation_parse(const struct subcommand *subcommand, char *const *words, size_t count,
                             struct invocation *invocation);

bool flag_given(const struct invocation *invocation, const char *name);
const char *flag_value(const struct invocation *invocation, const char *name); /* Or null. */
/* The values of a repeatable flag, from 0. Null past the last one. */
const char *flag_value_at(const struct invocation *invocation, const char *name, size_t index);

/* A count, size or duration of at least `least`. Leaves `*value` alone if the flag is absent. */
enum status flag_quantity(const struct invocation *invocation, const char *name,
                          enum knob_kind kind, int64_t least, int64_t *value);
/* Reads those of --fault, --upstream, --set, --profile, --allow, --no-checks and --show-data that
 * are given. */
enum status flag_run_options(const struct invocation *invocation, struct run_options *options);
/* Refuses --service with these faults, and a --compare that does not go with --service or its
 * absence. */
enum status flag_check_service(const struct invocation *invocation, uint64_t faults);

/* Writes to standard output, and empties the buffer. A failure raises the interrupt flag. */
void cli_print(struct buffer *out);
/* The same for standard error. */
void cli_message(struct buffer *out);
/* Flushes standard output. Gives the errno of the first write that failed, or 0. */
int cli_flush(void);
/* "FILE:LINE:COLUMN: cause" on standard error, safe for a terminal. */
void cli_print_error(const struct error *error);
/* The error as the whole --json output, unless the subcommand has printed its own. */
void cli_print_json_failure(const struct error *error);

#endif
