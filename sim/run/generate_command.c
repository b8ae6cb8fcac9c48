#include "sim/run/command.h"

const struct command generate_commands[] = {{0}};
