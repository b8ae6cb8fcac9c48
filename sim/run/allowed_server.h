/* Whether `--allow URI` covers the URI that a scenario names. */
#ifndef SIM_RUN_ALLOWED_SERVER_H
#define SIM_RUN_ALLOWED_SERVER_H

#include "core/base/text.h"

/* The hosts must be the same, and so must the database if the allowance names one. `database` is
 * the one that the scenario asks for beside its URI, and may have no value. */
bool server_is_allowed(const char *allowance, const char *uri, struct text database);

#endif
