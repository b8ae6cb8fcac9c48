#include "sim/run/command.h"

const struct command load_commands[] = {{0}};
