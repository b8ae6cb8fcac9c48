/* The hash by which edition 3 orders the keys of a bucket or a lookup. */
#ifndef CORE_RULES_KEY_HASH_H
#define CORE_RULES_KEY_HASH_H

#include "core/rules/sql.h"

uint32_t key_hash(const struct expr *key);

#endif
