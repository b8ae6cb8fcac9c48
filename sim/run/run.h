/* Replaying a scenario. */
#ifndef SIM_RUN_RUN_H
#define SIM_RUN_RUN_H

#include "core/base/marks.h"
#include "core/rules/config_warning.h"
#include "sim/results/row.h"
#include "sim/run/access.h"
#include "sim/scenario/scenario.h"
#include "sim/service/capability.h"
#include "sim/service/event.h"

enum { RUN_MAX_COMMANDS = 20000000, OUTCOME_MAX_INVARIANTS = 16 };

/* What is kept from one run to the next: storage, the hasher and compiled configs. */
struct runner;

/* `backend` is "sqlite", "sqlite:FILE" or a MongoDB URI; null means "sqlite". With `keep`, scratch
 * databases are left on the server. */
enum status runner_open(const char *backend, bool keep, struct runner **runner,
                        struct error *error);
/* The same, but runs take place on the real service from that checkout, unless it is null.
 * `backend` must then be a MongoDB URI. Such runs judge no `catches` or `reaches`, and take no
 * faults. */
enum status runner_open_service(const char *checkout, const char *backend, bool keep,
                                struct runner **runner, struct error *error);
/* Has the real service time its steps from now on. See `struct service_provider`. */
void runner_time_service(struct runner *runner);
const struct lacks *runner_lacks(const struct runner *runner);
/* What the service gives the checks to go by: a set of enum evidence. */
unsigned runner_evidence(const struct runner *runner);
unsigned evidence_lacked(const struct lacks *lacks);
/* Fails if scratch databases could not be dropped, and frees the runner anyway. Takes null. */
enum status runner_close(struct runner *runner, struct error *error);
/* The files or databases that were left to look at, from 0. Null past the last one. */
const char *runner_kept(const struct runner *runner, size_t index);

/* Receives a run's rows. Embed it as a struct's first member. Any function may be null. A
 * `transaction` gets its end() before the commands inside it begin, and an `upload` its begin()
 * after they end. Arguments are valid during the call only. */
struct row_sink {
    void (*begin)(struct row_sink *self, const struct statement *statement);
    void (*row)(struct row_sink *self, const struct statement *statement, struct row row);
    void (*end)(struct row_sink *self, const struct statement *statement);
    /* `place` names a sync config, and the warning's line and column in it. */
    void (*warn)(struct row_sink *self, const struct statement *statement, struct text place,
                 const struct config_warning *warning);
    struct row_sink *next; /* Another sink for the same rows, or null. */
};

/* A value that the file cannot change. */
struct override {
    struct setting setting;
    /* It holds in the instance of this name, once that is declared. With no value, it holds in all
     * from the start. */
    struct text instance;
};

/* Zeroed options replay the file as it stands, with checks on. */
struct run_options {
    enum profile profile;           /* Unless the file names one. */
    const struct setting *settings; /* Starting values. */
    size_t setting_count;
    const struct override *overrides;
    size_t override_count;

    uint64_t faults; /* Of fault_bit(). With any on, `catches` does not replay a second time. */
    bool no_checks;
    unsigned withheld_evidence; /* Of enum evidence: the checks that need any of it are not made. */
    bool no_expectations; /* Judges invariants only: not `>`, refusals, `catches` or `reaches`. */
    bool no_saving;       /* The scenario's commands write no files. */
    bool show_data;
    bool explains; /* Jobs give their reads and reasons, for a trace or a timeline. */
    struct allowances allowed;

    /* These three may be null, and do not see the replays that `catches` adds. */
    struct row_sink *sink;
    struct listener *listener, *recorder; /* The recorder sees each event after the listener. */
    /* If not null, `>` lines that can be corrected do not fail. Unless an invariant breaks or an
     * error ends the run, this then gets the corrected text of the whole file. */
    struct buffer *updated;
};

/* Run options that are given one at a time, as text. Set `arena`, and zero the rest. */
struct parsed_options {
    struct run_options run;
    struct arena *arena;
    VECTOR(struct setting) settings;
    VECTOR(const char *) allowances;
};

/* Reads "profile", "fault", "set", "allow", "no-checks" or "show-data", with or without leading
 * dashes, and ignores any other name. A bad value changes nothing. */
enum status run_option_parse(struct parsed_options *parsed, const char *name, const char *value,
                             struct error *error);

/* Its texts lie in the runner, until that next runs or closes. */
struct run_outcome {
    /* STATUS_OK, STATUS_BROKEN, STATUS_BAD_INPUT or STATUS_ENVIRONMENT. */
    enum status status;
    /* Unless all held: file, line, column and a sentence. If broken, `code` is the first of
     * `invariants`. */
    struct error error;
    /* The invariants broken at the first failing step. Or else one of "catches", "reaches" and
     * "expectation", which includes a refusal that no `>` line expects. The names are static. */
    const char *invariants[OUTCOME_MAX_INVARIANTS];
    size_t invariant_count;
    struct text detail; /* Expected against actual, in whole lines. May be empty. */
    bool was_refused;   /* Some refusal was not expected. */
    uint64_t faults;    /* The switches that were on in the replay that failed. */

    uint64_t known; /* The `live` faults that explain a failure on the real service. The caller
                       finds them. */

    /* Of the first replay. */
    struct marks marks;
    int64_t commands, refused, did_nothing;
    int64_t expectations; /* Commands whose rows were judged. */
    int64_t catches;      /* Faults that were caught, as the file says. */
};

/* Checks the whole scenario, and then replays it. Returns `outcome->status`. */
enum status runner_run(struct runner *runner, const struct scenario *scenario,
                       const struct run_options *options, struct run_outcome *outcome);

/* Checks the scenario without running it. */
enum status scenario_check(const struct scenario *scenario, const struct run_options *options,
                           struct error *error);

/* Marks the outcome as having broken `invariant`. Set the message of its error first. */
enum status outcome_fail_as(struct run_outcome *outcome, const char *invariant);
bool outcome_breaks(const struct run_outcome *outcome, const char *invariant);
/* What the service lacked, if the run was skipped for that, and else null. The status of a skipped
 * run is STATUS_BAD_INPUT. */
const char *outcome_skipped(const struct run_outcome *outcome);
/* The first invariant if the outcome is broken, and else "input" or "environment". */
const char *outcome_failure_name(const struct run_outcome *outcome);

/* "current" and "rechunk". */
const char *profile_name(enum profile profile);
enum status profile_find(struct text name, enum profile *profile, struct error *error);

#endif
