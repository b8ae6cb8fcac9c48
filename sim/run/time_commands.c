#include "sim/run/command.h"

const struct command time_commands[] = {{0}};
