/* The key under which a lookup's entries are stored and sought. */
#ifndef CORE_RULES_LOOKUP_KEY_H
#define CORE_RULES_LOOKUP_KEY_H

#include "core/rules/value.h"

/* BSON {l: [values]}. It is compared as bytes, so a whole real is written as an integer. */
struct text lookup_key(struct arena *arena, const struct value *values, size_t count);

#endif
