/* What a job tells a person who reads a trace, and no check: its reasons. Unless the context asks
 * for them, nothing is formatted and no argument is evaluated. */
#ifndef CORE_BASE_EXPLAIN_H
#define CORE_BASE_EXPLAIN_H

#include <inttypes.h>

#include "core/base/observer.h"

/* The words go on from the job's name, as in "compact: passes over ...". Give no row data. */
#define explain(context, ...) ((context)->explains ? explain_now(context, __VA_ARGS__) : (void)0)
void explain_now(const struct context *context, const char *format, ...) PRINTF_LIKE(2);

/* Like TEXT_ARGS, but cuts a long name short so that the rest of the sentence is kept. */
#define NAME_ARGS(name) (int)((name).size < 100 ? (name).size : 100), (name).data

#endif
