#include "sim/cli/cli.h"

const struct subcommand *const subcommands[] = {
    // clang-format off
    &run_subcommand,
    &faults_subcommand,
    &explore_subcommand,
    &plan_subcommand,
    &inspect_subcommand,
    &shrink_subcommand,
    &sweep_subcommand,
    &verify_subcommand,
    NULL,
    // clang-format on
};
