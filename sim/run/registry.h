/* All the commands of the scenario language. */
#ifndef SIM_RUN_REGISTRY_H
#define SIM_RUN_REGISTRY_H

#include "sim/run/command.h"

/* In the order of the manual. Null past the last one. */
const struct command *command_at(size_t index);
enum status command_find(struct text name, const struct command **command, struct error *error);

#endif
