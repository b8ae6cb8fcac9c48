/* Writes what an exploration has found, for people or as JSON. */
#include <inttypes.h>

#include "core/base/json.h"
#include "sim/host/terminal.h"
#include "sim/report/text_report.h"
#include "sim/tools/explore/exploration.h"

static void write_scenario(struct buffer *out, const struct finding *finding)
{
    terminal_safe(out, finding->shrunk.message);
    buffer_format(out, "\nShrunk from %" PRId64 " commands to %" PRId64,
                  finding->shrunk.commands_before, finding->shrunk.commands);
    if (finding->file) {
        buffer_string(out, ", in ");
        terminal_safe(out, text_of(finding->file));
    }
    buffer_string(out, ":\n\n");
    terminal_safe_lines(out, finding->shrunk.text);
}

static void write_failure(struct buffer *out, const struct exploration *exploration)
{
    buffer_format(out, "Seed %" PRId64 " breaks %.*s, after ", exploration->failure.seed,
                  TEXT_ARGS(exploration->failure.shrunk.invariant));
    report_count(out, exploration->search.tally.runs, "run");
    buffer_format(out, " and %.2f s: ", exploration->search.seconds);
    write_scenario(out, &exploration->failure);
}

static void write_confirmed(struct buffer *out, const struct exploration *exploration)
{
    vector_each (finding, &exploration->confirmed) {
        buffer_string(out, "The service confirms ");
        report_fault_names(out, finding->shrunk.known);
        buffer_format(out, ", which breaks %.*s: ", TEXT_ARGS(finding->shrunk.invariant));
        write_scenario(out, finding);
        buffer_byte(out, '\n');
    }
    if (!exploration->unconfirmed) return;
    buffer_string(out, "The service does not confirm what the model does with: ");
    report_fault_names(out, exploration->unconfirmed);
    buffer_byte(out, '\n');
}

static void write_service_counts(struct buffer *out, const struct tally *tally)
{
    if (tally->skipped) {
        report_count(out, tally->skipped, "run");
        buffer_string(out, " needed what the service lacks.\n");
    }
    if (!tally->layout_differences) return;
    buffer_string(out, "Only op ids or layout differed from the model's in ");
    report_count(out, tally->layout_differences, "run");
    buffer_format(out, ", first with seed %" PRId64 ".\n", tally->first_layout_seed);
}

static void write_features(struct buffer *out, const struct tally *tally)
{
    enum { COLUMNS = 3 };
    buffer_string(out, "\nRuns with each feature:");
    for (enum feature feature = 0; feature < FEATURE_TOTAL; feature++)
        buffer_format(out, "%s  %-18s %7" PRId64, feature % COLUMNS ? "" : "\n",
                      feature_name(feature), tally->feature_runs[feature]);
}

static void write_marks(struct buffer *out, const struct tally *tally)
{
    size_t missed = 0;
    for (size_t mark = 0; mark < MARK_TOTAL; mark++) {
        if (tally->marks.hits[mark]) continue;
        if (missed++ == 0) buffer_string(out, "\n\nCoverage marks never hit:");
        buffer_format(out, "\n  %-28s %s", mark_table[mark].name, mark_table[mark].summary);
    }
    if (missed == 0) buffer_format(out, "\n\nAll %d coverage marks were hit.", MARK_TOTAL);
}

static void write_known_failures(struct buffer *out, const struct tally *tally)
{
    if (!tally->known_failures) return;
    buffer_string(out, "The `live` faults explain the failure of ");
    report_count(out, tally->known_failures, "run");
    buffer_string(out, ":\n");
    for (enum fault fault = 0; fault < FAULT_TOTAL; fault++)
        if (tally->explained[fault])
            buffer_format(out, "  %-31s %7" PRId64 "\n", fault_table[fault].name,
                          tally->explained[fault]);
}

