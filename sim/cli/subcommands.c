#include "sim/tools/subcommand.h"

const struct subcommand *const subcommands[] = {
    &run_subcommand,     &faults_subcommand, &explore_subcommand,
    &shrink_subcommand,  &sweep_subcommand,  &plan_subcommand,
    &inspect_subcommand, &verify_subcommand, NULL,
};
