/* Which values of an edition 3 branch's lookups go together in one key. */
#ifndef CORE_RULES_PAIRING_H
#define CORE_RULES_PAIRING_H

#include "core/rules/compiler.h"

/* A lookup, or else a json_each of the request. */
struct source {
    const struct from *from;
    const struct definition *lookup;
    const key_list *keys;
    struct expr *filter; /* Of a json_each; may be null. */
    size_t stage;        /* As in `struct step`. */
};

typedef VECTOR(struct source) source_list;

/* Gives the querier its steps, their checks and its keys. A source's keys may read only the
 * sources before it. */
void querier_pair_sources(struct compiler *compiler, struct querier *querier,
                          const source_list *sources, const key_list *bucket_keys);

#endif
