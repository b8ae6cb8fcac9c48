#include "sim/run/command.h"

const struct command client_commands[] = {{0}};
