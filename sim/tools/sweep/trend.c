#include "sim/tools/sweep/trend.h"

#include <math.h>

#include "core/base/number.h"
#include "sim/tools/sweep/demand.h"

/* Parts of the time from the first change to the last. A load that is uneven gets a verdict only if
 * its late parts agree. */
enum part { FIRST_HALF, LAST_HALF, THIRD_QUARTER, LAST_QUARTER, PARTS };

enum { FEWEST_LATE_CHANGES = 4, FEWEST_LEVEL_COMMITS = 4, MANY_MARKERS = 30 };

struct judged {
    const struct instance_record *record;
    struct demand demands[PARTS];
    bool settles;
};

struct load {
    struct stretch parts[PARTS];
    int64_t first_ms, middle_ms, last_ms;
    bool was_upset, was_upset_late; /* By a crash, a failure, a deploy or a change of knobs. */
    bool
        has_eased; /* An instance may then be working off a backlog, and commit more often later. */
    VECTOR(struct judged) instances;
};

/* The last change at or before a time, which is not before the first change. */
static int64_t change_at(const struct source_db *source, int64_t time_ms)
{
    for (int64_t lsn = source->last_change;; lsn--) {
        struct source_entry entry = source_db_entry(source, lsn);
        if (!entry_is_marker(&entry) && entry.time_ms <= time_ms) return lsn;
    }
}

/* False if the changes are too few or too close together to have a rate. */
static bool divide_load(struct load *load, const struct source_db *source)
{
    if (!source->last_change) return false;
    struct source_entry first = source_db_entry(source, 1);
    while (entry_is_marker(&first)) first = source_db_entry(source, first.lsn + 1);
    load->first_ms = first.time_ms;
    load->last_ms = source_db_entry(source, source->last_change).time_ms;
    int64_t span_ms = load->last_ms - load->first_ms, last = source->last_change;
    load->middle_ms = load->first_ms + span_ms / 2;
    int64_t middle = change_at(source, load->middle_ms);
    int64_t late = change_at(source, load->first_ms + span_ms * 3 / 4);
    load->parts[FIRST_HALF] = (struct stretch){first.lsn, middle};
    load->parts[LAST_HALF] = (struct stretch){middle, last};
    load->parts[THIRD_QUARTER] = (struct stretch){middle, late};
    load->parts[LAST_QUARTER] = (struct stretch){late, last};
    return middle < late && late < last;
}

static void note_upsets(struct load *load, const struct lag_watch *watch)
{
    struct stretch late = load->parts[LAST_HALF];
    vector_each (lsn, &watch->upsets) {
        load->was_upset |= *lsn > 0 && *lsn < late.last;
        load->was_upset_late |= *lsn > late.after && *lsn < late.last;
    }
    const struct demand *demands = load->instances.items[0].demands;
    load->has_eased = demands[FIRST_HALF].changes > 1.2 * demands[LAST_HALF].changes + 1;
}

/* While lag warms up, an instance's markers only get rarer. But one that commits at the markers of
 * `reader` gains time for more of its own if `reader` falls behind and writes fewer. */
static double most_markers(const struct load *load, const struct demand *writer,
                           const struct demand *reader)
{
    double possible = demand_most_markers(writer);
    if (load->was_upset || load->has_eased) return possible;
    return fmin(possible, writer->own + 1 + (writer->commits_at_foreign ? reader->own : 0));
}

/* An instance that falls behind writes ever fewer markers. One that settles may still be warming
 * up. And under policy `current`, batches double for good once a change lands during a marker's
 * round trip, which is yet to happen only if changes are further apart than that. */
static double fewest_markers(const struct load *load, const struct judged *writer, enum part part)
{
    const struct demand *demand = &writer->demands[part];
    if (!writer->settles || load->was_upset_late) return 0;
    if (writer->demands[LAST_HALF].own < MANY_MARKERS) return fmax(0, demand->own - 1) / 4;
    bool may_double = demand->flushes_each_fetch && demand->own < demand->changes - 1 &&
                      demand->duration_us / demand->changes > (double)demand->knobs->marker_us;
    return demand->own * (may_double ? 0.45 : 0.9);
}

static double most_share(const struct load *load, const struct judged *judged, enum part part)
{
    double markers = 0;
    vector_each (other, &load->instances)
        if (other != judged)
            markers += most_markers(load, &other->demands[part], &judged->demands[part]);
    return demand_share(&judged->demands[part], markers).most;
}

