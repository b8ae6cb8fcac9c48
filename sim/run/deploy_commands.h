/* The sync configs that a scenario has named with `config`. */
#ifndef SIM_RUN_DEPLOY_COMMANDS_H
#define SIM_RUN_DEPLOY_COMMANDS_H

#include "core/deploy/deploy.h"
#include "sim/run/command.h"

/* Gives the YAML, which lasts for the run. An unknown name is bad input. It also works in a
 * command's `check`, where the YAML has no value. */
enum status named_config_find(struct call *call, const struct argument *name, struct text *yaml);

/* Notes what deploying that name gave, so that `configs` and `mapping` know which config it is. */
void named_config_deployed(struct call *call, const struct argument *name,
                           const struct instance *instance, const struct deployment *deployment);

/* Lets each `watch` see the checkpoint that a command may have published. */
enum status watches_advance(struct call *call);

#endif
