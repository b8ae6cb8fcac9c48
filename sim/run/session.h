/* One world, with its checks and an engine, that takes commands for as long as it is open. A replay
 * gives it a whole file. Another caller may give it commands as they come. */
#ifndef SIM_RUN_SESSION_H
#define SIM_RUN_SESSION_H

#include "core/base/memory.h"
#include "sim/check/checker.h"
#include "sim/run/engine.h"
#include "sim/service/model/provider.h"

struct runner {
    struct model_provider model;
    struct service_provider *real; /* If not null, runs use it and not the model. */
    struct hasher *hasher;
    struct rules_cache *rules_cache;
    struct arena arena; /* For one scenario and its outcome. */
    struct arena scratch[SCENARIO_MAX_DEPTH + 1];
};

struct session {
    struct listener listener;
    struct runner *runner;
    struct checker *checker; /* Null while the checks are off. */
    struct world world;
    struct engine engine;
    /* Set it after opening, and a broken invariant is reported only once the commands in hand have
     * run to their end, as they would on a real service. */
    bool finishes_commands;
    struct statements pending;
    guarded_work *work;
    void *work_argument;
    bool has_returned;
};

/* Each of these four returns `outcome->status`. The session must not move, and must be closed even
 * if opening fails. `update` may be null. */
enum status session_open(struct session *session, struct runner *runner,
                         const struct script *script, const struct run_options *options,
                         struct update *update, struct run_outcome *outcome);
/* The commands have been checked as part of some script. */
enum status session_execute(struct session *session, struct statements commands);
/* Runs work that acts on the world without a command, and concludes as after a command. */
enum status session_perform(struct session *session, guarded_work *work, void *argument);
/* Judges what can only be judged at the end, and reports a mismatch that was put off. */
enum status session_finish(struct session *session);

/* After bad input or a failed expectation, lets commands go on. */
void session_forget_failure(struct session *session);
/* After STATUS_BROKEN, forgets the failure and lets commands go on with the checks stopped. */
void session_stop_checks(struct session *session);
void session_close(struct session *session);

#endif