static double least_share(const struct load *load, const struct judged *judged, enum part part)
{
    double markers = 0;
    vector_each (other, &load->instances)
        if (other != judged) markers += fewest_markers(load, other, part);
    return demand_share(&judged->demands[part], markers).least;
}

/* Rows of the last half waited at most a tenth longer than those of the first. */
static bool is_level(const struct load *load, const lag_samples *samples)
{
    int64_t highest[2] = {0}, commits[2] = {0};
    vector_each (sample, samples) {
        bool is_late = sample->time_ms - sample->lag_ms > load->middle_ms;
        highest[is_late] = max_i64(highest[is_late], sample->lag_ms);
        commits[is_late]++;
    }
    return min_i64(commits[0], commits[1]) >= FEWEST_LEVEL_COMMITS &&
           10 * highest[1] <= 11 * highest[0];
}

/* Each batch lasts a fixed time F, plus `share` of the one before. So lag nears its level with a
 * time constant of F / (1 - share)^2, and is over half way there after a quarter of that. */
static bool had_time_to_level(const struct load *load, const struct demand *demand, double share)
{
    double fixed_us = demand_batch_us(demand) * (demand->flushes_each_fetch ? 2 : 1);
    double span_us = (double)(load->last_ms - load->first_ms) * US_PER_MS;
    return span_us >= fixed_us * fmax(2, 1 / (4 * (1 - share) * (1 - share)));
}

/* Bounded lag is not enough: the run's highest lag must also be a guide to that bound. */
static bool settles(const struct load *load, const struct judged *judged)
{
    const struct instance_record *record = judged->record;
    double share =
        fmax(most_share(load, judged, LAST_HALF), most_share(load, judged, LAST_QUARTER));
    if (share >= 1 || record->visible <= load->parts[LAST_HALF].after) return false;
    /* The share leaves out the time that crashes and snapshots take. */
    return is_level(load, &record->samples) ||
           (!load->was_upset_late && had_time_to_level(load, &judged->demands[LAST_HALF], share));
}

static struct outlook outlook_of(const struct load *load, const struct judged *judged)
{
    const struct demand *late = &judged->demands[LAST_HALF];
    struct bounds share = demand_share(late, late->foreign);
    struct outlook outlook = {TREND_UNKNOWN, (share.least + share.most) / 2,
                              is_level(load, &judged->record->samples)};
    if (judged->settles)
        outlook.trend = TREND_SETTLES;
    else if (least_share(load, judged, THIRD_QUARTER) > 1 &&
             least_share(load, judged, LAST_QUARTER) > 1)
        outlook.trend = TREND_GROWS;
    return outlook;
}

static void judge_load(struct load *load, const struct lag_watch *watch, const struct world *world,
                       struct outlook *outlooks)
{
    vector_each (instance, &world->instances) {
        struct judged judged = {.record = watch->records[(*instance)->index]};
        /* One that was declared after the last change had no part in the load. */
        if (!judged.record || !judged.record->saw_load) break;
        for (enum part part = 0; part < PARTS; part++)
            judged.demands[part] = demand_of(*instance, judged.record, load->parts[part]);
        vector_push(&load->instances, judged);
    }
    if (!load->instances.count ||
        load->instances.items[0].demands[LAST_HALF].changes < FEWEST_LATE_CHANGES)
        return;
    note_upsets(load, watch);
    vector_each (judged, &load->instances) judged->settles = settles(load, judged);
    for (size_t i = 0; i < load->instances.count; i++)
        outlooks[i] = outlook_of(load, &load->instances.items[i]);
}

void trends_judge(const struct lag_watch *watch, const struct world *world,
                  struct outlook *outlooks)
{
    for (size_t i = 0; i < world->instances.count; i++)
        outlooks[i] = (struct outlook){.trend = TREND_UNKNOWN, .utilization = -1};
    struct arena scratch = {0};
    struct load load = {.instances.arena = &scratch};
    if (watch->records[0] && divide_load(&load, &world->source))
        judge_load(&load, watch, world, outlooks);
    arena_free(&scratch);
    for (size_t i = 0; i < world->instances.count; i++)
        if (watch->records[i] && watch->records[i]->is_stalled) outlooks[i].trend = TREND_GROWS;
}
