/* Finds many fields of one document, such as a row of a thousand columns, without a pass over the
 * document for each. */
#ifndef CORE_BASE_DOC_INDEX_H
#define CORE_BASE_DOC_INDEX_H

#include "core/base/doc.h"
#include "core/base/map.h"

struct doc_index {
    struct text doc;
    size_t searches;
    struct map fields; /* Filled only after many searches. */
};

static inline struct doc_index doc_index_of(struct text doc, struct arena *arena)
{
    return (struct doc_index){.doc = doc, .fields.arena = arena};
}

/* Gives what doc_field() gives. */
struct bson_item doc_index_find(struct doc_index *index, struct text name);

#endif
