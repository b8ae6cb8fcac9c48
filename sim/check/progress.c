#include "sim/check/progress.h"

#include <inttypes.h>
#include <limits.h>

#include "sim/check/write_checkpoints.h"

void progress_judge_instance(struct shadow *shadow)
{
    struct verdict *verdict = shadow->verdict;
    if (shadow->processing)
        verdict_break(verdict, INVARIANT_PROGRESS,
                      "all is at rest, but config %zu has not been activated",
                      shadow->processing->number);
    if (!shadow->served || shadow->served->stream->clearing) return;

    const struct source_db *source = shadow->source->source;
    int64_t position = config_checkpoint(shadow->served).position;
    int64_t hidden = source_first_change(source, position, source->last_change);
    if (!hidden) return;
    struct source_entry change = source_db_entry(source, hidden);
    verdict_break(verdict, INVARIANT_PROGRESS,
                  "all is at rest, but a write to %s is in no checkpoint",
                  verdict_name(verdict, change.table));
    verdict_show(verdict, "checkpoint", "at position %" PRId64, position);
    if (change.kind != ENTRY_TRUNCATE)
        verdict_show(verdict, "write", "at position %" PRId64 ", to row %s", hidden,
                     verdict_key(verdict, change.key));
}

void progress_judge_client(struct shadow_client *client)
{
    const struct shadow_config *served = client->shadow->served;
    if (!client->connection->stream || !served || served->publications.count == 0) return;

    struct verdict *verdict = client->shadow->verdict;
    if (client->config != served) {
        verdict_break(verdict, INVARIANT_PROGRESS,
                      "all is at rest, but client %s has had no checkpoint of the served config",
                      client_name(client));
    } else if (client->connection->client->awaits_completion) {
        verdict_break(
            verdict, INVARIANT_PROGRESS,
            "all is at rest, but client %s still waits for the end of checkpoint %" PRId64,
            client_name(client), client->announced.op);
    } else {
        struct standard standard = {served, config_checkpoint(served), INT_MAX, INVARIANT_PROGRESS,
                                    "has come to rest at"};
        rows_judge(client, &standard, true);
        write_checkpoint_judge_rest(client);
    }
}
