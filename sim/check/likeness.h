/* Whether a definition is the same in two configs, as far as their syntax trees can tell without
 * the compiler. A bucket or a lookup that wrongly keeps its id shows in the clients' rows. */
#ifndef SIM_CHECK_LIKENESS_H
#define SIM_CHECK_LIKENESS_H

#include "core/rules/config.h"

enum likeness { LIKENESS_UNKNOWN, LIKENESS_SAME, LIKENESS_DIFFERENT };

/* Written alike, over the tables in the same places of their queries. */
bool likeness_same_expr(const struct expr *a, const struct expr *b);

enum likeness likeness_of_buckets(const struct config *a, const struct config *b, struct text name);
enum likeness likeness_of_lookups(const struct config *a, const struct config *b);
enum likeness likeness_of_events(const struct config *a, const struct config *b, struct text name);

/* Each gives null if there is none. */
const struct config_stream *config_stream_of(const struct config *config, struct text definition);
const struct config_event *config_event_named(const struct config *config, struct text name);

#endif
