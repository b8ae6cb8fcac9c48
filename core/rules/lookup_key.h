/* The key under which a lookup's entries are stored and sought. */
#ifndef CORE_RULES_LOOKUP_KEY_H
#define CORE_RULES_LOOKUP_KEY_H

#include "core/rules/value.h"

/* BSON {l: [values]}. It is compared as bytes, so a whole real is written as an integer. */
struct text lookup_key(struct arena *arena, const struct value *values, size_t count);

/* Lookups, and the buckets of edition 2, take 1e21 for the integer 1000000000000000000000. */
struct value integer_if_whole(struct arena *arena, struct value value);

#endif
