#include "sim/run/command.h"

const struct command storage_commands[] = {{0}};
