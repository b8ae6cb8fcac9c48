/* Counts a request's lookups as the service does, which is not how it finds the buckets. */
#ifndef CORE_RULES_LOOKUP_COUNT_H
#define CORE_RULES_LOOKUP_COUNT_H

#include "core/rules/querier_paths.h"
#include "core/rules/request.h"

/* Fills in `lookup_results`, `lookups` and `exceeded`, and may set `is_partial`. */
void count_lookups(struct path_finder *finder, const struct rules *rules,
                   struct request_result *result);

#endif
