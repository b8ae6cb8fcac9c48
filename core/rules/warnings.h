/* Queries that the service accepts, but warns of because they seldom do what their author meant. */
#ifndef CORE_RULES_WARNINGS_H
#define CORE_RULES_WARNINGS_H

#include "core/rules/diagnosis.h"
#include "core/rules/rules.h"

/* Leaves the warnings in the diagnosis, in the order of the file. */
void warn_of_queries(struct diagnosis *diagnosis, const struct rules *rules);

#endif
