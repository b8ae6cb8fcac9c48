/* A config that the command line names, to be judged as a real service would run it. */
#ifndef SIM_TOOLS_CONFIG_OPERAND_H
#define SIM_TOOLS_CONFIG_OPERAND_H

#include "core/rules/rules.h"
#include "sim/run/config_file.h"
#include "sim/tools/subcommand.h"

struct config_operand {
    struct config_file file;
    const char *path; /* Of the file that holds the sync config. */
    struct knobs knobs;
    const struct rules *rules;
};

enum status config_operand_open(const struct invocation *invocation, const char *path,
                                struct config_operand *config);

/* Chooses the knobs, and compiles. A bare sync config is taken to run on the service of `other`,
 * which may be the config itself. --set has the last word. A config that is refused is bad input.
 */
enum status config_operand_compile(const struct invocation *invocation,
                                   const struct config_operand *other,
                                   struct config_operand *config);

#endif
