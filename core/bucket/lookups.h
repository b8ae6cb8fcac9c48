/* The parameter index: for each lookup definition, a log of the bucket parameters that each source
 * row yields for a lookup. Entries take op ids, so a lookup can be made at a checkpoint. A `lookup`
 * is the BSON document {l: [values]}, compared byte for byte. `parameters` is a BSON array with one
 * document for each result. */
#ifndef CORE_BUCKET_LOOKUPS_H
#define CORE_BUCKET_LOOKUPS_H

#include "core/base/map.h"
#include "core/store/store.h"

static inline struct collection lookup_collection(int64_t stream, int64_t definition)
{
    return (struct collection){
        .kind = COLLECTION_PARAMETER_INDEX, .stream = stream, .id = definition};
}

struct parameter_entry {
    int64_t op_id;
    struct oid source_table;
    struct bson_item source_key;
    struct text lookup;
    struct text parameters; /* No value, or an empty array, removes what the row gave before. */
};

/* Encodes the entry in `arena`, and adds its insertion to the transaction. */
void lookups_add(struct transaction *transaction, const struct collection *index,
                 const struct parameter_entry *entry, struct arena *arena);

/* Gives the results of each source row's newest entry at or below the checkpoint, by source table
 * and key. They lie in `arena`. */
enum status lookups_find(struct context *context, const struct collection *index,
                         struct text lookup, int64_t checkpoint, struct arena *arena,
                         struct documents *results);

/* Whether any of the lookups that are the keys of `watched` has an entry in (after, until]. */
enum status lookups_changed(struct context *context, const struct collection *index,
                            const struct map *watched, int64_t after, int64_t until, bool *changed);

/* Adds the deletion of what these entries, in order of op id, make obsolete: every older entry of
 * the same lookup and source row, and a removal itself. No lookup at or above them changes. */
enum status lookups_find_obsolete(struct context *context, const struct collection *index,
                                  const struct documents *entries, struct arena *arena,
                                  struct transaction *deletions);

#endif
