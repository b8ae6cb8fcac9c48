#include "sim/tools/subcommand.h"
#include "sim/report/catalogue.h"

static enum status run(const struct invocation *invocation)
{
    struct buffer out = {.arena = invocation->arena};
    bool is_named = invocation->operand_count > 0;
    enum fault fault = 0;
    if (is_named &&
        fault_find(text_of(invocation->operands[0]), &fault, invocation->error) != STATUS_OK)
        return STATUS_BAD_INPUT;

    if (invocation->json)
        catalogue_write_json(&out, is_named ? fault_bit(fault) : UINT64_MAX, is_named);
    else if (is_named)
        catalogue_write_story(&out, fault);
    else
        catalogue_write_table(&out);
    cli_print(&out);
    return STATUS_OK;
}

const struct subcommand faults_subcommand = {
    .name = "faults",
    .operands = "[NAME]",
    .most_operands = 1,
    .summary = "List the fault switches, or tell one's story and print its scenario",
    .description = "A switch puts back a fault that PowerSync had, or may still have.\n",
    .example = "bucketsim faults\n"
               "bucketsim faults rechunk-cursor-reread > case.scn\n",
    .run = run};
