#include "sim/service/capability.h"

#include "core/base/faults.h"

static const char *const names[] = {
    "virtual-time",      "write-failures", "costs",   "load",           "events",
    "rechunk",           "legacy-storage", "schemas", "any-table-name", "large-rows",
    "storage-version-4", "model-refusals"};

const char *capability_name(unsigned capabilities)
{
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (capabilities & 1U << i) return names[i];
    UNREACHABLE();
}

unsigned capability_named(struct text name)
{
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (text_is(name, names[i])) return 1U << i;
    return 0;
}

uint64_t lacks_known_faults(const struct lacks *lacks) { return faults_live() | lacks->fixes; }

const char *lacks_capability(const struct lacks *lacks, unsigned needed)
{
    return lacks->capabilities & needed ? capability_name(lacks->capabilities & needed) : NULL;
}

const char *lacks_setting(const struct lacks *lacks, struct setting setting)
{
    const struct knob *knob = setting.knob;
    if (setting.value == knob->usual) return NULL;
    if (knob->offset == offsetof(struct knobs, storage_version) && setting.value < knob->usual)
        return lacks_capability(lacks, CAN_LEGACY_STORAGE);
    if (!lacks->knobs[knob - knob_table]) return NULL;
    bool is_about_time = knob_is_time(knob) || knob->offset == offsetof(struct knobs, write_rate);
    return is_about_time ? capability_name(CAN_VIRTUAL_TIME) : knob->name;
}

enum status error_lacks(struct error *error, const char *name, const char *reason)
{
    error_set(error, STATUS_BAD_INPUT, "the service lacks %s%s%s", name, reason ? ": " : "",
              reason ? reason : "");
    error->code = name;
    return STATUS_BAD_INPUT;
}
