#include "sim/report/catalogue.h"

#include <stdio.h>

#include "core/base/json.h"
#include "sim/host/embedded.h"
#include "sim/report/text_report.h"

extern const struct embedded_files fault_scenarios;

static struct text scenario_of(const struct fault_info *fault)
{
    char path[128];
    snprintf(path, sizeof path, "scenarios/faults/%s.scn", fault->name);
    return embedded_find(&fault_scenarios, path);
}

void catalogue_write_table(struct buffer *out)
{
    static const char layout[] = "%-31s %-9s %-7s %s\n";
    buffer_format(out, layout, "NAME", "AREA", "ORIGIN", "BREAKS");
    for (const struct fault_info *fault = fault_table; fault < fault_table + FAULT_TOTAL; fault++)
        buffer_format(out, layout, fault->name, fault->area, fault->origin, fault->invariant);
}

static const char *explain_origin(const char *origin)
{
    static const char *const meanings[][2] = {
        {"review", "a reviewer caught it"},
        {"branch", "it was committed, and fixed before the merge"},
        {"main", "it reached the main branch"},
        {"latent", "it was argued from the code, and never seen"},
        {"live", "it was seen on the real service, and its makers have not confirmed it"}};
    size_t i = 0;
    while (i < COUNT_OF(meanings) && strcmp(origin, meanings[i][0]) != 0) i++;
    REQUIRE(i < COUNT_OF(meanings));
    return meanings[i][1];
}

void catalogue_write_story(struct buffer *out, enum fault fault)
{
    const struct fault_info *info = &fault_table[fault];
    buffer_format(out, "# %s\n#\n", info->name);
    report_comment(out, text_of(info->summary));
    buffer_format(out,
                  "#\n# Area:   %s\n# Breaks: %s\n# Origin: %s (%s)\n# Link:   %s\n#\n"
                  "# To see it fail:\n"
                  "#   bucketsim faults %s | bucketsim run --fault %s -\n\n",
                  info->area, info->invariant, info->origin, explain_origin(info->origin),
                  info->url, info->name, info->name);
    buffer_append(out, scenario_of(info));
}

void catalogue_write_json(struct buffer *out, uint64_t faults, bool with_scenarios)
{
    buffer_byte(out, '[');
    for (enum fault fault = 0; fault < FAULT_TOTAL; fault++) {
        const struct fault_info *info = &fault_table[fault];
        if (!(faults & fault_bit(fault))) continue;
        json_element(out);
        buffer_byte(out, '{');
        json_field_string(out, "name", text_of(info->name));
        json_field_string(out, "area", text_of(info->area));
        json_field_string(out, "origin", text_of(info->origin));
        json_field_string(out, "invariant", text_of(info->invariant));
        json_field_string(out, "url", text_of(info->url));
        json_field_string(out, "summary", text_of(info->summary));
        if (with_scenarios) json_field_string(out, "scenario", scenario_of(info));
        buffer_byte(out, '}');
    }
    buffer_string(out, "]\n");
}
