/* The commands that name sync configs and look at what deploys have stored (deploy_commands.c),
 * and those for custom checkpoints (checkpoint_commands.c). */
#ifndef SIM_RUN_COMMANDS_DEPLOY_H
#define SIM_RUN_COMMANDS_DEPLOY_H

#include "core/deploy/deploy.h"
#include "sim/run/command.h"

/* Gives the YAML, which lasts for the run. An unknown name is bad input. It also works in a
 * command's `check`, where the YAML has no value. */
enum status named_config_find(struct call *call, const struct argument *name, struct text *yaml);

/* Notes what deploying that name gave, so that `configs` and `mapping` know which config it is. */
void named_config_deployed(struct call *call, const struct argument *name,
                           const struct instance *instance, const struct deployment *deployment);

/* Returns `status`. If that refuses the config's YAML, the message now begins with the config's
 * name and the place in its YAML. */
enum status named_config_explain(struct call *call, const struct argument *name,
                                 enum status status);

/* Lets each `watch` see the checkpoint that a command may have published. */
enum status watches_advance(struct call *call);

enum status checkpoint_mode_check(struct call *call);
enum status checkpoint_mode_run(struct call *call);
enum status queue_checkpoint_run(struct call *call);
enum status custom_checkpoint_run(struct call *call);
enum status watch_run(struct call *call);
enum status watched_run(struct call *call);

#endif
