/* What the files of the storage commands share. */
#ifndef SIM_RUN_COMMANDS_STORAGE_H
#define SIM_RUN_COMMANDS_STORAGE_H

#include "core/bucket/state.h"
#include "core/catalog/stream.h"
#include "sim/run/command.h"

/* The highest id of a hand-made op, which leaves the counter room to go on. */
#define MOST_OP_ID (INT64_C(1) << 62)

/* The bucket that an argument names, whether or not it has ops; or with a null argument the only
 * one stored. If none is stored, that is the default config's. Call it within a step. */
enum status bucket_named(struct call *call, const struct argument *name, struct bucket_id *bucket);

/* The checkpoint that clients of the stream may be reading at, or NO_OP. */
int64_t published_checkpoint(const struct replication_stream *stream);

extern const struct command chunk_line;
enum status run_chunk(struct call *call);
enum status run_compact(struct call *call);

/* These three are called within a step. */
enum status query_read(struct call *call);
enum status query_read_call(struct call *call);
enum status query_checksum(struct call *call);

#endif
