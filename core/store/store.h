/* Storage as the rest of the core uses it: the context's backend, with MongoDB's limits applied. */
#ifndef CORE_STORE_STORE_H
#define CORE_STORE_STORE_H

#include "core/base/context.h"
#include "core/store/key.h"

enum { STORE_DOCUMENT_MAX_BYTES = 16 << 20 };
/* No stored document has a larger _id, because store_apply() counts the _id twice. */
enum { STORE_KEY_MAX_BYTES = STORE_DOCUMENT_MAX_BYTES / 2 + 4096 };

static inline struct key key_of(struct bson_item part) { return (struct key){1, {part}}; }

static inline struct key key_of_pair(struct bson_item first, struct bson_item second)
{
    return (struct key){2, {first, second}};
}

enum status store_get(struct context *context, const struct collection *collection,
                      const struct key *keys, size_t count, struct arena *arena,
                      struct text *found);
enum status store_scan(struct context *context, const struct scan *scan, struct arena *arena,
                       struct documents *found);
enum status store_sum(struct context *context, const struct scan *scan, struct range_sum *sums);
/* A transaction with no writes is not sent. A document over the limit is refused. */
enum status store_apply(struct context *context, const struct transaction *transaction);
enum status store_create(struct context *context, const struct collection *collection);
enum status store_drop(struct context *context, const struct collection *collection);
enum status store_list(struct context *context, struct arena *arena, struct collections *found);

static inline struct transaction transaction_new(struct arena *arena)
{
    return (struct transaction){.writes.arena = arena};
}

/* The document is borrowed until the transaction has been applied. */
static inline void transaction_add(struct transaction *transaction, enum write_kind kind,
                                   const struct collection *collection, struct text document)
{
    vector_push(&transaction->writes, (struct write){kind, *collection, .document = document});
}

/* `stored` is the document as this step has read it, or no value. */
static inline void transaction_replace(struct transaction *transaction,
                                       const struct collection *collection, struct text stored,
                                       struct text document)
{
    vector_push(&transaction->writes,
                (struct write){WRITE_REPLACE, *collection, document, text_equal(stored, document)});
}

#endif
