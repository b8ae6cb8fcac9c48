#include "sim/tools/subcommand.h"
#include "core/base/utf8.h"
#include "sim/tools/verify/verify.h"

/* A bucket's name may hold a `=` itself. */
static enum status parse_start(const char *flag, struct bucket_start *start, struct error *error)
{
    const char *equals = strrchr(flag, '=');
    if (equals && equals > flag && utf8_valid_prefix(text_of(flag)) == strlen(flag) &&
        text_to_i64(text_of(equals + 1), &start->after_op) && start->after_op >= 0) {
        start->bucket = (struct text){flag, (size_t)(equals - flag)};
        return STATUS_OK;
    }
    return error_set(error, STATUS_BAD_INPUT, "--after takes BUCKET=N, with N an op id, not '%s'",
                     flag);
}

static void show_error(const char *path, const struct finding *error)
{
    struct buffer out = {0};
    verify_result_write_error(&out, path, error);
    cli_print(&out);
    cli_flush();
    buffer_free(&out);
}

static enum status run_verify(const struct invocation *invocation)
{
    VECTOR(struct bucket_start) starts = {.arena = invocation->arena};
    for (const char *flag; (flag = flag_value_at(invocation, "after", starts.count));) {
        struct bucket_start start;
        enum status status = parse_start(flag, &start, invocation->error);
        if (status != STATUS_OK) return status;
        vector_push(&starts, start);
    }

    const char *path = invocation->operands[0];
    struct verify_request request = {path, starts.items, starts.count,
                                     invocation->json ? NULL : show_error};
    struct verify_result result;
    enum status status = verify_capture(&request, invocation->arena, &result, invocation->error);
    if (status != STATUS_OK) return status;

    struct buffer out = {.arena = invocation->arena};
    if (invocation->json)
        verify_result_write_json(&out, &result);
    else
        verify_result_write_text(&out, path, &result);
    cli_print(&out);
    return result.failed ? STATUS_BROKEN : STATUS_OK;
}

const struct subcommand verify_subcommand = {
    .name = "verify",
    .operands = "FILE",
    .least_operands = 1,
    .most_operands = 1,
    .summary = "Check a captured sync stream",
    .description =
        "Runs a capture, in JSON or BSON, through a client, and names the first line at\n"
        "fault. FILE may be - for standard input. Row contents are never printed.\n",
    .example = "bucketsim verify capture.ndjson\n"
               "bucketsim verify capture.ndjson --after 'global.1.1[]=1200'\n",
    .flags = FLAGS(
        {"after", "BUCKET=N", "The client's starting position; other buckets start at 0", true}),
    .run = run_verify};
