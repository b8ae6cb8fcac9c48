/* The moves that a scenario is made of. Each writes a command, or a few. */
#ifndef SIM_TOOLS_EXPLORE_MOVES_H
#define SIM_TOOLS_EXPLORE_MOVES_H

#include "sim/tools/explore/story.h"

enum { NO_CLIENT = -1 };

/* moves_jobs.c */

/* Now and then pauses the command just written, after at most `most_steps` steps. */
bool maybe_pause(struct story *story, int most_steps, int client);
void go_on_with(struct story *story, int paused_index);
void forget_job(struct story *story, int paused_index);
void move_resume(struct story *story);
void move_overtake(struct story *story);
void move_crash(struct story *story);
void move_fail(struct story *story);
void move_settle(struct story *story);
void use_instance(struct story *story, int instance);
void move_switch_instance(struct story *story);

/* moves_storage.c */
void note_published(struct story *story);
void move_commit(struct story *story);
void move_commit_in_part(struct story *story);
void move_change_and_commit(struct story *story);
void move_compact(struct story *story);
void move_read(struct story *story);
void move_look(struct story *story);

/* moves_clients.c */
void move_add_client(struct story *story);
void sync_client(struct story *story, int client);
void move_sync(struct story *story);
void move_reconnect(struct story *story);
void move_subscribe(struct story *story);
void move_write_checkpoint(struct story *story);
void move_queue_checkpoint(struct story *story);

/* moves_deploys.c */
void deploy_numbered(struct story *story, int number);
void hold_a_deploy(struct story *story);
void move_deploy(struct story *story);
void move_snapshot(struct story *story);
void move_cleanup(struct story *story);

/* moves.c */
void choose_weights(struct story *story);
void make_a_move(struct story *story);

#endif
