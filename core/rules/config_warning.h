/* Something in a sync config that is allowed, but probably a mistake. */
#ifndef CORE_RULES_CONFIG_WARNING_H
#define CORE_RULES_CONFIG_WARNING_H

#include "core/base/text.h"
#include "core/base/vector.h"

struct config_warning {
    int line, column; /* Zero if it is about no one place. */
    struct text message;
    struct text excerpt; /* Two lines: the config's text, and carets under it. May have no value. */
};

typedef VECTOR(struct config_warning) warning_list;

#endif
