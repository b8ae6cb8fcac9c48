#include "sim/run/command.h"

const struct command deploy_commands[] = {{0}};
