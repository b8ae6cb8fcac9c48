/* A subcommand is one table of flags, from which its --help is made, and one function. */
#ifndef SIM_TOOLS_SUBCOMMAND_H
#define SIM_TOOLS_SUBCOMMAND_H

#include "core/base/buffer.h"
#include "core/base/knobs.h"

/* Given as `--name VALUE` or `--name=VALUE`. Every subcommand also has --help and --json. */
struct flag {
    const char *name;  /* Without the dashes. */
    const char *value; /* What the help calls it, "FILE"; null if the flag takes none. */
    const char *summary;
    bool repeatable;
};

/* These spare a table the warning about members left out, and end the list. */
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"
#define FLAGS(...) ((const struct flag[]){__VA_ARGS__, {0}})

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

extern const struct subcommand run_subcommand, faults_subcommand, explore_subcommand,
    shrink_subcommand, sweep_subcommand, plan_subcommand, inspect_subcommand, verify_subcommand;

/* In the order of the help. Ends with a null. */
extern const struct subcommand *const subcommands[];

/* Checks the words after the subcommand's name against its table. */
enum status invocation_parse(const struct subcommand *subcommand, char *const *words, size_t count,
                             struct invocation *invocation);

void help_write_overview(struct buffer *out);
void help_write(struct buffer *out, const struct subcommand *subcommand);

bool flag_given(const struct invocation *invocation, const char *name);
const char *flag_value(const struct invocation *invocation, const char *name); /* Or null. */
/* The values of a repeatable flag, from 0. Null past the last one. */
const char *flag_value_at(const struct invocation *invocation, const char *name, size_t index);

/* A count, size or duration of at least `least`. Leaves `*value` alone if the flag is absent. */
enum status flag_quantity(const struct invocation *invocation, const char *name,
                          enum knob_kind kind, int64_t least, int64_t *value);
/* Every --fault NAME, as fault_bit()s. */
enum status flag_faults(const struct invocation *invocation, uint64_t *faults);
/* Every --set KNOB=VALUE. */
enum status flag_settings(const struct invocation *invocation, const struct setting **settings,
                          size_t *count);

/* The row of --allow, for each subcommand that runs a scenario, and its values. */
#define ALLOW_FLAG                                                                                 \
    {                                                                                              \
        "allow", "PATH|URI", "Let scenarios name this file, folder or server too", true            \
    }
struct allowances;
enum status flag_allowances(const struct invocation *invocation, struct allowances *allowed);

/* --fault, --set, --profile, --allow, --no-checks and --show-data, as far as the subcommand has
 * them. */
struct run_options;
enum status flag_run_options(const struct invocation *invocation, struct run_options *options);

/* Writes to standard output, and empties the buffer. A failure raises the interrupt flag. */
void cli_print(struct buffer *out);
/* The same for standard error. */
void cli_message(struct buffer *out);
/* Flushes standard output. Gives the errno of the first write that failed, or 0. */
int cli_flush(void);
/* "FILE:LINE:COLUMN: cause" on standard error, safe for a terminal. */
void cli_print_error(const struct error *error);

#endif
