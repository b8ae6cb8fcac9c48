/* The emitters that scenarios are made of. Each writes one command, or a few. */
#ifndef SIM_TOOLS_EXPLORE_EMIT_H
#define SIM_TOOLS_EXPLORE_EMIT_H

#include "sim/tools/explore/generator_state.h"

enum { NO_CLIENT = -1 };

/* emit_jobs.c */

/* Sometimes adds steps=N to the command just written, and returns whether it did. */
bool maybe_pause(struct generator *gen, int most_steps, int client);
void resume_or_crash(struct generator *gen, int paused_index);
void forget_job(struct generator *gen, int paused_index);
void emit_resume(struct generator *gen);
void emit_step(struct generator *gen);
void choose_races(struct generator *gen);
void emit_race(struct generator *gen);
void emit_crash(struct generator *gen);
void emit_fail(struct generator *gen);
void emit_missed_change(struct generator *gen);
void emit_missed_membership(struct generator *gen);
void emit_settle(struct generator *gen);
void use_instance(struct generator *gen, int instance);
void emit_switch_instance(struct generator *gen);

/* emit_storage.c */
void note_published(struct generator *gen);
void emit_commit(struct generator *gen);
void emit_commit_in_part(struct generator *gen);
void emit_change_and_commit(struct generator *gen);
void emit_compact(struct generator *gen);
void emit_read(struct generator *gen);
void emit_wait(struct generator *gen);
void emit_listing(struct generator *gen);

/* emit_clients.c */
void emit_add_client(struct generator *gen);
void allow_client_limits(struct generator *gen); /* Follows a whole command. */
void sync_client(struct generator *gen, int client);
void emit_sync(struct generator *gen);
void emit_reconnect(struct generator *gen);
void emit_subscribe(struct generator *gen);
void emit_write_checkpoint(struct generator *gen);
void emit_upload(struct generator *gen);
void emit_queue_checkpoint(struct generator *gen);
void emit_checkpoint_mode(struct generator *gen);
void emit_watch(struct generator *gen);

/* emit_deploys.c */
void deploy_numbered(struct generator *gen, int number);
void hold_a_deploy(struct generator *gen);
void emit_whole_deploy(struct generator *gen); /* Through to its activation. */
void emit_deploy(struct generator *gen);
void emit_snapshot(struct generator *gen);
void emit_cleanup(struct generator *gen);

/* emit.c */
void choose_weights(struct generator *gen);
void emit_any(struct generator *gen);
void emit_rival(struct generator *gen); /* A move for the time in which a job is paused. */

#endif
