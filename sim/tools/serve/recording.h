/* --record: writes what a served world goes through as a scenario. A real SDK becomes a client that
 * connects, takes the same steps and disconnects at the same moments. */
#ifndef SIM_TOOLS_SERVE_RECORDING_H
#define SIM_TOOLS_SERVE_RECORDING_H

#include "sim/run/run.h"
#include "sim/world/connection.h"

/* While `path` is null, as in a zeroed recording, these functions do nothing. */
struct recording {
    const char *path;
    struct buffer unsaved;
    struct buffer hang_ups; /* The `disconnect` lines that follow the action in hand. */
};

/* Starts the file. It replaces an earlier recording, and no other file. */
enum status recording_open(struct recording *recording, const char *path,
                           const struct run_options *options, enum profile profile,
                           struct error *error);
enum status recording_save(struct recording *recording, struct error *error);
void recording_free(struct recording *recording);

/* A command that has run. `file` is its scenario's, by which its paths are resolved. `refusal` is
 * the code with which it was refused, or null. */
void record_command(struct recording *recording, const struct statement *statement,
                    const char *file, const struct run_outcome *outcome, const char *refusal);
/* Call before the connection is given the request. */
void record_client(struct recording *recording, const struct connection *connection,
                   struct text user, const struct request *request);
void record_connect(struct recording *recording, const struct connection *connection,
                    struct text positions);
void record_steps(struct recording *recording, const struct connection *connection, int64_t steps,
                  bool is_caught_up);
/* Expects the refusal of the command that was recorded last. */
void record_refusal(struct recording *recording, const char *code);
/* A stream ends in the middle of a command or a step, which is recorded only once it is over. The
 * hang-up is therefore kept back until record_end_of_action(). */
void record_hang_up(struct recording *recording, const struct connection *connection);
void record_end_of_action(struct recording *recording);
/* `rows`, and with `expects_them` a `>` line for each row that the client has. */
void record_rows(struct recording *recording, const struct connection *connection,
                 bool expects_them);

#endif
