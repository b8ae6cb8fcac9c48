#include "sim/run/command.h"

const struct command source_commands[] = {{0}};