void exploration_write_text(struct buffer *out, const struct exploration *exploration)
{
    const struct tally *tally = &exploration->search.tally;
    write_confirmed(out, exploration);
    write_known_failures(out, tally);
    write_service_counts(out, tally);
    if (exploration->search.failed) {
        write_failure(out, exploration);
        return;
    }
    bool has_known = tally->known_failures || exploration->confirmed.count;
    buffer_string(out, has_known ? "Nothing else broke in " : "Nothing broke in ");
    report_count(out, tally->runs, "run");
    buffer_format(out, " from seed %" PRId64 " (%.1f s).\n", exploration->options.first_seed,
                  exploration->search.seconds);
    if (tally->commands == 0) return;
    buffer_format(out, "Of %" PRId64 " commands, %.1f%% were refused or did nothing.\n",
                  tally->commands, 100 * (double)tally->wasted / (double)tally->commands);
    write_features(out, tally);
    if (!exploration->options.seeds.service) write_marks(out, tally); /* They are the model's. */
    buffer_byte(out, '\n');
}

static void write_json_finding(struct buffer *out, const struct finding *finding)
{
    buffer_byte(out, '{');
    json_field_i64(out, "seed", finding->seed);
    json_field_string(out, "invariant", finding->shrunk.invariant);
    json_field_string(out, "file", finding->file ? text_of(finding->file) : (struct text){0});
    json_field_i64(out, "commands", finding->shrunk.commands);
    json_field_string(out, "message", finding->shrunk.message);
    json_field_faults(out, "known", finding->shrunk.known);
    buffer_byte(out, '}');
}

static void write_json_service(struct buffer *out, const struct exploration *exploration)
{
    buffer_string(out, ",\"confirmed\":[");
    vector_each (finding, &exploration->confirmed) {
        json_element(out);
        write_json_finding(out, finding);
    }
    buffer_string(out, "],\"unconfirmed\":[");
    for (enum fault fault = 0; fault < FAULT_TOTAL; fault++) {
        if (!(exploration->unconfirmed & fault_bit(fault))) continue;
        json_element(out);
        json_quote(out, text_of(fault_table[fault].name));
    }
    buffer_byte(out, ']');
    json_field_i64(out, "model_runs", exploration->model_runs);
    json_field_i64(out, "skipped", exploration->search.tally.skipped);
    if (exploration->options.seeds.compare)
        json_field_i64(out, "layout_differences", exploration->search.tally.layout_differences);
}

void exploration_write_json(struct buffer *out, const struct exploration *exploration)
{
    const struct tally *tally = &exploration->search.tally;
    buffer_byte(out, '{');
    json_field_i64(out, "runs", tally->runs);
    json_field_i64(out, "commands", tally->commands);
    json_field_i64(out, "wasted_commands", tally->wasted);
    buffer_format(out,
                  ",\"seconds\":%.3f,\"search_seconds\":%.3f,\"failure\":", exploration->seconds,
                  exploration->search.seconds);
    if (exploration_failure(exploration))
        write_json_finding(out, exploration_failure(exploration));
    else
        buffer_string(out, "null");
    if (exploration->options.seeds.service) write_json_service(out, exploration);

    if (exploration->options.seeds.digests)
        buffer_format(out,
                      ",\"rows_digest\":\"%016" PRIx64 "\",\"costs_digest\":\"%016" PRIx64 "\"",
                      tally->rows_digest, tally->costs_digest);
    json_field_i64(out, "known_failures", tally->known_failures);
    buffer_string(out, ",\"known\":{");
    for (enum fault fault = 0; fault < FAULT_TOTAL; fault++)
        if (tally->explained[fault])
            json_field_i64(out, fault_table[fault].name, tally->explained[fault]);
    buffer_string(out, "},\"features\":{");
    for (enum feature feature = 0; feature < FEATURE_TOTAL; feature++)
        json_field_i64(out, feature_name(feature), tally->feature_runs[feature]);
    buffer_string(out, "},\"marks\":{");
    for (size_t mark = 0; mark < MARK_TOTAL; mark++)
        json_field_i64(out, mark_table[mark].name, (int64_t)tally->marks.hits[mark]);
    buffer_string(out, "}}\n");
}
