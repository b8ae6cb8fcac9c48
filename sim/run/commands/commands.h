/* What the files of commands share. */
#ifndef SIM_RUN_COMMANDS_COMMANDS_H
#define SIM_RUN_COMMANDS_COMMANDS_H

#include "core/bucket/name.h"
#include "sim/run/command.h"
#include "sim/world/connection.h"

enum { CLIENT_MAX_SUBSCRIPTIONS = 2000 };

/* The client that the argument CLIENT names: that of the instance in use, or else the first of
 * that name. An unknown one is bad input. */
enum status call_find_client(struct call *call, struct connection **connection);

/* Warns of the client's subscriptions, from index `first` on, that the newest config cannot serve
 * as written. With a source, also of parameters whose type no row has. */
void call_check_subscriptions(struct call *call, const struct connection *connection, size_t first,
                              struct source *source);
/* Warns if the client holds a row in two versions that differ. */
void call_check_versions(struct call *call, const struct connection *connection);

/* The bucket that an argument names, whether or not it has ops. With a null argument it is the only
 * bucket stored, or the default config's if none is. */
enum status call_find_bucket(struct call *call, const struct argument *name,
                             struct bucket_id *bucket);
/* The bucket as a job takes it. `after` may be missing. */
struct bson_item bucket_item(struct call *call, const struct bucket_id *bucket,
                             struct bson_item after);

/* Gives the YAML, which lasts for the run. An unknown name is bad input. It also works in a
 * command's `check`, where the YAML has no value. */
enum status named_config_find(struct call *call, const struct argument *name, struct text *yaml);
/* Sets the knobs that the config's service config speaks of, if it came in one. */
void named_config_apply_settings(struct call *call, const struct argument *name);
/* The knobs that the instance in use would have after that. */
struct knobs named_config_knobs(struct call *call, const struct argument *name);
/* Reports the config's warnings, the first time that it is called for that config. */
void named_config_warn(struct call *call, const struct argument *name);
/* Notes which stored config that name was deployed as, for `configs` and `mapping`. */
void named_config_deployed(struct call *call, const struct argument *name, struct text config_id);
/* Returns `status`. If that refuses the config's YAML, the message now begins with the config's
 * name and the place in its YAML. */
enum status named_config_explain(struct call *call, const struct argument *name,
                                 enum status status);

/* A definition id in hexadecimal, or null for 0. */
struct bson_item definition_item(struct arena *arena, int64_t id);

#endif
